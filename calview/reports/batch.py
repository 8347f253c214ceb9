"""Running one report over many files, without letting a bad file stop the rest."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.formats.model.image import Image, RawBytes
from calview.reports.files import Found, find_files

Result = TypeVar("Result")
_NO_FORMAT = "This is no format that calview knows."


class FileBatch:
    """A subclass shows the progress and the messages."""

    def __init__(self, paths: Iterable[str], open_file: Callable[[str], Document]) -> None:
        self.files, self._open_file = find_files(paths), open_file
        self.has_failed = False
        self._has_found_any = False
        self._bytes_done = 0

    def progressed(self, bytes_done: int) -> None:
        pass

    def tell(self, message: str) -> None:
        pass

    def tell_unknown(self, message: str) -> None:
        """Of something that could not be read, so that the answer is incomplete."""
        self.has_failed = True
        self.tell(message)

    def results(self, report: Callable[[Document], Iterable[Result]]) -> Iterator[Result]:
        """All that `report` yields for each GPU file, and for each named file that is known to have no device code."""
        for file in self.files:
            self.progressed(self._bytes_done)
            try:
                if document := self._open(file):
                    yield from report(document)
            except CalviewError as error:
                self.tell_unknown(str(error) if file.name in str(error) else f"{file.name}: {error}")
            self._bytes_done += file.size
        if not self._has_found_any and not any(file.is_named for file in self.files):
            self.tell("No AMD GPU file was found there.")

    def _open(self, file: Found) -> Document | None:
        if file.error:
            raise CalviewError(file.error)
        document = self._open_file(file.name)
        image = document.root
        assert isinstance(image, Image)
        # In a folder, a file of no known format is just some other file. One that is named was expected to be more.
        is_unread = file.is_named and isinstance(image, RawBytes)
        if hidden := image.hidden_code or (_NO_FORMAT if is_unread else ""):
            self.tell_unknown(f"{file.name}: can't tell what device code it has. {hidden}")
        elif file.is_named and (image.doubt or not image.is_gpu_file):
            self.tell(f"{file.name}: {image.notice}")
        self._has_found_any |= image.is_gpu_file or bool(hidden)
        return document if image.is_gpu_file or (file.is_named and not hidden) else None

    def passing(self, node: Node) -> None:
        """The report has come to this node of the present file."""
        offsets = (part.file_offset for part in reversed(node.lineage()))
        self.progressed(self._bytes_done + next(offset for offset in offsets if offset is not None))
