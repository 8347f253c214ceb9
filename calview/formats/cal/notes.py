"""The seventeen kinds of note in a CAL encoding."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from calview.core.bitfields import Origin, runs_of
from calview.core.codecs import UNSIGNED, Codec, Enum, Hex
from calview.core.errors import DecodeError
from calview.core.field_types import U32
from calview.core.node import Node
from calview.core.numbers import Number
from calview.core.records import Field, Record, RecordNode, Values
from calview.core.text import counted
from calview.formats.cal.layout import BROOK, MULTI2SIM, NoteType
from calview.formats.cal.proginfo import ProgramInfo
from calview.formats.elf.notes import Note, NoteKind

_FROM_FILES = Origin("real files, matched with what ROCclr stores", "inferred")
_MOST_IN_SUMMARY = 6


def _offsets(note: Note, size: int) -> Iterator[int]:
    left = note.payload_size % size
    yield from range(note.payload_offset, note.payload_end - left, size)
    if left:
        raise DecodeError(f"The entry at offset 0x{note.payload_end - left:x} has only {left} of its {size} bytes.")


def _words(name: str, about: str, word: str, origin: Origin = BROOK) -> NoteKind:
    def payload(note: Note) -> Iterable[Node]:
        for index, offset in enumerate(_offsets(note, 4)):
            node = Number(note, str(index), offset, 4, UNSIGNED, word)
            node.origin = origin
            yield node

    def summary(note: Note) -> str:
        words = [child.text for child in islice(note.children, _MOST_IN_SUMMARY + 2) if isinstance(child, Number)]
        return ", ".join(words) if len(words) <= _MOST_IN_SUMMARY else counted(note.payload_size // 4, "word")

    return NoteKind(name, about, payload, summary, origin=origin)


def _rows(name: str, about: str, record: Record[Values], line: str, origin: Origin = BROOK) -> NoteKind:
    def payload(note: Note) -> Iterable[Node]:
        for index, offset in enumerate(_offsets(note, record.size)):
            row = zip(record.fields, record.read(note, offset), strict=True)
            shown = {field.name: field.codec.meaning(int(code)) or code for field, code in row}
            yield RecordNode(note, str(index), offset, record, about, line.format_map(shown))

    def summary(note: Note) -> str:
        return counted(note.payload_size // record.size, "entry", "entries")

    return NoteKind(name, about, payload, summary, origin=origin)


def _uavs(first: int) -> Callable[[int], str]:
    def meaning(mask: int) -> str:
        runs = [(first + run.low, first + run.low + run.width - 1) for run in runs_of(mask)]
        listed = ", ".join(str(low) if low == high else f"{low}-{high}" for low, high in runs)
        noun = "UAVs" if mask.bit_count() > 1 else "UAV"
        return f"{noun} {listed}" if mask else ""

    return meaning


def _uav_masks(note: Note) -> Iterable[Node]:
    for index, offset in enumerate(_offsets(note, 4)):
        about = f"Bit n is set if the kernel touches UAV {32 * index} + n. Drivers from 2442.12 on leave it 0."
        codec: Codec = Hex(_uavs(32 * index))
        yield Number(note, str(index), offset, 4, codec, about)


def _uav_mask_summary(note: Note) -> str:
    return _uavs(0)(int.from_bytes(note.payload[:128], "little")) or "no UAVs"


_CONSTANT = Record(
    Field("register", U32, "The number of the constant register in .data. AMD's header calls it an offset."),
    Field("size", U32, "Bytes in the constant."),
    origin=BROOK,
)
_BUFFER = Field("buffer", U32, "The number of the constant buffer.")
_CONSTANT_BUFFER = Record(
    _BUFFER,
    Field("size", U32, "Its size in units of 16 bytes. Drivers after 938.2 leave stale memory here."),
    origin=BROOK,
)
_SUB_BUFFER = Record(
    _BUFFER,
    Field("size", U32, "The size of the part that is used."),
    Field("offset", U32, "Where that part starts in the buffer."),
    origin=BROOK,
)
_SAMPLER = Record(
    Field("input", U32, "The number of the input resource."),
    Field("sampler", U32, "The number of the sampler that reads it."),
    origin=BROOK,
)
UAV_TYPES = {0: "raw", 2: "typed", 3: "arena", 4: "typeless"}
UAV_DIMENSIONS = {0: "buffer", 2: "2D"}
UAV_FORMATS = {3: "uint", 5: "typeless"}
_UAV = Record(
    Field("number", U32, "The number of the UAV."),
    Field("type", U32, "How it is addressed. That 3 means arena is only likely.", Enum(UAV_TYPES)),
    Field("dimension", U32, "Whether it is a buffer or an image.", Enum(UAV_DIMENSIONS)),
    Field("format", U32, "The type of its elements. CLRX calls this word the type.", Enum(UAV_FORMATS)),
    origin=_FROM_FILES,
)

_KINDS = (
    NoteKind(
        "PROGINFO",
        "Programinfo: the registers to set and the facts to tell the loader, as pairs of a key and a value.",
        node=ProgramInfo,
        origin=BROOK,
    ),
    _words("INPUTS", "The input resources that the program reads.", "The number of an input resource."),
    _words("OUTPUTS", "The outputs that the program writes.", "The number of an output."),
    _words("CONDOUT", "Whether the program's output is conditional.", "1 if output is conditional."),
    _rows("FLOAT32CONSTS", "Float constants of .data in use.", _CONSTANT, "c{register}"),
    _rows("INT32CONSTS", "Integer constants of .data in use.", _CONSTANT, "i{register}"),
    _rows("BOOL32CONSTS", "Boolean constants of .data in use.", _CONSTANT, "b{register}"),
    _words("EARLYEXIT", "Whether the program may exit early.", "1 if it may exit early."),
    _words("GLOBAL_BUFFERS", "The global buffers that the program uses.", "The number of a global buffer."),
    _rows("CONSTANT_BUFFERS", "The constant buffers that are read.", _CONSTANT_BUFFER, "cb{buffer}, size {size}"),
    _rows("INPUT_SAMPLERS", "Which sampler reads which input.", _SAMPLER, "input {input}, sampler {sampler}"),
    _words("PERSISTENT_BUFFERS", "The persistent buffers in use.", "The number of a persistent buffer."),
    _words("SCRATCH_BUFFERS", "Scratch memory. On GCN it repeats key 0x80001045.", "The size of scratch memory."),
    _rows("SUB_CONSTANT_BUFFERS", "Parts of constant buffers.", _SUB_BUFFER, "cb{buffer}, {size} at {offset}"),
    _words("UAV_MAILBOX_SIZE", "The size of the UAV mailbox.", "Its size. Only 0 has been seen.", MULTI2SIM),
    _rows(
        "UAV", "The UAVs (read-write resources) in use.", _UAV, "uav{number}: {type}, {dimension}, {format}", MULTI2SIM
    ),
    NoteKind("UAV_OP_MASK", "Which UAVs the kernel touches.", _uav_masks, _uav_mask_summary, origin=MULTI2SIM),
)
CAL_NOTES: dict[int, NoteKind] = {NoteType[kind.name]: kind for kind in _KINDS}
