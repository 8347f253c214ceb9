"""From an IL mnemonic with its options, such as `sample_resource(0)_sampler(1)_sat`, to what its tokens hold."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from calview.core.bitfields import BitField, bits
from calview.core.codecs import HEX, SIGNED, UNSIGNED, Codec, Enum
from calview.core.errors import EditError
from calview.core.text import did_you_mean, quoted
from calview.isa.il.tables import Opcode, control_rows, field_of, opcode_named, opcodes, token_fields, token_rows

_LONGEST = 400
_OTHER_SPELLINGS = {"and": "iand", "emitcut": "emit_then_cut", "round_zero": "round_z", "dfrc": "dfrac"}
# AMD's compiler takes either word for the number of a resource.
_SYNONYMS = {"id": "resource", "resource": "id"}
_HAVE_DEFAULTS = ("ZEROOP", "ACCESS")
_WHOLE = bits(0, 31)


class _Halves(Codec):
    """The three offsets of _aoffimmi, which are stored in half texels."""

    def parse(self, text: str, width: int) -> int:
        parts, fields = text.split(","), token_fields("ADDRESS_OFFSET")
        if len(parts) > len(fields) or not all(re.fullmatch(r"[-+]?\d{1,2}(\.[05]?0*)?f?", part) for part in parts):
            raise EditError("It takes up to three offsets, in whole or half texels.")
        halves = (str(int(2 * float(part.removesuffix("f")))) for part in parts)
        return sum(
            field.insert(0, SIGNED.parse(half, field.width)) for field, half in zip(fields, halves, strict=False)
        )


class _Option(NamedTuple):
    word: str
    """Empty where the value stands alone, as in mdef(3)."""
    token: str
    field: BitField
    is_flag: bool = False
    is_required: bool = False


class Mnemonic(NamedTuple):
    opcode: Opcode
    tokens: Mapping[str, int]
    """By kind, the tokens that the options speak of, with OPCODE always among them."""


def _from_row(token: str, row: Mapping[str, str]) -> _Option:
    text = row["text"]
    is_required = token == "OPCODE" and "{}" in text and text[0] != "?" and row["field"] not in _HAVE_DEFAULTS
    word = re.sub(r"^[? _]*|\(?\{\}\)?", "", text).lower()
    return _Option(word, token, field_of(dict(row)), "{}" not in text, is_required)


def _plain(word: str, token: str, codec: Codec = HEX) -> _Option:
    return _Option(word, token, BitField(word, _WHOLE, codec=codec))


def _declared(token: str, name: str, word: str) -> _Option:
    field = next(field for field in token_fields(token) if field.name == name)
    return _Option(word, token, field, is_flag=field.width == 1)


@cache
def _options(opcode: Opcode) -> tuple[_Option, ...]:
    rows = control_rows(opcode)
    fields = {row["field"] for row in rows}
    options = [_from_row("OPCODE", row) for row in rows if row["text"]]
    formats = [*opcode.extras, "RESOURCE_FORMAT"] if {"INDEXED", "SAMPLER"} <= fields else opcode.extras
    options += (_from_row(token, row) for token in formats for row in token_rows(token) if row["text"])
    if "ADDRESS_OFFSET" in fields:
        # Real kernels that sample with either kind of coordinates differ in these bits of the modifier.
        coordinates = Enum({0: "unknown", 1: "normalized", 2: "unnormalized"})
        options.append(_Option("coordtype", "PRI_MODIFIER", BitField("coordtype", bits(2, 3), codec=coordinates)))
        options.append(_plain("aoffimmi", "ADDRESS_OFFSET", _Halves()))
    if opcode.name == "MACRODEF":
        options += (_declared("MACRO_COUNTS", "OUTPUTS", "out"), _declared("MACRO_COUNTS", "INPUTS", "in"))
    if opcode.name == "DCL_TYPELESS_UAV":
        options += (_plain(token.lower(), token, UNSIGNED) for token in opcode.extras)
    if opcode.destinations:
        options += (_declared("DST_MOD", "CLAMP", "sat"), _declared("DST_MOD", "SHIFT", ""))
    return (*options, _plain("pri", "PRI_MODIFIER"), _plain("sec", "SEC_MODIFIER"), _plain("bits", "BITS"))


@cache
def _spellings(opcode: Opcode) -> dict[str, tuple[_Option, int | None]]:
    """Each word that may follow the opcode, with the code that it stands for if it takes no value."""
    options = _options(opcode)
    named = [(option, choice) for option in options for choice in option.field.codec.choices(option.field.width)]
    # A value may stand for its option, as in dcl_output_generic, unless it would fit several.
    names = [choice.name.lower() for _, choice in named]
    spellings: dict[str, tuple[_Option, int | None]] = {
        name: (option, choice.code)
        for name, (option, choice) in zip(names, named, strict=True)
        if names.count(name) == 1
    }
    spellings |= {_SYNONYMS[option.word]: (option, None) for option in options if option.word in _SYNONYMS}
    for option in options:
        if option.word or option.token == "OPCODE":
            spellings[option.word] = (option, 1 if option.is_flag else None)
    return spellings


@cache
def _option_pattern(opcode: Opcode) -> re.Pattern[str]:
    words = "|".join(sorted(filter(None, _spellings(opcode)), key=len, reverse=True))
    return re.compile(rf"(?:_({words})(?![a-z\d]))?(?:\(([^()]*)\))?")


@lru_cache(maxsize=2048)
def opcode_of(text: str) -> tuple[Opcode, str]:
    """The opcode with the longest name that the mnemonic starts with, and the text of its options."""
    word = "".join(text[:_LONGEST].lower().split())
    for cut in reversed([match.start() for match in re.finditer(r"[_(]|$", word)]):
        if opcode := opcode_named(_OTHER_SPELLINGS.get(word[:cut], word[:cut])):
            if opcode.evidence == "unknown" or opcode.name == "COMMENT":
                raise EditError(
                    f"No public source gives the operands of {opcode.text}, which is opcode {opcode.code}. "
                    ".long takes its tokens as numbers."
                )
            return opcode, "".join(text.lower().split())[cut:]
    name = word.partition("(")[0]
    known = (opcode.text for opcode in opcodes().values())
    raise EditError(f"calview knows no IL instruction {quoted(name or text)}.{did_you_mean(name, known)}")


@lru_cache(maxsize=2048)
def read_options(opcode: Opcode, text: str) -> Mnemonic:
    tokens = {"OPCODE": opcode.code}
    given: list[_Option] = []
    for option, code in _settings(opcode, text):
        if option in given:
            raise EditError(f"{opcode.text} is given its {option.field.name.lower()} twice.")
        given.append(option)
        tokens[option.token] = option.field.insert(tokens.get(option.token, 0), code)
    # In hand-written programs, dcl_input_interp(linear) declares the position, which is usage 0.
    if opcode.name == "DCL_INPUT" and given:
        return Mnemonic(opcode, tokens)
    if missing := next((option for option in _options(opcode) if option.is_required and option not in given), None):
        spelling = f"_{missing.word}(…)" if missing.word else f"its {missing.field.name.lower()}"
        raise EditError(f"{opcode.text} needs {spelling}. {missing.field.about}")
    return Mnemonic(opcode, tokens)


def _settings(opcode: Opcode, text: str) -> Iterator[tuple[_Option, int]]:
    spellings, position = _spellings(opcode), 0
    while position < len(text):
        match = _option_pattern(opcode).match(text, position)
        if not (match and match[0] and (match[1] or "") in spellings):
            raise _no_such_option(opcode, text[position:])
        position = match.end()
        (option, code), value = spellings[match[1] or ""], match[2]
        if (code is None) == (value is None):
            raise EditError(f"_{match[1]} takes {'a value in parentheses' if code is None else 'no value'}.")
        if code is not None:
            yield option, code
            continue
        # In _type(2d,unnorm), what follows the comma is an option of its own.
        value, *flags = value.split(",") if option.word == "type" else [value]
        try:
            yield option, option.field.codec.parse(value, option.field.width)
        except EditError as error:
            raise EditError(f"{opcode.text}{match[0][:40]}: {error}") from None
        yield from _settings(opcode, "".join(f"_{flag}" for flag in flags))


def _no_such_option(opcode: Opcode, rest: str) -> EditError:
    if rest.count("(") != rest.count(")"):
        return EditError("A parenthesis is missing.")
    word = re.split(r"(?<=.)[_(]", rest)[0]
    words = [option.word for option in _options(opcode) if option.word not in ("", "pri", "sec", "bits")]
    listed = f" It takes {', '.join(f'_{word}' for word in words)}." if words else ""
    return EditError(f"calview knows no option {quoted(word)} of {opcode.text}.{listed}")
