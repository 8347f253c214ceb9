"""Files that belong with the one being read: beside it on disk, or beside it in a zip archive. They are only read."""

import os
import posixpath
from pathlib import Path
from typing import NamedTuple

from calview.core.content import Content
from calview.core.errors import CalviewError, DecodeError
from calview.core.node import LimitReached, Node
from calview.core.storage import open_bytes, reason
from calview.core.text import printable
from calview.formats.model.settings import settings_of


class Missing(LimitReached):
    """Stands for device code that lies out of reach. The file itself may well be sound."""

    about = "calview cannot reach what belongs here. Everything else is still shown."

    def __init__(self, parent: Node, message: str) -> None:
        super().__init__(parent, message, parent.offset)
        self.name = "missing"


class FileSystem:
    """The disk. A subclass is an archive that holds files by their paths."""

    def beside(self, path: str, relative: str) -> str:
        return os.path.join(os.path.dirname(path), relative)

    def resolved(self, path: str) -> str:
        return path if "\0" in path else os.path.realpath(path)

    def names_in(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(folder))
        except (OSError, ValueError):
            return []

    def has(self, path: str) -> bool:
        """A device or a pipe does not count, since opening one may hang or do harm."""
        return os.path.isfile(path)

    def head(self, path: str, size: int) -> bytes:
        try:
            with open(path, "rb", buffering=0) as stream:
                return stream.read(size)
        except OSError as error:
            raise DecodeError(f"Cannot read it: {reason(error)}.") from None

    def content(self, path: str) -> Content:
        try:
            return Content(open_bytes(Path(path))[0])
        except CalviewError as error:
            raise DecodeError(printable(str(error))) from None

    def describe(self, path: str) -> str:
        return printable(path)


class ArchivedFiles(FileSystem):
    """No path leads out of an archive to the disk."""

    def beside(self, path: str, relative: str) -> str:
        return self.resolved(posixpath.join(posixpath.dirname(path), relative))

    def resolved(self, path: str) -> str:
        return posixpath.normpath(path)

    def describe(self, path: str) -> str:
        return f"{printable(path)} in this archive"


class Location(NamedTuple):
    files: FileSystem
    path: str

    def __str__(self) -> str:
        return self.files.describe(self.path)

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def exists(self) -> bool:
        return self.files.has(self.path)

    def beside(self, relative: str) -> "Location":
        return self._replace(path=self.files.beside(self.path, relative))

    def resolved(self) -> "Location":
        return self._replace(path=self.files.resolved(self.path))

    def head(self, size: int) -> bytes:
        return self.files.head(self.path, size)

    def content(self) -> Content:
        return self.files.content(self.path)


class Located(Node):
    """Its child is a whole file with a path of its own."""

    location: Location


def location_of(image: Node) -> Location | None:
    """None for a part of a file, and for bytes that came from no file."""
    if isinstance(image.parent, Located):
        return image.parent.location
    path = settings_of(image).path
    return Location(FileSystem(), str(path)) if path and image.parent is None else None
