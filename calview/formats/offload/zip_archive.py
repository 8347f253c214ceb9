"""A wheel, or any other zip archive, as a tree of its folders and files. It is never written."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

from calview.core.content import Content, Splice
from calview.core.errors import DecodeError, EditError
from calview.core.leaves import Blob
from calview.core.node import Node, Write
from calview.core.storage import LARGE_FILE
from calview.core.text import counted
from calview.formats.model.image import Image
from calview.formats.neighbours import Location
from calview.formats.offload.members import NO_GPU_MEMBER, MemberFile
from calview.formats.offload.zip_directory import Entry, ZipDirectory
from calview.formats.registry import is_known_format

DEEPEST_FOLDER = 32
# Enough for a Gallium container's list of kernels, which comes before anything that tells what it is.
_HEAD_SIZE = 4 << 10
# Only the order of the search goes by name. A package often has large CUDA libraries before its ROCm ones.
_LIKELY_NAME = re.compile(r"rocm|hip|gfx|amd|\.(?:hsaco|co|kpack)$", re.IGNORECASE)


class ZipArchive(Image):
    about = "A zip archive, such as a Python wheel. Its files are unpacked as they are needed."

    @cached_property
    def directory(self) -> ZipDirectory:
        return ZipDirectory(self)

    @property
    def format(self) -> str:
        try:
            is_wheel = any(entry.info.filename.endswith(".dist-info/WHEEL") for entry in self.directory.entries)
        except DecodeError:
            is_wheel = False
        return "wheel" if is_wheel else "zip archive"

    def traits(self) -> Iterable[str]:
        yield counted(_file_count(self.directory.entries), "file")

    def decode(self) -> Iterable[Node]:
        directory = self.directory
        yield from _nodes(self, directory, directory.entries, 0)
        about = "The list of the files, with where each lies."
        listed = Blob(self, "zip_directory", directory.offset, self.end - directory.offset, about)
        listed.is_minor = True
        yield listed

    @cached_property
    def _first_gpu_member(self) -> "Member | None":
        """The explorer waits for this, so the likely files are tried first, and of those the small ones."""
        members = sorted(_members(self), key=lambda one: (not _LIKELY_NAME.search(one.name), one.size > LARGE_FILE))
        return next((member for member in members if member.is_gpu_file), None)

    @property
    def is_gpu_file(self) -> bool:
        return self._first_gpu_member is not None

    @property
    def notice(self) -> str:
        return "" if self.is_gpu_file else self.hidden_code or NO_GPU_MEMBER

    @cached_property
    def hidden_code(self) -> str:
        """Where some code is found, the rest is told of by the nodes of the files that hide it."""
        if self.is_gpu_file:
            return ""
        troubles = (member.trouble for member in _members(self) if not member.is_bulk)
        return next(filter(None, (*(child.error for child in self.children), *troubles)), "")

    def landmark(self) -> Node:
        return self._first_gpu_member or super().landmark()

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        raise _refusal("MEMBER")


def _refusal(path: str) -> EditError:
    return EditError(
        f"calview does not write zip archives. Extract the file first, and edit that: calview extract FILE {path} -o "
        "OUT"
    )


def _file_count(entries: Iterable[Entry]) -> int:
    return sum(not entry.info.filename.endswith("/") for entry in entries)


def _members(holder: Node) -> Iterator["Member"]:
    for child in holder.children:
        if isinstance(child, Member):
            yield child
        elif isinstance(child, Folder):
            yield from _members(child)


def _nodes(parent: Node, directory: ZipDirectory, entries: Sequence[Entry], depth: int) -> Iterator[Node]:
    """Neighbours in one folder make one node, so a folder whose files lie apart appears more than once."""

    def rest_of(entry: Entry) -> list[str]:
        return entry.path.split("/")[depth:]

    def folder_of(entry: Entry) -> str | None:
        rest = rest_of(entry)
        return rest[0] if len(rest) > (not entry.info.filename.endswith("/")) and depth < DEEPEST_FOLDER else None

    for folder, group in groupby(entries, folder_of):
        if folder is not None:
            yield Folder(parent, folder, directory, list(group), depth + 1)
            continue
        for entry in group:
            if entry.info.filename.endswith("/"):
                own = Blob(parent, "folder_header", entry.offset, entry.end - entry.offset, "The folder's own entry.")
                own.is_minor = True
                yield own
            else:
                yield Member(parent, "/".join(rest_of(entry)), directory, entry)


class Folder(Node):
    about = "A folder in the archive."
    is_elastic = True

    def __init__(self, parent: Node, name: str, directory: ZipDirectory, entries: list[Entry], depth: int) -> None:
        super().__init__(parent, name, entries[0].offset, entries[-1].end - entries[0].offset)
        self._directory, self._entries, self._depth = directory, entries, depth

    @property
    def summary(self) -> str:
        return counted(_file_count(self._entries), "file")

    def decode(self) -> Iterable[Node]:
        return _nodes(self, self._directory, self._entries, self._depth)


class Member(MemberFile):
    about = "A file in the archive. Offsets below this node count in the unpacked file."

    def __init__(self, parent: Node, name: str, directory: ZipDirectory, entry: Entry) -> None:
        super().__init__(parent, name, entry.offset, entry.end - entry.offset)
        self._directory, self._entry = directory, entry
        self.location = Location(directory, entry.path)

    @property
    def format(self) -> str:
        return "file"

    @property
    def summary(self) -> str:
        return counted(self._entry.info.file_size, "byte")

    def content(self) -> Content:
        return self._directory.content_of(self._entry)

    @cached_property
    def is_bulk(self) -> bool:  # type: ignore[override]
        """A file that starts like nothing known is unpacked only if it is asked for."""
        try:
            return not is_known_format(self._directory.head_of(self._entry, _HEAD_SIZE))
        except DecodeError:
            return False

    @property
    def is_gpu_file(self) -> bool:
        return not self.is_bulk and super().is_gpu_file

    def may_hold(self, word: str) -> bool:
        return word in "file bytes" or not self.is_bulk

    def may_contain(self, kind: type[Node]) -> bool:
        return not self.is_bulk and super().may_contain(kind)

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        raise _refusal(shlex.quote(self.path))
