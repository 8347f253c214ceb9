"""Reading the settings file. A mistake costs only its own line. Loaded only if there is such a file."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from textual.keys import Keys, key_to_character

from calview.core.errors import CalviewError
from calview.core.schema import ANY_TABLE, TEXT, SchemaError, refusal, require_version
from calview.core.text import counted, did_you_mean, shorten
from calview.core.toml_files import TomlFile
from calview.tui.keymap import COMMANDS

_TOP_LEVEL = ("version", "theme", "keys")
_MODIFIERS = {"ctrl", "shift", "alt", "meta", "super", "hyper"}
_KEY_NAMES = {key.value for key in Keys}


def open_settings(path: Path, version: int) -> TomlFile:
    file = TomlFile.read(path)
    with file.located():
        require_version({"version": version} | file.table, version)
    return file


def read_settings(path: Path, version: int, themes: Collection[str] | None) -> tuple[str | None, dict[str, str], str]:
    """The theme, the keys by command, and a message if anything had to be left out."""
    try:
        file = open_settings(path, version)
    except CalviewError as error:
        return None, {}, f"Settings ignored: {error}"
    reader = _Reader(file.table, themes)
    if not reader.mistakes:
        return reader.theme, reader.keys, ""
    first, others = reader.mistakes[0], len(reader.mistakes) - 1
    more = f" The file has {counted(others, 'more mistake')}." if others else ""
    return reader.theme, reader.keys, f"Setting ignored: {first}{more} ({path}, line {file.line_of(first.path)})"


class _Reader:
    def __init__(self, table: Mapping[str, Any], themes: Collection[str] | None) -> None:
        self.theme: str | None = None
        self.keys: dict[str, str] = {}
        self.mistakes: list[SchemaError] = []
        self._commands_by_key: dict[str, str] = {}
        for name, value in table.items():
            with self._noted():
                if name not in _TOP_LEVEL:
                    hint = " Put it under [keys]." if name in COMMANDS else did_you_mean(name, _TOP_LEVEL)
                    raise SchemaError((name,), f"is not a setting.{hint}")
                if name == "theme":
                    self._read_theme(TEXT.read(value, (name,)), themes)
                if name == "keys":
                    self._read_keys(ANY_TABLE.read(value, (name,)))

    @contextmanager
    def _noted(self) -> Iterator[None]:
        try:
            yield
        except SchemaError as mistake:
            self.mistakes.append(mistake)

    def _read_theme(self, theme: str, themes: Collection[str] | None) -> None:
        if themes is not None and theme not in themes:
            raise SchemaError(("theme",), f'cannot be "{shorten(theme, 40)}".{did_you_mean(theme, themes)}')
        self.theme = theme

    def _read_keys(self, table: Mapping[str, Any]) -> None:
        for command, keys in table.items():
            path = ("keys", command)
            with self._noted():
                if command not in COMMANDS:
                    hint = " Put it above [keys]." if command in _TOP_LEVEL else did_you_mean(command, COMMANDS)
                    raise SchemaError(path, f"is not a command.{hint}")
                if not isinstance(keys, str):
                    raise refusal(path, keys, 'keys in quotes, such as "e f2"')
                if not keys.split() or any(map(_is_key, keys.split())):
                    self.keys[command] = keys
                for key in keys.split():
                    self._claim(key, command)

    def _claim(self, key: str, command: str) -> None:
        if not _is_key(key):
            raise SchemaError(("keys", command), f'has "{shorten(key, 40)}", which is no key such as e, f2 or ctrl+e.')
        owner = self._commands_by_key.setdefault(key if len(key) == 1 else key.lower(), command)
        if owner != command:
            raise SchemaError(("keys", owner), f'has "{key}", but so has {command}, which takes it.')


def _is_key(key: str) -> bool:
    *modifiers, name = key.lower().split("+")
    return len(key) == 1 or (set(modifiers) <= _MODIFIERS and (name in _KEY_NAMES or bool(key_to_character(name))))
