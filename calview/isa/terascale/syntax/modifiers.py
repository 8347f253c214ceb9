"""What follows the operands: the words that listings use, and FIELD(value) for any field."""

import re
from collections.abc import Callable

from calview.core.codecs import HEX, UNSIGNED, Enum, parse_integer
from calview.core.text import did_you_mean, quoted
from calview.isa.terascale.fields import CHANNELS, CONSTANTS_PER_LINE
from calview.isa.terascale.syntax.scanner import Draft
from calview.isa.terascale.syntax.statement import UNCHECKED
from calview.isa.terascale.tables import named_values
from calview.isa.terascale.text import modifier_form
from calview.isa.vocabulary import CONSTANT

LABEL = r"[A-Za-z_.$][\w.$]*"
_LOOP_INDEXED = 3
# As AMD's own listings have them.
_OTHER_SPELLINGS = {"VALID_PIX": "VALID_PIXEL_MODE"}


def read_modifiers(draft: Draft) -> None:
    scanner, statement = draft.scanner, draft.statement
    while not scanner.is_done:
        scanner.take(",")
        if statement.name == "POP" and (count := scanner.take(r"\((\d+)\)")):
            draft.put_text("POP_COUNT", count[1])
        elif predicate := scanner.take(r"\((!?p|\d)\)"):
            draft.put_text("PRED_SEL", predicate[1], "predicate")
        elif statement.role == "jump" and (label := scanner.take(rf"({LABEL})(?![\w.$(])")):
            if _field_named(draft, label[1].upper()) or label[1].upper() == "NO_BARRIER":
                _read_modifier(draft, label[1].upper(), "")
            else:
                _address(draft, "ADDR", label[1])
        else:
            found = scanner.expect(r"(\w+)(?:\(([^()]*)\))?", "a modifier")
            word = found[1].upper()
            _read_modifier(draft, _OTHER_SPELLINGS.get(word, word), (found[2] or "").strip())
    if statement.codes.get("OMOD") and "OMOD" not in draft.fields:
        raise statement.error("On Cayman, an instruction with UPDATE_EXEC_MASK takes no output modifier.")


def _read_modifier(draft: Draft, word: str, value: str) -> None:
    special = next((read for pattern, read in _SPECIAL.items() if re.fullmatch(pattern, word)), None)
    if special:
        special(draft, word, value)
    elif field := _field_named(draft, word):
        if not value and draft.fields[field].width > 1:
            raise draft.scanner.error(f"{word} needs a value, as in {word}(1).")
        draft.put_text(field, value or "1", word)
    else:
        known = (modifier_form(draft.statement.kind, field).partition("(")[0] for field in draft.fields.values())
        advice = did_you_mean(word[:60], known)
        raise draft.scanner.error(f"{quoted(word)} is not a modifier of {draft.statement.name}.{advice}")


def _field_named(draft: Draft, word: str) -> str | None:
    if word in draft.fields:
        # The instruction's name and the shape of its bundle settle these.
        return None if word == "LAST" or word in dict(draft.opcode_codes) else word
    forms = ((name, modifier_form(draft.statement.kind, field)) for name, field in draft.fields.items())
    return next((name for name, form in forms if form.partition("(")[0] == word), None)


def _address(draft: Draft, word: str, value: str) -> None:
    statement = draft.statement
    if statement.role != "jump" and not statement.starts_clause:
        draft.put_text("ADDR", value)
    elif statement.address is not None:
        raise draft.scanner.error(f"{statement.name} has an address already, and {quoted(value)} would be a second.")
    elif re.fullmatch(LABEL, value):
        statement.address = value
    else:
        statement.address = draft.scanner.parse(UNSIGNED, value, draft.fields["ADDR"].width, word)


def _count(draft: Draft, word: str, value: str) -> None:
    if draft.statement.starts_clause:
        draft.statement.count = draft.scanner.parse(UNSIGNED, value, 16, word)
    else:
        draft.put_text("COUNT", value, word)


