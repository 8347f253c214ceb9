"""The notes of owner AMD, which code objects had before V3."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from calview.core.bitfields import Origin
from calview.core.codecs import Enum
from calview.core.field_types import U8, U16, U32
from calview.core.leaves import Blob, Text
from calview.core.node import Fact, Node, Write
from calview.core.records import Field, Record, Row
from calview.core.text import decode_text, printable
from calview.formats.elf.notes import Note, NoteKind
from calview.formats.hsa.flags import LLVM
from calview.gpu.processors import IsaVersion, gpu_by_isa_version

VERSION_NOTE, HSAIL_NOTE, ISA_NOTE, TARGET_NOTE = 1, 2, 3, 11
YAML_NOTES = (8, 10)

_ROCR = Origin("ROCr")


class _VersionRow(NamedTuple):
    major_version: int
    minor_version: int


class _IsaRow(NamedTuple):
    vendor_name_size: int
    architecture_name_size: int
    major: int
    minor: int
    stepping: int


_CODE_OBJECT_VERSION = Record(
    Field("major_version", U32, "1 for a code object V1, and 2 for V2."),
    Field("minor_version", U32, "The revision of that version."),
    row=_VersionRow,
    origin=LLVM,
)
_HSAIL = Record(
    Field("hsail_major_version", U32, "The version of the HSAIL that the code was finalized from."),
    Field("hsail_minor_version", U32, "The revision of that version."),
    Field("profile", U8, "The HSA profile that the code needs.", Enum({0: "BASE", 1: "FULL"})),
    Field("machine_model", U8, "Whether addresses have 32 or 64 bits.", Enum({0: "SMALL", 1: "LARGE"})),
    Field("default_float_round", U8, "How floats are rounded.", Enum({0: "DEFAULT", 1: "ZERO", 2: "NEAR"})),
    origin=LLVM,
)
_ISA = Record(
    Field("vendor_name_size", U16, "Bytes in the vendor's name, with its NUL. PAL writes 0."),
    Field("architecture_name_size", U16, "Bytes in the architecture's name, with its NUL. PAL writes 0."),
    Field("major", U32, "The GPU's generation: 8 for gfx803."),
    Field("minor", U32, "The middle digit of the GPU's name: 0 for gfx803."),
    Field("stepping", U32, "The last digit of the GPU's name. On gfx900 to gfx906, one more stands for xnack."),
    row=_IsaRow,
    origin=LLVM,
)
_PRODUCER = Record(
    Field("producer_name_size", U16, "Bytes in the producer's name."),
    Field("reserved", U16, "Reserved, and meant to be zero."),
    Field("producer_major_version", U32, "The version of the tool that wrote the file."),
    Field("producer_minor_version", U32, "The revision of that version."),
    origin=_ROCR,
)
_OPTIONS = Record(Field("producer_options_size", U16, "Bytes in the options."), origin=_ROCR)


def record_payload(record: Record[object], **texts: str) -> Callable[[Note], Iterable[Node]]:
    """A record, and after it a text for each of its fields NAME_size. `texts` gives a sentence for each NAME."""

    def decode(note: Note) -> Iterable[Node]:
        yield from record.nodes(note, note.payload_offset)
        record.read(note, note.payload_offset)
        offset = note.payload_offset + record.size
        for name, about in texts.items():
            # The finalizer counts a last NUL that it does not write.
            (stated,) = record.picking(f"{name}_size").unpack_from(note.payload)
            size = min(stated, note.payload_end - offset)
            if size > 0:
                yield Text(note, name, offset, size, about, ends_in_nul=True)
                offset += size
        if offset < note.payload_end:
            rest = Blob(note, "padding", offset, note.payload_end - offset, "Padding, which may hold stray bytes.")
            rest.is_filler = True
            yield rest

    return decode


def _row(record: Record[Row], payload: bytes) -> Row | None:
    return record.unpack(payload) if len(payload) >= record.size else None


def _version_summary(note: Note) -> str:
    row = _row(_CODE_OBJECT_VERSION, note.payload)
    return f"{row.major_version}.{row.minor_version}" if row else ""


def _text_summary(start: int) -> Callable[[Note], str]:
    return lambda note: printable(decode_text(note.payload[start:].partition(b"\0")[0]))


def isa_version(payload: bytes) -> IsaVersion | None:
    row = _row(_ISA, payload)
    return gpu_by_isa_version(row.major, row.minor, row.stepping) if row else None


class IsaNote(Note):
    @property
    def summary(self) -> str:
        row, version = _row(_ISA, self.payload), isa_version(self.payload)
        if row is None:
            return ""
        return f"{row.major}.{row.minor}.{row.stepping}, {version.gpu.label if version else 'no known GPU'}"

    def facts(self) -> Iterable[Fact]:
        yield from super().facts()
        if (version := isa_version(self.payload)) and version.remark:
            yield Fact("History", version.remark)


class DocumentNote(Note):
    """Its payload is one node, `metadata`, and what is inserted into the note goes there."""

    def insert(self, text: str) -> Sequence[Write]:
        metadata = self.child("metadata")
        return metadata.insert(text) if metadata else super().insert(text)


def _yaml(note: Note) -> Iterable[Node]:
    from calview.formats.metadata.yaml_nodes import document_nodes

    return document_nodes(note, note.payload_offset, note.payload_size)


def _target_name(note: Note) -> Iterable[Node]:
    name = Text(note, "target", note.payload_offset, note.payload_size, note.about)
    name.resizable = True
    yield name


def _producer(note: Note) -> Iterable[Node]:
    """The OpenCL drivers of 2015 wrote eight stray bytes here."""
    if note.payload_size < _PRODUCER.size:
        return _any_bytes(note)
    return record_payload(_PRODUCER, producer_name="The name of the tool that wrote the file.")(note)


def _any_bytes(note: Note) -> Iterable[Node]:
    payload = Blob(note, "payload", note.payload_offset, note.payload_size, note.about)
    payload.resizable = True
    yield payload


ISA = NoteKind(
    "NT_AMD_HSA_ISA_VERSION",
    "The GPU that the code is for. Loaders of old files go by this, and not by e_flags.",
    record_payload(_ISA, vendor_name="The GPU's vendor.", architecture_name="The GPU's architecture."),
    node=IsaNote,
    origin=LLVM,
)
TARGET = NoteKind(
    "NT_AMD_HSA_ISA_NAME", "The triple and the GPU, as text.", _target_name, _text_summary(0), origin=LLVM
)
HSA_NOTES = {
    VERSION_NOTE: NoteKind(
        "NT_AMD_HSA_CODE_OBJECT_VERSION",
        "Tells a code object V1 from a V2.",
        record_payload(_CODE_OBJECT_VERSION),
        _version_summary,
        origin=LLVM,
    ),
    HSAIL_NOTE: NoteKind(
        "NT_AMD_HSA_HSAIL",
        "What the HSAIL that the code was finalized from asked for.",
        record_payload(_HSAIL),
        lambda note: f"HSAIL {_version_summary(note)}",
        origin=LLVM,
    ),
    ISA_NOTE: ISA,
    4: NoteKind(
        "NT_AMD_HSA_PRODUCER",
        "The tool that wrote the file.",
        _producer,
        _text_summary(_PRODUCER.size),
        origin=_ROCR,
    ),
    5: NoteKind(
        "NT_AMD_HSA_PRODUCER_OPTIONS",
        "The options of the tool that wrote the file.",
        record_payload(_OPTIONS, producer_options="The options, as on a command line."),
        _text_summary(_OPTIONS.size),
        origin=_ROCR,
    ),
    6: NoteKind("NT_AMD_HSA_EXTENSION", "An HSA extension that the code needs.", origin=_ROCR),
    7: NoteKind(
        "NT_AMDGPU_HSA_RUNTIME_METADATA_V_1",
        "The first form of the runtime's metadata: a stream of binary tags.",
        _any_bytes,
        origin=LLVM,
    ),
    8: NoteKind(
        "NT_AMDGPU_HSA_RUNTIME_METADATA",
        "The second form of the runtime's metadata: YAML, with keys that start with amd.",
        _yaml,
        node=DocumentNote,
        origin=LLVM,
    ),
    10: NoteKind(
        "NT_AMD_HSA_METADATA",
        "What the runtime must know about the code, as YAML. Of several such notes, comgr reads only the first.",
        _yaml,
        node=DocumentNote,
        origin=LLVM,
    ),
    TARGET_NOTE: TARGET,
    101: NoteKind("NT_AMD_HSA_HLDEBUG_DEBUG", "Data for a source-level debugger.", origin=_ROCR),
    102: NoteKind("NT_AMD_HSA_HLDEBUG_TARGET", "The target, for a source-level debugger.", origin=_ROCR),
}
