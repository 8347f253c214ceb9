"""What every ELF file for an AMDGPU processor has, whichever runtime it is for."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

from calview.core.errors import DecodeError
from calview.core.leaves import Prose
from calview.core.node import Fact, Node
from calview.core.records import Record
from calview.core.text import decode_text, encode_text
from calview.core.walking import find_all
from calview.formats.code.sections import CodeSection
from calview.formats.elf import constants
from calview.formats.elf.file import ElfFile
from calview.formats.elf.notes import NoteKind
from calview.formats.elf.rows import Header, Placed, Section
from calview.formats.hsa import flags, notes
from calview.formats.hsa.envelope import Envelope
from calview.formats.metadata import packing
from calview.formats.metadata.messagepack import Collection, document_nodes
from calview.formats.model.code_object import CodeObject, Kernels, kernels_landmark
from calview.gpu.processors import Gpu, IsaVersion, gpu_by_name, split_target_id
from calview.gpu.targets import Target

METADATA_NOTE = ("AMDGPU", 32)
_TEXTS = {
    ".AMDGPU.disasm": "The compiler's own listing of the code. It does not follow edits.",
    ".AMDGPU.comment.": "Text that the compiler kept, such as its input.",
}


class MetadataNote(notes.DocumentNote):
    collection: type[Collection] = Collection

    def decode_payload(self) -> Iterable[Node]:
        return document_nodes(self, self.payload_offset, self.payload_size, self.collection)


METADATA = NoteKind(
    "NT_AMDGPU_METADATA",
    "What the runtime must know about the code, as MessagePack.",
    node=MetadataNote,
    origin=flags.LLVM,
)


class AmdGpuElf(CodeObject, ElfFile):
    about = "A code object for an AMD GPU."
    code_section: type[CodeSection] = CodeSection
    note_kinds: Mapping[tuple[str, int], NoteKind] = MappingProxyType(
        {METADATA_NOTE: METADATA} | {("AMD", number): kind for number, kind in notes.HSA_NOTES.items()}
    )

    @property
    def format(self) -> str:
        return "AMDGPU ELF"

    def stated_gpu(self) -> Gpu | None:
        gpu = flags.stated_processor(self.tables.header) or self.noted_gpu()
        return self.envelope.refine_gpu(gpu) if self.envelope else gpu

    def noted_gpu(self) -> Gpu | None:
        """For files from before e_flags named the processor."""
        if self.isa_version:
            return self.isa_version.gpu
        names = self.payloads(notes.TARGET)
        return gpu_by_name(split_target_id(decode_text(names[0].rstrip(b"\0")))[0]) if names else None

    @cached_property
    def isa_version(self) -> IsaVersion | None:
        return next(filter(None, map(notes.isa_version, self.payloads(notes.ISA))), None)

    @cached_property
    def envelope(self) -> Envelope | None:
        return self.parent.nearest(Envelope) if self.parent else None

    @property
    def target(self) -> Target | None:
        if self.gpu is None:
            return None
        target = flags.target_of(self.tables.header, self.gpu)
        return target._replace(xnack="on") if target.xnack == "off" and self.notes_ask_for_xnack() else target

    @property
    def is_for_hsa(self) -> bool:
        """Whether it is meant for the ROCm runtime's loader."""
        return False

    @property
    def caveat(self) -> str:
        try:
            if not self.is_for_hsa or self.format == "HSA V1":
                return ""
            if self.tables.header.e_type == constants.ET_REL:
                return "relocatable, and must be linked before the ROCm runtime loads it, as with ld.lld -shared"
            if self.tables.listed_sections and not self.tables.sections_of_type(constants.SHT_SYMTAB):
                return "stripped of .symtab, so the ROCm runtime finds its kernels only with LOADER_USE_DYNSYM set"
        except DecodeError:
            pass
        return ""

    @property
    def is_from_finalizer(self) -> bool:
        return flags.is_before_2018(self.tables.header) and bool(self.payloads(notes.HSA_NOTES[notes.HSAIL_NOTE]))

    def notes_ask_for_xnack(self) -> bool:
        header = self.tables.header
        if header.EI_ABIVERSION:
            return False
        if self.is_from_finalizer:
            return bool(header.e_flags & flags.FINALIZER_XNACK)
        return bool(self.isa_version and self.isa_version.xnack)

    @property
    def gpu_label(self) -> str:
        gpu = self.gpu
        return super().gpu_label + (str(self.target).removeprefix(gpu.name) if gpu and gpu.chip == gpu.name else "")

    def facts(self) -> Iterable[Fact]:
        yield from super().facts()
        if self.gpu:
            yield Fact("Target", str(self.target))
            if self.gpu.aliases:
                yield Fact("Chips", ", ".join(self.gpu.aliases))
            if not self.tables.header.EI_ABIVERSION and self.isa_version and self.isa_version.remark:
                yield Fact("ISA note", self.isa_version.remark)
            if self.gpu.remark:
                yield Fact("Note", self.gpu.remark)

    def header_record(self) -> Record[Header]:
        try:
            header = self.tables.header
        except DecodeError:
            return super().header_record()
        return flags.header_record(self.layout, flags.flags_form(header), flags.is_before_2018(header), header.EI_OSABI)

    def note_kind(self, owner: str, note_type: int) -> NoteKind | None:
        return self.note_kinds.get((owner, note_type)) or super().note_kind(owner, note_type)

    def payloads(self, *kinds: NoteKind) -> list[bytes]:
        """Of the notes of these kinds, in the order of the file. The linker keeps the notes of all its inputs."""
        found = (note for note in self.notes if self.note_kinds.get((note.owner, note.type)) in kinds)
        return [self.tables.read(note.payload_offset, note.payload_size) for note in found]

    def note_padding(self, alignment: int) -> int:
        """Always 4: AMD's writers state 0 or 8 and pad to 4 all the same."""
        return 4

    def section_node(self, parent: Node, section: Section) -> Node:
        if section.header.sh_flags & constants.SHF_EXECINSTR and section.size:
            return self.code_section(parent, self, section)
        if about := next((about for prefix, about in _TEXTS.items() if section.name.startswith(prefix)), None):
            return Prose(parent, section.name, section.offset, section.size, about)
        return super().section_node(parent, section)

    def mentions(self, name: str) -> bool:
        try:
            strings = self.tables.sections_of_type(constants.SHT_STRTAB)
        except DecodeError:
            return False
        return any(encode_text(name).lower() in self.tables.read(one.offset, one.size).lower() for one in strings)

    def views(self) -> Iterable[Node]:
        if self.envelope is None:
            yield Kernels(self)

    def landmark(self) -> Node:
        return kernels_landmark(self) or super().landmark()

    @cached_property
    def functions(self) -> dict[str, Placed]:
        """Every symbol in code, by name."""
        symbols = self.tables.placed_symbols
        return {
            placed.symbol.name: placed for placed in symbols if placed.section.header.sh_flags & constants.SHF_EXECINSTR
        }

    def node_in(self, placed: Placed | None, name: str) -> Node | None:
        """The node of that name in a symbol's section."""
        section = self.node_of(placed.section) if placed else None
        return section and section.child(name)

    @cached_property
    def metadata(self) -> list[Any]:
        """Each MessagePack note as Python values."""
        return [packing.load(payload) for payload in self.payloads(METADATA)]

    @cached_property
    def kernel_metadata(self) -> dict[str, dict[Any, Any]]:
        return packing.kernels_by_name(self.metadata)

    @cached_property
    def source_names(self) -> Mapping[str, str]:
        try:
            stated = {symbol: entry.get(".name", entry.get("Name")) for symbol, entry in self.kernel_metadata.items()}
        except DecodeError:
            return {}
        return {symbol: name for symbol, name in stated.items() if isinstance(name, str) and name not in (symbol, "")}

    def may_have_source_name(self, text: str) -> bool:
        try:
            payloads = (self.tables.read(note.payload_offset, note.payload_size) for note in self.notes)
            return any(encode_text(text).lower() in payload.lower() for payload in payloads)
        except DecodeError:
            return False

    @cached_property
    def document_notes(self) -> list[notes.DocumentNote]:
        return list(find_all(self, notes.DocumentNote))

    def metadata_node(self, name: str) -> Node | None:
        return self._kernel_entries.get(name)

    @cached_property
    def _kernel_entries(self) -> dict[str, Node]:
        """Of two of one name, the first."""
        roots = filter(None, (note.child("metadata") for note in self.document_notes))
        lists = filter(None, (root.child(key) for root in roots for key in packing.KERNEL_LISTS))
        return {entry.name: entry for entry in reversed([entry for kernels in lists for entry in kernels.children])}
