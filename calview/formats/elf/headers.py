"""Nodes for the tables of program headers and section headers."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from calview.core.groups import Group, Link, NamedTable, Table
from calview.core.node import Fact, Node
from calview.core.records import RecordNode
from calview.core.text import counted
from calview.formats.elf import constants
from calview.formats.elf.tables import Extent, Section, Segment

if TYPE_CHECKING:
    from calview.formats.elf.file import ElfFile


class SegmentHeader(RecordNode):
    about = "Tells a loader about one range of the file."

    def __init__(self, parent: Node, elf: "ElfFile", segment: Segment) -> None:
        super().__init__(parent, str(segment.number), segment.header_offset, elf.layout.segment)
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
            contents = Group(self, "contents", segment.offset, size, self._links, "The parts that the segment spans.")
            contents.is_view = True
            yield contents
        yield from super().decode()

    def _links(self, view: Node) -> Iterable[Node]:
        for part in self._elf.parts():
            # A link to the table that holds this view would make the tree endless.
            if part.size and view.offset <= part.offset and part.end <= view.end and part.offset != self._table_offset:
                yield Link(view, part.name, part)

    @property
    def _table_offset(self) -> int:
        return self._elf.tables.segment_table.offset


class SegmentTable(Table):
    about = "The program headers: how a loader sees the file."
    row_noun, rows_noun = "segment", "segments"

    def __init__(self, elf: "ElfFile", extent: Extent) -> None:
        self.row_size = elf.layout.segment.size
        super().__init__(elf, "program_headers", extent.offset, extent.rows * self.row_size)
        self._elf = elf

    def make_row(self, index: int) -> Node:
        return SegmentHeader(self, self._elf, self._elf.tables.segments[index])

    def may_contain(self, kind: type[Node]) -> bool:
        return False


class SectionHeader(RecordNode):
    about = "Says where one section lies and what it holds."

    def __init__(self, parent: Node, elf: "ElfFile", section: Section, offset: int) -> None:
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

    def __init__(self, elf: "ElfFile", extent: Extent) -> None:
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
