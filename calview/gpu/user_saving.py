"""Changing a names file. It is read afresh each time, its comments are kept, and a broken one is left alone."""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Table

from calview.core.errors import CalviewError, SaveError
from calview.core.saving import write_chunks
from calview.core.storage import reason
from calview.core.text import encode_text
from calview.core.toml_files import TomlFile
from calview.gpu.names import Names
from calview.gpu.processors import family_gpus
from calview.gpu.user_config import file_to_save_in, load_names
from calview.gpu.user_files import EVERY_FAMILY, VERSION, entries_of
from calview.gpu.user_names import UserName, format_fields, require_usable_name

_STRING_OR_COMMENT = re.compile(r'"{3}(?:\\.|[^\\])*?"{3,5}|\'{3}.*?\'{3,5}|"(?:\\.|[^\\"])*"|\'[^\']*\'|#[^\n]*', re.S)
_NEW_FILE = f"# Your own names for calview. Edit them freely: comments are kept.\nversion = {VERSION}\n"


def save_name(names: Names, entry: UserName, replacing: UserName | None = None) -> Names:
    """Write to the last file given, or else to the config folder. Returns the names as they now are.

    `replacing` is the entry that was edited. If its family differs, it is moved rather than left behind.
    """
    entry = entry._replace(name=entry.name.strip(), comment=entry.comment.strip())
    require_usable_name(entry.name)
    _require_unclaimed(_reloaded(names), entry)
    path = file_to_save_in(names)
    with _editing(path) as file:
        if replacing and replacing.file == path and replacing.family != entry.family:
            file.forget(replacing)
        file.store(entry)
    return _reloaded(names)


def forget_name(names: Names, entry: UserName) -> Names:
    """Take an entry of `names.own` out of the file that it came from."""
    with _editing(entry.file or file_to_save_in(names)) as file:
        file.forget(entry)
    return _reloaded(names)


def _reloaded(names: Names) -> Names:
    return load_names(names.files, builtin=names.builtin)


def _require_unclaimed(names: Names, entry: UserName) -> None:
    """Names for all families are compared with the user's own and the loader's, which is quick."""
    families = {entry.family} if entry.family else {None, *(other.family for other in names.user)}
    for family in families:
        gpu = next((gpu for gpu in family_gpus() if gpu.family == family), None)
        if (other := names.find(gpu, entry.name)) and other.key != entry.key:
            raise CalviewError(f"{entry.name} already stands for key 0x{other.key:X}. Choose another name.")


class _Editor:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = TomlFile.read(path) if path.exists() else TomlFile(str(path), _NEW_FILE.encode())
        entries = entries_of(self._file, path)
        self._headings = {(entry.family, entry.key): heading for heading, entry in entries.items()}
        text = self._file.text.replace("\r\n", "\n")
        self._document: Any = tomlkit.parse(text)
        if not self._file.table:
            self._document["version"] = VERSION
        self._added = ""

    def store(self, entry: UserName) -> None:
        values = {"name": entry.name, "comment": entry.comment, "fields": format_fields(entry.fields)}
        given = {name: value for name, value in values.items() if value}
        if heading := self._headings.get((entry.family, entry.key)):
            table = self._document[heading[0]][heading[1]]
            for name in values.keys() - given.keys():
                table.pop(name, None)
            table.update({name: value for name, value in given.items() if table.get(name) != value})
        else:
            # Added as text, since tomlkit would put it between a table and the comment that heads the next one.
            self._added = "\n" + tomlkit.dumps({entry.family or EVERY_FAMILY: {f"0x{entry.key:04X}": given}})

    def forget(self, entry: UserName) -> None:
        """A heading with comments under it stays, as an entry that says nothing."""
        if heading := self._headings.get((entry.family, entry.key)):
            table = self._document[heading[0]][heading[1]]
            for name in list(table):
                del table[name]
            if not isinstance(table, Table) or "#" not in table.as_string() + table.trivia.comment:
                del self._document[heading[0]][heading[1]]

    def data(self) -> bytes:
        """With the file's own line ends, and checked as the next start will read it."""
        text = tomlkit.dumps(self._document).rstrip("\n") + "\n"
        # A comment at the end of a line that was deleted goes to the end of the file.
        orphans = _comments(self._file.text) - _comments(text)
        text += "".join(f"{comment}\n" for comment in orphans.elements()) + self._added
        data = encode_text(text.replace("\n", "\r\n") if "\r\n" in self._file.text else text)
        try:
            entries_of(TomlFile(str(self._path), data), self._path)
        except CalviewError as error:
            raise SaveError(f"Nothing was saved, because the result could not be read again. {error}") from None
        return data


def _comments(text: str) -> Counter[str]:
    return Counter(token.rstrip() for token in _STRING_OR_COMMENT.findall(text) if token.startswith("#"))


@contextmanager
def _editing(path: Path) -> Iterator[_Editor]:
    folder = Path(os.path.realpath(path)).parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SaveError(f"Cannot write {path}: {reason(error)}.") from None
    with _turn_in(folder):
        try:
            yield (editor := _Editor(path))
            data = editor.data()
        except (TOMLKitError, LookupError):
            # tomlkit fails on some mixtures of dotted keys and headings.
            raise SaveError(f"Nothing was saved: first give each name in {path} a heading of its own.") from None
        write_chunks(path, [data])


@contextmanager
def _turn_in(folder: Path) -> Iterator[None]:
    """Two instances take turns. The lock is on the folder, because saving replaces the file."""
    descriptor = None
    if sys.platform != "win32":
        import fcntl

        # Some network file systems have no locks.
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)
