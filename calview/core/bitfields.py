"""Bit fields as data: the layout of a register, a flags word or an instruction."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from calview.core.codecs import UNSIGNED, Codec

Confidence = Literal["vendor", "community", "inferred", "user", "standard"]

_CONFIDENCE_WORDS = {
    "vendor": "from AMD",
    "community": "from the community",
    "inferred": "inferred",
    "user": "your own name",
    "standard": "a public standard",
}


class Origin(NamedTuple):
    """Where a name comes from, and how sure it is."""

    source: str
    confidence: Confidence = "vendor"

    def __str__(self) -> str:
        return f"{self.source} ({_CONFIDENCE_WORDS[self.confidence]})"


class BitRange(NamedTuple):
    low: int
    width: int

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.low

    def __str__(self) -> str:
        return str(self.low) if self.width == 1 else f"{self.low + self.width - 1}:{self.low}"


def bits(low: int, high: int | None = None) -> tuple[BitRange, ...]:
    """Bits `low` to `high`, both included. Join the pieces of a split field with `+`, least significant first."""
    return (BitRange(low, 1 if high is None else high - low + 1),)


class BitField(NamedTuple):
    name: str
    ranges: tuple[BitRange, ...]
    about: str = ""
    codec: Codec = UNSIGNED
    origin: Origin | None = None
    """Given only where it differs from that of the register."""
    aliases: tuple[str, ...] = ()
    parts: tuple["BitField", ...] = ()
    """Fields within this one. Their bits are numbered in the whole word too."""

    @property
    def width(self) -> int:
        return sum(piece.width for piece in self.ranges)

    @property
    def mask(self) -> int:
        return sum(piece.mask for piece in self.ranges)

    def extract(self, word: int) -> int:
        code = 0
        for low, width in reversed(self.ranges):
            code = code << width | (word >> low) & ((1 << width) - 1)
        return code

    def insert(self, word: int, code: int) -> int:
        for piece in self.ranges:
            word = word & ~piece.mask | (code << piece.low) & piece.mask
            code >>= piece.width
        return word


def runs_of(mask: int) -> list[BitRange]:
    """The runs of set bits in `mask`, lowest first."""
    runs = []
    while mask:
        low = (mask & -mask).bit_length() - 1
        width = (~(mask >> low) & ((mask >> low) + 1)).bit_length() - 1
        runs.append(BitRange(low, width))
        mask &= ~runs[-1].mask
    return runs


def field_codes(fields: Iterable[BitField], word: int) -> dict[str, int]:
    """Every field's code by name, the parts of a field included."""
    codes = {}
    for field in fields:
        codes[field.name] = field.extract(word)
        codes.update(field_codes(field.parts, word))
    return codes
