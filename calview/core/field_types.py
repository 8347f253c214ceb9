"""How a record's field is stored.

construct encodes them, and is loaded at the first write: importing it takes a twentieth of the time to the first frame.
"""

import struct
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from construct import Construct


class FieldType(NamedTuple):
    order: str
    code: str
    """With `order`, as in a `struct` format."""

    @property
    def size(self) -> int:
        return struct.calcsize(self.order + self.code)

    @property
    def is_integer(self) -> bool:
        return not self.code.endswith("s")

    @property
    def construct(self) -> "Construct":
        from construct import Bytes, FormatField

        return FormatField(self.order, self.code) if self.is_integer else Bytes(self.size)

    def build(self, value: int | bytes) -> bytes:
        return bytes(self.construct.build(value))


U8, U16, U32, U64, I32, I64 = (FieldType("<", code) for code in "BHLQlq")


def raw_bytes(size: int) -> FieldType:
    return FieldType("=", f"{size}s")
