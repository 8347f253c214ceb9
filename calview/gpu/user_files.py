"""Reading the TOML files that hold a user's names. Loaded only if there is such a file."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from calview.core.bitfields import BitField
from calview.core.schema import (
    ANY_TABLE,
    TEXT,
    Key,
    KeyPath,
    Kind,
    SchemaError,
    TableOf,
    complaints_about,
    refusal,
    require_version,
)
from calview.core.toml_files import TomlFile
from calview.gpu.names import Names
from calview.gpu.processors import find_gpu
from calview.gpu.user_names import UserName, parse_fields, require_usable_name

VERSION = 1
EVERY_FAMILY = "all"


class _Name(Kind):
    def read(self, value: Any, path: KeyPath) -> str:
        name = str(TEXT.read(value, path)).strip()
        with complaints_about(path):
            require_usable_name(name)
        return name


class _Fields(Kind):
    def read(self, value: Any, path: KeyPath) -> tuple[BitField, ...]:
        if not isinstance(value, str):
            raise refusal(path, value, 'one line of text, such as "COUNT=7:0 ENABLE=8"')
        with complaints_about(path):
            return parse_fields(value)


_ENTRY = TableOf({"name": Key(_Name(), ""), "comment": Key(TEXT, ""), "fields": Key(_Fields(), ())}, where="of a name")


def entries_of(file: TomlFile, path: Path) -> dict[tuple[str, str], UserName]:
    """By the two parts of each table's heading, as the file spells them. Some may be blank."""
    entries: dict[tuple[str, str], UserName] = {}
    seen = set()
    with file.located():
        # A file with nothing in it yet, as `touch` makes it, has no version either.
        if file.table:
            require_version(file.table, VERSION)
        for heading, entry in _entries(file.table):
            if (entry.family, entry.key) in seen:
                raise SchemaError(heading, f"names key 0x{entry.key:X} a second time.")
            seen.add((entry.family, entry.key))
            entries[heading] = entry._replace(file=path)
    return entries


def _entries(table: Mapping[str, Any]) -> Iterator[tuple[tuple[str, str], UserName]]:
    for scope, keys in table.items():
        if scope == "version":
            continue
        if not isinstance(keys, Mapping):
            raise SchemaError((scope,), "is not a key here. Put it under a heading such as [all.0x80002000].")
        with complaints_about((scope,)):
            gpu = None if scope.lower() == EVERY_FAMILY else find_gpu(scope)
        for key_text, values in ANY_TABLE.read(keys, (scope,)).items():
            heading = (scope, key_text)
            with complaints_about(heading):
                key = Names().parse_key(gpu, key_text)
            yield heading, UserName(key, gpu.family if gpu else None, **_ENTRY.read(values, heading))


def read_names(path: Path) -> list[UserName]:
    """A name for one family comes after one for all, and so wins."""
    entries = entries_of(TomlFile.read(path), path).values()
    filled = (entry for entry in entries if entry.name or entry.comment or entry.fields)
    return sorted(filled, key=lambda entry: entry.family is not None)
