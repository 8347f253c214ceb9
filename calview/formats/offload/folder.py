"""A folder on disk, as a tree of the GPU files beneath it. A file is read only once it is unfolded."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from calview.core.content import Content, Splice
from calview.core.errors import CalviewError, DecodeError, EditError
from calview.core.node import Fact, Node, Source, Write
from calview.core.storage import Stamp, open_bytes
from calview.core.text import counted, printable
from calview.formats.model.image import Image
from calview.formats.neighbours import FileSystem, Location
from calview.formats.offload.members import MemberFile

_DEEPEST = 32


class Listed(NamedTuple):
    name: str
    """Its path, as the user would give it."""
    parts: tuple[str, ...]
    """Its path within the folder."""
    summary: str = ""
    error: str | None = None


class Subfolder(Node):
    about = "A folder. Only the files with AMD GPU code are shown."

    def __init__(self, parent: Node | Source, name: str, files: Sequence[Listed]) -> None:
        super().__init__(parent, name, 0, 0)
        self._files = files

    @property
    def summary(self) -> str:
        return counted(len(self._files), "GPU file")

    def decode(self) -> Iterator[Node]:
        depth = len(self.lineage()) - 1
        by_name: dict[str, list[Listed]] = {}
        for file in self._files:
            by_name.setdefault(file.parts[depth] if depth < _DEEPEST else "/".join(file.parts[depth:]), []).append(file)
        for name, files in by_name.items():
            is_file = len(files[0].parts) == depth + 1 or depth == _DEEPEST
            yield DiskFile(self, name, files[0]) if is_file else Subfolder(self, name, files)

    def arrange(self, nodes: list[Node]) -> list[Node]:
        return nodes


class TopFolder(Subfolder, Image):
    is_folder = True

    @property
    def format(self) -> str:
        return "folder"

    @property
    def summary(self) -> str:
        return f"folder · {super().summary}"

    @property
    def is_gpu_file(self) -> bool:
        return bool(self._files)


class DiskFile(MemberFile):
    about = "A file in the folder."
    stamp: Stamp | None = None
    """The state in which it was last read."""

    def __init__(self, folder: Node, name: str, listed: Listed) -> None:
        super().__init__(folder, name, 0, 0)
        self.listed, self.error = listed, listed.error
        self.location = Location(FileSystem(), os.path.abspath(listed.name))

    @property
    def format(self) -> str:
        return "file"

    @property
    def summary(self) -> str:
        return self.listed.summary

    @property
    def is_leaf(self) -> bool:
        return bool(self.error)

    def facts(self) -> Iterable[Fact]:
        yield Fact("File", printable(self.listed.name))

    def content(self) -> Content:
        try:
            store, self.stamp = open_bytes(Path(self.listed.name))
        except CalviewError as error:
            raise DecodeError(str(error)) from None
        return Content(store)

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        raise EditError(f"Open {printable(self.listed.name)} on its own to edit it.")
