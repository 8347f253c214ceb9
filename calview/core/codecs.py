"""Codecs turn the bits of a number into a value and into text, and typed text back into bits."""

import math
import re
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from calview.core.errors import EditError
from calview.core.text import did_you_mean, shorten

Value = int | float | bool | str | bytes | None

_INTEGER = re.compile(r"([+-]?)(?:0x([0-9a-f_]+)|0b([01_]+)|([0-9][0-9_]*))", re.ASCII)
_TRUTH = {"true": 1, "false": 0}
_LONGEST_NUMBER = 600


class Choice(NamedTuple):
    """One entry of the list that an edit offers."""

    code: int
    name: str
    about: str = ""


def parse_integer(text: str) -> int | None:
    """Decimal, 0x or 0b. A leading zero is still decimal."""
    match = _INTEGER.fullmatch(text.strip().lower().replace("−", "-")) if len(text) < _LONGEST_NUMBER else None
    if match is None:
        return None
    sign, hexadecimal, binary, decimal = match.groups()
    digits = (hexadecimal or binary or decimal).replace("_", "")
    base = 2 if binary else 10
    return int(sign + digits, 16 if hexadecimal else base) if digits else None


class Codec:
    """An unsigned number, shown in decimal. The base of every other codec.

    `code` is the field's bits as an unsigned integer and `width` their count.
    `parse(show(code))` always gives `code` back.
    """

    def __init__(self, meaning: Callable[[int], str] | None = None) -> None:
        self._meaning = meaning

    def value(self, code: int, width: int) -> Value:
        return code

    def show(self, code: int, width: int) -> str:
        return str(self.value(code, width))

    def meaning(self, code: int) -> str:
        """What the number comes to, such as "40 VGPRs"."""
        return self._meaning(code) if self._meaning else ""

    def choices(self, width: int) -> Sequence[Choice]:
        return ()

    def limits(self, width: int) -> tuple[int, int]:
        return 0, (1 << width) - 1

    def allowed(self, width: int) -> str:
        return "{} to {}".format(*self.limits(width))

    def spell(self, number: int) -> str:
        """Text that `parse` can take for nothing but this number."""
        return str(number)

    def parse(self, text: str, width: int) -> int:
        number = _TRUTH.get(text.strip().lower(), parse_integer(text))
        if number is None:
            raise EditError(self._not_a_number(text.strip(), width))
        low, high = self.limits(width)
        if not low <= number <= high:
            raise EditError(f"{shorten(text.strip(), 40)} does not fit: the range is {self.allowed(width)}.")
        return number & ((1 << width) - 1)

    def _not_a_number(self, text: str, width: int) -> str:
        if not text:
            return f"A value is needed: {self.allowed(width)}."
        hint = f" For hexadecimal, write 0x{text}." if re.fullmatch(r"[0-9a-fA-F]{1,16}", text) else ""
        return f"'{shorten(text, 40)}' is not a whole number; the range is {self.allowed(width)}.{hint}"


class Hex(Codec):
    """An unsigned number, shown in hexadecimal. Registers are padded to their width; offsets are not."""

    def __init__(self, meaning: Callable[[int], str] | None = None, *, padded: bool = True) -> None:
        super().__init__(meaning)
        self._padded = padded

    def show(self, code: int, width: int) -> str:
        return f"0x{code:0{(width + 3) // 4 if self._padded else 1}X}"

    def allowed(self, width: int) -> str:
        high = self.limits(width)[1]
        return f"0 to {high} (0x{high:X})"

    def spell(self, number: int) -> str:
        return hex(number)


class Signed(Codec):
    def value(self, code: int, width: int) -> Value:
        return code - (1 << width) if code >> (width - 1) else code

    def limits(self, width: int) -> tuple[int, int]:
        return -(1 << (width - 1)), (1 << (width - 1)) - 1


class Enum(Codec):
    """A number with named values. Values without a name stay allowed."""

    def __init__(self, names: Mapping[int, str] | Iterable[Choice], *, hexadecimal: bool = False) -> None:
        super().__init__()
        entries = [Choice(*item) for item in names.items()] if isinstance(names, Mapping) else list(names)
        self._choices = tuple(entries)
        self._names = {choice.code: choice.name for choice in reversed(entries)}
        self._hexadecimal = hexadecimal

    def show(self, code: int, width: int) -> str:
        return f"0x{code:X}" if self._hexadecimal or code > 0xFFFF else str(code)

    def meaning(self, code: int) -> str:
        return self._names.get(code, "")

    def choices(self, width: int) -> Sequence[Choice]:
        return [choice for choice in self._choices if not choice.code >> width]

    def parse(self, text: str, width: int) -> int:
        word = text.strip().lower()
        if parse_integer(word) is None:
            for choice in self.choices(width):
                if choice.name.lower() == word:
                    return choice.code
        return super().parse(text, width)

    def _not_a_number(self, text: str, width: int) -> str:
        names = [choice.name for choice in self.choices(width)]
        if not text or not names:
            return super()._not_a_number(text, width)
        hint = did_you_mean(text, names) or f" The names are {shorten(', '.join(names), 200)}."
        return f"'{shorten(text, 40)}' is neither a name of this field nor a number from {self.allowed(width)}.{hint}"


class Float(Codec):
    """IEEE 754 of 16, 32 or 64 bits. `0x…` gives the bits themselves, which keeps a NaN's payload."""

    def value(self, code: int, width: int) -> float:
        number: float = struct.unpack(_FLOAT_FORMATS[width], code.to_bytes(width // 8, "little"))[0]
        if not math.isfinite(number):
            return number
        # The shortest decimal that gives these bits: 0.1 rather than 0.10000000149011612.
        shortened = (float(f"{number:.{digits}g}") for digits in range(1, 18))
        return next(short for short in shortened if _float_code(short, width) == code)

    def show(self, code: int, width: int) -> str:
        number = self.value(code, width)
        return HEX.show(code, width) if math.isnan(number) else repr(number)

    def allowed(self, width: int) -> str:
        return f"a {width}-bit float, or its bits as 0x…"

    def parse(self, text: str, width: int) -> int:
        word = text.strip().lower().replace("−", "-")
        if word.startswith(("0x", "0b")):
            return HEX.parse(word, width)
        try:
            number = float(word)
        except ValueError:
            raise EditError(f"'{shorten(word, 40)}' is not {self.allowed(width)}.") from None
        code = _float_code(number, width)
        if code is None or (math.isinf(number) and "inf" not in word):
            raise EditError(f"{shorten(word, 40)} is too large for a {width}-bit float.")
        if self.value(code, width) == 0 and re.match(r"[^e]*[1-9]", word):
            raise EditError(f"{shorten(word, 40)} is too small for a {width}-bit float.")
        return code


_FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}


def _float_code(number: float, width: int) -> int | None:
    try:
        return int.from_bytes(struct.pack(_FLOAT_FORMATS[width], number), "little")
    except OverflowError:
        return None


UNSIGNED = Codec()
SIGNED = Signed()
HEX = Hex()
OFFSET = Hex(padded=False)
FLOAT = Float()
