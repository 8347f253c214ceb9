"""The sentences that explain registers and their fields, from `data/about-*.tsv`.

A block starts with a row of register names, a codec and a sentence. Its fields follow in rows of the same shape,
each after a tab. A block with no sentence only adds fields that its registers share. In a name, `#` stands for a number
and `@` for a shader stage; in a sentence, `{n}` and `{stage}` give them back.
"""

import re
from functools import cache
from typing import NamedTuple

from calview.core.bitfields import BitField, bits
from calview.core.codecs import HEX
from calview.core.tables import read_lines, split_row
from calview.gpu.meanings import named_codec
from calview.gpu.processors import Gpu

_STAGES = {
    "PS": "pixel shader",
    "VS": "vertex shader",
    "GS": "geometry shader",
    "ES": "export shader",
    "HS": "hull shader",
    "LS": "local shader",
    "FS": "fetch shader",
    "CS": "compute shader",
}
_STAGE = re.compile(rf"(?<![^_])(?:{'|'.join(_STAGES)})(?![^_])")
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")


class Description(NamedTuple):
    about: str
    codec: str = ""


class _Index(NamedTuple):
    registers: dict[str, Description]
    field_lines: dict[str, list[str]]


@cache
def _index(terascale: bool) -> _Index:
    index = _Index({}, {})
    names: list[str] = []
    for line in read_lines("gpu/data/about-terascale" if terascale else "gpu/data/about-gcn"):
        if line[0] == "\t":
            for name in names:
                index.field_lines.setdefault(name, []).append(line[1:])
            continue
        cell, codec, about = split_row(line, 3)
        names = cell.split()
        if about:
            index.registers.update(dict.fromkeys(names, Description(about, codec)))
    return index


def _patterns(name: str) -> list[tuple[str, dict[str, str]]]:
    """The spellings under which `name` may be listed, most exact first, each with what its marks stand for."""
    patterns: list[tuple[str, dict[str, str]]] = [(name, {})]
    if number := _LAST_NUMBER.search(name):
        patterns.append((_LAST_NUMBER.sub("#", name), {"n": number[0]}))
    if stage := _STAGE.search(name):
        patterns += [(_STAGE.sub("@", text, 1), words | {"stage": _STAGES[stage[0]]}) for text, words in patterns]
    return patterns


def describe_register(register: str, *, terascale: bool = False) -> Description | None:
    for pattern, words in _patterns(register):
        if row := _index(terascale).registers.get(pattern):
            return row._replace(about=row.about.format_map(words))
    return None


@cache
def _field_rows(pattern: str, terascale: bool) -> dict[str, Description]:
    rows = (split_row(line, 3) for line in _index(terascale).field_lines.get(pattern, ()))
    return {name: Description(about, codec) for names, codec, about in rows for name in names.split()}


def describe_field(register: str, field: str, *, terascale: bool = False) -> Description:
    """Falls back on a sentence that claims nothing."""
    for register_pattern, _ in _patterns(register):
        rows = _field_rows(register_pattern, terascale)
        for pattern, words in _patterns(field):
            if row := rows.get(pattern):
                return row._replace(about=row.about.format_map(words))
    return Description(f"Field {field} of register {register}.")


def described_field(register: str, name: str, low: int, high: int, gpu: Gpu | None) -> BitField:
    """A field with its sentence, its codec and, where it is a group of smaller fields, its parts."""
    about, codec = describe_field(register, name, terascale=bool(gpu and gpu.is_terascale))
    if parts := parts_of(codec, low, high):
        return BitField(name, bits(low, high), about, HEX, parts=parts)
    plain = "hex" if high - low >= 23 else "count"
    return BitField(name, bits(low, high), about, named_codec(codec or plain, gpu))


@cache
def parts_of(group: str, low: int, high: int) -> tuple[BitField, ...]:
    """The fields of a group in `data/parts.tsv`, placed at `low`. Those that would pass `high` are left out."""
    parts = []
    for _, name, first, last, codec, alias, about in _part_rows().get(group, ()):
        if low + int(last) <= high:
            ranges = bits(low + int(first), low + int(last))
            parts.append(BitField(name, ranges, about, named_codec(codec), aliases=(alias,) if alias else ()))
    return tuple(parts)


@cache
def _part_rows() -> dict[str, list[list[str]]]:
    groups: dict[str, list[list[str]]] = {}
    for line in read_lines("gpu/data/parts"):
        row = split_row(line, 7)
        groups.setdefault(row[0], []).append(row)
    return groups
