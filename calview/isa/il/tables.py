"""Opcodes, token layouts and named values, from `data/il-*.tsv`."""

from fnmatch import fnmatchcase
from functools import cache, partial
from typing import NamedTuple

from calview.core.bitfields import BitField, bits
from calview.core.codecs import OFFSET, SIGNED, UNSIGNED, Choice, Codec
from calview.core.tables import NamedRow, read_named_rows
from calview.core.text import counted
from calview.isa.vocabulary import Spellings

_CODECS: dict[str, Codec] = {"": UNSIGNED, "signed": SIGNED, "hex": OFFSET, "opcode": UNSIGNED}
# Their shape depends on their own bits, so no other opcode can stand in for them.
_IRREGULAR = frozenset(
    {"COMMENT", "DCL_CONST_BUFFER", "DCL_NUM_THREAD_PER_GROUP", "DCL_TOTAL_NUM_THREAD_GROUP", "MACROCALL"}
)
_EVIDENCE = {
    "real": "Real streams decode with this shape.",
    "source": "A public source gives this shape, but no real stream at hand has the opcode.",
    "guess": "The shape is a guess, by analogy with similar opcodes.",
    "unknown": "Only the opcode's number is known, so decoding stops at it.",
}


class Opcode(NamedTuple):
    code: int
    name: str
    """As in AMD's header, without IL_OP_."""
    text: str
    destinations: int
    sources: int
    extras: tuple[str, ...]
    """The names of the dwords after the operands."""
    evidence: str
    """For its shape: real, source, guess or unknown."""
    block: str
    about: str

    @property
    def shape(self) -> str:
        if self.evidence == "unknown":
            return "unknown operands"
        if self.name in _IRREGULAR:
            return "a varying number of tokens"
        parts = [counted(self.destinations, "destination"), counted(self.sources, "source")]
        return ", ".join(parts + ([counted(len(self.extras), "further dword")] if self.extras else []))

    @property
    def shape_note(self) -> str:
        return f"{self.shape}. {_EVIDENCE[self.evidence]}"


@cache
def opcodes() -> dict[int, Opcode]:
    return {
        int(row["code"]): Opcode(
            code=int(row["code"]),
            name=row["name"],
            text=row["text"],
            destinations=int(row["dst"]),
            sources=int(row["src"]),
            extras=tuple(filter(None, row["extra"].split(","))),
            evidence=row["shape"],
            block=row["block"],
            about=row["about"],
        )
        for row in read_named_rows("isa/data/il-opcodes")
    }


def opcode_named(word: str) -> Opcode | None:
    """By its spelling in IL text, or else by its name."""
    return _opcodes_by_word().get(word.lower())


@cache
def _opcodes_by_word() -> dict[str, Opcode]:
    by_name = {opcode.name.lower(): opcode for opcode in opcodes().values()}
    return by_name | {opcode.text: opcode for opcode in opcodes().values()}


@cache
def value_rows(name: str) -> tuple[NamedRow, ...]:
    return tuple(row for row in read_named_rows("isa/data/il-values") if row["set"] == name)


@cache
def value_codec(name: str) -> Codec:
    if name in _CODECS:
        return _CODECS[name]
    rows = value_rows(name)
    choices = [Choice(int(row["code"]), row["text"], row["about"]) for row in rows]
    return Spellings(choices, {row[key]: int(row["code"]) for key in ("name", "text") for row in rows})


@cache
def token_rows(token: str) -> tuple[NamedRow, ...]:
    return tuple(row for row in read_named_rows("isa/data/il-tokens") if row["token"] == token)


@cache
def control_rows(opcode: Opcode) -> tuple[NamedRow, ...]:
    if opcode.evidence == "unknown":
        return ()
    return tuple(row for row in read_named_rows("isa/data/il-controls") if _fits(opcode, row["opcodes"].split(",")))


def _fits(opcode: Opcode, patterns: list[str]) -> bool:
    return f"!{opcode.name}" not in patterns and any(fnmatchcase(opcode.name, pattern) for pattern in patterns)


def field_of(row: NamedRow) -> BitField:
    return BitField(row["field"], bits(int(row["low"]), int(row["high"])), row["about"], value_codec(row["codec"]))


@cache
def token_fields(token: str) -> tuple[BitField, ...]:
    return tuple(map(field_of, token_rows(token)))


def pack(token: str, **codes: int) -> int:
    """The token whose fields have these codes."""
    return sum(field.insert(0, codes.get(field.name, 0)) for field in token_fields(token))


@cache
def opcode_fields(opcode: Opcode | None) -> tuple[BitField, ...]:
    """The opcode's own options are parts of CONTROL, or else take the place of the two bits above it."""
    code, control, *modifiers = token_fields("OPCODE")
    options = [field_of(row) for row in control_rows(opcode)] if opcode else []
    inside = tuple(option for option in options if option.mask & control.mask)
    above = [option for option in options if not option.mask & control.mask]
    above += [flag for flag in modifiers if not any(option.mask & flag.mask for option in options)]
    shape = opcode.shape if opcode and opcode.evidence != "unknown" else None
    irregular = opcode if opcode and opcode.name in _IRREGULAR else None
    return (code._replace(codec=_opcode_codec(shape, irregular)), control._replace(parts=inside), *above)


@cache
def unshown_bits(opcode: Opcode) -> int:
    """The bits of the opcode's token whose meaning is not known."""
    code, control, *above = opcode_fields(opcode)
    return 0xFFFFFFFF & ~sum(field.mask for field in (code, *control.parts, *above) if field.name != "UNKNOWN")


@cache
def _opcode_codec(shape: str | None, only: Opcode | None) -> Codec:
    """By name, an opcode can only become one of the same shape: any other would shift the rest of the stream."""
    fitting = [only] if only else [opcode for opcode in opcodes().values() if shape in (None, opcode.shape)]
    choices = [Choice(opcode.code, opcode.text, opcode.about) for opcode in fitting]
    names = {word: opcode.code for opcode in fitting for word in (opcode.name, opcode.text)}
    return Spellings(choices, names, partial(_objection, shape))


def _objection(shape: str | None, word: str) -> str:
    if (opcode := opcode_named(word)) is None:
        return ""
    return (
        f"{opcode.text} takes {opcode.shape}, and this instruction has {shape}, so the tokens after it would be "
        f"misread. To set it all the same, give its number, {opcode.code}."
    )
