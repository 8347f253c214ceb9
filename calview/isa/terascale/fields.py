"""The bit fields of an instruction, put together from the words that make it up."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache, partial

from calview.core.bitfields import BitField, bits
from calview.core.codecs import SIGNED, UNSIGNED, Choice, Codec, Enum
from calview.core.tables import NamedRow, read_named_rows
from calview.isa.terascale.operands import Register, source_codec
from calview.isa.terascale.tables import FAMILIES, find_opcode, named_values, opcodes, rows_of
from calview.isa.vocabulary import Spellings

CHANNELS = "xyzw"
CONSTANTS_PER_LINE = 16

# The class of opcode that a field holds, where that is not the instruction's own.
_OPCODE_CLASSES = {("CF_RAT", "RAT_INST"): "RAT", ("LDS", "ALU_INST"): "ALU_OP3", ("GDS", "MEM_OP"): "MEM"}


def channel_mask(mask: int) -> str:
    return "".join(name if mask >> bit & 1 else "_" for bit, name in enumerate(CHANNELS))


def first_constant(line: int) -> int:
    return line * CONSTANTS_PER_LINE


_CODECS: dict[str, Codec] = {
    "": UNSIGNED,
    "signed": SIGNED,
    "register": Register(),
    "plus_one": Codec(lambda code: f"means {code + 1}"),
    "kcache_line": Codec(lambda code: f"from constant {first_constant(code)}"),
    "channels": Enum({mask: channel_mask(mask) for mask in range(16)}),
}


@cache
def layout(family: str, kind: str, words: tuple[str, ...], in_trans_slot: bool = False) -> tuple[BitField, ...]:
    """The fields of consecutive dwords, numbered within all of them as one little-endian integer."""
    fields = []
    for position, word in enumerate(words):
        for row in rows_of(family, "words"):
            if row["word"] == word:
                name, start = row["field"], 32 * position
                place = bits(start + int(row["low"]), start + int(row["high"]))
                codec = field_codec(family, kind, name, in_trans_slot)
                fields.append(BitField(name, place, description(kind, name)["about"], codec))
    return tuple(fields)


@cache
def description(kind: str, field: str) -> NamedRow:
    """The field's row in `terascale-fields.tsv`."""
    names = (field, f"{kind}/{field}")
    return next(
        row
        for row in read_named_rows("isa/data/terascale-fields")
        if any(fnmatchcase(name, row["field"]) for name in names)
    )


def field_codec(family: str, kind: str, field: str, in_trans_slot: bool = False) -> Codec:
    name = description(kind, field)["codec"]
    if name == "bank_swizzle" and in_trans_slot:
        name = "scalar_bank_swizzle"
    makers: dict[str, Callable[[], Codec]] = {
        "opcode": lambda: _opcode_codec(family, _OPCODE_CLASSES.get((kind, field), kind)),
        "source": lambda: source_codec(family),
    }
    return makers[name]() if name in makers else _CODECS.get(name) or Enum(named_values(family, name))


@cache
def _opcode_codec(family: str, kind: str) -> Codec:
    own = [opcode for opcode in opcodes(family).values() if opcode.kind == kind and not opcode.variant]
    choices = [Choice(opcode.code, opcode.name, opcode.about) for opcode in own]
    names = {name: opcode.code for opcode in own for name in opcode.names}
    return Spellings(choices, names, partial(_objection, family, kind))


def _objection(family: str, kind: str, word: str) -> str:
    """Why an opcode's name cannot be given to an instruction of this class."""
    for other_family in (family, *FAMILIES):
        for opcode in opcodes(other_family).values():
            if not opcode.answers_to(word):
                continue
            if other_family != family:
                return f"{FAMILIES[family]} has no {opcode.name}; {FAMILIES[other_family]} does."
            if opcode.kind == kind and (base := find_opcode(family, kind, opcode.code)):
                return f"{opcode.name} is {base.name} with INST_MOD={opcode.variant}; set both fields."
            return f"{opcode.name} is of class {opcode.kind}, which has other fields than this one, {kind}."
    return ""
