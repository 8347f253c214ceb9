"""A name that the user gave to a key, and its bit fields as one line of text."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from calview.core.bitfields import BitField, Origin, bits
from calview.core.codecs import HEX
from calview.core.errors import CalviewError
from calview.core.text import shorten
from calview.gpu.processors import Gpu
from calview.gpu.registers import Register

_NAME = r"[^\W\d][\w.-]{0,99}"
_FIELD = r"([^=]*)=(\d{1,4})(?::(\d{1,4}))?"


class UserName(NamedTuple):
    key: int
    """A register's dword address, or a loader key."""
    family: str | None
    """As in `Gpu.family`. None stands for all."""
    name: str
    comment: str = ""
    fields: tuple[BitField, ...] = ()
    file: Path | None = None
    """Where it was read from."""

    def applies_to(self, gpu: Gpu | None) -> bool:
        return self.family is None or (gpu is not None and gpu.family == self.family)

    def laid_over(self, builtin: Register | None) -> Register:
        """Whatever the user left out stays as it is built in, and the built-in name remains an alias."""
        origin = Origin(self.file.name if self.file else "", "user")
        if builtin is None:
            about = self.comment or "A key that you named."
            return Register(self.key, self.name or f"0x{self.key:04X}", about, self.fields, HEX, origin)
        kept = tuple(field._replace(origin=field.origin or builtin.origin) for field in builtin.fields)
        renamed = self.name not in ("", builtin.name)
        return builtin._replace(
            name=self.name or builtin.name,
            about=self.comment or builtin.about,
            fields=self.fields or kept,
            origin=origin,
            remark=f"Built in as {builtin.name}, by {builtin.origin}. {builtin.remark}".strip(),
            aliases=(builtin.name, *builtin.aliases) if renamed else builtin.aliases,
        )


def require_usable_name(name: str) -> None:
    """One that a selector can spell, and cannot take for a key."""
    if not re.fullmatch(_NAME, name):
        raise CalviewError(f"'{shorten(name, 40)}' is no name: use up to 100 letters, digits and _, a letter first.")
    if re.fullmatch(r"[0-9a-fA-F]{4,8}", name):
        raise CalviewError(f"{name} would be read as a hexadecimal key. Choose another name.")


def parse_fields(text: str) -> tuple[BitField, ...]:
    """From a line such as `COUNT=7:0 ENABLE=8`, lowest bits first."""
    fields: list[BitField] = []
    for word in re.sub(r" ?([=:]) ?", r"\1", " ".join(text.replace(",", " ").split())).split():
        field = _parse_field(word)
        for other in fields:
            if other.name.lower() == field.name.lower():
                raise CalviewError(f"There are two fields named {field.name}.")
            if other.mask & field.mask:
                raise CalviewError(f"{format_fields([field])} overlaps {format_fields([other])}.")
        fields.append(field)
    return tuple(sorted(fields, key=lambda field: field.mask))


def _parse_field(word: str) -> BitField:
    match = re.fullmatch(_FIELD, word, re.ASCII)
    if match is None:
        raise CalviewError(f"'{shorten(word, 40)}' is not a field. Write NAME=HIGH:LOW or NAME=BIT, as in COUNT=7:0.")
    name = match[1]
    require_usable_name(name)
    if name.lower() == "key":
        raise CalviewError("A field cannot be named 'key', because that selects the pair's key.")
    low, high = sorted((int(match[2]), int(match[3] or match[2])))
    if high > 31:
        raise CalviewError(f"{word} does not fit: the bits are 31 to 0.")
    return BitField(name, bits(low, high), "A field that you named.")


def format_fields(fields: Iterable[BitField]) -> str:
    return " ".join(f"{field.name}={field.ranges[0]}" for field in fields)
