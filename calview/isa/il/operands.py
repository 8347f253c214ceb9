"""From the text of an IL operand to its tokens."""

import re
from functools import cache, lru_cache

from calview.core.codecs import UNSIGNED, parse_integer
from calview.core.errors import EditError
from calview.core.text import did_you_mean, quoted
from calview.isa.il.tables import pack, token_fields, value_codec, value_rows
from calview.isa.il.tokens import DEEPEST_INDEX, REGISTER_RELATIVE, RELATIVE
from calview.isa.vocabulary import CONSTANT

Words = tuple[int, ...]

_COMPONENTS, _SWIZZLES = "xyzw", "xyzw01"
_FROM_COLOURS = str.maketrans("rgba", _COMPONENTS)
_WRITE = 1
_MASK_CONSTANTS = {"_": 0, "0": 2, "1": 3}
# The first three are what the thread IDs were called in R700's time.
_OTHER_NAMES = {
    "vatid": "ABSOLUTE_THREAD_ID_FLAT",
    "vtid": "THREAD_ID_IN_GROUP_FLAT",
    "vtgroupid": "THREAD_GROUP_ID_FLAT",
    "a": "ADDR",
    "b": "CONST_BOOL",
    "c": "CONST_FLOAT",
    "i": "CONST_INT",
    "tmr": "TIMER",
}
_FLAGS = {"invert": ("INVERT",), "bias": ("BIAS",), "x2": ("X2",), "bx2": ("BIAS", "X2")}
_FLAGS |= {"sign": ("SIGN",), "abs": ("ABS",), "sat": ("CLAMP",)}
_MODIFIER_WORDS = "|".join([*_FLAGS, "neg", "divcomp"])
_SUFFIX = re.compile(
    rf"\.(?P<swizzle>[xyzwrgba01_]{{1,4}}?)(?=$|_(?:{_MODIFIER_WORDS}))"
    rf"|_(?P<word>{_MODIFIER_WORDS})(?:\((?P<value>\w*)\))?"
)
_ADDRESS_REGISTER = re.compile(r"al|a(\d+)(?:\.([xyzw]))?")


@cache
def _register_types() -> dict[str, int]:
    rows = value_rows("register")
    by_name = {row["name"]: int(row["code"]) for row in rows}
    by_text = {row["text"].lower(): int(row["code"]) for row in rows}
    return {word: by_name[name] for word, name in _OTHER_NAMES.items()} | by_text


@cache
def _register_pattern() -> re.Pattern[str]:
    names = "|".join(sorted(_register_types(), key=len, reverse=True))
    return re.compile(rf"(?:type(?P<code>\d+)_|(?P<name>{names}))(?P<number>\d*)(?![a-z])")


def split_outside_brackets(text: str, separator: str) -> list[tuple[int, str]]:
    """Each piece, with where it starts."""
    pieces, start, depth = [], 0, 0
    for match in re.finditer(rf"[][(){separator}]", text):
        depth += (match[0] in "[(") - (match[0] in "])")
        if match[0] == separator and not depth:
            pieces.append((start, text[start : match.start()]))
            start = match.end()
    return [*pieces, (start, text[start:])]


@lru_cache(maxsize=8192)
def destination_words(text: str, shift: int = 0, clamp: int = 0) -> Words:
    """The scale and the clamp are written with the opcode, but stored with the destination."""
    register, rest, suffix = _register(_plain(text), 0)
    if not (suffix or shift or clamp):
        return register, *rest
    modifier = pack("DST_MOD", SHIFT=shift, CLAMP=clamp, **_write_mask(suffix or ".xyzw"))
    return register | pack("OPERAND", MODIFIER=1), modifier, *rest


@lru_cache(maxsize=8192)
def source_words(text: str, nesting: int = 0) -> Words:
    text = _plain(text)
    if text.startswith("-"):
        text = f"{text[1:]}_neg"
    register, rest, suffix = _register(text, nesting)
    if not suffix:
        return register, *rest
    return register | pack("OPERAND", MODIFIER=1), _source_modifier(suffix), *rest


def _plain(text: str) -> str:
    if re.search(r"[\w\])]\s+\w", text):
        raise EditError(f"A comma is missing in {quoted(text)}.")
    return "".join(text.lower().split())


def _register(text: str, nesting: int) -> tuple[int, Words, str]:
    """The operand's own token, those of its indexes, and the text after them."""
    if nesting > DEEPEST_INDEX:
        raise EditError(f"An index may be nested only {DEEPEST_INDEX} deep.")
    if not (match := _register_pattern().match(text)):
        raise _not_a_register(text)
    kind = UNSIGNED.parse(match["code"], 6) if match["code"] else _register_types()[match["name"]]
    number = UNSIGNED.parse(match["number"] or "0", 16)
    indexes, suffix = _brackets(text[match.end() :])
    if len(indexes) > 2:
        raise EditError("A register takes at most two indexes.")
    if len(indexes) < 2:
        token, *rest = _indexed(kind, number, "".join(indexes), nesting)
        return token, tuple(rest), suffix
    first, second = (_dimension(index) for index in indexes)
    token, *rest = _indexed(kind, first[0] or number, first[1], nesting, _indexed(kind, *second, nesting))
    return token, tuple(rest), suffix


