"""Reading a user's TOML file, so that every complaint about it gives the line."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from calview.core.errors import CalviewError
from calview.core.schema import ErrorInText, KeyPath, SchemaError
from calview.core.storage import read_input
from calview.core.text import decode_user_text
from calview.core.toml_places import offset_in_string, offset_of

_LARGEST = 64 << 20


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
        except ErrorInText as error:
            raise CalviewError(f"{self.name}, {self._place_of(error)}: {error.mistake.reason}") from None
        except SchemaError as error:
            raise CalviewError(f"{self.name}, line {self.line_of(error.path)}: {error}") from None

    def _place_of(self, error: ErrorInText) -> str:
        line, column = error.mistake.line, error.mistake.column
        start = offset_of(self.text, error.path)
        offset = offset_in_string(self.text, start, line, column) if line else start
        before = self.text[:offset].split("\n")
        return f"line {len(before)}, column {len(before[-1]) + 1}" if line and column else f"line {len(before)}"

    def line_of(self, path: KeyPath) -> int:
        """Where a key stands or, if it is missing, where its table starts."""
        while not _has(self.table, path):
            path = path[:-1]
        return self.text.count("\n", 0, offset_of(self.text, path)) + 1


def _has(value: Any, path: KeyPath) -> bool:
    try:
        for part in path:
            value = value[part]
    except (LookupError, TypeError):
        return False
    return True
