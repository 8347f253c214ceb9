"""The shapes that a user's TOML file may have. Each checks a value on the way in and shortens it on the way out."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from calview.core.codecs import parse_integer
from calview.core.errors import CalviewError, SourceError
from calview.core.text import did_you_mean, shorten

KeyPath = tuple[str | int, ...]
"""Keys of tables and places in lists, from the top of the file down."""
Values = dict[str, Any]
REQUIRED: Any = object()


class SchemaError(CalviewError):
    """A key is unknown or missing, or its value will not do."""

    def __init__(self, path: KeyPath, complaint: str) -> None:
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{shorten(part, 60)}" for part in path)
        super().__init__(f"{name.removeprefix('.')} {complaint}")
        self.path = path


class ErrorInText(SchemaError):
    """A mistake within the source text that a key holds."""

    def __init__(self, path: KeyPath, mistake: SourceError) -> None:
        super().__init__(path, f"will not do. {mistake}")
        self.mistake = mistake


def refusal(path: KeyPath, value: Any, wanted: str) -> SchemaError:
    return SchemaError(path, f"is {shorten(_spelt(value), 60)}, but must be {wanted}.")


def _spelt(value: Any) -> str:
    if isinstance(value, list | Mapping):
        return "a list" if isinstance(value, list) else "a table"
    if isinstance(value, int) and value.bit_length() > 32:
        return hex(value)
    return f'"{value}"' if isinstance(value, str) else str(value).lower()


@contextmanager
def complaints_about(path: KeyPath) -> Iterator[None]:
    """Lays any other complaint at a key's door."""
    try:
        yield
    except CalviewError as error:
        raise SchemaError(path, f"will not do. {error}") from None


class HexInt(int):
    """A number that reads best in hexadecimal."""

    def __repr__(self) -> str:
        return f"0x{int(self):0{8 if self > 0xFFFF else 2}X}"


class Kind:
    """Any value at all."""

    def read(self, value: Any, path: KeyPath) -> Any:
        return value

    def write(self, value: Any) -> Any:
        return value


@dataclass
class Integer(Kind):
    low: int = 0
    high: int = 0xFFFFFFFF
    is_hex: bool = False

    def read(self, value: Any, path: KeyPath) -> int:
        number = parse_integer(value) if isinstance(value, str) else value
        if isinstance(number, bool) or not isinstance(number, int) or not self.low <= number <= self.high:
            raise refusal(path, value, f"a whole number from {self.low} to {self.write(self.high)!r}")
        return int(number)

    def write(self, value: int) -> int:
        return HexInt(value) if self.is_hex or value > 0xFFFFF else value


@dataclass
class OfType(Kind):
    accepted: type
    wanted: str

    def read(self, value: Any, path: KeyPath) -> Any:
        if not isinstance(value, self.accepted):
            raise refusal(path, value, self.wanted)
        return value


FLAG = OfType(bool, "true or false")
TEXT = OfType(str, "text in quotes")
ANY_TABLE = OfType(Mapping, "a table")
WORD = Integer()


@dataclass
class OneOf(Kind):
    """A name in any letter case, which stands for a number. If `is_open`, any other number will do too."""

    names: Mapping[int, str]
    is_open: bool = False

    def read(self, value: Any, path: KeyPath) -> int:
        for code, name in self.names.items():
            if isinstance(value, str) and name.lower() == value.strip().lower():
                return code
        if self.is_open and isinstance(value, int):
            return WORD.read(value, path)
        if hint := did_you_mean(value, self.names.values()) if isinstance(value, str) else "":
            raise SchemaError(path, f'cannot be "{shorten(value, 60)}".{hint}')
        listed = ", ".join(f'"{name}"' for name in self.names.values())
        raise refusal(path, value, f"one of {listed}{', or a number' if self.is_open else ''}")

    def write(self, value: int) -> str | int:
        return self.names.get(value, value)


@dataclass
class ListOf(Kind):
    item: Kind
    least: int = 0
    most: int | None = None

    def read(self, value: Any, path: KeyPath) -> list[Any]:
        if not isinstance(value, list | tuple | range):
            raise refusal(path, value, "a list, in square brackets")
        if len(value) < self.least or (self.most is not None and len(value) > self.most):
            wanted = f"{self.least}" if self.least == self.most else f"{self.least} to {self.most}"
            raise SchemaError(path, f"must have {wanted} entries, but has {len(value)}.")
        return [self.item.read(item, (*path, index)) for index, item in enumerate(value)]

    def write(self, value: list[Any]) -> list[Any]:
        return [self.item.write(item) for item in value]


class Key(NamedTuple):
    kind: Kind
    default: Any = REQUIRED


@dataclass
class TableOf(Kind):
    keys: Mapping[str, Key]
    shorthand: str = ""
    """The key whose bare value may stand for the whole table."""
    where: str = "here"

    def read(self, value: Any, path: KeyPath) -> Values:
        if self.shorthand and not isinstance(value, Mapping):
            value = {self.shorthand: self.keys[self.shorthand].kind.read(value, path)}
        for name in map(str, ANY_TABLE.read(value, path)):
            if name not in self.keys:
                hint = did_you_mean(name, self.keys) or f" The keys are {', '.join(self.keys)}."
                raise SchemaError((*path, name), f"is not a key {self.where}.{hint}")
        return {name: read_key(value, name, key, path) for name, key in self.keys.items()}

    def write(self, value: Values) -> Any:
        """Without the keys that have their defaults."""
        given = ((name, key) for name, key in self.keys.items() if value.get(name, key.default) != key.default)
        table = {name: key.kind.write(value[name]) for name, key in given}
        return table[self.shorthand] if list(table) == [self.shorthand] else table


def read_key(table: Mapping[str, Any], name: str, key: Key, path: KeyPath = ()) -> Any:
    if table.get(name) is not None:
        return key.kind.read(table[name], (*path, name))
    if key.default is REQUIRED:
        raise SchemaError((*path, name), "is missing.")
    return key.default


def require_version(table: Mapping[str, Any], newest: int) -> None:
    """Checked before anything else, since a later format may have other keys."""
    if "version" not in table:
        raise SchemaError(("version",), f"is missing. Start the file with the line: version = {newest}")
    if (version := Integer(1).read(table["version"], ("version",))) > newest:
        known = "version 1" if newest == 1 else f"versions 1 to {newest}"
        raise SchemaError(("version",), f"is {version}, but this calview reads only {known}. Upgrade it.")
