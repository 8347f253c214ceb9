"""Nodes for numbers and for the bit fields in them."""

from collections.abc import Iterable, Sequence
from typing import Literal

from calview.core.bitfields import BitField, BitRange, runs_of
from calview.core.codecs import UNSIGNED, Choice, Codec, Value
from calview.core.content import Splice
from calview.core.node import Node, Write

ByteOrder = Literal["little", "big"]


class Number(Node):
    """Some or all of the bits of one stored integer, its word."""

    editable = True
    is_elastic = True
    codec: Codec = UNSIGNED
    fields: Sequence[BitField] = ()
    byte_order: ByteOrder = "little"

    def __init__(
        self,
        parent: Node,
        name: str,
        offset: int,
        size: int,
        codec: Codec = UNSIGNED,
        about: str = "",
        fields: Sequence[BitField] = (),
    ) -> None:
        super().__init__(parent, name, offset, size, about)
        self.word_offset = offset
        self.word_size = size
        self.codec = codec
        if fields:
            self.fields = fields

    @property
    def word(self) -> int:
        return int.from_bytes(self.source.content.read(self.word_offset, self.word_size), self.byte_order)

    @property
    def layout(self) -> BitField:
        """Which bits of the word are this node's."""
        return BitField(self.name, (BitRange(0, self.width),))

    @property
    def width(self) -> int:
        return 8 * self.word_size

    @property
    def holder(self) -> "Number":
        """The node that stands for the whole word."""
        return self

    def stored(self, bits: int) -> bytes:
        """Bits of the word, laid out as its bytes are. A compact encoding may not store the highest ones."""
        return (bits & (1 << 8 * self.word_size) - 1).to_bytes(self.word_size, self.byte_order)

    @property
    def code(self) -> int:
        """The bits as an unsigned integer."""
        return self.word

    @property
    def value(self) -> Value:
        return self.codec.value(self.code, self.width)

    @property
    def text(self) -> str:
        return self.codec.show(self.code, self.width)

    @property
    def summary(self) -> str:
        return self.codec.meaning(self.code)

    @property
    def survives_truncation(self) -> bool:
        return False

    def mask_of_byte(self, offset: int) -> int:
        """This node's bits in one byte of the source."""
        if not 0 <= offset - self.word_offset < self.word_size:
            return 0xFF if self.offset <= offset < self.end else 0
        return self.stored(self.layout.mask)[offset - self.word_offset]

    @property
    def is_leaf(self) -> bool:
        return not self.fields

    def decode(self) -> Iterable[Node]:
        fields = list(self.fields)
        if fields:
            unclaimed = self.layout.mask & ~sum(field.mask for field in fields)
            fields += map(_unclaimed_field, runs_of(unclaimed))
        for field in sorted(fields, key=lambda field: field.ranges[0].low):
            yield Bits(self, field)

    def arrange(self, nodes: list[Node]) -> list[Node]:
        return nodes

    def child_at(self, offset: int) -> Node | None:
        """Of the fields that share a byte, a named one before a filler, and then the one with most of it."""

        def share(node: Node) -> int:
            inside = node.offset <= offset < node.end
            return node.mask_of_byte(offset).bit_count() if isinstance(node, Number) else 8 * inside

        sharers = [node for node in self.children if share(node) and not node.is_view]
        return max(sharers, key=lambda node: (not node.is_filler, share(node)), default=None)

    @property
    def allowed(self) -> str:
        return self.codec.allowed(self.width)

    @property
    def choices(self) -> Sequence[Choice]:
        return self.codec.choices(self.width)

    def encode(self, text: str) -> Sequence[Write]:
        return [self.write_code(self.codec.parse(text, self.width))]

    def spell(self, value: Value) -> str:
        if isinstance(value, bytes):
            raise self.wrong_kind(value)
        return self.codec.spell(value) if type(value) is int else super().spell(value)

    def write_code(self, code: int) -> Write:
        return Write(self, self.holder.store(self.layout.insert(self.word, code), self.layout.mask))

    def store(self, word: int, mask: int) -> Sequence[Splice]:
        """What to write so that the bits in `mask` are those of `word`."""
        return [Splice(self.word_offset, self.word_size, self.stored(word), self.stored(mask))]

    def holds(self, text: str) -> bool:
        return text == self.text or self.codec.parse(text, self.width) == self.code

    def may_contain(self, kind: type[Node]) -> bool:
        return issubclass(Bits, kind)


class Bits(Number):
    """One field of a register, a flags word or an instruction. Its range is the bytes that hold any of its bits."""

    def __init__(self, parent: Number, field: BitField) -> None:
        super().__init__(
            parent, field.name, parent.word_offset, parent.word_size, field.codec, field.about, field.parts
        )
        self._field = field
        self.byte_order = parent.byte_order
        self.origin = field.origin or parent.origin
        self.aliases = field.aliases
        self.is_filler = field.about is _UNCLAIMED
        self._holder = parent.holder
        mask = self.stored(field.mask)
        if any(mask):
            self.offset += len(mask) - len(mask.lstrip(b"\0"))
            self.size = len(mask.strip(b"\0"))
        if self.is_filler:
            self.origin = None

    @property
    def holder(self) -> Number:
        return self._holder

    @property
    def word(self) -> int:
        return self._holder.word

    @property
    def layout(self) -> BitField:
        return self._field

    @property
    def width(self) -> int:
        return self._field.width

    @property
    def code(self) -> int:
        return self._field.extract(self.word)

    @property
    def spans(self) -> Sequence[tuple[int, int]]:
        return [(at, 1) for at in range(self.offset, self.end) if self.mask_of_byte(at)] or super().spans


_UNCLAIMED = "No field is known for these bits. They are most likely reserved, and meant to be 0."


def _unclaimed_field(run: BitRange) -> BitField:
    name = f"bit_{run.low}" if run.width == 1 else f"bits_{run.low + run.width - 1}_{run.low}"
    return BitField(name, (run,), _UNCLAIMED)
