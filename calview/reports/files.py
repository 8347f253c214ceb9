"""Turning the paths that a user gives into the files to read."""

import os
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from calview.core.storage import reason


class Found(NamedTuple):
    name: str
    is_named: bool
    """The user gave this very path, rather than a folder above it."""
    size: int = 0
    error: str | None = None
    """Why a folder could not be listed."""


def find_files(paths: Iterable[str]) -> list[Found]:
    """In the order given, each folder sorted, and each real file once however many links lead to it.

    A named path is always kept, whatever it is, so that opening it says what is wrong with it. In a folder only
    regular files count, and links to other folders are not followed.
    """
    found: dict[object, Found] = {}
    for path in paths:
        for identity, file in _under(path):
            if file.is_named and identity in found and not found[identity].is_named:
                found[identity] = file
            found.setdefault(identity, file)
    return list(found.values())


def files_under(folder: str) -> Iterator[Found]:
    """As `find_files` for one folder, which is read only as far as files are asked for."""
    seen = set()
    for identity, file in _under(folder):
        if identity not in seen:
            seen.add(identity)
            yield file


def _under(path: str) -> Iterator[tuple[object, Found]]:
    waiting = [path]
    while waiting:
        name = waiting.pop()
        is_named = name is path
        try:
            status = os.stat(name)
        except (OSError, ValueError) as error:
            # A link that leads nowhere hides nothing.
            if is_named or isinstance(error, PermissionError):
                yield name, Found(name, is_named)
            continue
        # Some file systems number no inodes.
        identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(name)
        if not stat.S_ISDIR(status.st_mode):
            if is_named or stat.S_ISREG(status.st_mode):
                yield identity, Found(name, is_named, status.st_size)
        elif is_named or not os.path.islink(name):
            try:
                waiting += _listing(name)
            except OSError as error:
                yield identity, Found(name, is_named, error=f"Cannot list {name}: {reason(error)}.")


def _listing(folder: str) -> list[str]:
    """Last to first, and links after real files, so that a library goes by its own name rather than by a link's."""
    with os.scandir(folder) as entries:
        return [entry.path for entry in sorted(entries, key=lambda entry: (entry.is_symlink(), entry.name))][::-1]
