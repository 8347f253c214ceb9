"""How much may be unpacked from one file, whatever its compressed parts claim."""

from calview.core.errors import DecodeError, LimitError
from calview.core.node import Node

LARGEST_UNPACKED = 1 << 30
LARGEST_RATIO, RATIO_FREE_SIZE = 1000, 64 << 20
# The parts of one file count together, or many small ones could each take the most.
_RATIO_OF_A_LARGE_FILE = 100


def require_plausible(claim: str, size: int, packed_size: int) -> None:
    """For what is unpacked into memory. `claim` says which field states `size`."""
    if size > LARGEST_UNPACKED:
        raise DecodeError(f"{claim}, and calview unpacks at most {LARGEST_UNPACKED:,} bytes.")
    if size > max(RATIO_FREE_SIZE, LARGEST_RATIO * packed_size):
        raise DecodeError(f"{claim}, beyond the limit of {LARGEST_RATIO:,} times the compressed size.")


def place_of(holder: Node, offset: int) -> tuple[int, ...]:
    """Tells the data at `offset` from that in any other member of any archive round it."""
    packed = holder.source.packed_in
    return (offset,) if packed is None else (*place_of(packed, packed.offset), offset)


def claim_allowance(holder: Node, offset: int, size: int, what: str) -> None:
    """Count `size` bytes, unpacked from `offset`, against the file on disk that they come from."""
    source = holder.source
    while source.packed_in is not None and source.packed_in.size:
        source = source.packed_in.source
    file_size = source.content.size
    allowance = max(
        RATIO_FREE_SIZE, min(LARGEST_RATIO * file_size, LARGEST_UNPACKED), _RATIO_OF_A_LARGE_FILE * file_size
    )
    if not source.claim_unpacked(hash(place_of(holder, offset)), size, allowance):
        raise LimitError(
            f"{what} was not unpacked: with those before it, it comes to more than {allowance:,} bytes, which is the "
            "limit for a file of this size."
        )
