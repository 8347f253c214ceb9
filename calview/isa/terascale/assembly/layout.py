"""Where the clauses lie, after the control flow."""

from collections.abc import Sequence
from typing import NamedTuple

from calview.isa.terascale.instructions import FETCH_SIZE, SLOT_SIZE

# AMD's compiler starts the ALU clauses at a multiple of 256 bytes, and the fetch clauses after them at one of 128.
# LLVM packs them, with the fetch clauses first because those need 16 bytes.
_AREAS = {"amd": (("alu", 256), ("fetch", 128)), "packed": (("fetch", FETCH_SIZE), ("alu", FETCH_SIZE))}
_ALIGNMENTS = {"alu": SLOT_SIZE, "fetch": FETCH_SIZE, "raw": 1}


class Part(NamedTuple):
    kind: str
    """alu, fetch or raw."""
    size: int
    address: int | None = None
    """The slot that the text asks for. The part moves on from there if something else is in the way."""


def lay_out(layout: str, control_flow_size: int, parts: Sequence[Part]) -> tuple[list[int], int]:
    """The offset of each part, and the size of the program."""
    offsets, end = [0] * len(parts), control_flow_size
    addressed = sorted((part.address, index) for index, part in enumerate(parts) if part.address is not None)
    for address, index in addressed:
        offsets[index] = _aligned(max(end, address * SLOT_SIZE), _ALIGNMENTS[parts[index].kind])
        end = offsets[index] + parts[index].size
    if not addressed:
        end = _aligned(end, FETCH_SIZE)
    for kind, alignment in (*_AREAS[layout], ("raw", 1)):
        area = [index for index, part in enumerate(parts) if part.kind == kind and part.address is None]
        end = _aligned(end, alignment) if area else end
        for index in area:
            offsets[index], end = end, end + parts[index].size
    return offsets, end


def _aligned(offset: int, alignment: int) -> int:
    return offset + -offset % alignment