def _lock(draft: Draft, word: str, value: str) -> None:
    found = re.fullmatch(r"CB(\d{1,4})\s*:\s*(AL\+)?(\d{1,5})\s*-\s*(\d{1,5})", value, re.IGNORECASE)
    if found is None:
        raise draft.scanner.error(f"A lock is written as {word}(CB0:0-15).")
    line, rest = divmod(int(found[3]), CONSTANTS_PER_LINE)
    lines, more = divmod(int(found[4]) + 1 - int(found[3]), CONSTANTS_PER_LINE)
    if rest or more or lines not in ((2,) if found[2] else (1, 2)):
        raise draft.scanner.error("A lock starts at a multiple of 16, and holds 16 or 32 constants: 32 with AL+.")
    window = word[-1]
    draft.put(f"KCACHE_MODE{window}", _LOOP_INDEXED if found[2] else lines, word)
    draft.put(f"KCACHE_BANK{window}", int(found[1]), "The buffer")
    draft.put(f"KCACHE_ADDR{window}", line)


def _bank_swizzle(draft: Draft, word: str, value: str) -> None:
    is_scalar = word.startswith("SCL")
    names = named_values(draft.statement.family, "scalar_bank_swizzle" if is_scalar else "bank_swizzle")
    draft.put("BANK_SWIZZLE", draft.scanner.parse(Enum(names), word, 3), "bank swizzle")
    draft.statement.swizzle_is_scalar = is_scalar if parse_integer(word) is None else None


def _unnormalised(draft: Draft, word: str, value: str) -> None:
    if not value or not set(value.lower()) <= set(CHANNELS):
        raise draft.scanner.error("UNNORM takes channels, as in UNNORM(XY).")
    for channel in value.upper():
        draft.put(f"COORD_TYPE_{channel}", 0, word)


def _mega_fetch(draft: Draft, word: str, value: str) -> None:
    size = parse_integer(value) or 0
    if not 1 <= size <= 1 << draft.field("MEGA_FETCH_COUNT", word).width:
        raise draft.scanner.error(f"{word} takes a number of bytes from 1 to 64.")
    draft.put("MEGA_FETCH", int(word == "MEGA"))
    draft.put("MEGA_FETCH_COUNT", size - 1)


def _index_offset(draft: Draft, word: str, value: str) -> None:
    offset = draft.scanner.parse(UNSIGNED, value, 6, word)
    for bit in range(6):
        draft.put(f"IDX_OFFSET_{bit}", offset >> bit & 1, word)


def _stored_literal(draft: Draft, word: str, value: str) -> None:
    draft.field("SRC0_SEL", word)
    draft.statement.stored_literals["XYZW".index(word[-1])] = draft.scanner.parse(CONSTANT, value, 32, word)


def _reserved(draft: Draft, word: str, value: str) -> None:
    bits = draft.scanner.parse(HEX, value, 128 if draft.statement.place == "fetch" else 64, word)
    if owner := next((name for name, field in draft.fields.items() if field.mask & bits), None):
        raise draft.scanner.error(f"Some of these bits are not reserved: they belong to {owner}.")
    draft.statement.reserved = bits


def _unchecked(draft: Draft, word: str, value: str) -> None:
    draft.field("SRC0_SEL", word)
    draft.statement.is_unchecked = True


_SPECIAL: dict[str, Callable[[Draft, str, str], None]] = {
    "(FAIL_JUMP_|PASS_JUMP_)?ADDR": _address,
    "CNT|COUNT": _count,
    "KCACHE[0-3]": _lock,
    r"VEC_\d+|SCL_\d+|[4-7]": _bank_swizzle,
    "NO_BARRIER": lambda draft, word, value: draft.put("BARRIER", 0, word),
    "UNNORM": _unnormalised,
    "MEGA|MINI": _mega_fetch,
    "IDX_OFFSET": _index_offset,
    "LITERAL_[XYZW]": _stored_literal,
    "RESERVED": _reserved,
    UNCHECKED: _unchecked,
}
