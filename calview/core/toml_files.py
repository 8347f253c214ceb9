"""Reading a user's TOML file, so that every complaint about it gives the line."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from calview.core.errors import CalviewError
from calview.core.schema import KeyPath, SchemaError
from calview.core.storage import read_input
from calview.core.text import decode_user_text

_LARGEST = 64 << 20
_CLOSERS = ("", "]", "]]", "]}", "]}]", '"""', "'''")


class TomlFile:
    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        try:
            self.text = decode_user_text(data)
            self.table = tomllib.loads(self.text)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise CalviewError(f"{name}, line {line}: this is not UTF-8 text, as TOML must be.") from None
        except tomllib.TOMLDecodeError as error:
            raise self._syntax_error(str(error)) from None
        except (RecursionError, ValueError):
            raise CalviewError(f"{name} has a value that is nested too deeply or is too long.") from None

    @classmethod
    def read(cls, path: Path) -> "TomlFile":
        return cls(str(path), read_input(path, _LARGEST, "a TOML file of calview's"))

    def _syntax_error(self, message: str) -> CalviewError:
        complaint, _, place = message.rpartition(" (at ")
        lines = self.text.rstrip().split("\n")
        found = re.match(r"line (\d+)", place)
        line = min(int(found[1]), len(lines)) if found else len(lines)
        quoted = lines[line - 1].strip()[:60]
        return CalviewError(f"{self.name}, line {line}: this is not valid TOML. {complaint or message}: {quoted}")

    @contextmanager
    def located(self) -> Iterator[None]:
        """Adds the file's name and the line to a SchemaError."""
        try:
            yield
        except SchemaError as error:
            raise CalviewError(f"{self.name}, line {self.line_of(error.path)}: {error}") from None

    def line_of(self, path: KeyPath) -> int:
        """Where a key stands or, if it is missing, where its table starts.

        No TOML library keeps line numbers, so this finds the shortest start of the file that has the key.
        """
        while not _has(self.table, path):
            path = path[:-1]
        lines = self.text.split("\n")
        return bisect_left(range(1, len(lines)), True, key=lambda count: _has(_parse_start(lines[:count]), path)) + 1


def _parse_start(lines: list[str]) -> dict[str, Any]:
    """The first lines of a valid file, with whatever they leave open closed."""
    for count in range(len(lines), 0, -1):
        for closer in _CLOSERS:
            with suppress(tomllib.TOMLDecodeError):
                return tomllib.loads("\n".join([*lines[:count], closer]))
    return {}


def _has(value: Any, path: KeyPath) -> bool:
    try:
        for part in path:
            value = value[part]
    except (LookupError, TypeError):
        return False
    return True
