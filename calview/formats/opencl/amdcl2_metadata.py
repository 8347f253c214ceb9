"""What an amdcl2 container keeps about each kernel. AMD never described these records; their layout is CLRX's."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from calview.core.bitfields import Origin
from calview.core.codecs import HEX, OFFSET, Enum
from calview.core.errors import DecodeError
from calview.core.field_types import U8, U16, U32, U64, raw_bytes
from calview.core.leaves import Blob, Text
from calview.core.node import Node
from calview.core.records import Field, Record, RecordNode
from calview.core.text import counted
from calview.formats.hsa.metadata_counts import required_size
from calview.formats.model.arguments import Argument, ArgumentList, size_of_opencl_type
from calview.gpu.granules import round_up

CLRX = Origin("CLRX", "community")
_LOCAL = 3
_NO_MEANING = "No source gives these bytes a meaning."


def unknown(number: int, size: int) -> Field:
    return Field(f"unknown{number}", raw_bytes(size), _NO_MEANING)


class _HeaderRow(NamedTuple):
    size: int
    reqdWorkGroupSizeX: int
    reqdWorkGroupSizeY: int
    reqdWorkGroupSizeZ: int
    firstNameLength: int
    secondNameLength: int
    argsNum: int


class _ArgumentRow(NamedTuple):
    argNameSize: int
    typeNameSize: int

    ptrSpace: int
    isPointerOrPipe: int


@cache
def _header_record(is_64: bool) -> Record[_HeaderRow]:
    size_t = U64 if is_64 else U32
    side = "One side of the only work-group size allowed, or 0."
    return Record(
        Field("size", size_t, "Bytes in the fixed part, which grew from driver to driver."),
        Field("metadataSize", size_t, "Bytes in all of this metadata."),
        unknown(1, 12),
        Field("options", U32, "Flags for the runtime.", HEX),
        Field("kernelId", U16, "A number that tells the program's kernels apart."),
        unknown(2, 22),
        *(Field(f"reqdWorkGroupSize{axis}", size_t, side) for axis in "XYZ"),
        unknown(3, 16 if is_64 else 12),
        Field("firstNameLength", size_t, "Bytes in the first name after the fixed part."),
        Field("secondNameLength", size_t, "Bytes in the second name after the fixed part."),
        unknown(4, 3 * size_t.size),
        Field("pipesUsage", size_t, "What the kernel needs for pipes."),
        unknown(5, 2 * size_t.size),
        Field("argsNum", U64, "How many arguments there are, with the hidden ones."),
        row=_HeaderRow,
        origin=CLRX,
    )


@cache
def _argument_record(is_64: bool) -> Record[_ArgumentRow]:
    size_t = U64 if is_64 else U32
    return Record(
        Field("size", size_t, "Bytes in this record."),
        Field("argNameSize", size_t, "Bytes in the argument's name."),
        Field("typeNameSize", size_t, "Bytes in the name of its type."),
        unknown(1, 2 * size_t.size),
        Field("vectorLength", U32, "Elements in a vector, bytes in a structure, or the number of a resource."),
        unknown(2, 4),
        Field("argOffset", U32, "Where the argument starts in the runtime's own list.", OFFSET),
        Field("argType", U32, "The argument's type, as the runtime numbers them."),
        Field("ptrAlignment", U32, "The alignment in bytes of what it points to."),
        Field("ptrType", U32, "The type of what it points to."),
        Field(
            "ptrSpace",
            U32,
            "The address space that it points into.",
            Enum({3: "local", 4: "global", 5: "constant"}),
        ),
        Field("isPointerOrPipe", U32, "Not 0 for a pointer or a pipe."),
        Field("isVolatile", U8, "Whether the source declares the memory as volatile."),
        Field("isRestrict", U8, "Whether the source declares the pointer as restrict."),
        Field("isPipe", U8, "Whether the argument is a pipe."),
        unknown(3, 1),
        Field("kindOfType", U32, "Whether it is a value, a pointer, an image, a sampler or a queue."),
        Field("isConst", size_t, "Whether the source declares the memory as const."),
        row=_ArgumentRow,
        origin=CLRX,
    )


class KernelMetadata(ArgumentList):
    about = "What the runtime must know to call the kernel."
    origin = CLRX

    def __init__(self, parent: Node, name: str, offset: int, size: int, is_64: bool) -> None:
        super().__init__(parent, name, offset, size)
        self._header, self._argument = _header_record(is_64), _argument_record(is_64)
        self._pointer_size = 8 if is_64 else 4

    @property
    def _row(self) -> _HeaderRow | None:
        return self._header.read(self, self.offset) if self.size >= self._header.size else None

    @property
    def summary(self) -> str:
        return counted(self._row.argsNum, "argument") if self._row else ""

    @property
    def required_group_size(self) -> int | None:
        row = self._row
        return required_size([row.reqdWorkGroupSizeX, row.reqdWorkGroupSizeY, row.reqdWorkGroupSizeZ]) if row else None

    def arguments(self) -> Sequence[Argument]:
        """They lie at their natural alignment. The records do not give a structure's, so no offsets follow one."""
        found: list[Argument] = []
        end: int | None = 0
        for index, node in enumerate(node for node in self.children if isinstance(node, RecordNode)):
            name, type_name = (
                part.text if (part := self.child(f"{node.name}.{key}")) else "" for key in ("name", "type")
            )
            kind, size = self._kind_and_size(node.row, name, type_name)
            offset = None if end is None or size is None else round_up(end, size)
            end = None if offset is None or size is None else offset + size
            found.append(Argument(index, name.removeprefix("_.") or None, type_name or None, kind, offset, size))
        return found

    def _kind_and_size(self, row: _ArgumentRow, name: str, type_name: str) -> tuple[str, int | None]:
        if name.startswith("_."):
            return f"hidden_{name.removeprefix('_.')}", self._pointer_size
        if row.isPointerOrPipe:
            return "dynamic_shared_pointer" if row.ptrSpace == _LOCAL else "global_buffer", self._pointer_size
        if type_name.startswith(("image", "sampler_t", "queue_t")):
            return re.findall("image|sampler|queue", type_name)[0], None
        return "by_value", size_of_opencl_type(type_name)

    def _text(self, name: str, offset: int, length: int, about: str) -> Text:
        self.read(offset, length + 1, name)
        return Text(self, name, offset, length + 1, about, ends_in_nul=True)

    def decode(self) -> Iterable[Node]:
        yield from self._header.nodes(self, self.offset)
        row, known = self._header.read(self, self.offset), self._header.size
        if not known <= row.size <= self.size:
            raise DecodeError(f"size at offset 0x{self.offset:x} is {row.size}, not between {known} and {self.size}.")
        if row.size > known:
            yield Blob(self, "unknown6", self.offset + known, row.size - known, _NO_MEANING)
        first = self._text("firstName", self.offset + row.size, row.firstNameLength, "A name that is the same for all.")
        yield first
        second = self._text("secondName", first.end, row.secondNameLength, "The architecture, or the word generic.")
        yield second
        offset = second.end
        # Newer drivers put a third text here. Without it, the first argument's size follows, or zeros if there is none.
        if row.argsNum and self.read(offset, 4, "size") != U32.build(self._argument.size):
            length = max(self.source.content.read(offset, min(self.end - offset, 256)).find(0), 0)
            hint = self._text("vecTypeHint", offset, length, "The type that most of the work is done in.")
            offset = hint.end
            yield hint
        yield from self._arguments(offset, row.argsNum)

    def _arguments(self, start: int, count: int) -> Iterator[Node]:
        """Their names and types follow an empty record at the end of the list."""
        size = self._argument.size
        self.read(start, count * size, f"The list of {counted(count, 'argument')}")
        offset = start + (count + 1) * size
        for number in range(count):
            row = self._argument.read(self, start + number * size)
            name = self._text(f"argument{number}.name", offset, row.argNameSize, "The argument's name in the source.")
            kind = self._text(f"argument{number}.type", name.end, row.typeNameSize, "Its type in the source.")
            offset = kind.end
            about, summary = "One argument of the kernel.", f"{kind.text} {name.text}"
            yield RecordNode(self, f"argument{number}", start + number * size, self._argument, about, summary)
            yield from (name, kind)
