"""Lists of (key, value) words: CAL's programinfo, PAL's old note and `.AMDGPU.config`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from calview.core.codecs import HEX, Hex, parse_integer
from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.field_types import U32
from calview.core.node import Node, Write
from calview.core.numbers import Number
from calview.core.records import Field, Record
from calview.core.text import did_you_mean, shorten
from calview.formats.model.image import gpu_of
from calview.formats.model.registers import KeyedValue
from calview.formats.model.settings import settings_of
from calview.gpu.registers import Register


class PairRow(NamedTuple):
    key: int
    value: int


PAIR = Record(
    Field("key", U32, "Says what the value means. Changing it makes this a different entry."),
    Field("value", U32, "What the register is set to, or what the loader is told."),
    row=PairRow,
)


class KeyCodec(Hex):
    """A key is typed as a number, as a name that the GPU's family has, or as listings write it: `A214`."""

    def __init__(self, place: Node, unit: int = 1) -> None:
        super().__init__()
        self._names, self._gpu, self._unit = settings_of(place).names, gpu_of(place), unit

    def register(self, key: int) -> Register | None:
        return self._names.lookup(self._gpu, key) if self._unit == 1 else self._names.lookup_config(self._gpu, key)

    def meaning(self, code: int) -> str:
        register = self.register(code)
        return register.name if register else ""

    def allowed(self, width: int) -> str:
        return "0 to 0xFFFFFFFF, or a name"

    def parse(self, text: str, width: int) -> int:
        word = text.strip()
        # Listings write keys in hexadecimal without 0x, while scripts pass them in decimal.
        if re.fullmatch(r"[0-9]{4,8}", word) and not (self.register(int(word)) and not self.register(int(word, 16))):
            raise EditError(f"Is the key {word} hexadecimal? Then write 0x{word}; if it is decimal, 0x{int(word):X}.")
        if parse_integer(word) is not None or not word:
            return super().parse(word, width)
        if register := self._names.find(self._gpu, word):
            return register.key * (self._unit if register.byte_address is not None else 1)
        if re.fullmatch(r"[0-9a-fA-F]{4,8}", word):
            return int(word, 16)
        hint = did_you_mean(word, self._names.all_names(self._gpu))
        raise EditError(f"'{shorten(word, 60)}' is neither a number nor a name that this GPU has.{hint}")


def parse_entry(place: Node, text: str, unit: int = 1) -> tuple[int, int]:
    """The key and the value of `KEY=VALUE`, or of two hexadecimal numbers as listings have them."""
    key_text, equals, value_text = text.partition("=")
    if not equals and (listed := re.fullmatch(r"\s*(?:0x)?([0-9a-f]+)[\s,]+(?:0x)?([0-9a-f]+)\s*", text.lower())):
        key_text, value_text = f"0x{listed[1]}", f"0x{listed[2]}"
    elif not equals:
        raise EditError(f"'{shorten(text, 60)}' is not KEY=VALUE.")
    keys = KeyCodec(place, unit)
    register = keys.register(key := keys.parse(key_text, 32))
    return key, (register.codec if register else HEX).parse(value_text, 32)


def entry_bytes(place: Node, text: str, unit: int = 1) -> bytes:
    key, value = parse_entry(place, text, unit)
    return PAIR.build(key=key, value=value)


class Pair(KeyedValue):
    """Eight bytes. The node's value is the second word, and its first child is the key."""

    def __init__(self, parent: Node, offset: int, key: int, unit: int = 1) -> None:
        super().__init__(parent, "", offset, PAIR.size)
        self.word_offset, self.word_size, self.key_unit = offset + 4, 4, unit
        self.name_by_key(key)

    @property
    def is_leaf(self) -> bool:
        return False

    def decode(self) -> Iterable[Node]:

        key = Number(self, "key", self.offset, 4, KeyCodec(self, self.key_unit), PAIR.fields[0].about)
        key.is_minor = True
        yield key
        if self.fields:
            yield from super().decode()
        else:
            value = Number(self, "value", self.word_offset, 4, self.codec, self.about)
            value.origin, value.is_minor = self.origin, True
            yield value

    def mask_of_byte(self, offset: int) -> int:
        return 0xFF if self.offset <= offset < self.end else 0

    def insert(self, text: str) -> Sequence[Write]:
        return [Write(self, [Splice(self.end, 0, entry_bytes(self, text, self.key_unit))])]

    def remove(self) -> Sequence[Write]:
        return [Write(self, [Splice(self.offset, self.size, b"")])]


class PairGroup(Node):
    """Neighbouring pairs that say one thing together, which is its summary."""


def ungrouped(node: Node) -> list[Node]:
    """The children, with the pairs of each group in its place."""
    return [one for child in node.children for one in (child.children if isinstance(child, PairGroup) else [child])]


def read_pairs(data: bytes) -> list[tuple[int, int]]:
    return [*PAIR.unpack_all(data)]


def pair_nodes(parent: Node, offset: int, size: int, unit: int = 1) -> Iterator[Node]:
    for index, (key, _) in enumerate(read_pairs(parent.source.content.read(offset, size))):
        yield Pair(parent, offset + index * PAIR.size, key, unit)
    require_whole_pairs(offset, size)


def require_whole_pairs(offset: int, size: int) -> None:
    if left := size % PAIR.size:
        raise DecodeError(f"The pair at offset 0x{offset + size - left:x} has only {left} of its 8 bytes.")
