"""What an IL instruction, option, value or register means, for `calview explain`."""

import re
from collections.abc import Iterator
from functools import cache

from calview.core.codecs import Choice
from calview.core.tables import NamedRow, read_named_rows
from calview.isa.il.tables import Opcode, control_rows, opcode_named, opcodes, token_rows, value_codec, value_rows
from calview.isa.vocabulary import Term

_UNDESCRIBED = "No source used here describes it."


def look_up(word: str) -> list[Term]:
    """Every meaning of the word. It may stand as it does in IL text: `dcl_input_usage(generic)`, `vWinCoord0.xy`."""
    word = word.strip().lower()
    terms = [*_options(word), *_values(word)]
    if opcode := opcode_named(word) or (None if terms else _leading_opcode(word)):
        terms.insert(0, _instruction(opcode))
    numbered = re.fullmatch(r"([a-z_]+)\d*(\[.*\])?(\.\w+)?", word)
    return terms or list(_values(numbered[1], "register") if numbered else ())


@cache
def known_words() -> frozenset[str]:
    words = {opcode.text for opcode in opcodes().values()}
    words |= {row["field"].lower() for row in read_named_rows("isa/data/il-controls")}
    return frozenset(words | {row[key] for row in read_named_rows("isa/data/il-values") for key in ("set", "text")})


def _leading_opcode(word: str) -> Opcode | None:
    """The opcode of a mnemonic that is followed by its options."""
    for cut in reversed([match.start() for match in re.finditer(r"[_( ]", word[:200])]):
        opcode = opcode_named(word[:cut])
        if opcode and (word[cut] != "_" or word[cut + 1 :].startswith(_option_words(opcode))):
            return opcode
    return None


def _option_words(opcode: Opcode) -> tuple[str, ...]:
    rows = control_rows(opcode)
    spellings = [re.sub(r"^\??_|\(.*", "", row["text"]) for row in rows]
    values = [choice.name for row in rows for choice in _choices(row)]
    return tuple(filter(None, ("sat", *spellings, *values)))


def _choices(row: NamedRow) -> tuple[Choice, ...]:
    return tuple(value_codec(row["codec"]).choices(32))


def _instruction(opcode: Opcode) -> Term:
    rows = [*control_rows(opcode), *(row for extra in opcode.extras for row in token_rows(extra))]
    details = [("Opcode", f"{opcode.code} ({opcode.name})"), ("Takes", opcode.shape_note)]
    details += [(row["field"], row["about"]) for row in rows]
    values = {row["codec"]: _choices(row) for row in rows if _choices(row)}
    return Term(opcode.text, "AMD IL instruction", opcode.about or _UNDESCRIBED, tuple(details), tuple(values.items()))


def _options(word: str) -> Iterator[Term]:
    """A field is found by its own name, and by that of its set of values."""
    seen = set()
    for row in (*read_named_rows("isa/data/il-controls"), *read_named_rows("isa/data/il-tokens")):
        is_named = word == row["field"].lower() and ("opcodes" in row or len(word) > 1)
        if (is_named or (word == row["codec"] and _choices(row))) and (row["codec"] or row["about"]) not in seen:
            seen.add(row["codec"] or row["about"])
            place = ("Option of", _users(row)) if "opcodes" in row else ("Token", row["token"])
            values = ((row["codec"], _choices(row)),) if _choices(row) else ()
            yield Term(row["field"], "AMD IL field", row["about"], (place,), values)


def _users(row: NamedRow) -> str:
    return ", ".join(opcode.text for opcode in opcodes().values() if row in control_rows(opcode))


def _values(word: str, only: str = "") -> Iterator[Term]:
    for row in value_rows(only) if only else read_named_rows("isa/data/il-values"):
        if word in (row["text"].lower(), row["name"].lower()) and word[:1].isalnum():
            kind = "AMD IL register" if row["set"] == "register" else f"AMD IL value of {row['set']}"
            yield Term(row["text"], kind, row["about"], (("Code", f"{row['code']} ({row['name']})"),))
