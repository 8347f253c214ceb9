"""An ELF file as a tree. Subclasses say more about its header, notes and sections."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial

from calview.core.content import Splice
from calview.core.errors import DecodeError
from calview.core.leaves import Blob, Prose
from calview.core.node import Node, Problem, Write, attempt
from calview.core.ownership import Claims
from calview.core.records import Record, RecordNode
from calview.formats.elf import constants, resizing
from calview.formats.elf.base import ElfImage
from calview.formats.elf.headers import SectionTable, SegmentTable
from calview.formats.elf.notes import GNU_NOTES, NoteArea, NoteInfo, NoteKind, Notes, read_notes
from calview.formats.elf.rows import Extent, Header, Section
from calview.formats.elf.sections import DynamicTable, RelocationTable, StringTable, SymbolTable

_SECTION_TYPES: dict[int, Callable[[Node, ElfImage, Section], Node]] = {
    constants.SHT_SYMTAB: SymbolTable,
    constants.SHT_DYNSYM: SymbolTable,
    constants.SHT_STRTAB: StringTable,
    constants.SHT_RELA: RelocationTable,
    constants.SHT_REL: RelocationTable,
    constants.SHT_DYNAMIC: DynamicTable,
}


class ElfHeader(RecordNode[Header]):
    about = "The ELF header: what the file is, and where its tables are."

    def may_contain(self, kind: type[Node]) -> bool:
        return False


class ElfFile(ElfImage):
    about = "An ELF file."

    @property
    def format(self) -> str:
        return "ELF64" if self.layout.is_64 else "ELF32"

    def traits(self) -> Iterable[str]:
        machine = self.tables.header.e_machine
        yield constants.MACHINES.get(machine, f"machine {machine}").removeprefix("EM_")

    @property
    def notice(self) -> str:
        return "This is not an AMD GPU image, so it is shown as plain ELF."

    # What a subclass may refine

    def header_record(self) -> Record[Header]:
        return self.layout.header

    def views(self) -> Iterable[Node]:
        """Children that lead to others, such as the kernels."""
        return ()

    def note_kind(self, owner: str, note_type: int) -> NoteKind | None:
        return GNU_NOTES.get((owner, note_type))

    def note_padding(self, alignment: int) -> int:
        return 8 if alignment == 8 else 4

    def section_node(self, parent: Node, section: Section) -> Node:
        header = section.header
        if header.sh_type == constants.SHT_NOTE:
            return self.notes_node(parent, self._area_of(section), section.name)
        if header.sh_type in _SECTION_TYPES:
            return _SECTION_TYPES[header.sh_type](parent, self, section)
        if section.name == ".comment":
            return Prose(parent, section.name, section.offset, section.size, "Which tools wrote the file.")
        kind = constants.SECTION_TYPE.meaning(header.sh_type) or f"0x{header.sh_type:X}"
        return Blob(parent, section.name, section.offset, section.size, f"A section of type {kind}.")

    def contents(self) -> Iterable[Node]:
        """Everything but the header and its two tables."""
        for area in self.segment_note_areas:
            yield self.notes_node(self, area)
        yield from self.section_nodes(self, self.tables.sections)

    # Decoding

    def decode(self) -> Iterable[Node]:
        yield ElfHeader(self, "header", self.offset, self.header_record())
        tables = self.tables
        yield from self._table(SegmentTable, tables.segment_table, "e_ph", self.layout.segment)
        yield from self._table(SectionTable, tables.section_table, "e_sh", self.layout.section)
        if tables.listed_sections and tables.names_section >= tables.section_table.rows:
            yield self.header_problem("e_shstrndx", "but there is no such section")
        yield from attempt(self, self.views)
        yield from self.contents()

    def _table(
        self, kind: Callable[[ElfImage, Extent], Node], extent: Extent, prefix: str, record: Record[object]
    ) -> Iterable[Node]:
        if not extent.rows:
            return
        if getattr(self.tables.header, prefix + "entsize") != record.size:
            yield self.header_problem(prefix + "entsize", f"but such a header has {record.size} bytes")
        if extent.offset >= self.end:
            yield self.header_problem(prefix + "off", f"but the file ends at 0x{self.size:x}")
        else:
            yield kind(self, extent)

    def header_problem(self, field: str, complaint: str) -> Problem:
        offset, value = self.offset + self.layout.header.offsets[field], getattr(self.tables.header, field)
        shown = f"0x{value:x}" if field.endswith("off") else value
        return Problem(self, f"{field} at offset 0x{offset:x} is {shown}, {complaint}.", offset)

    def section_nodes(self, parent: Node, sections: Iterable[Section]) -> Iterator[Node]:
        """Small sections come first, so that one whose size is damaged does not take the others' bytes."""
        claims = Claims()
        for section in sorted(sections, key=lambda section: section.size):
            if section.header.sh_type == constants.SHT_NULL:
                continue
            if section.size and section.offset >= self.end:
                at = (section.header_offset or 0) + self.layout.section.offsets["sh_offset"]
                complaint = f"is 0x{section.header.sh_offset:x}, but the file ends at 0x{self.size:x}"
                yield Problem(parent, f"sh_offset of {section.name} at offset 0x{at:x} {complaint}.", name=section.name)
            elif refusal := claims.refusal(parent, section.name, section.offset, section.size):
                yield refusal
            elif section.size or parent.offset <= section.offset <= parent.end:
                yield from attempt(parent, partial(self._one_section, parent, section))

    def _one_section(self, parent: Node, section: Section) -> Iterable[Node]:
        yield self.section_node(parent, section)

    def notes_node(self, parent: Node, area: NoteArea, name: str = "notes") -> Notes:
        return Notes(parent, self, name, area, self.note_kind)

    # Notes without nodes

    def _area_of(self, section: Section) -> NoteArea:
        return NoteArea(section.offset, section.size, self.note_padding(section.header.sh_addralign))

    @cached_property
    def segment_note_areas(self) -> list[NoteArea]:
        """What note segments hold beyond the note sections, and beyond each other."""
        covered = deque(sorted((s.offset, s.end) for s in self.tables.sections_of_type(constants.SHT_NOTE) if s.size))
        segments = [segment for segment in self.tables.segments if segment.header.p_type == constants.PT_NOTE]
        areas, start = [], self.offset
        for segment in sorted(segments, key=lambda segment: segment.offset):
            start, end = max(start, segment.offset), segment.offset + segment.size
            while start < end:
                stop, resume = covered.popleft() if covered and covered[0][0] < end else (end, end)
                if stop - start >= self.layout.note.size and (start >= self.end or any(self.tables.read(start, 12))):
                    areas.append(NoteArea(start, stop - start, self.note_padding(segment.header.p_align)))
                start = max(start, resume)
        return areas

    @cached_property
    def notes(self) -> list[NoteInfo]:
        """Every note that can be read, in the order of the file. Where areas overlap, no byte is read twice."""
        sections = self.tables.sections_of_type(constants.SHT_NOTE)
        found, reached = [], self.offset
        for offset, size, padding in sorted([*map(self._area_of, sections), *self.segment_note_areas]):
            start, end = max(offset, reached), offset + size
            with suppress(DecodeError):
                for note in read_notes(self.tables, NoteArea(start, end - start, padding)):
                    reached = min(note.end, end)
                    found.append(note._replace(payload_size=min(note.payload_size, reached - note.payload_offset)))
        return found

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        return resizing.make_room(self, writes)
