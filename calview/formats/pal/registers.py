"""The map `.registers` in PAL's MessagePack, whose keys are dword addresses."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_

from calview.core.bitfields import BitField, bits
from calview.core.content import Splice
from calview.core.errors import EditError
from calview.core.leaves import Blob
from calview.core.node import Node, Write, splices_of
from calview.core.numbers import Bits, Number
from calview.core.text import counted
from calview.core.walking import find_all
from calview.formats.metadata.messagepack import Collection, item_node
from calview.formats.metadata.packing import load
from calview.formats.metadata.scalars import Integer, Item, PackedNumber, Slot
from calview.formats.model.pairs import KeyCodec, parse_entry
from calview.formats.model.registers import KeyedValue

REGISTERS = ".registers"


def is_word(value: object) -> bool:
    return type(value) is int and 0 <= value < 1 << 32


class PackedKey(PackedNumber):
    about = "Says what the value means. Changing it makes this a different entry."
    is_minor = True

    def __init__(self, register: "PackedRegister") -> None:
        super().__init__(
            register, "key", register.offset, register.slot.value_offset - register.offset, KeyCodec(register)
        )
        self.hold(register.key, self.offset)

    @property
    def width(self) -> int:
        return 32

    def encode(self, text: str) -> Sequence[Write]:
        registers, key = self.nearest(Registers), self.codec.parse(text, self.width)
        if registers and key != self.code:
            registers.require_new(key)
        return super().encode(text)


class PackedRegister(KeyedValue, Item, PackedNumber):
    """A register whose value takes from one to five bytes, by its size."""

    def __init__(self, parent: Node, slot: Slot, value: int) -> None:
        Number.__init__(self, parent, "", slot.offset, slot.end - slot.offset)
        self.slot = slot
        self.hold(value, slot.value_offset)
        self.name_by_key(slot.key)

    @property
    def is_leaf(self) -> bool:
        return False

    def decode(self) -> Iterable[Node]:
        yield PackedKey(self)
        if self.slot.value_offset < self.word_offset:
            marker = Blob(self, "marker", self.slot.value_offset, 1, "MessagePack's framing: the value's width.")
            marker.is_minor = True
            yield marker
        if self.fields:
            yield from super().decode()
        else:
            value = Bits(self, BitField("value", bits(0, 31), self.about, self.codec))
            value.is_minor = True
            yield value

    def mask_of_byte(self, offset: int) -> int:
        return 0xFF if self.offset <= offset < self.end else 0

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        """Each field that changes rewrites the whole value, so several are merged into one."""
        words = [load(splice.data) for splice in splices_of(write for write in writes if isinstance(write.node, Bits))]
        flipped = reduce(or_, (word ^ self.word for word in words), 0)
        others = splices_of(write for write in writes if not isinstance(write.node, Bits))
        return [*others, *self.store(self.word ^ flipped, flipped)]


class PalCollection(Collection):
    """Any map or array of PAL's. Registers may lie below it, under names that its bytes do not spell."""

    def make_item(self, slot: Slot) -> Node:
        return item_node(self, slot, Registers if slot.key == REGISTERS else PalCollection)

    @property
    def _has_registers(self) -> bool:
        return REGISTERS.encode() in self.data

    def may_hold(self, word: str) -> bool:
        return self._has_registers or super().may_hold(word)

    def may_contain(self, kind: type[Node]) -> bool:
        return self._has_registers or super().may_contain(kind)

    def insert(self, text: str) -> Sequence[Write]:
        """A register goes into `.registers`, wherever above it the user points."""
        if not self.is_map or not self._is_register(text):
            return super().insert(text)
        maps = list(find_all(self, Registers))
        if len(maps) != 1:
            advice = "choose one" if maps else f"first insert {REGISTERS}={{}} into the pipeline"
            raise EditError(f"A register needs one {REGISTERS} map, and there are {len(maps)} here: {advice}.")
        return maps[0].insert(text)

    def _is_register(self, text: str) -> bool:
        key, equals, _ = text.partition("=")
        try:
            KeyCodec(self).parse(key, 32)
        except EditError:
            return False
        return bool(equals)


class Registers(Collection):
    @property
    def summary(self) -> str:
        return counted(sum(isinstance(child, PackedRegister) for child in self.children), "register")

    def make_item(self, slot: Slot) -> Node:
        node = item_node(self, slot, Collection)
        if isinstance(node, Integer) and is_word(slot.key) and is_word(node.value):
            return PackedRegister(self, slot, node.code)
        return node

    def may_hold(self, word: str) -> bool:
        return True

    def may_contain(self, kind: type[Node]) -> bool:
        return True

    def register(self, key: int) -> Node | None:
        return next((child for child in self.children if child.key == key), None)

    def require_new(self, key: int) -> None:
        if present := self.register(key):
            raise EditError(f"{REGISTERS} already has {present.label}; set its value instead.")

    def pack_entry(self, text: str) -> bytes:
        if not self.is_map:
            return super().pack_entry(text)
        key, value = parse_entry(self, text)
        self.require_new(key)
        return self.pack_pair(key, value)
