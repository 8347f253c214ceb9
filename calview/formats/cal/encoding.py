"""One encoding of a CAL image: the program for one GPU, or its IL, with its own notes and sections."""

from collections.abc import Iterable
from functools import cache, cached_property

from calview.core.codecs import UNSIGNED, Enum
from calview.core.leaves import Prose
from calview.core.node import Fact, Node
from calview.core.records import Record
from calview.core.walking import find_all
from calview.formats.cal.constants import Constants
from calview.formats.cal.layout import STAGES, NoteType
from calview.formats.cal.proginfo import ProgramInfo
from calview.formats.cal.tables import CalTables
from calview.formats.code import code_node
from calview.formats.elf import constants
from calview.formats.elf.file import ElfFile
from calview.formats.elf.layout import Layout
from calview.formats.elf.notes import Note
from calview.formats.elf.rows import Section, Sym, Symbol
from calview.formats.elf.sections import SymbolTable
from calview.formats.model.image import CHOOSE_A_GPU, GpuScope, gpu_of
from calview.formats.model.listing import Code
from calview.gpu.cal_machines import CalMachine, cal_machine, doubt_about
from calview.gpu.processors import Gpu


def container_gpu_of(image: Node) -> Gpu | None:
    return gpu_of(image.parent) if image.parent else None


class Encoding(GpuScope):
    about = "One form of the program, as machine code for one GPU or as IL, with its own notes and sections."
    is_elastic = True

    def __init__(self, image: ElfFile, tables: CalTables, number: int) -> None:
        entry = tables.dictionary[number]
        super().__init__(image, f"encoding{number}", image.offset + entry.d_offset, entry.d_size)
        self.image = image
        self._tables = tables
        self.entry = entry
        self.machine: CalMachine | None = cal_machine(entry.d_machine)

    @property
    def is_il(self) -> bool:
        if self.machine is not None and not self.machine.is_presumed:
            return self.machine.kind != "code"
        # An unknown or presumed number: IL comes first, beside machine code, and has no programinfo.
        first = self._tables.dictionary[0] is self.entry and len(self._tables.dictionary) > 1
        pairs = (note for note in self.image.notes if note.type == NoteType.PROGINFO and self.covers(note.offset, 1))
        return first and not any(note.payload_size for note in pairs)

    @property
    def stage(self) -> str:
        stage = STAGES.get(self.entry.d_type)
        return f"{stage} shader" if stage else f"stage {self.entry.d_type}"

    def stated_gpu(self) -> Gpu | None:
        if self.machine and self.machine.gpu and not self.is_il:
            return (self.machine.is_presumed and container_gpu_of(self.image)) or self.machine.gpu
        # Beside code for a known GPU, an encoding with an unknown number may well be for another.
        return gpu_of(self.image) if self.is_il or not self._tables.known_gpus() else container_gpu_of(self.image)

    @property
    def summary(self) -> str:
        if self.is_il:
            return f"{self.machine.label if self.machine and self.machine.kind != 'code' else 'IL'}, {self.stage}"
        return f"{self.gpu.label if self.gpu else f'unknown GPU {self.entry.d_machine}'}, {self.stage}"

    def facts(self) -> Iterable[Fact]:
        if self.gpu is None:
            yield Fact("Note", f"No source says which GPU d_machine {self.entry.d_machine} is: {CHOOSE_A_GPU}.")
        elif doubt := doubt_about(self.entry.d_machine):
            yield Fact("Note", doubt)

    def covers(self, offset: int, size: int) -> bool:
        """By file offset, as AMD's own reader decides it. The end is the stated one, even in a truncated file."""
        end = self.offset + self.entry.d_size
        return self.offset <= offset < end or (offset == end and not size and end >= self.image.end)

    def decode(self) -> Iterable[Node]:
        image = self.image
        for area in image.segment_note_areas:
            if self.covers(area.offset, area.size):
                yield image.notes_node(self, area)
        yield from image.section_nodes(self, [s for s in image.tables.sections if self.covers(s.offset, s.size)])

    def section_node(self, section: Section) -> Node | None:
        place = (self, section.name, section.offset, section.size)
        if section.header.sh_type == constants.SHT_SYMTAB:
            return CalSymbols(self, self.image, section)
        if section.name == ".data" and section.size:
            return Constants(*place)
        if section.name != ".text":
            return None
        if self.machine and self.machine.kind == "il text":
            return Prose(*place, "The program as IL text.")
        return code_node(*place, isa="il" if self.is_il else None, wave32=False)

    @cached_property
    def proginfo(self) -> ProgramInfo | None:
        notes = self.child("notes")
        return next(find_all(notes, ProgramInfo), None) if notes else None

    def note(self, note_type: int) -> Note | None:
        notes = self.child("notes")
        candidates = notes.children if notes else ()
        return next((note for note in candidates if isinstance(note, Note) and note.info.type == note_type), None)

    @property
    def code(self) -> Code | None:
        text = self.child(".text")
        return text if isinstance(text, Code) else None


@cache
def _symbol_record(layout: Layout) -> Record[Sym]:
    note_types = Enum({kind.value: kind.name for kind in NoteType})
    return layout.symbol.replacing(
        st_shndx={"about": "Not a section, as elsewhere in ELF, but the type of a note.", "codec": note_types},
        st_value={"about": "The number of the entry in that note which this symbol names.", "codec": UNSIGNED},
    )


class CalSymbols(SymbolTable):
    about = "Names for the entries of this encoding's notes. Drivers from 1124.2 on write none."

    @property
    def record(self) -> Record[Sym]:
        return _symbol_record(self.elf.layout)

    def describe(self, symbol: Symbol) -> str:
        entry = symbol.entry
        note = _symbol_record(self.elf.layout).fields[-1].codec.meaning(entry.st_shndx) or f"note {entry.st_shndx}"
        return f"entry {entry.st_value} of {note}" if symbol.name or entry.st_shndx else "the null symbol"

    def target_of(self, symbol: Symbol) -> Node | None:
        note = self.parent.note(symbol.entry.st_shndx) if isinstance(self.parent, Encoding) else None
        return note and note.child(str(symbol.entry.st_value))
