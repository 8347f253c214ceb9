"""One declaration for each fixed record. It gives the nodes, the bulk decoder and the encoder."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate
from struct import Struct as Packing
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, overload

from calview.core.bitfields import BitField, Origin
from calview.core.codecs import UNSIGNED, Codec
from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.field_types import FieldType
from calview.core.leaves import Blob
from calview.core.node import Node
from calview.core.numbers import ByteOrder, Number

if TYPE_CHECKING:
    from construct import Struct

Row = TypeVar("Row", covariant=True)
Values = tuple[int | bytes, ...]


class Field(NamedTuple):
    name: str
    type: FieldType
    about: str
    codec: Codec = UNSIGNED
    bits: Sequence[BitField] = ()
    aliases: tuple[str, ...] = ()


class Record(Generic[Row]):
    """Fields of fixed sizes, each with a meaning.

    `row` is a named tuple of the fields that code reads by name. Without one, a row is all the values in order.
    Rows are written by construct, and read by `struct`, which is sixty times faster than construct's parser.
    """

    @overload
    def __init__(self: "Record[Values]", *fields: Field, origin: Origin | None = None) -> None: ...
    @overload
    def __init__(self, *fields: Field, row: type[Row], origin: Origin | None = None) -> None: ...
    def __init__(self, *fields: Field, row: type[Any] = tuple, origin: Origin | None = None) -> None:
        self.fields = fields
        self.origin = origin
        self._row = row
        offsets = list(accumulate((field.type.size for field in fields), initial=0))
        self.size: int = offsets[-1]
        self.offsets: dict[str, int] = {field.name: offset for field, offset in zip(fields, offsets, strict=False)}
        self.byte_order: ByteOrder = "big" if any(field.type.order == ">" for field in fields) else "little"
        self._row_names: tuple[str, ...] = getattr(row, "_fields", tuple(self.offsets))
        self._packing = self.picking(*self._row_names)

    @cached_property
    def struct(self) -> "Struct":
        """As construct declares it. A field that is not given is written as zeros."""
        from construct import Default, Struct

        zeros = (0 if field.type.is_integer else bytes(field.type.size) for field in self.fields)
        pairs = zip(self.fields, zeros, strict=True)
        return Struct(*(field.name / Default(field.type.construct, zero) * field.about for field, zero in pairs))

    @cached_property
    def _make_row(self) -> Callable[[Values], Row]:
        """As a named tuple's `_make`, but with no call in Python where it can be: a library has a million rows."""
        stored = tuple(name for name in self.offsets if name in self._row_names)
        if stored == self._row_names:
            return partial(tuple.__new__, self._row)
        return lambda values: self._row(**dict(zip(stored, values, strict=True)))

    def unpack(self, data: bytes, at: int = 0) -> Row:
        return self._make_row(self._packing.unpack_from(data, at))

    def unpack_all(self, data: bytes) -> list[Row]:
        return list(map(self._make_row, self._packing.iter_unpack(data[: len(data) - len(data) % self.size])))

    def picking(self, *names: str) -> Packing:
        """Reads only these fields, in the order of the record, as a plain tuple."""
        codes = (field.type.code if field.name in names else f"{field.type.size}x" for field in self.fields)
        return Packing((">" if self.byte_order == "big" else "<") + "".join(codes))

    def read(self, within: Node, offset: int) -> Row:
        """The values of the record at `offset`, or an error that names the first field that is cut off."""
        if offset < within.offset or offset + self.size > within.end:
            for field in self.fields:
                within.read(offset + self.offsets[field.name], field.type.size, field.name)
        return self.unpack(within.source.content.read(offset, self.size))

    def build(self, **values: int | bytes) -> bytes:
        return bytes(self.struct.build(values))

    def patch(self, offset: int, /, **values: int) -> list[Splice]:
        """What to write to change some fields of the record at `offset`."""
        from construct import ConstructError

        splices = []
        for field in self.struct.subcons:
            if field.name in values:
                try:
                    data = field.build(values[field.name])
                except ConstructError:
                    raise EditError(f"{field.name} cannot hold {values[field.name]}.") from None
                splices.append(Splice(offset + self.offsets[field.name], len(data), data, b"\xff" * len(data)))
        return splices

    def replacing(self, **changes: Mapping[str, Any]) -> "Record[Row]":
        """The same record, with some of its fields explained differently."""
        fields = (field._replace(**changes.get(field.name, {})) for field in self.fields)
        return Record(*fields, row=self._row, origin=self.origin)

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


class RecordNode(Node, Generic[Row]):
    def __init__(self, parent: Node, name: str, offset: int, record: Record[Row], about: str = "", summary: str = ""):
        super().__init__(parent, name, offset, record.size, about)
        self.record = record
        self.origin = record.origin
        self._summary = summary

    @cached_property
    def row(self) -> Row:
        return self.record.read(self, self.offset)

    @property
    def summary(self) -> str:
        return self._summary

    def decode(self) -> Iterable[Node]:
        return self.record.nodes(self, self.offset)
