"""The counts that a code object's metadata states for each kernel, read without the rest of the note."""

from collections.abc import Iterable, Mapping
from functools import cache
from operator import attrgetter
from typing import Annotated, Any

from calview.formats.metadata.packing import KERNEL_LISTS, kernels_by_name, load

COUNT_KEYS = (
    ".vgpr_count",
    ".agpr_count",
    ".sgpr_count",
    ".vgpr_spill_count",
    ".sgpr_spill_count",
    ".group_segment_fixed_size",
    ".private_segment_fixed_size",
    ".wavefront_size",
    ".max_flat_workgroup_size",
)
_REQUIRED_SIZE = ".reqd_workgroup_size"
# Below this, reading all of a note takes less time than importing msgspec.
SMALLEST_SIFTED_NOTE = 16 << 10
# msgspec makes room for a list as soon as it reads the count.
_MOST_SIFTED_KERNELS = 1 << 17

Stated = tuple[Any, ...]
"""The values of `COUNT_KEYS`, and whether the last is a required work-group size, which then replaces the largest."""
NOTHING_STATED: Stated = (*(None for _ in COUNT_KEYS), False)


def count_in(metadata: Mapping[Any, Any], key: str) -> int | None:
    value = metadata.get(key)
    return value if type(value) is int and value >= 0 else None


def required_size(sides: Any) -> int | None:
    if isinstance(sides, list) and len(sides) == 3 and all(type(side) is int and side > 0 for side in sides):
        return int(sides[0] * sides[1] * sides[2])
    return None


def stated_counts(notes: Iterable[bytes]) -> dict[str, Stated]:
    """By kernel name. Of two kernels of one name the first counts, as it does among the nodes."""
    stated: dict[str, Stated] = {}
    for note in notes:
        sifted = _sift(note) if len(note) >= SMALLEST_SIFTED_NOTE else None
        for name, counts in sifted or _read_whole(note):
            stated.setdefault(name, counts)
    return stated


def _read_whole(note: bytes) -> Iterable[tuple[str, Stated]]:
    for name, kernel in kernels_by_name([load(note)]).items():
        counts = tuple(count_in(kernel, key) for key in COUNT_KEYS)
        yield name, _with_required_size(counts, kernel.get(_REQUIRED_SIZE))


def _with_required_size(counts: Stated, sides: Any) -> Stated:
    size = sides and required_size(sides)
    return (*counts[:-1], size, True) if size else (*counts, False)


def _sift(note: bytes) -> list[tuple[str, Stated]] | None:
    """msgspec passes over the arguments and other keys in C. None for a note that is not as compilers write it."""
    import msgspec

    try:
        kernels = _sieve().decode(note).kernels
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    counts_of = attrgetter(*(key[1:] for key in COUNT_KEYS))
    return [
        (name, _with_required_size(counts, kernel.reqd_workgroup_size))
        for kernel, counts in zip(kernels, map(counts_of, kernels), strict=True)
        if (name := kernel.symbol.removesuffix(".kd"))
    ]


@cache
def _sieve() -> Any:
    from msgspec import Meta, defstruct, msgpack

    count: Any = Annotated[int, Meta(ge=0)] | None
    sides: Any = Annotated[list[int], Meta(max_length=3)] | None
    fields: list[Any] = [("symbol", str), (_REQUIRED_SIZE[1:], sides, None)]
    fields += ((key[1:], count, None) for key in COUNT_KEYS)
    kernel = defstruct("Kernel", fields, rename=lambda name: f".{name}", gc=False)
    kernels: Any = Annotated[list[kernel], Meta(max_length=_MOST_SIFTED_KERNELS)]  # type: ignore[valid-type]
    return msgpack.Decoder(defstruct("Note", [("kernels", kernels)], rename={"kernels": KERNEL_LISTS[0]}))
