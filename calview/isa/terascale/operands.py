"""Codecs for the fields that name an operand."""

import re
from collections.abc import Sequence
from functools import cache

from calview.core.codecs import Choice, Codec
from calview.core.errors import EditError
from calview.core.text import did_you_mean, shorten
from calview.isa.terascale.tables import rows_of

REGISTERS = 128
LITERAL, PV, PS = 253, 254, 255
INLINE_CONSTANTS = {248: 0.0, 249: 1.0, 250: 1, 251: -1, 252: 0.5}
WINDOWS = (128, 160, 256, 288)
"""The source select at which each window of the constant cache starts. The last two came with Evergreen."""
_CONSTANTS_IN_A_WINDOW = 32
# The compiler keeps the highest registers for values that live within one clause. Listings count them down from T0.
_TEMPORARIES = {f"t{number}": REGISTERS - 1 - number for number in range(4)}
_RAW = "raw:"


def register_name(number: int) -> str:
    """As an ALU instruction names it."""
    from_top = REGISTERS - 1 - number
    return f"T{from_top}" if from_top < len(_TEMPORARIES) else f"R{number}"


def windows_of(family: str) -> tuple[int, ...]:
    return WINDOWS if family in ("evergreen", "cayman") else WINDOWS[:2]


def cached_constant(family: str, select: int) -> tuple[int, int] | None:
    """The window that a source select reads, and the place in it."""
    for window, start in enumerate(windows_of(family)):
        if 0 <= select - start < _CONSTANTS_IN_A_WINDOW:
            return window, select - start
    return None


class Register(Codec):
    """A general-purpose register, typed as R5, T0, 5 or raw:5."""

    def show(self, code: int, width: int) -> str:
        return f"R{code}"

    def meaning(self, code: int) -> str:
        return "" if register_name(code).startswith("R") else f"{register_name(code)} in an ALU clause"

    def allowed(self, width: int) -> str:
        return f"R0 to R{REGISTERS - 1}"

    def parse(self, text: str, width: int) -> int:
        word = text.strip().lower()
        if word in _TEMPORARIES:
            return _TEMPORARIES[word]
        try:
            return super().parse(re.sub(rf"^({_RAW}|r(?=\d))", "", word), width)
        except EditError:
            raise EditError(f"'{shorten(text, 40)}' is not a register; the range is {self.allowed(width)}.") from None


class Source(Codec):
    """An ALU source select. A bare number is the constant itself; the code is typed as raw:N."""

    def __init__(self, family: str) -> None:
        super().__init__()
        self._operands: dict[int, Choice] = {}
        self._codes = dict(_TEMPORARIES)
        for row in rows_of(family, "sources"):
            for number in range(int(row["count"])):
                code, names = int(row["code"]) + number, row["names"].format(number).split(",")
                self._operands[code] = Choice(code, register_name(code) if code < REGISTERS else names[0], row["about"])
                self._codes.update((name.lower(), code) for name in names)

    def knows(self, code: int) -> bool:
        return code in self._operands

    def show(self, code: int, width: int) -> str:
        return self._operands[code].name if self.knows(code) else f"{_RAW}{code}"

    def choices(self, width: int) -> Sequence[Choice]:
        return list(self._operands.values())

    def allowed(self, width: int) -> str:
        return f"an operand such as R5, KC0[2], PV, LITERAL or 1.0, or raw:0 to raw:{self.limits(width)[1]}"

    def parse(self, text: str, width: int) -> int:
        word = text.strip().lower().replace("−", "-")
        if word.startswith(_RAW):
            return Codec().parse(word.removeprefix(_RAW), width)
        if word in self._codes:
            return self._codes[word]
        raise EditError(f"'{shorten(text, 40)}' is not {self.allowed(width)}.{self._advice(word)}")

    def _advice(self, word: str) -> str:
        if re.sub(r"\.[xyzw]$", "", word.strip("-|")) in self._codes:
            return " The channel, the sign and the absolute value are fields of their own."
        if re.match(r"-?\d", word):
            return " Only 0, 1, -1, 0.5 and 1.0 are built in; any other constant is a literal after the bundle."
        return did_you_mean(word, (operand.name for operand in self._operands.values()))


@cache
def source_codec(family: str) -> Source:
    return Source(family)
