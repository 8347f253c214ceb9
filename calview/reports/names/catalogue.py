"""The note types, keys and registers that have names, with their fields and values."""

import fnmatch
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from calview.core.bitfields import BitField, Origin
from calview.core.codecs import Choice, Codec, Enum
from calview.formats.cal.layout import BROOK
from calview.formats.cal.notes import CAL_NOTES
from calview.gpu.meanings import named_codec
from calview.gpu.names import Names
from calview.gpu.processors import Gpu
from calview.gpu.registers import FIRST_LOADER_KEY, FIRST_PAL_KEY, Register

NOTE_TYPE, LOADER_KEY, PAL_KEY, REGISTER = KINDS = ("note type", "loader key", "PAL key", "register")
NOTE_PREFIX = "ELF_NOTE_ATI_"
"""C sources, such as Multi2Sim's, put this before the name of a note type."""
# AMD names the keys of user data, but not their kinds.
_USER_DATA_KINDS = Origin("CLRX", "community")


class NamedField(NamedTuple):
    field: BitField
    origin: Origin
    values: Sequence[Choice]

    @property
    def bits(self) -> str:
        return ",".join(map(str, self.field.ranges))


class Named(NamedTuple):
    kind: str
    name: str
    number: int
    about: str
    origin: Origin
    fields: Sequence[NamedField] = ()
    """The parts of a field come after it."""
    values: Sequence[Choice] = ()
    aliases: Sequence[str] = ()
    values_origin: Origin | None = None
    """Given only where it differs from that of the key."""

    @property
    def spelt_number(self) -> str:
        return str(self.number) if self.kind == NOTE_TYPE else f"{self.number:04X}"

    def words(self) -> Iterator[str]:
        """All that a pattern is tried on."""
        yield from (self.name, *self.aliases, self.spelt_number, f"{self.number:#x}")
        yield from (value.name for value in self.values)
        for field, _, values in self.fields:
            yield from (field.name, *(value.name for value in values))

    def matches(self, pattern: str) -> bool:
        """A part of any of its words, or with * or ? the whole of one. Case does not count."""
        wanted = pattern.strip().lower()
        if "*" in wanted or "?" in wanted:
            return bool(fnmatch.filter(map(str.lower, self.words()), wanted))
        return any(wanted in word.lower() for word in self.words())


def _values(codec: Codec, width: int) -> Sequence[Choice]:
    return codec.choices(width) if isinstance(codec, Enum) else ()


def _fields(fields: Iterable[BitField], origin: Origin) -> Iterator[NamedField]:
    for field in fields:
        yield NamedField(field, field.origin or origin, _values(field.codec, field.width))
        yield from _fields(field.parts, field.origin or origin)


def _named(register: Register) -> Named:
    kind = REGISTER if register.key < FIRST_PAL_KEY else PAL_KEY
    if register.key >= FIRST_LOADER_KEY:
        kind = LOADER_KEY
    about, fields = f"{register.about} {register.remark}".strip(), list(_fields(register.fields, register.origin))
    values = _values(register.codec, 32)
    values_origin = _USER_DATA_KINDS if register.codec is named_codec("user-data-kind") else None
    return Named(
        kind, register.name, register.key, about, register.origin, fields, values, register.aliases, values_origin
    )


def all_named(gpu: Gpu | None, names: Names) -> list[Named]:
    """In the order of `KINDS`. Registers need a GPU, and PAL never ran on TeraScale."""
    notes = [
        Named(NOTE_TYPE, kind.name, int(number), kind.about, kind.origin or BROOK, aliases=[NOTE_PREFIX + kind.name])
        for number, kind in CAL_NOTES.items()
        if names.builtin
    ]
    keys = list(map(_named, names.all_registers(gpu)))
    if gpu and gpu.is_terascale:
        keys = [key for key in keys if key.kind != PAL_KEY or key.origin.confidence == "user"]
    return sorted([*notes, *keys], key=lambda named: KINDS.index(named.kind))


def description(named: Named) -> str:
    """All that is known of it, as lines of text."""
    lines = [f"{named.kind.capitalize()} {named.spelt_number}. {named.about}", f"Named by {named.origin}."]
    lines += [f"Its values are named by {named.values_origin}."] if named.values_origin else []
    lines += (f"{code:>7}  {name}" for code, name, _ in named.values)
    for one in named.fields:
        doubt = "" if one.origin.confidence == named.origin.confidence else f"  [{one.origin.confidence}]"
        lines += ("", f"{one.bits:>7}  {one.field.name}{doubt}", f"{'':9}{one.field.about}")
        lines += (f"{code:>11}  {name}" for code, name, _ in one.values)
    return "\n".join(lines)


def _value_rows(values: Sequence[Choice], origin: Origin) -> list[dict[str, Any]]:
    return [{"name": value.name, "value": value.code, "confidence": origin.confidence} for value in values]


def named_row(named: Named) -> dict[str, Any]:
    fields = [
        {"name": field.name, "shift": field.ranges[0].low, "width": field.width, "mask": field.mask}
        | {"about": field.about, "source": origin.source, "confidence": origin.confidence}
        | {"values": _value_rows(values, origin)}
        for field, origin, values in named.fields
    ]
    return {
        "kind": named.kind,
        "name": named.name,
        "key": named.number,
        "byte_address": 4 * named.number if named.kind == REGISTER else None,
        "about": named.about,
        "source": named.origin.source,
        "confidence": named.origin.confidence,
        "values": _value_rows(named.values, named.values_origin or named.origin),
        "fields": fields,
    }
