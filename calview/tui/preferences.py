"""The settings file: the theme, which is remembered, and the user's own keys."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_config_path

from calview.core.errors import CalviewError
from calview.core.saving import write_chunks
from calview.core.storage import reason

VERSION = 1


def settings_path() -> Path:
    return user_config_path("calview", appauthor=False) / "settings.toml"


class Preferences(NamedTuple):
    theme: str | None = None
    keys: Mapping[str, str] = {}


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return f"version = {VERSION}\n"
    except (OSError, ValueError) as error:
        raise CalviewError(f"Cannot read {path}: {reason(error)}.") from None


def load_preferences(path: Path) -> Preferences:
    if not os.path.exists(path):
        return Preferences()
    import tomllib

    try:
        table = tomllib.loads(_read(path))
    except tomllib.TOMLDecodeError as error:
        raise CalviewError(f"{path} is not valid TOML: {error}.") from None
    if table.get("version", VERSION) != VERSION:
        raise CalviewError(f"{path} has version {table['version']}, and this calview reads version {VERSION}.")
    theme, keys = table.get("theme"), table.get("keys", {})
    if not isinstance(theme, str | None):
        raise CalviewError(f'In {path}, theme must be a name, such as "textual-light".')
    if not isinstance(keys, dict) or not all(isinstance(value, str) for value in keys.values()):
        raise CalviewError(f'In {path}, each line under [keys] must look like: edit = "e f2"')
    return Preferences(theme, keys)


def remember_theme(path: Path, theme: str) -> None:
    """Keeps the user's comments, and never overwrites a file that it cannot read."""
    import tomlkit

    load_preferences(path)
    settings = tomlkit.parse(_read(path))
    settings["theme"] = theme
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CalviewError(f"Cannot make {path.parent}: {reason(error)}.") from None
    write_chunks(path, [tomlkit.dumps(settings).encode()])
