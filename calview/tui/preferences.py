"""The settings file: the theme, which is remembered, and the user's own keys."""

import os
from collections.abc import Collection, Mapping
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


class SettingsError(CalviewError):
    """The file has a mistake. `usable` is all that it says apart from that."""

    def __init__(self, message: str, usable: Preferences) -> None:
        super().__init__(message)
        self.usable = usable


def load_preferences(path: Path, themes: Collection[str] | None = None) -> Preferences:
    if not os.path.exists(path):
        return Preferences()
    from calview.tui.settings_file import read_settings

    theme, keys, mistakes = read_settings(path, VERSION, themes)
    if mistakes:
        raise SettingsError(mistakes, Preferences(theme, keys))
    return Preferences(theme, keys)


def remember_theme(path: Path, theme: str) -> None:
    """Keeps the user's comments, and never overwrites a file that it cannot read."""
    import tomlkit

    from calview.tui.settings_file import open_settings

    settings = tomlkit.parse(open_settings(path, VERSION).text if os.path.exists(path) else f"version = {VERSION}\n")
    settings["theme"] = theme
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CalviewError(f"Cannot make {path.parent}: {reason(error)}.") from None
    write_chunks(path, [tomlkit.dumps(settings).encode()])
