"""From one line of IL text to the tokens of its instruction."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from calview.core.codecs import UNSIGNED, parse_integer
from calview.core.errors import EditError, SourceError
from calview.core.text import counted
from calview.isa.il.mnemonics import Mnemonic, opcode_of, read_options
from calview.isa.il.operands import Words, destination_words, source_words, split_outside_brackets
from calview.isa.il.tables import Opcode, opcode_fields, pack, unshown_bits
from calview.isa.il.tokens import token_codec, token_codes

_MNEMONIC = re.compile(r"(?i:mcall\s*\(\s*\w+\s*\))|(?:[^\s(]|\([^()]*\)?)*")
_SPELT_AS_OPTIONS = ("RESOURCE_FORMAT", "UAV_FORMAT", "MACRO_COUNTS")
_MOST_DIMENSIONS, _MOST_ARGUMENTS = 3, 255


class _Piece(NamedTuple):
    column: int
    text: str


@contextmanager
def at_column(column: int) -> Iterator[None]:
    """Gives a complaint its column, unless it has one."""
    try:
        yield
    except SourceError:
        raise
    except EditError as error:
        raise SourceError(str(error), 0, column) from None


def pieces_of(text: str, column: int) -> list[_Piece]:
    """What commas divide. `column` is that of the text's start."""
    parts = split_outside_brackets(text, ",") if text.strip() else []
    return [_Piece(column + start + len(part) - len(part.lstrip()), part.strip()) for start, part in parts]


def numbers(kind: str, pieces: list[_Piece]) -> Words:
    words = []
    for piece in pieces:
        with at_column(piece.column):
            words.append(token_codec(kind).parse(piece.text, 32))
    return tuple(words)


def instruction_words(text: str) -> Words:
    """`text` has no comment, and no space before it. A SourceError has a column, but no line."""
    end = next(_MNEMONIC.finditer(text)).end()
    pieces = pieces_of(text[end:], end + 1)
    with at_column(1):
        opcode, options = opcode_of(text[:end])
        if encode := _ENCODERS.get(opcode.name):
            return encode(read_options(opcode, options), pieces)
        if not (opcode.destinations or opcode.sources or _operand_extras(opcode)):
            return _regular(read_options(opcode, options + _as_options(opcode, text[end:])), [])
        return _regular(read_options(opcode, options), pieces)


def _as_options(opcode: Opcode, text: str) -> str:
    """A declaration without operands may have its options after a space: dcl_lds_sharing_mode _wavefrontRel."""
    words = re.findall(r"(?:[^\s,|(]|\([^()]*\)?)+", text.lower())
    if words and not opcode.name.startswith(("DCL_", "FENCE")):
        raise EditError(f"{opcode.text} takes no operands.")
    options = (f"_{word.lstrip('_')}" if parse_integer(word) is None else f"({word})" for word in words)
    return "".join("".join(options).split())


def _operand_extras(opcode: Opcode) -> tuple[str, ...]:
    return (
        () if opcode.name == "DCL_TYPELESS_UAV" else tuple(one for one in opcode.extras if one not in _SPELT_AS_OPTIONS)
    )


def _opcode_token(mnemonic: Mnemonic, **codes: int) -> int:
    """`codes` are for the fields that say which tokens follow."""
    word, fields = mnemonic.tokens["OPCODE"], opcode_fields(mnemonic.opcode)
    for field in (*fields, *(part for whole in fields for part in whole.parts)):
        if field.name in codes:
            word = field.insert(word, codes.pop(field.name))
    if refused := next((name for name, code in codes.items() if code), None):
        raise EditError(f"{mnemonic.opcode.text} takes no {refused} token.")
    more = mnemonic.tokens.get("BITS", 0)
    if more & ~unshown_bits(mnemonic.opcode):
        raise EditError(f"_bits is only for the bits that no option stands for: 0x{unshown_bits(mnemonic.opcode):X}.")
    return word | more


def _operands(destinations: list[_Piece], sources: list[_Piece], result: int = 0) -> Words:
    """`result` is a DST_MOD token with the scale and the clamp."""
    codes = token_codes("DST_MOD", result)
    words: list[int] = []
    for index, piece in enumerate(destinations + sources):
        with at_column(piece.column):
            if index < len(destinations):
                words += destination_words(piece.text, codes["SHIFT"], codes["CLAMP"])
            else:
                words += source_words(piece.text)
    return tuple(words)


