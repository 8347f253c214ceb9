"""One declaration for each fixed record. It gives the nodes, the bulk decoder and the encoder."""

import struct
from collections import namedtuple
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, NamedTuple

from calview.core.bitfields import BitField, Origin
from calview.core.codecs import UNSIGNED, Codec
from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.field_types import FieldType
from calview.core.leaves import Blob
from calview.core.node import Node
from calview.core.numbers import ByteOrder, Number


class Field(NamedTuple):
    name: str
    type: FieldType
    about: str
    codec: Codec = UNSIGNED
    bits: Sequence[BitField] = ()
    aliases: tuple[str, ...] = ()


class Record:
    """Fields of fixed sizes, each with a meaning.

    Rows are written by construct, and read by `struct`, which is sixty times faster than construct's parser.
    """

    def __init__(self, *fields: Field, origin: Origin | None = None) -> None:
        self.fields = fields
        self.origin = origin
        offsets = list(accumulate((field.type.size for field in fields), initial=0))
        self.size: int = offsets[-1]
        self.offsets: dict[str, int] = {field.name: offset for field, offset in zip(fields, offsets, strict=False)}
        order = ">" if any(field.type.order == ">" for field in fields) else "<"
        self.byte_order: ByteOrder = "big" if order == ">" else "little"
        self._packing = struct.Struct(order + "".join(field.type.code for field in fields))

    @cached_property
    def _make_row(self) -> Any:
        """As a named tuple's `_make`, but with no call in Python: a library has a million rows."""
        return partial(tuple.__new__, namedtuple("Row", list(self.offsets), rename=True))

    def unpack(self, data: bytes, at: int = 0) -> Any:
        """The values as a named tuple."""
        return self._make_row(self._packing.unpack_from(data, at))

    def unpack_all(self, data: bytes) -> list[Any]:
        return list(map(self._make_row, self._packing.iter_unpack(data[: len(data) - len(data) % self.size])))

    def picking(self, *names: str) -> struct.Struct:
        """Reads only these fields, in the order of the record, as a plain tuple."""
        codes = (field.type.code if field.name in names else f"{field.type.size}x" for field in self.fields)
        return struct.Struct(self._packing.format[0] + "".join(codes))

    def read(self, within: Node, offset: int) -> Any:
        """The values of the record at `offset`, or an error that names the first field that is cut off."""
        if offset < within.offset or offset + self.size > within.end:
            for field in self.fields:
                within.read(offset + self.offsets[field.name], field.type.size, field.name)
        return self.unpack(within.source.content.read(offset, self.size))

    def build(self, **values: int | bytes) -> bytes:
        """Fields that are not given are zero."""
        from construct import Struct

        zeros = dict(zip(self.offsets, self._packing.unpack(bytes(self.size)), strict=True))
        return bytes(Struct(*(field.name / field.type.encoder for field in self.fields)).build(zeros | values))

    def patch(self, offset: int, /, **values: int) -> list[Splice]:
        """What to write to change some fields of the record at `offset`."""
        from construct import ConstructError

        splices = []
        for field in self.fields:
            if field.name in values:
                try:
                    data = field.type.build(values[field.name])
                except ConstructError:
                    raise EditError(f"{field.name} cannot hold {values[field.name]}.") from None
                splices.append(Splice(offset + self.offsets[field.name], len(data), data, b"\xff" * len(data)))
        return splices

    def replacing(self, **changes: Mapping[str, Any]) -> "Record":
        """The same record, with some of its fields explained differently."""
        return Record(*(field._replace(**changes.get(field.name, {})) for field in self.fields), origin=self.origin)

    def nodes(self, parent: Node, offset: int) -> Iterator[Node]:
        for field in self.fields:
            at, size = offset + self.offsets[field.name], field.type.size
            if at + size > parent.end:
                raise DecodeError(parent.overrun(field.name, at, size))
            node: Node
            if field.type.is_integer:
                node = Number(parent, field.name, at, size, field.codec, field.about, field.bits)
                node.byte_order = self.byte_order
            else:
                node = Blob(parent, field.name, at, size, field.about)
            node.origin, node.aliases = self.origin, field.aliases
            node.is_filler = field.name.startswith(("reserved", "padding"))
            yield node

    @cached_property
    def vocabulary(self) -> str:
        """Every name in the record, in lower case, for `Node.may_hold`."""

        def words(fields: Iterable[BitField]) -> Iterator[str]:
            for field in fields:
                yield from (field.name, *field.aliases, *words(field.parts))
                yield from (choice.name for choice in field.codec.choices(field.width))

        names = (word for field in self.fields for word in (field.name, *field.aliases, *words(field.bits)))
        return "\n".join(names).lower()


class RecordNode(Node):
    def __init__(self, parent: Node, name: str, offset: int, record: Record, about: str = "", summary: str = ""):
        super().__init__(parent, name, offset, record.size, about)
        self.record = record
        self.origin = record.origin
        self._summary = summary

    @cached_property
    def row(self) -> Any:
        return self.record.read(self, self.offset)

    @property
    def summary(self) -> str:
        return self._summary

    def decode(self) -> Iterable[Node]:
        return self.record.nodes(self, self.offset)
