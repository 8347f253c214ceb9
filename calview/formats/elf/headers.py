"""Nodes for the tables of program headers and section headers."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from operator import attrgetter

from calview.core.groups import Group, Link, NamedTable, Table
from calview.core.node import Fact, LimitReached, Node
from calview.core.propagation import RunningTotal
from calview.core.records import RecordNode
from calview.core.text import counted
from calview.formats.elf import constants
from calview.formats.elf.base import ElfImage
from calview.formats.elf.rows import Extent, Phdr, Section, Segment, Shdr

# Each of them links to the same parts again, and in nested files the ways to a part multiply.
_MOST_SEGMENTS_AT_A_BYTE = 16


class SegmentHeader(RecordNode[Phdr]):
    about = "Tells a loader about one range of the file."

    def __init__(self, table: "SegmentTable", elf: ElfImage, segment: Segment) -> None:
        super().__init__(table, str(segment.number), segment.header_offset, elf.layout.segment)
        self._table = table
        self._elf = elf
        self._segment = segment

    @property
    def summary(self) -> str:
        header = self._segment.header
        kind = self.record.fields[0].codec.meaning(header.p_type) or f"0x{header.p_type:X}"
        return f"{kind}, {counted(header.p_filesz, 'byte')} at 0x{header.p_offset:X}"

    def decode(self) -> Iterable[Node]:
        segment = self._segment
        size = min(segment.size, self._elf.end - segment.offset)
        if size > 0:
            about = "The parts that the segment spans."
            contents = Group(self, "contents", segment.offset, size, self._table.links, about)
            contents.is_view = True
            yield contents
        yield from super().decode()


class SegmentTable(Table):
    about = "The program headers: how a loader sees the file."
    row_noun, rows_noun = "segment", "segments"

    def __init__(self, elf: ElfImage, extent: Extent) -> None:
        self.row_size = elf.layout.segment.size
        super().__init__(elf, "program_headers", extent.offset, extent.rows * self.row_size)
        self._elf = elf

    def make_row(self, index: int) -> Node:
        return SegmentHeader(self, self._elf, self._elf.tables.segments[index])

    def links(self, view: Node) -> Iterable[Node]:
        """To the parts that lie wholly within a segment's view."""
        if (count := self._coverage.at(view.offset) + self._segments_around) > _MOST_SEGMENTS_AT_A_BYTE:
            limit = f"the limit for listing their contents is {_MOST_SEGMENTS_AT_A_BYTE}"
            return [LimitReached(view, f"{count:,} segments overlap at offset 0x{view.offset:x}; {limit}.")]
        first, last = (bisect_left(self._parts, at, key=attrgetter("offset")) for at in (view.offset, view.end))
        return (Link(view, part.name, part) for part in self._parts[first:last] if part.end <= view.end)

    @cached_property
    def _parts(self) -> list[Node]:
        # A link to the table that holds the view would make the tree endless.
        parts = (part for part in self._elf.parts() if part.size and part.offset != self.offset)
        return sorted(parts, key=attrgetter("offset"))

    @cached_property
    def _segments_around(self) -> int:
        """How many segments of the files that hold this one span it."""
        tables = ((holder.child(self.name), part) for holder, part in pairwise(self._elf.lineage()))
        return sum(table._coverage.at(part.offset) for table, part in tables if isinstance(table, SegmentTable))

    @cached_property
    def _coverage(self) -> RunningTotal:
        """How many segments hold each byte."""
        segments = self._elf.tables.segments
        return RunningTotal(edge for one in segments for edge in ((one.offset, 1), (one.offset + one.size, -1)))

    def may_contain(self, kind: type[Node]) -> bool:
        return False


class SectionHeader(RecordNode[Shdr]):
    about = "Says where one section lies and what it holds."

    def __init__(self, parent: Node, elf: ElfImage, section: Section, offset: int) -> None:
        super().__init__(parent, section.name, offset, elf.layout.section)
        self._elf = elf
        self._section = section

    @property
    def summary(self) -> str:
        header = self._section.header
        kind = constants.SECTION_TYPE.meaning(header.sh_type) or f"0x{header.sh_type:X}"
        return f"{kind}, {counted(header.sh_size, 'byte')} at 0x{header.sh_offset:X}"

    @property
    def leads_to(self) -> Node | None:
        return self._elf.node_of(self._section)

    def facts(self) -> Iterable[Fact]:
        yield Fact("Index", str(self._section.number))


class SectionTable(NamedTable):
    about = "The section headers: how a linker sees the file."
    row_noun, rows_noun = "section", "sections"
    # Its rows have the sections' names, and a selector that says `.text` means the section.
    is_bulk = True

    def __init__(self, elf: ElfImage, extent: Extent) -> None:
        self.row_size = elf.layout.section.size
        super().__init__(elf, "section_headers", extent.offset, extent.rows * self.row_size)
        self._elf = elf

    def row_names(self) -> Iterable[str]:
        return (section.name for section in self._elf.tables.listed_sections)

    def make_row(self, index: int) -> Node:
        row = SectionHeader(self, self._elf, self._elf.tables.listed_sections[index], self.row_offset(index))
        row.ordinal = self.row_parts[index][1]
        return row

    def may_contain(self, kind: type[Node]) -> bool:
        return False
