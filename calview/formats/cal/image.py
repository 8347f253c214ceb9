"""A CAL image: an ELF32 file with a dictionary of encodings, each with its own notes and sections."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from calview.core.content import Splice
from calview.core.groups import Table
from calview.core.node import LimitReached, Node, Problem, Write, splices_of
from calview.core.propagation import Shifts
from calview.core.records import RecordNode
from calview.formats.cal.encoding import Encoding, container_gpu_of
from calview.formats.cal.kernel import CalKernel, usage_of
from calview.formats.cal.layout import DICTIONARY_ENTRY, OWNERS
from calview.formats.cal.notes import CAL_NOTES
from calview.formats.cal.tables import MOST_ENCODINGS, CalTables
from calview.formats.elf import resizing
from calview.formats.elf.file import ElfFile
from calview.formats.elf.notes import NoteKind
from calview.formats.elf.rows import Section
from calview.formats.model.code_object import CodeObject, Kernels
from calview.formats.model.image import CHOOSE_A_GPU, KernelPart
from calview.formats.model.kernel import Kernel
from calview.formats.model.settings import settings_of
from calview.formats.model.usage import Usage
from calview.gpu.cal_machines import D_MACHINE, doubt_about
from calview.gpu.processors import Gpu
from calview.gpu.targets import Target

UNNAMED_KERNEL = "kernel"
"""Only a container says what an image's kernel is called."""


class Dictionary(Table):
    about = "The encoding dictionary: for each form of the program, its GPU, its stage and where it lies."
    row_size = DICTIONARY_ENTRY.size

    def make_row(self, index: int) -> Node:
        offset = self.row_offset(index)
        machine = DICTIONARY_ENTRY.read(self, offset).d_machine
        summary = D_MACHINE.meaning(machine) or f"unknown machine {machine}"
        if doubt_about(machine):
            summary += " (inferred)"
        return RecordNode(self, str(index), offset, DICTIONARY_ENTRY, f"Describes encoding{index}.", summary)


class CalImage(CodeObject, KernelPart, ElfFile):
    about = "A CAL image: one program, as AMD's Compute Abstraction Layer loads it."

    @property
    def format(self) -> str:
        return "CAL image"

    def traits(self) -> Iterable[str]:
        yield from super().traits()
        yield from dict.fromkeys(encoding.stage for encoding in self.programs)

    @cached_property
    def tables(self) -> CalTables:
        return CalTables(self)

    @cached_property
    def _encodings(self) -> list[Encoding]:
        return [Encoding(self, self.tables, number) for number in range(len(self.tables.dictionary))]

    @property
    def programs(self) -> list[Encoding]:
        """The encodings that hold machine code."""
        return [child for child in self.children if isinstance(child, Encoding) and not child.is_il]

    def stated_gpu(self) -> Gpu | None:
        known_gpus = self.tables.known_gpus
        weaker = [*known_gpus(presumed=True), *known_gpus(il=True), *known_gpus(il=True, presumed=True)]
        return next(filter(None, [*known_gpus(), container_gpu_of(self), *weaker]), None)

    @property
    def doubt(self) -> str:
        if not self.programs or settings_of(self).gpu or self.tables.known_gpus() or container_gpu_of(self):
            return ""
        return next(filter(None, (doubt_about(encoding.entry.d_machine) for encoding in self.programs)), "")

    @property
    def gpu_label(self) -> str:
        return f"{super().gpu_label}, inferred" if self.doubt else super().gpu_label

    @property
    def notice(self) -> str:
        return f"{self.doubt} If that is not the GPU, {CHOOSE_A_GPU}." if self.doubt else super().notice

    @property
    def targets(self) -> Sequence[Target]:
        return list(dict.fromkeys([*super().targets, *map(Target, self.tables.known_gpus())]))

    def landmark(self) -> Node:
        notes = (encoding.proginfo for encoding in self.programs)
        return next(filter(None, notes), None) or super().landmark()

    def note_kind(self, owner: str, note_type: int) -> NoteKind | None:
        return CAL_NOTES.get(note_type) if owner in OWNERS else super().note_kind(owner, note_type)

    def note_padding(self, alignment: int) -> int:
        return 1

    def views(self) -> Iterable[Node]:
        if self.kernel_name is None and self._encodings:
            yield Kernels(self)

    def kernels(self, parent: Node) -> Iterable[Kernel]:
        return (CalKernel(parent, self, UNNAMED_KERNEL, encoding) for encoding in self.programs)

    def usages(self) -> Sequence[Usage]:
        return [usage_of(UNNAMED_KERNEL, encoding) for encoding in self.programs]

    def section_node(self, parent: Node, section: Section) -> Node:
        own = parent.section_node(section) if isinstance(parent, Encoding) else None
        return own or super().section_node(parent, section)

    def contents(self) -> Iterable[Node]:
        if segment := self.tables.dictionary_segment:
            yield Dictionary(self, "dictionary", segment.offset, segment.size)
            if (count := min(segment.size, self.end - segment.offset) // DICTIONARY_ENTRY.size) > MOST_ENCODINGS:
                message = f"The dictionary lists {count:,} encodings; the limit is {MOST_ENCODINGS}."
                yield LimitReached(self, message, segment.offset)
        else:
            yield Problem(self, "No program header has the type 0x70000002 that marks the encoding dictionary.")

        def is_loose(offset: int, size: int) -> bool:
            return not any(encoding.covers(offset, size) for encoding in self._encodings)

        yield from self.section_nodes(self, [s for s in self.tables.sections if is_loose(s.offset, s.size)])
        yield from self._encodings
        for area in self.segment_note_areas:
            if is_loose(area.offset, area.size):
                yield self.notes_node(self, area)

    def parts(self) -> Iterable[Node]:
        for part in super().parts():
            yield from part.children if isinstance(part, Encoding) else [part]

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        resizing.require_sound(self, [*self.children, *self.parts()])
        parts = [part for write in writes for part in (write.causes if isinstance(write.node, Encoding) else [write])]
        grown = [part for part in parts if part.growth]
        splices = splices_of(writes) + resizing.shift_parts(self, grown, realign=False)
        assert self.tables.dictionary_segment is not None
        shifts = Shifts.of(grown)
        for number, entry in enumerate(self.tables.dictionary):
            start = self.offset + entry.d_offset
            offset, end = shifts.moved(start), shifts.moved(start + entry.d_size)
            at = self.tables.dictionary_segment.offset + number * DICTIONARY_ENTRY.size
            splices += DICTIONARY_ENTRY.patch(at, d_offset=offset - self.offset, d_size=end - offset)
        return splices
