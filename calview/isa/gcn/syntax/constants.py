"""Constant operands: those with a code of their own, and literals, which take a dword after the instruction."""

import re
from collections.abc import Callable
from functools import cached_property

from calview.core.codecs import FLOAT, SIGNED, parse_integer
from calview.core.errors import EditError
from calview.core.text import quoted

LITERAL_CODE = 255
LONG_LITERAL_CODE = 254
"""On gfx1250, it announces a literal of 64 bits."""
INVERSE_TWO_PI = 248
"""The code of 1/(2π), which exists from gfx8 on."""
INTEGERS = {128 + number: number for number in range(65)} | {192 + number: -number for number in range(1, 17)}
FLOATS = dict(enumerate((0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.15915494309189532), 240))
INLINE_CONSTANTS = "The inline constants are -16 to 64, ±0.5, ±1.0, ±2.0 and ±4.0."

_FLOAT_TEXT = re.compile(r"[+-]?(\d+\.\d*|\.\d+|\d+(?=e))(e[+-]?\d+)?", re.ASCII)
_LONG_MASK = (1 << 64) - 1


def _ieee(width: int) -> Callable[[float], int]:
    return lambda number: FLOAT.parse(repr(number), width)


def _bfloat(number: float) -> int:
    single = _ieee(32)(number)
    # The hardware's 1/(2π) is cut short rather than rounded.
    if single == _ieee(32)(FLOATS[INVERSE_TWO_PI]):
        return single >> 16
    return (single + 0x7FFF + (single >> 16 & 1)) >> 16


def is_number(text: str) -> bool:
    return parse_integer(text) is not None or bool(_FLOAT_TEXT.fullmatch(text))


class ValueType:
    """How an operand reads constants."""

    def __init__(self, width: int, float_bits: Callable[[float], int], *, shown_width: int = 32) -> None:
        self._mask = (1 << width) - 1
        self._float_bits = float_bits
        self._shown_width = shown_width
        """How much of a literal the operand uses."""

    @cached_property
    def _codes(self) -> dict[int, int]:
        """The inline constants, by the bits of their values."""
        integers = {number & self._mask: code for code, number in INTEGERS.items()}
        return integers | {self._float_bits(number): code for code, number in FLOATS.items()}

    def _inline_code(self, value: int, has_inverse_two_pi: bool) -> int | None:
        code = self._codes.get(value & self._mask)
        return code if has_inverse_two_pi or code != INVERSE_TWO_PI else None

    def _inline_integer(self, value: int, has_inverse_two_pi: bool) -> int | None:
        return self._inline_code(value, has_inverse_two_pi)

    def show_inline(self, code: int) -> str:
        if code in INTEGERS:
            return str(INTEGERS[code])
        return "0.15915494" if code == INVERSE_TWO_PI and self._mask >> 32 == 0 else repr(FLOATS[code])

    def show_literal(self, literal: int, has_inverse_two_pi: bool) -> str:
        # Without lit(), the text would assemble to a shorter instruction.
        if self._inline_code(literal, has_inverse_two_pi) is not None:
            return f"lit({literal:#x})"
        return hex(literal & (1 << self._shown_width) - 1)

    def show_long_literal(self, literal: int) -> str:
        return hex(literal) if self.needs_long_literal(literal) and literal >> 32 else f"lit64({literal:#x})"

    def needs_long_literal(self, value: int) -> bool:
        """Whether neither an inline constant nor a literal dword can give these 64 bits."""
        return False

    def long_value(self, text: str) -> int:
        """The 64 bits that a number stands for. Within `lit64()`, an integer is those bits themselves."""
        forced = re.fullmatch(r"lit64\((.*)\)", text)
        integer = parse_integer(forced[1] if forced else text)
        if integer is None:
            return self._parse_float(forced[1] if forced else text)
        if not -(1 << 63) <= integer < 1 << 64:
            raise EditError(f"{quoted(text)} does not fit: a constant here has 64 bits.")
        return integer & _LONG_MASK if forced else self._widened(integer)

    def _widened(self, integer: int) -> int:
        return integer & _LONG_MASK

    def parse_long(self, text: str) -> tuple[int, int]:
        """As `parse`, where a literal of 64 bits is to be had."""
        if text.startswith("lit(") or not (self._mask >> 32 or text.startswith("lit64(")):
            return self.parse(text, True)
        if not self._mask >> 32:
            raise EditError("lit64() is for operands of 64 bits.")
        value = self.long_value(text)
        if text.startswith("lit64(") or self.needs_long_literal(value):
            return LONG_LITERAL_CODE, value
        return self.parse(text, True)

    def describe(self, literal: int) -> str:
        """What a literal comes to as an integer, and as a float if it looks like one."""
        number = self._as_float(literal)
        return SIGNED.show(literal, 32) + (f", or {number!r} as a float" if 1e-20 < abs(number) < 1e20 else "")

    def _as_float(self, literal: int) -> float:
        return FLOAT.value(literal & (1 << self._shown_width) - 1, self._shown_width)

    def parse(self, text: str, has_inverse_two_pi: bool) -> tuple[int, int]:
        """The operand's code, and the literal that goes with code 255."""
        forced = re.fullmatch(r"lit\((.*)\)", text)
        if forced:
            return LITERAL_CODE, self.literal(forced[1], 32)
        integer = parse_integer(text)
        if integer is None:
            code = self._inline_code(self._parse_float(text), has_inverse_two_pi)
        else:
            fits = -(self._mask >> 1) - 1 <= integer <= self._mask
            code = self._inline_integer(integer, has_inverse_two_pi) if fits else None
        return (LITERAL_CODE, self.literal(text)) if code is None else (code, 0)

    def literal(self, text: str, width: int = 0) -> int:
        width = width or self._shown_width
        integer = parse_integer(text)
        if integer is None:
            return self._float_literal(text)
        if not -(1 << width - 1) <= integer < 1 << width:
            raise EditError(f"{quoted(text)} does not fit: a constant here has {width} bits.")
        return integer & (1 << width) - 1

    def _parse_float(self, text: str) -> int:
        if not _FLOAT_TEXT.fullmatch(text):
            raise EditError(f"{quoted(text)} is not a number.")
        FLOAT.parse(text, 64)  # Refuses what no float can hold.
        return self._float_bits(float(text))

    def _float_literal(self, text: str) -> int:
        return self._parse_float(text)


