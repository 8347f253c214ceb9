"""Finding the user's names. Every command starts here, so with no names file it loads nothing more."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from calview.gpu.names import Names


def config_file() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME", "")
    if not os.path.isabs(folder) and sys.platform != "linux":
        from platformdirs import user_config_dir

        folder = user_config_dir()
    return Path(folder if os.path.isabs(folder) else os.path.expanduser("~/.config"), "calview", "names.toml")


def load_names(files: Iterable[str | os.PathLike[str]] = (), *, builtin: bool = True) -> Names:
    """The names in the config folder, and over them those in `files`. The last file need not exist yet."""
    given = tuple(map(Path, files))
    present = [path for path in (config_file(), *given) if os.path.exists(path) or path in given[:-1]]
    if not present:
        return Names(builtin, files=given)
    from calview.gpu.user_files import read_names

    return Names(builtin, tuple(entry for path in present for entry in read_names(path)), given)


def file_to_save_in(names: Names) -> Path:
    return names.files[-1] if names.files else config_file()
