"""How a record's field is stored. The names are construct's.

construct encodes them, and is loaded at the first write: importing it takes a twentieth of the time to the first frame.
"""

import struct
from typing import Any, NamedTuple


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
    def encoder(self) -> Any:
        import construct

        return construct.FormatField(self.order, self.code) if self.is_integer else construct.Bytes(self.size)

    def build(self, value: int | bytes) -> bytes:
        return bytes(self.encoder.build(value))


Int8ul, Int16ul, Int32ul, Int64ul, Int32sl, Int64sl = (FieldType("<", code) for code in "BHLQlq")


def Bytes(size: int) -> FieldType:
    return FieldType("=", f"{size}s")
