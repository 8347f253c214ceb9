"""What every ELF file for an AMDGPU processor has, whichever runtime it is for."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from calview.core.errors import DecodeError
from calview.core.node import Fact, Node, Write
from calview.core.records import Record
from calview.core.text import encode_text
from calview.formats.code.sections import CodeSection
from calview.formats.elf import constants
from calview.formats.elf.file import ElfFile
from calview.formats.elf.notes import Note, NoteKind
from calview.formats.elf.tables import Section
from calview.formats.hsa import flags
from calview.formats.image import CodeObject
from calview.formats.metadata import packing
from calview.formats.metadata.messagepack import document_nodes
from calview.gpu.processors import Gpu
from calview.gpu.targets import Target

METADATA_NOTE = ("AMDGPU", 32)


class MetadataNote(Note):
    def decode_payload(self) -> Iterable[Node]:
        return document_nodes(self, self.payload_offset, self.payload_size)

    def insert(self, text: str) -> Sequence[Write]:
        metadata = self.child("metadata")
        return metadata.insert(text) if metadata else super().insert(text)


METADATA = NoteKind(
    "NT_AMDGPU_METADATA",
    "What the runtime must know about the code, as MessagePack.",
    node=MetadataNote,
    origin=flags.LLVM,
)


class AmdGpuElf(CodeObject, ElfFile):
    about = "A code object for an AMD GPU."
    code_section: type[CodeSection] = CodeSection

    @property
    def format(self) -> str:
        return "AMDGPU ELF"

    def stated_gpu(self) -> Gpu | None:
        return flags.stated_processor(self.tables.header)

    @property
    def target(self) -> Target | None:
        return flags.target_of(self.tables.header, self.gpu) if self.gpu else None

    @property
    def gpu_label(self) -> str:
        gpu = self.gpu
        return super().gpu_label + (str(self.target).removeprefix(gpu.name) if gpu and gpu.chip == gpu.name else "")

    def facts(self) -> Iterable[Fact]:
        yield from super().facts()
        if self.gpu:
            yield Fact("Target", str(self.target))
            if self.gpu.aliases:
                yield Fact("Also called", ", ".join(self.gpu.aliases))
            if self.gpu.remark:
                yield Fact("Note", self.gpu.remark)

    def header_record(self) -> Record:
        try:
            header = self.tables.header
        except DecodeError:
            return super().header_record()
        return flags.header_record(self.layout, flags.flags_form(header), flags.is_before_2018(header))

    def note_kind(self, owner: str, note_type: int) -> NoteKind | None:
        return METADATA if (owner, note_type) == METADATA_NOTE else super().note_kind(owner, note_type)

    def note_padding(self, alignment: int) -> int:
        """Always 4: AMD's writers state 0 or 8 and pad to 4 all the same."""
        return 4

    def section_node(self, parent: Node, section: Section) -> Node:
        if section.header.sh_flags & constants.SHF_EXECINSTR and section.size:
            return self.code_section(parent, self, section)
        return super().section_node(parent, section)

    def mentions(self, name: str) -> bool:
        try:
            strings = self.tables.sections_of_type(constants.SHT_STRTAB)
        except DecodeError:
            return False
        return any(encode_text(name) in self.tables.read(table.offset, table.size) for table in strings)

    def landmark(self) -> Node:
        kernels = self.child("kernels")
        if kernels is None or not kernels.children:
            return super().landmark()
        return kernels.children[0] if len(kernels.children) == 1 else kernels

    @cached_property
    def metadata(self) -> list[Any]:
        """Each MessagePack note as Python values. The linker keeps one for each of its inputs."""
        notes = (note for note in self.notes if (note.owner, note.type) == METADATA_NOTE)
        return [packing.load(self.tables.read(note.payload_offset, note.payload_size)) for note in notes]
