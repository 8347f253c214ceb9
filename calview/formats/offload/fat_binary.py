"""The `.hip_fatbin` of a linked host file, and the bundles that have moved out of it.

A bundle that moves leaves an empty one in its place, and goes to a second section of the same name. There the bundles
are in the order of their empty ones. Each stays a child of the first section, so its path is the same after the move.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

from calview.core.content import Splice
from calview.core.groups import Link
from calview.core.leaves import Blob
from calview.core.node import Fact, Node, Write, splices_of
from calview.core.text import counted
from calview.formats.elf import constants
from calview.formats.elf.base import ElfImage
from calview.formats.elf.rows import Section
from calview.formats.offload import bundle, compressed
from calview.formats.offload.finding import Place
from calview.formats.offload.hosts import FAT_BINARY_ABOUT
from calview.formats.offload.series import Series
from calview.formats.probes import BUNDLE_MAGIC, COMPRESSED_MAGIC

SECTION_NAME = ".hip_fatbin"
STRIP_WARNING = (
    "GNU strip would now ruin this file, so strip before editing and not after. llvm-strip is safe at any time."
)
_EMPTY = BUNDLE_MAGIC.ljust(bundle.HEADER.size, b"\0")
_EM_X86_64 = 62


def loaded_sections(elf: ElfImage) -> list[Section]:
    """The linker's `.hip_fatbin`, and after it the one for bundles that have moved."""
    named = (section for section in elf.tables.sections if section.name == SECTION_NAME and section.size)
    return [section for section in named if section.header.sh_flags & constants.SHF_ALLOC]


def empty_like(part: Node) -> bytes:
    """LLVM reads a section only if a bundle starts it, and then looks only for more of the same kind."""
    return part.holding(_EMPTY) if isinstance(part, compressed.CompressedBundle) else _EMPTY


class FatBinary(Series):
    about = FAT_BINARY_ABOUT
    is_pinned = True

    def __init__(self, host: ElfImage, section: Section) -> None:
        super().__init__(host, section.name, section.offset, section.size)
        self.host = host
        self.section = section

    @property
    def can_move_parts(self) -> bool:
        return self.host.layout.is_64 and self.host.layout.machine == _EM_X86_64

    @cached_property
    def second_section(self) -> Section | None:
        sections = loaded_sections(self.host)
        return sections[1] if len(sections) == 2 and sections[1].end <= self.host.end else None

    @cached_property
    def moved(self) -> dict[int, Place]:
        """Where each bundle that has moved now lies, by its number."""
        section = self.second_section
        if section is None:
            return {}
        numbers = [number for number, place in enumerate(self.places) if self._is_empty(place)]
        places = Series(self, section.name, section.offset, section.size).places
        is_sound = len(numbers) == len(places) and all(place.kind for place in places)
        return dict(zip(numbers, places, strict=True)) if is_sound else {}

    def _is_empty(self, place: Place) -> bool:
        if place.kind and place.kind.magic == COMPRESSED_MAGIC:
            return compressed.stated_size(self, place.offset) == len(_EMPTY)
        return place.size == len(_EMPTY) and self.source.content.read(place.offset, place.size) == _EMPTY

    def has_moved(self, part: Node) -> bool:
        return not self.offset <= part.offset <= self.end

    @property
    def spans(self) -> Sequence[tuple[int, int]]:
        return [*super().spans, *((place.offset, place.size) for place in self.moved.values())]

    def traits(self) -> Iterable[str]:
        yield from super().traits()
        if self.moved:
            yield f"{len(self.moved):,} moved"

    def facts(self) -> Iterable[Fact]:
        if self.moved:
            yield Fact("Note", STRIP_WARNING)

    def part_nodes(self, number: int, place: Place) -> Iterable[Node]:
        yield from super().part_nodes(number, self.moved.get(number, place))
        if number in self.moved:
            about = "An empty bundle, which keeps the place of one that outgrew it."
            stub = Blob(self, f"bundle{number}.stub", place.offset, place.size, about, "an empty bundle")
            stub.is_minor = True
            yield stub

    def arrange(self, nodes: list[Node]) -> list[Node]:
        """A bundle that has moved is listed before its stub."""
        away = {f"{node.name}.stub": node for node in nodes if self.has_moved(node)}
        arranged = super().arrange([node for node in nodes if not self.has_moved(node)])
        return [one for node in arranged for one in (away.get(node.name), node) if one is not None]

    def spare_after(self, part: Node) -> int | None:
        return None if self.has_moved(part) else super().spare_after(part)

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        """The host file makes the room, since only it can add a segment."""
        return splices_of(writes)


class MovedBundles(Node):
    about = f"Bundles that outgrew their place, in a segment of their own. {STRIP_WARNING}"

    def __init__(self, host: ElfImage, section: Section) -> None:
        super().__init__(host, section.name, section.offset, section.size)
        self._host = host

    @property
    def _bundles(self) -> list[Node]:
        home = self._host.child(SECTION_NAME)
        return [part for part in home.children if home.has_moved(part)] if isinstance(home, FatBinary) else []

    @property
    def summary(self) -> str:
        return counted(len(self._bundles), "bundle") + " that moved here"

    def may_contain(self, kind: type[Node]) -> bool:
        return False

    def decode(self) -> Iterable[Node]:
        return (Link(self, part.name, part) for part in self._bundles)

    def arrange(self, nodes: list[Node]) -> list[Node]:
        return nodes

    def child_at(self, offset: int) -> Node | None:
        return next((part for part in self._bundles if part.offset <= offset < part.end), None)