def _not_a_register(text: str) -> EditError:
    if not text:
        return EditError("An operand is missing.")
    if re.match(r"[-+.\d]", text):
        return EditError(
            f"{quoted(text)} is not a register. IL takes numbers from literals: dcl_literal l0, 1, 2, 3, 4"
        )
    names = [row["text"] for row in value_rows("register")]
    return EditError(f"{quoted(text)} is not a register.{did_you_mean(re.split(r'[^a-z_]', text)[0], names)}")


def _brackets(text: str) -> tuple[list[str], str]:
    if not text.startswith("["):
        return [], text
    indexes, start, depth = [], 0, 0
    for match in re.finditer(r"[][]", text):
        depth += 1 if match[0] == "[" else -1
        if depth:
            continue
        if match.start() == start + 1:
            raise EditError("The brackets hold no index.")
        indexes.append(text[start + 1 : match.start()])
        start = match.end()
        if not text.startswith("[", start):
            return indexes, text[start:]
    raise EditError("A closing bracket is missing.")


def _dimension(index: str) -> tuple[int, str]:
    """In v[2][5], a plain index is stored as the register's number."""
    return (0, index) if parse_integer(index) is None else (UNSIGNED.parse(index, 16), "")


def _indexed(kind: int, number: int, index: str, nesting: int, second: Words = ()) -> Words:
    terms = [term for _, term in split_outside_brackets(re.sub(r"(?<=\w)-(?=\d)", "+-", index), "+")] if index else []
    offsets = [CONSTANT.parse(term, 32) for term in terms if parse_integer(term) is not None]
    registers = [term for term in terms if parse_integer(term) is None]
    if len(offsets) > 1 or len(registers) > 1:
        raise EditError(f"{quoted(index)} is not an index, which is a register, a number, or the sum of the two.")
    addressing, words = _index_register(registers[0], nesting) if registers else (0, ())
    flags = {"ADDRESSING": addressing, "DIMENSION": bool(second), "IMMEDIATE": len(offsets)}
    return pack("OPERAND", TYPE=kind, NUMBER=number, **flags), *words, *second, *offsets


def _index_register(text: str, nesting: int) -> tuple[int, Words]:
    if not (match := _ADDRESS_REGISTER.fullmatch(text)):
        return REGISTER_RELATIVE, source_words(text, nesting + 1)
    number, component = UNSIGNED.parse(match[1] or "0", 16), _COMPONENTS.index(match[2] or "x")
    return RELATIVE, (pack("REL_ADDR", LOOP=text == "al", REGISTER=number, COMPONENT=component),)


def _write_mask(suffix: str) -> dict[str, int]:
    """A letter goes to its own place, so .z is .__z_, and any other character to the next place."""
    refusal = EditError(
        f"{quoted(suffix)} is not a write mask. It names components in order, as .xz, .x_z_ and .xyz0 do."
    )
    if not re.fullmatch(r"\.[xyzwrgba01_]{1,4}", suffix):
        raise refusal
    codes, place = {}, 0
    for character in suffix[1:].translate(_FROM_COLOURS):
        own = _COMPONENTS.index(character) if character in _COMPONENTS else place
        if not place <= own < len(_COMPONENTS):
            raise refusal
        codes[_COMPONENTS[own].upper()] = _MASK_CONSTANTS.get(character, _WRITE)
        place = own + 1
    return codes


@lru_cache(maxsize=1024)
def _source_modifier(suffix: str) -> int:
    codes: dict[str, int] = {}
    swizzle, position = "", 0
    while position < len(suffix):
        if not (match := _SUFFIX.match(suffix, position)) or (match["swizzle"] and swizzle):
            raise EditError(
                f"{quoted(suffix[position:])} is neither a swizzle, such as .xyz0, nor a modifier, such as _neg(xy)."
            )
        position = match.end()
        if match["swizzle"]:
            swizzle = match["swizzle"].translate(_FROM_COLOURS)
        else:
            codes |= _modifier_codes(match["word"], match["value"])
    # As in AMD's compiler, a short swizzle repeats its last component.
    swizzle = swizzle.ljust(4, swizzle[-1]) if swizzle else _COMPONENTS
    for own, chosen in zip(_COMPONENTS, swizzle, strict=True):
        codes[f"SWIZZLE_{own.upper()}"] = _SWIZZLES.index(own if chosen == "_" else chosen)
    return pack("SRC_MOD", **codes)


def _modifier_codes(word: str, value: str | None) -> dict[str, int]:
    if word == "divcomp":
        width = next(field.width for field in token_fields("SRC_MOD") if field.name == "DIVCOMP")
        return {"DIVCOMP": value_codec("divcomp").parse(value or "", width)}
    if word != "neg":
        if value is not None:
            raise EditError(f"_{word} takes no value.")
        return dict.fromkeys(_FLAGS[word], 1)
    negated = (_COMPONENTS if value is None else value).translate(_FROM_COLOURS).replace("_", "")
    if not negated or set(negated) - set(_COMPONENTS):
        raise EditError("_neg takes the components to negate, as in _neg(xz).")
    return {f"NEG_{component.upper()}": 1 for component in negated}
