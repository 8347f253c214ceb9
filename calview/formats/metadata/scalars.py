"""MessagePack's numbers, strings and other single values as nodes. A map's entry spans its key and its value."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from calview.core.codecs import FLOAT, SIGNED, UNSIGNED, Choice, Codec, Enum, Value
from calview.core.content import Splice
from calview.core.errors import EditError
from calview.core.leaves import Text, parse_hex_bytes
from calview.core.node import Fact, Node, Write
from calview.core.numbers import Number
from calview.core.text import encode_text, shorten
from calview.formats.metadata.keys import describe_key
from calview.formats.metadata.packing import pack, parse_value

_UNSIGNED_MARKS = {1: 0xCC, 2: 0xCD, 4: 0xCE, 8: 0xCF}
_SIGNED_MARKS = {1: 0xD0, 2: 0xD1, 4: 0xD2, 8: 0xD3}


class Slot(NamedTuple):
    """Where one item lies. `key` is None in an array and at the root."""

    name: str
    key: Any
    offset: int
    value_offset: int
    end: int


class Item(Node):
    """What all items share: they can be removed, and a sibling can be added after them."""

    slot: Slot

    def take(self, slot: Slot) -> None:
        self.slot = slot
        self.about, self.origin = describe_key(slot.key if isinstance(slot.key, str) else "", self.parent)

    def facts(self) -> Iterable[Fact]:
        yield from super().facts()
        if self.slot.value_offset != self.offset:
            yield Fact("Stored", f"as MessagePack: the key, then the value at 0x{self.slot.value_offset:x}")

    def insert(self, text: str) -> Sequence[Write]:
        return self.parent.insert_after(self, text) if isinstance(self.parent, Item) else super().insert(text)

    def remove(self) -> Sequence[Write]:
        return self.parent.remove_item(self) if isinstance(self.parent, Item) else super().remove()

    def insert_after(self, item: Node, text: str) -> Sequence[Write]:
        """Only maps and arrays have items."""
        raise NotImplementedError

    def remove_item(self, item: Node) -> Sequence[Write]:
        raise NotImplementedError

    def replace_value(self, data: bytes) -> list[Splice]:
        return [Splice(self.slot.value_offset, self.end - self.slot.value_offset, data)]


class PackedNumber(Number):
    """An integer that ends the node. It keeps its stored width where a new value fits, so that nothing moves."""

    byte_order = "big"

    def hold(self, number: int, start: int) -> None:
        """`start` is where its encoding starts."""
        self._number = number
        self._start = start
        self._marked = self.end - start > 1
        self.word_offset = start + self._marked
        self.word_size = self.end - self.word_offset

    @property
    def width(self) -> int:
        return 64

    @property
    def word(self) -> int:
        return self._number & (1 << 64) - 1

    def store(self, word: int, mask: int) -> Sequence[Splice]:
        number = word - (1 << 64) if self.codec is SIGNED and word >> 63 else word
        if number == self._number:
            return []
        data = pack(number)
        if self._marked and len(data) <= self.word_size + 1:
            mark = (_SIGNED_MARKS if number < 0 else _UNSIGNED_MARKS)[self.word_size]
            data = bytes([mark]) + number.to_bytes(self.word_size, "big", signed=number < 0)
        return [Splice(self._start, self.end - self._start, data)]


class Integer(Item, PackedNumber):
    def __init__(self, parent: Node, slot: Slot, number: int) -> None:
        codec = SIGNED if number < 0 else UNSIGNED
        Number.__init__(self, parent, slot.name, slot.offset, slot.end - slot.offset, codec)
        self.take(slot)
        self.hold(number, slot.value_offset)


class Truth(Enum):
    def __init__(self) -> None:
        super().__init__([Choice(0, "false"), Choice(1, "true")])

    def value(self, code: int, width: int) -> Value:
        return bool(code)

    def show(self, code: int, width: int) -> str:
        return "true" if code else "false"

    def meaning(self, code: int) -> str:
        return ""

    def allowed(self, width: int) -> str:
        return "true or false"

    def parse(self, text: str, width: int) -> int:
        if text.strip().lower() not in ("true", "false", "0", "1"):
            raise EditError(f"'{shorten(text.strip(), 40)}' is neither true nor false.")
        return super().parse(text, width)


class Boolean(Item, Number):
    """False and true are C2 and C3, so the value is the lowest bit."""

    def __init__(self, parent: Node, slot: Slot) -> None:
        Number.__init__(self, parent, slot.name, slot.offset, slot.end - slot.offset, TRUTH)
        self.take(slot)
        self.word_offset, self.word_size = slot.value_offset, 1

    @property
    def width(self) -> int:
        return 1

    @property
    def code(self) -> int:
        return self.word & 1


TRUTH: Codec = Truth()


class Real(Item, Number):
    byte_order = "big"

    def __init__(self, parent: Node, slot: Slot) -> None:
        Number.__init__(self, parent, slot.name, slot.offset, slot.end - slot.offset, FLOAT)
        self.take(slot)
        self.word_offset, self.word_size = slot.value_offset + 1, slot.end - slot.value_offset - 1


class String(Item, Text):
    resizable = True

    def __init__(self, parent: Node, slot: Slot, text: str) -> None:
        Text.__init__(self, parent, slot.name, slot.offset, slot.end - slot.offset)
        self.take(slot)
        self.before = self.size - len(encode_text(text))
        self.is_text = "\n" in text

    def encode(self, text: str) -> Sequence[Write]:
        writes = super().encode(text)
        return [Write(self, self.replace_value(pack(text)))] if any(write.growth for write in writes) else writes


class Other(Item):
    """Nil, binary data or an extension type."""

    editable = True

    def __init__(self, parent: Node, slot: Slot, value: Any) -> None:
        super().__init__(parent, slot.name, slot.offset, slot.end - slot.offset)
        self.take(slot)
        self._value = (
            value if value is None or isinstance(value, bytes) else self.data[slot.value_offset - slot.offset :]
        )
        self._is_binary = isinstance(value, bytes)

    @property
    def value(self) -> Value:
        return self._value

    @property
    def text(self) -> str:
        return "null" if self._value is None else self._value.hex(" ")

    @property
    def allowed(self) -> str:
        return "bytes in hexadecimal" if self._is_binary else "a number, text or JSON"

    def encode(self, text: str) -> Sequence[Write]:
        if text == self.text:
            return []
        return [Write(self, self.replace_value(pack(parse_hex_bytes(text) if self._is_binary else parse_value(text))))]
