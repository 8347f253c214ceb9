"""Finding where bundles, offload binaries and code objects start and end among other bytes."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from calview.core.errors import DecodeError
from calview.core.node import Node, Source
from calview.formats.elf.tables import ElfTables
from calview.formats.model.image import Image
from calview.formats.offload import binary, bundle, compressed
from calview.formats.offload.room import skip_zeros
from calview.formats.probes import BUNDLE_MAGIC, COMPRESSED_MAGIC, ELF_MAGIC, OFFLOAD_BINARY_MAGIC
from calview.formats.registry import open_image

_MOST_BYTES_SEARCHED = 128 << 20
_MOST_FALSE_STARTS = 100
_HIP_ALIGNMENT = 4096
_STEP = 256 << 10
_GPU_MACHINES = (b"\xe0\x00", b"\x7d\x00")


class Kind(NamedTuple):
    magic: bytes
    noun: str
    """Its nodes are named by this and a number."""
    open: Callable[[Node | Source, str, int, int], Image]
    measure: Callable[[Node, int], int]


class Place(NamedTuple):
    kind: Kind | None
    """None for bytes that are nothing known."""
    offset: int
    size: int


def _measure_code_object(holder: Node, start: int) -> int:
    """As a runtime does that is given only a pointer: by the furthest thing that the headers describe."""
    tables = ElfTables(Node(holder, "", start, holder.end - start))
    header, layout = tables.header, tables.layout
    if header.e_ehsize != layout.header.size or not (tables.segments or tables.listed_sections):
        raise DecodeError(f"The ELF header at offset 0x{start:x} describes nothing.")
    ends = [
        tables.section_table.offset + tables.section_table.rows * layout.section.size,
        tables.segment_table.offset + tables.segment_table.rows * layout.segment.size,
        *(part.offset + part.size for part in tables.segments if part.size),
        *(part.end for part in tables.listed_sections if part.size),
    ]
    return max(ends) - start


CONTAINERS = (
    Kind(BUNDLE_MAGIC, "bundle", bundle.Bundle, bundle.measure),
    Kind(COMPRESSED_MAGIC, "bundle", compressed.CompressedBundle, compressed.measure),
    Kind(OFFLOAD_BINARY_MAGIC, "binary", binary.OffloadBinary, binary.measure),
)
_EMBEDDED = (*CONTAINERS, Kind(ELF_MAGIC, "image", open_image, _measure_code_object))


def container_at(holder: Node, offset: int) -> Kind | None:
    head = holder.source.content.read(offset, min(len(BUNDLE_MAGIC), holder.end - offset))
    return next((kind for kind in CONTAINERS if head.startswith(kind.magic)), None)


def _sound_place(holder: Node, kind: Kind | None, offset: int) -> Place | None:
    try:
        size = kind.measure(holder, offset) if kind else 0
    except DecodeError:
        return None
    return Place(kind, offset, size) if 0 < size <= holder.end - offset else None


def _cut_place(holder: Node, kind: Kind, offset: int) -> Place | None:
    """A plain bundle with a sound table of entries, in a file that ends before they do."""
    if kind.magic != BUNDLE_MAGIC or holder.end != holder.source.content.size:
        return None
    try:
        return Place(kind, offset, min(kind.measure(holder, offset), holder.end - offset))
    except DecodeError:
        return None


def places_in_a_row(holder: Node, search: "Search") -> Iterator[Place]:
    """Containers with zeros between them. One that is damaged is taken to reach to the next."""
    offset = holder.offset
    while (offset := skip_zeros(holder, offset, holder.end)) < holder.end:
        kind = container_at(holder, offset)
        place = _sound_place(holder, kind, offset)
        if place is None:
            place = Place(kind, offset, search.next_start(holder, offset + 1) - offset)
        yield place
        offset += place.size


class Search:
    """Looks for magic numbers, within one allowance of effort however many ranges it is given."""

    def __init__(self, kinds: Iterable[Kind] = _EMBEDDED, most_bytes: int = _MOST_BYTES_SEARCHED) -> None:
        self._kinds = kinds
        self._most_bytes = self._bytes_left = most_bytes
        self._false_starts_left = _MOST_FALSE_STARTS
        self._was_cut_short = False

    @property
    def shortfall(self) -> str:
        """Why the search gave up, if it did."""
        if not self._was_cut_short and self._false_starts_left >= 0:
            return ""
        limit = f"{self._most_bytes:,} bytes" if self._bytes_left <= 0 else f"{_MOST_FALSE_STARTS} false starts"
        return f"The search for device code stopped at its limit of {limit}, so there may be more."

    def all(self, holder: Node) -> list[Place]:
        places, offset = [], holder.offset
        while place := self._first(holder, offset):
            places.append(place)
            offset = place.offset + place.size
        return places

    def _first(self, holder: Node, start: int) -> Place | None:
        places = (self._confirmed(holder, kind, offset) for offset, kind in self._magics(holder, start))
        return next(filter(None, places), None)

    def next_start(self, holder: Node, start: int) -> int:
        """Where a linker would have put a bundle, its magic is proof enough."""
        for offset, kind in self._magics(holder, start):
            if not (offset - holder.offset) % _HIP_ALIGNMENT or self._confirmed(holder, kind, offset):
                return offset
        return holder.end

    def _confirmed(self, holder: Node, kind: Kind, offset: int) -> Place | None:
        place = _sound_place(holder, kind, offset) or _cut_place(holder, kind, offset)
        # Programs that read bundles hold the magic as a string, and zeros after it look like an empty bundle.
        if place and place.size > bundle.HEADER.size:
            return place
        self._false_starts_left -= 1
        return None

    def _may_go_on(self) -> bool:
        self._was_cut_short = self._bytes_left <= 0 or self._false_starts_left < 0
        return not self._was_cut_short

    def _magics(self, holder: Node, start: int) -> Iterator[tuple[int, Kind]]:
        step = 1 << 12
        while start < holder.end and self._may_go_on():
            data = holder.source.content.read(start, min(step + len(BUNDLE_MAGIC), holder.end - start))
            self._bytes_left -= min(step, len(data))
            hits = {at: kind for kind in self._kinds for at in _occurrences(data, kind.magic) if at < step}
            yield from ((start + at, hits[at]) for at in sorted(hits) if self._false_starts_left >= 0)
            start, step = start + step, min(2 * step, _STEP)


def _occurrences(data: bytes, magic: bytes) -> Iterator[int]:
    at = -1
    while (at := data.find(magic, at + 1)) >= 0:
        if magic != ELF_MAGIC or data[at + 18 : at + 20] in _GPU_MACHINES:
            yield at
