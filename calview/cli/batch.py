"""Running one report over many files, with progress, and without letting a bad file stop the rest."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

from calview import api
from calview.cli import options
from calview.cli.output import remark
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.node import SomeNode
from calview.formats.model.image import RawBytes
from calview.reports.files import Found, find_files

if TYPE_CHECKING:
    from rich.progress import Progress

Result = TypeVar("Result")
_SECONDS_BEFORE_PROGRESS = 0.7
_SECONDS_BETWEEN_FRAMES = 0.1
_NO_FORMAT = "This is no format that calview knows."


def add_paths(parser: ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", help="files, folders to search, or demo:hsa and its like")


class Batch:
    """The command's PATHs. Nothing may be printed while `collect` runs, since the bar may be on the screen."""

    def __init__(self, arguments: Namespace) -> None:
        self._gpu, self._names = options.chosen_gpu(arguments), options.chosen_names(arguments)
        self._files = find_files(arguments.paths)
        self._bar = _Bar(sum(file.size for file in self._files))
        self._bytes_done = 0
        self._has_failed = self._has_found_any = False

    def collect(self, report: Callable[[Document], Iterable[Result]]) -> list[Result]:
        """All that `report` yields for each GPU file, and for each named file that is known to have no device code."""
        results: list[Result] = []
        try:
            for file in self._files:
                self._bar.show(self._bytes_done)
                try:
                    if document := self._open(file):
                        results.extend(report(document))
                except CalviewError as error:
                    self.tell_unknown(str(error) if file.name in str(error) else f"{file.name}: {error}")
                self._bytes_done += file.size
        finally:
            self._bar.hide()
        if not self._has_found_any and not any(file.is_named for file in self._files):
            self.tell("No AMD GPU file was found there.")
        return results

    def _open(self, file: Found) -> Document | None:
        if file.error:
            raise CalviewError(file.error)
        document = api.open(file.name, gpu=self._gpu, names=self._names, read_only=True)
        image = api.image_of(document)
        # In a folder, a file of no known format is just some other file. One that is named was expected to be more.
        is_unread = file.is_named and isinstance(image, RawBytes)
        if hidden := image.hidden_code or (_NO_FORMAT if is_unread else ""):
            self.tell_unknown(f"{file.name}: can't tell what device code it has. {hidden}")
        elif file.is_named and not image.is_gpu_file:
            self.tell(f"{file.name}: {image.notice}")
        self._has_found_any |= image.is_gpu_file or bool(hidden)
        return document if image.is_gpu_file or (file.is_named and not hidden) else None

    def tracking(self, nodes: Iterable[SomeNode]) -> Iterator[SomeNode]:
        """Pass nodes of the present file through, and move the bar on to where each lies."""
        for node in nodes:
            if self._bar.is_due:
                offsets = (part.file_offset for part in reversed(node.lineage()))
                self._bar.show(self._bytes_done + next(offset for offset in offsets if offset is not None))
            yield node

    def tell(self, message: str) -> None:
        self._bar.hide()
        remark(f"calview: {message}")

    def tell_unknown(self, message: str) -> None:
        """Of something that could not be read, so that the answer is incomplete."""
        self._has_failed = True
        self.tell(message)

    def status(self, has_findings: bool = False) -> int:
        """The exit status: 2 if anything could not be read, and else 1 for a finding."""
        return 2 if self._has_failed else int(has_findings)


class _Bar:
    """Appears only on a terminal, and only once the job has proved slow."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._next_frame = time.monotonic() + _SECONDS_BEFORE_PROGRESS if sys.stderr.isatty() else float("inf")
        self._progress: Progress | None = None

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next_frame

    def show(self, done: int) -> None:
        if not self.is_due:
            return
        if self._progress is None:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            self._progress = Progress(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
            self._progress.add_task("Reading", total=self._total, completed=done)
            self._progress.start()
        self._progress.update(self._progress.task_ids[0], completed=done, refresh=True)
        self._next_frame = time.monotonic() + _SECONDS_BETWEEN_FRAMES

    def hide(self) -> None:
        if self._progress is not None:
            self._progress.stop()
            self._progress = None
