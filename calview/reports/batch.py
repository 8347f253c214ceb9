"""Running one report over many files, without letting a bad file stop the rest."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import groupby
from typing import TypeVar

from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.formats.model.image import Image, RawBytes
from calview.reports.files import Found, find_files

Result = TypeVar("Result")
_NO_FORMAT = "This is no format that calview knows."
# A larger file is worth sharing out by itself.
_LARGEST_SHARED = 1 << 20
_READ_ALONE = 256 << 10


class HopelessError(CalviewError):
    """It would be the same for any file, so the batch stops."""


def place_in_file(node: Node) -> int:
    """Its offset, or that of the packed data that holds it."""
    offsets = (part.file_offset for part in reversed(node.lineage()))
    return next(offset for offset in offsets if offset is not None)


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

    def results(
        self, report: Callable[[Document], Iterable[Result]], *, is_spread: bool = False
    ) -> Generator[Result, None, None]:
        """All that `report` yields for each GPU file, and for each named file that is known to have no device code.

        With `is_spread`, small files are shared among worker processes, so `report` must have no other effect.
        """
        for is_shared, files in groupby(self.files, lambda file: is_spread and file.size < _LARGEST_SHARED):
            if is_shared:
                yield from self._spread(list(files), report)
            else:
                yield from (result for file in files for result in self._results_in(file, report))
        if not self._has_found_any and not any(file.is_named for file in self.files):
            self.tell("No AMD GPU file was found there.")

    def _results_in(self, file: Found, report: Callable[[Document], Iterable[Result]]) -> Iterator[Result]:
        self.progressed(self._bytes_done)
        try:
            if document := self._open(file):
                yield from report(document)
        except HopelessError:
            raise
        except CalviewError as error:
            self.tell_unknown(str(error) if file.name in str(error) else f"{file.name}: {error}")
        self._bytes_done += file.size

    def _spread(self, files: list[Found], report: Callable[[Document], Iterable[Result]]) -> Iterator[Result]:
        from calview.reports.workers import spread

        def work(file: Found) -> tuple[list[Result], list[str], bool, bool]:
            own = _Recorder((), self._open_file)
            return list(own._results_in(file, report)), own.messages, own.has_failed, own._has_found_any

        with closing(spread(work, files, lambda file: file.size, _READ_ALONE)) as outcomes:
            for file, (results, messages, has_failed, has_found_any) in zip(files, outcomes, strict=True):
                self._bytes_done += file.size
                self.has_failed |= has_failed
                self._has_found_any |= has_found_any
                self.progressed(self._bytes_done)
                for message in messages:
                    self.tell(message)
                yield from results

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
        self.reaching(place_in_file(node))

    def reaching(self, offset: int) -> None:
        self.progressed(self._bytes_done + offset)


class _Recorder(FileBatch):
    @cached_property
    def messages(self) -> list[str]:
        return []

    def tell(self, message: str) -> None:
        self.messages.append(message)