def _regular(mnemonic: Mnemonic, pieces: list[_Piece]) -> Words:
    opcode, tokens = mnemonic
    announced = {kind: kind in tokens for kind in ("PRI_MODIFIER", "SEC_MODIFIER", "ADDRESS_OFFSET")}
    is_plain = len(tokens) == 1
    first = tokens["OPCODE"] if is_plain else _opcode_token(mnemonic, **announced)
    words = [first, *(tokens[kind] for kind in ("PRI_MODIFIER", "SEC_MODIFIER") if kind in tokens)]
    codes = token_codes("OPCODE", first)
    sources = opcode.sources + codes.get("INDEXED", 0)
    if codes.get("INDEXED") and "SAMPLER" in codes:
        words.append(tokens.get("RESOURCE_FORMAT", 0))
        sources += 1
    elif "RESOURCE_FORMAT" in tokens and "RESOURCE_FORMAT" not in opcode.extras:
        raise EditError(f"{opcode.text} takes a format only with _indexed.")
    if "ADDRESS_OFFSET" in tokens:
        words.append(tokens["ADDRESS_OFFSET"])
    extras, registers = _operand_extras(opcode), opcode.destinations + sources
    _require_count(opcode, pieces, registers + len(extras))
    words += _operands(pieces[: opcode.destinations], pieces[opcode.destinations : registers], tokens.get("DST_MOD", 0))
    given = iter(pieces[registers:])
    for kind in opcode.extras:
        words += numbers(kind, [next(given)]) if kind in extras else [tokens.get(kind, 0)]
    return tuple(words)


def _require_count(opcode: Opcode, pieces: list[_Piece], count: int) -> None:
    if len(pieces) != count:
        hint = " Commas divide them." if any(re.search(r"\w\s+[-\w]", piece.text) for piece in pieces) else ""
        column = pieces[count].column if len(pieces) > count else 1
        raise SourceError(f"{opcode.text} takes {counted(count, 'operand')}, not {len(pieces)}.{hint}", 0, column)


def _constant_buffer(mnemonic: Mnemonic, pieces: list[_Piece]) -> Words:
    immediate = re.fullmatch(r"icb\[(\w+)\]", pieces[0].text.lower()) if pieces else None
    if not immediate:
        _require_count(mnemonic.opcode, pieces, 1)
        return _opcode_token(mnemonic), *_operands([], pieces)
    count = UNSIGNED.parse(immediate[1], 32)
    if count != len(pieces) - 1:
        raise EditError(f"icb[{count}] must be followed by {counted(count, 'value')}, each after a comma.")
    return _opcode_token(mnemonic, PRI_MODIFIER=1), count, *numbers("DATA", pieces[1:])


def _sizes(mnemonic: Mnemonic, pieces: list[_Piece]) -> Words:
    if not 1 <= len(pieces) <= _MOST_DIMENSIONS:
        raise EditError(f"{mnemonic.opcode.text} takes one to three sizes, not {len(pieces)}.")
    return _opcode_token(mnemonic, DIMENSIONS=len(pieces)), *numbers("THREADS", pieces)


def _macro_call(mnemonic: Mnemonic, pieces: list[_Piece]) -> Words:
    if len(pieces) != 2 or not all(piece.text.startswith("(") and piece.text.endswith(")") for piece in pieces):
        raise EditError("mcall takes its results and its arguments, each in parentheses: mcall(1) (r0), (r1, r2)")
    results, arguments = (pieces_of(piece.text[1:-1], piece.column + 1) for piece in pieces)
    if max(len(results), len(arguments)) > _MOST_ARGUMENTS:
        raise EditError(f"A macro has at most {_MOST_ARGUMENTS} results and as many arguments.")
    counts = pack("MACRO_COUNTS", OUTPUTS=len(results), INPUTS=len(arguments))
    return _opcode_token(mnemonic), counts, *_operands(results, arguments)


_ENCODERS: dict[str, Callable[[Mnemonic, list[_Piece]], Words]] = {
    "DCL_CONST_BUFFER": _constant_buffer,
    "DCL_NUM_THREAD_PER_GROUP": _sizes,
    "DCL_TOTAL_NUM_THREAD_GROUP": _sizes,
    "MACROCALL": _macro_call,
}