class _Short(ValueType):
    """A 16-bit integer. LLVM shows the floating-point codes as the bits of a half."""

    def show_inline(self, code: int) -> str:
        return hex(_ieee(16)(FLOATS[code])) if code in FLOATS else super().show_inline(code)

    def literal(self, text: str, width: int = 0) -> int:
        """LLVM extends the sign of a negative one over the whole dword."""
        literal = super().literal(text, width)
        return literal | 0xFFFF0000 if not width and (parse_integer(text) or 0) < 0 else literal

    def _float_literal(self, text: str) -> int:
        return FLOAT.parse(text, 16)


class _Long(ValueType):
    def needs_long_literal(self, value: int) -> bool:
        """Whether a dword is extended by its sign depends on the opcode, so LLVM leaves no room for doubt."""
        return value >> 31 != 0 and value not in self._codes

    def _float_literal(self, text: str) -> int:
        raise EditError(f"{quoted(text)} cannot be the literal of a 64-bit integer operand.")


class _Double(ValueType):
    """The literal is the upper half of the value."""

    def needs_long_literal(self, value: int) -> bool:
        return value & 0xFFFFFFFF != 0 and value not in self._codes

    def _widened(self, integer: int) -> int:
        return (integer << 32 if -(1 << 31) <= integer < 1 << 32 else integer) & _LONG_MASK

    def parse_long(self, text: str) -> tuple[int, int]:
        integer = (parse_integer(text) or 0) & _LONG_MASK
        if integer and not integer & 0xFFFFFFFF and integer not in self._codes and integer >> 32 != 0xFFFFFFFF:
            return LITERAL_CODE, self.long_value(text) >> 32
        return super().parse_long(text)

    def _as_float(self, literal: int) -> float:
        return FLOAT.value(literal << 32, 64)

    def _inline_integer(self, value: int, has_inverse_two_pi: bool) -> int | None:
        as_upper_half = self._inline_code(value << 32, has_inverse_two_pi) if 0 < value < 1 << 32 else None
        return self._inline_code(value, has_inverse_two_pi) or as_upper_half

    def show_literal(self, literal: int, has_inverse_two_pi: bool) -> str:
        code = self._inline_code(literal << 32, has_inverse_two_pi)
        return hex(literal) if code is None else self.show_inline(code)

    def _float_literal(self, text: str) -> int:
        value = self._parse_float(text)
        if value & 0xFFFFFFFF:
            nearest = self._as_float(value >> 32)
            raise EditError(f"{quoted(text)} needs 64 bits, but a literal holds only the upper 32: try {nearest!r}.")
        return value >> 32


TYPES = {
    "b32": ValueType(32, _ieee(32)),
    "i16": _Short(32, _ieee(32), shown_width=16),
    "f16": ValueType(16, _ieee(16), shown_width=16),
    "bf16": ValueType(16, _bfloat),
    "2xf16": ValueType(32, _ieee(16)),
    "2xbf16": ValueType(32, _bfloat),
    "f16-twice": ValueType(32, lambda number: _ieee(16)(number) * 0x10001),
    "i64": _Long(64, _ieee(64)),
    "f64": _Double(64, _ieee(64)),
}
