"""The base of all operands and modifiers. Each turns some bits of an instruction into text, and text back into them."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from calview.core.bitfields import BitField
from calview.core.codecs import SIGNED, UNSIGNED, Codec, parse_integer
from calview.core.errors import EditError
from calview.core.text import did_you_mean, quoted
from calview.isa.gcn.dialects import Dialect
from calview.isa.gcn.layouts import Layout
from calview.isa.gcn.syntax.constants import ValueType
from calview.isa.model import Registers

_Answer = TypeVar("_Answer")
MOST_REMEMBERED = 1 << 18


class Memo(dict[int, _Answer]):
    """Remembers a function of some bits. A hit costs one subscript, which is what makes listings fast."""

    def __init__(self, function: Callable[[int], _Answer]) -> None:
        self._function = function

    def __missing__(self, key: int) -> _Answer:
        if len(self) >= MOST_REMEMBERED:
            self.clear()
        answer = self[key] = self._function(key)
        return answer


class TableEntry(NamedTuple):
    """One entry of an opcode table, `BITS:kind:argument+option=BITS`, in its surroundings."""

    dialect: Dialect
    layout: Layout
    reference: str
    kind: str
    argument: str
    """The type of an operand's value, or a modifier's keyword."""
    options: dict[str, str]

    @classmethod
    def read(cls, dialect: Dialect, layout: Layout, text: str) -> "TableEntry":
        head, *options = text.split("+")
        reference, kind, argument = [*head.split(":"), ""][:3]
        return cls(dialect, layout, reference, kind, argument, dict(option.partition("=")[::2] for option in options))

    def mask_of(self, option: str) -> int:
        """The bits that an option refers to; none if it is absent."""
        return self.layout.select(self.options.get(option, "")).mask


class Syntax:
    """The base of all operands and modifiers. `word` is always the whole instruction as one integer."""

    separator = ","
    """What follows this piece, as an operand, if another comes after it."""
    takes_the_rest = False
    """Whether its text may hold spaces, so that it runs to the end of the line."""
    takes_several = False
    """Whether, as a modifier, it may be given in several tokens."""
    may_be_scalar = False
    """Whether it can be a scalar register or a literal."""
    if_omitted = ""
    """What it is, as the last operand, if the text leaves it out. Most must be given."""
    presence = 0
    """The bits that decide whether the operand is there at all."""
    literal_tests: tuple[tuple[int, int, int], ...] = ()
    """A size, a mask and a value. Where the two match, a literal of so many bytes follows the instruction."""
    value_type: ValueType | None = None
    """How it reads a constant, if it can be one."""

    def __init__(self, spec: TableEntry) -> None:
        self.spec = spec
        self.field = spec.layout.select(spec.reference)
        self.mask = self.field.mask
        """Every bit that `show` reads."""
        self.keywords: tuple[str, ...] = (spec.argument,)
        """How this piece starts, as a modifier."""

    @property
    def label(self) -> str:
        """What to call it, as an operand."""
        return self.field.name if self.field.name in self.spec.layout.fields else self.spec.kind

    def uses_literal(self, word: int) -> bool:
        return any(word & mask == value for _, mask, value in self.literal_tests)

    def allowed(self) -> str:
        return f"a number, or text such as {self.show_field(self.field.insert(0, 1))}"

    def show(self, word: int) -> str:
        """The text, or nothing where LLVM leaves the piece out."""
        raise NotImplementedError

    def parse(self, text: str, word: int) -> int:
        """`word`, changed as little as it takes to read as `text`. A modifier that was left out gets no text."""
        raise NotImplementedError

    def write(self, text: str, word: int) -> int:
        """As `parse`, but a word that already reads so keeps every bit."""
        return word if canonical(self.show(word)) == canonical(text) else self.parse(text, word)

    def is_present(self, word: int) -> bool:
        return True

    def scalar_value(self, word: int) -> str:
        """The scalar register or the literal that it reads, if it does."""
        return ""

    def show_field(self, word: int) -> str:
        """The text of the field alone, without what other fields add to it."""
        return self.show(word)

    def parse_field(self, text: str, word: int) -> int:
        return self.parse(text, word)

    def by_field(self, word: int) -> dict[str, "Syntax"]:
        """The piece through which each of its fields is edited."""
        return {self.field.name: self}

    def parts(self) -> tuple[BitField, ...]:
        """The fields inside a packed immediate."""
        return ()

    def registers(self, word: int) -> Sequence[Registers]:
        return ()

    def constant(self, word: int) -> int | float | None:
        """Its value, if it is a number. A literal is given as its bits."""
        return None


def with_bits(word: int, mask: int, on: object) -> int:
    return word | mask if on else word & ~mask


_HEXADECIMAL = re.compile(r"\b0x[0-9a-f]{1,16}\b")


def canonical(text: str) -> str:
    """Text without the differences of spelling that mean nothing: case, spaces and the base of numbers."""
    text = "".join(text.lower().split())
    return _HEXADECIMAL.sub(lambda number: str(int(number[0], 16)), text) if "0x" in text else text


def insert_number(field: BitField, text: str, word: int, codec: Codec = UNSIGNED) -> int:
    try:
        return field.insert(word, codec.parse(text, field.width))
    except EditError as error:
        raise EditError(f"{field.name}: {error}") from None


def insert_bits(field: BitField, text: str, word: int) -> int:
    """Write a number that may be given signed or unsigned."""
    return insert_number(field, text, word, SIGNED if (parse_integer(text) or 0) < 0 else UNSIGNED)


class Named(Syntax):
    """A field whose codes have names. Text is parsed by trying the codes, so each name is written down once."""

    default: int | None = None
    """The code to use if the modifier is left out, where LLVM shows even that one."""

    synonyms: Mapping[str, str] = {}
    """Other spellings that LLVM reads, in lower case."""

    def name(self, code: int, word: int) -> str:
        raise NotImplementedError

    def show(self, word: int) -> str:
        return self.name(self.field.extract(word), word)

    def names(self, word: int) -> dict[int, str]:
        return {code: self.name(code, word) for code in range(1 << self.field.width)}

    @cached_property
    def _codes(self) -> Memo[dict[str, list[int]]]:
        """The codes of each name, by the other bits that the names depend on."""

        def invert(word: int) -> dict[str, list[int]]:
            codes: dict[str, list[int]] = {}
            for code, name in self.names(word).items():
                codes.setdefault(canonical(name), []).append(code)
            return codes

        return Memo(invert)

    def parse(self, text: str, word: int) -> int:
        if not text and self.default is not None:
            return self.field.insert(word, self.default)
        number = text.removeprefix(f"{self.spec.argument}:")
        if parse_integer(number) is not None:
            return insert_number(self.field, number, word)
        wanted, old = canonical(text), self.field.extract(word)
        if codes := self._codes[word & self.mask & ~self.field.mask].get(self.synonyms.get(wanted, wanted)):
            return self.field.insert(word, min(codes, key=lambda code: (code ^ old).bit_count()))
        names = self.names(word)
        if not text:
            raise EditError(f"{self.field.name} must be given, as in {names[0]}.")
        hint = did_you_mean(text, list(filter(None, names.values()))[:600])
        raise EditError(f"{quoted(text)} is not a value of {self.field.name}.{hint}")
