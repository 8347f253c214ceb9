"""Constant expressions as LLVM's assembler reads them: integers of 64 bits, with the precedence of GNU as."""

import operator
import re
from collections.abc import Callable

from calview.core.errors import EditError

_ITEM = re.compile(r"\w+|<<|>>|\S", re.ASCII)
_NUMBER = re.compile(r"0x([0-9a-f]+)|0b([01]+)|0o?([0-7]+)|([1-9]\d*|0)", re.ASCII)
_BASES = (16, 2, 8, 10)
_HEXADECIMAL_FLOAT = re.compile(r"[+-]?0x[0-9a-f]*\.?[0-9a-f]*p[+-]?\d{1,3}", re.ASCII)
_PUNCTUATION = re.compile(r"[\[\]:,)]|(\w*)\(")
_SETTLED = re.compile(r"[a-z_][\w.]*|[vsa]\[[1-9]\d*:[1-9]\d*\]|(?:\w+:)?(?:-?[1-9]\d{0,9}|0x[0-9a-f]{1,8}|0)|")
_ALL_BITS = (1 << 64) - 1
_DEEPEST = 32


def _quotient(left: int, right: int) -> int:
    """Rounded towards zero, as in C."""
    if not right:
        raise EditError("That divides by zero.")
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


_UNARY: dict[str, Callable[[int], int]] = {"-": operator.neg, "+": operator.pos, "~": operator.invert}
# Unlike in C, the bitwise operators bind tighter than + and -, and the shifts as tightly as *.
_BINARY: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "+": (1, operator.add),
    "-": (1, operator.sub),
    "|": (2, operator.or_),
    "&": (2, operator.and_),
    "^": (2, operator.xor),
    "*": (3, operator.mul),
    "/": (3, _quotient),
    "%": (3, lambda left, right: left - right * _quotient(left, right)),
    "<<": (3, lambda left, right: left << (right & 63)),
    ">>": (3, lambda left, right: (left & _ALL_BITS) >> (right & 63)),
}


class _NoExpressionError(Exception):
    """The text is something else, such as a register."""


def evaluate(text: str) -> int | None:
    """The signed value of an expression of numbers, or None if the text is not one. A leading zero means octal."""
    items = ["", *reversed(_ITEM.findall(text.lower()))]
    try:
        value = _expression(items, 1, 0)
    except _NoExpressionError:
        return None
    return value if items == [""] else None


def _signed(value: int) -> int:
    return (value + (1 << 63) & _ALL_BITS) - (1 << 63)


def _expression(items: list[str], weakest: int, depth: int) -> int:
    value = _term(items, depth)
    while items[-1] in _BINARY and _BINARY[items[-1]][0] >= weakest:
        strength, apply = _BINARY[items.pop()]
        value = _signed(apply(value, _expression(items, strength + 1, depth)))
    return value


def _term(items: list[str], depth: int) -> int:
    item = items.pop()
    if depth > _DEEPEST:
        raise _NoExpressionError
    if item in _UNARY:
        return _signed(_UNARY[item](_term(items, depth + 1)))
    if item == "(":
        value = _expression(items, 1, depth + 1)
        if items.pop() != ")":
            raise _NoExpressionError
        return value
    number = _NUMBER.fullmatch(item)
    if not number or not number.lastindex:
        raise _NoExpressionError
    value = int(number[number.lastindex], _BASES[number.lastindex - 1])
    if value > _ALL_BITS:
        raise _NoExpressionError
    return _signed(value)


def folded(text: str) -> str:
    """An operand or modifier with each expression in it worked out: `v[2*2:5]`, `offset:4<<2`, `lit(~0)`."""
    if _SETTLED.fullmatch(text):
        return text
    done, start, open_calls = "", 0, list[bool]()
    for mark in _PUNCTUATION.finditer(text):
        if mark[1] is not None:
            open_calls.append(bool(mark[1]))
            if mark[1]:
                done, start = done + text[start : mark.end()], mark.end()
        elif mark[0] != ")" or not open_calls or open_calls.pop():
            done, start = done + _folded_argument(text[start : mark.start()]) + mark[0], mark.end()
    return done + _folded_argument(text[start:])


def _folded_argument(text: str) -> str:
    bare = text.strip().lower()
    value = evaluate(bare)
    if value is not None:
        # A plain number keeps its spelling, for the sake of messages.
        return text if bare in (str(value), hex(value)) else str(value)
    if _HEXADECIMAL_FLOAT.fullmatch(bare) and re.search(r"x\.?[0-9a-f]", bare):
        return repr(float.fromhex(bare))

    return text
