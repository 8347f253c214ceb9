"""Every GPU file beneath a folder, as one document that grows while the folder is scanned.

It holds no bytes and takes no edits. To be edited, a file is opened as a document of its own.
"""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from calview.core.content import Content
from calview.core.document import Document
from calview.core.errors import CalviewError, SelectorError
from calview.core.node import Node, Source, explain_failure
from calview.core.ownership import source_of
from calview.core.selectors import Part, resolve
from calview.core.text import shorten
from calview.core.walking import find_all, places_in_steps
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image
from calview.formats.model.settings import Settings
from calview.formats.offload.folder import DiskFile, Listed, TopFolder
from calview.reports.files import Found, files_under


class Folder(Document):
    def __init__(self, name: str, settings: Settings, *, read_only: bool = False) -> None:
        super().__init__(name, Content(b""), self._tree, settings, read_only=read_only)
        self._settings = settings
        self._waiting = files_under(name)
        self.files: list[Listed] = []
        self.files_seen = 0
        self.is_scanning = True
        self._files_shown = 0

    def _tree(self, source: Source, files: Sequence[Listed] | None = None) -> TopFolder:
        name = os.path.basename(os.path.abspath(self.name)) or self.name
        return TopFolder(source, name, list(self.files) if files is None else files)

    def tree_of(self, file: Listed, settings: Settings | None = None) -> TopFolder:
        """A tree with this file alone, in which its nodes have the paths that they have in the whole."""
        return self._tree(source_of(self.content, settings or self.context), [file])

    def scan(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.is_scanning and time.monotonic() < deadline:
            self._scan_one()
        self.catch_up()

    def scanning(self) -> Iterator[None]:
        """Looks at one more file for each step. Several of these may take turns."""
        while self.is_scanning:
            self._scan_one()
            yield None

    def _scan_one(self) -> None:
        found = next(self._waiting, None)
        self.is_scanning = found is not None
        self.files_seen += self.is_scanning
        if listed := found and self._examined(found):
            self.files.append(listed)

    def _examined(self, found: Found) -> Listed | None:
        """None for a file that is known to have no device code. What cannot be read is listed with the reason."""
        parts = self._parts_of(found.name)
        listed = Listed(found.name, parts, error=found.error)
        if found.error:
            return listed
        # With settings of its own, whatever had to be unpacked goes when the tree does.
        root = self.tree_of(listed, Settings(self._settings.gpu, self._settings.names))
        file = DiskFile(root, parts[-1], listed)
        try:
            with file.visit() as children:
                return _described(listed, children[0])
        except CalviewError as error:
            return listed._replace(error=str(error))
        except Exception as error:  # One decoder's bug must not cost the user the rest of the folder.
            return listed._replace(error=explain_failure(error))

    def look_again(self, name: str) -> None:
        """At a file that has been written since the scan. A new one is added if it lies within the folder."""
        parts, listed = self._parts_of(name), self._examined(Found(name, False))
        known = next((index for index, file in enumerate(self.files) if file.parts == parts), None)
        if known is not None:
            self.files[known] = listed or self.files[known]._replace(summary="no GPU code")
        elif listed and os.pardir not in parts and not self.is_scanning:
            self.files.append(listed)

    def _parts_of(self, name: str) -> tuple[str, ...]:
        try:
            return PurePath(os.path.relpath(name, self.name)).parts or (os.curdir,)
        except ValueError:  # On Windows, it is on another drive.
            return (os.pardir, name)

    def catch_up(self) -> bool:
        """Whether files have been found since the last call. If so, `root` is a new tree that has them."""
        has_grown, self._files_shown = len(self.files) > self._files_shown, len(self.files)
        if has_grown:
            self.refresh()
        return has_grown

    def trees(self, first: int = 0) -> Iterator["Piece"]:
        """One for each file, from the `first` on and then round. The scan is driven as far as that needs."""
        index = first
        while index < len(self.files) or self.is_scanning:
            if index < len(self.files):
                yield self._piece(index, index - first)
                index += 1
            else:
                self._scan_one()
                yield Piece(None)
        yield from (self._piece(earlier, index - first + earlier) for earlier in range(first))

    def _piece(self, index: int, done: int) -> "Piece":
        return Piece(self.tree_of(self.files[index]), 0 if self.is_scanning else done / len(self.files))

    def index_at(self, node: Node) -> int:
        """Of the file that a node is in or, for a folder, the first beneath it."""
        file = file_of(node)
        parts = file.listed.parts if file else tuple(holder.name for holder in node.lineage()[1:])
        return next((index for index, one in enumerate(self.files) if one.parts[: len(parts)] == parts), 0)

    def paths_selected(self, selector: str, near: Node) -> Iterator[tuple[str | None, float]]:
        """Each match, or None now and then, with how far the search has come. The likeliest files are tried first."""
        yield from ((None, 0) for _ in self.scanning())
        if exact := resolve(self.decode_afresh(), selector.strip()):
            yield exact.path, 1
            return
        tried: set[Listed] = set()
        found: set[str] = set()
        parts = [Part(text) for text in selector.strip().split("/") if text]
        first = self.index_at(near)
        files = self.files[first:] + self.files[:first]
        named = _named_by(parts, files, near)
        for file in named or self._likeliest_first(files, parts[0].clue, near):
            share_done = len(tried) / len(named or files)
            if file and file not in tried:
                tried.add(file)
                with suppress(SelectorError):
                    for place in places_in_steps(self.tree_of(file), selector):
                        path = place.path if isinstance(place, Node) else None
                        yield None if path in found else path, share_done
                        found.add(path or "")
            yield None, share_done
        if not found - {""}:
            raise SelectorError(f"Nothing in this folder matches '{shorten(selector.strip(), 200)}'.")

    def _likeliest_first(self, files: list[Listed], clue: str, near: Node) -> Iterator[Listed | None]:
        yield from files[:1] if file_of(near) else ()
        for file in files if clue else ():
            has_kernel = any(one.mentions(clue) for one in find_all(self.tree_of(file), CodeObject))
            yield file if has_kernel else None
        yield from files


def _named_by(parts: Sequence[Part], files: list[Listed], near: Node) -> list[Listed]:
    """A selector that starts with the names of folders or of a file means only what lies there."""
    named: list[Listed] = []
    for part in parts:
        names = {name for file in named or files for name in file.parts}
        wanted = {node.name for node in part.among(Node(near, name, 0, 0) for name in names)}
        if not wanted:
            break
        named = [file for file in named or files if wanted.intersection(file.parts)]
    return named


def _described(listed: Listed, image: Node) -> Listed | None:
    if not isinstance(image, Image):
        return listed._replace(error=image.error)
    if image.is_gpu_file:
        return listed._replace(summary=image.summary)
    return listed._replace(summary=f"{image.format} · may hide device code") if image.hidden_code else None


class Piece(NamedTuple):
    root: Node | None
    """None after a step of the scan, so that a caller can stay alive."""
    share_done: float = 0
    """How much of a folder came before it, where that is known."""


def pieces_of(document: Document) -> Iterable[Piece]:
    """Fresh trees that cover a document between them: one for a file, and one for each file of a folder."""
    return document.trees() if isinstance(document, Folder) else [Piece(document.decode_afresh())]


def file_of(node: Node) -> DiskFile | None:
    return node.nearest(DiskFile)
