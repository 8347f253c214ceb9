"""A command's PATHs, with a progress bar and messages on standard error."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from calview import api
from calview.cli import options
from calview.cli.output import remark
from calview.core.document import Document
from calview.core.node import SomeNode
from calview.reports.batch import FileBatch

if TYPE_CHECKING:
    from rich.progress import Progress

Result = TypeVar("Result")
_SECONDS_BEFORE_PROGRESS = 0.7
_SECONDS_BETWEEN_FRAMES = 0.1


def add_paths(parser: ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", help="files, folders to search, or demo:hsa and its like")


class Batch(FileBatch):
    """Nothing may be printed while `collect` runs, since the bar may be on the screen."""

    def __init__(self, arguments: Namespace) -> None:
        gpu, names = options.chosen_gpu(arguments), options.chosen_names(arguments)
        super().__init__(arguments.paths, partial(api.open, gpu=gpu, names=names, read_only=True))
        self._bar = _Bar(sum(file.size for file in self.files))

    def progressed(self, bytes_done: int) -> None:
        self._bar.show(bytes_done)

    def collect(self, report: Callable[[Document], Iterable[Result]]) -> list[Result]:
        try:
            return list(self.results(report))
        finally:
            self._bar.hide()

    def stream(self, report: Callable[[Document], Iterable[Result]]) -> Generator[Result, None, None]:
        """As `collect`, with small files on all the cores. Meanwhile, text can be printed with `write`."""
        try:
            yield from self.results(report, is_spread=True)
        finally:
            self._bar.hide()

    def write(self, text: str) -> None:
        if text and sys.stdout.isatty():
            self._bar.put_off()
        sys.stdout.write(text)

    def tracking(self, nodes: Iterable[SomeNode]) -> Iterator[SomeNode]:
        """Pass nodes of the present file through, and move the bar on to where each lies."""
        for node in nodes:
            if self._bar.is_due:
                self.passing(node)
            yield node

    def tell(self, message: str) -> None:
        self._bar.hide()
        remark(f"calview: {message}")

    def status(self, has_findings: bool = False) -> int:
        """The exit status: 2 if anything could not be read, and else 1 for a finding."""
        return 2 if self.has_failed else int(has_findings)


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

    def put_off(self) -> None:
        """While results come, they show the progress themselves."""
        self.hide()
        self._next_frame = max(self._next_frame, time.monotonic() + _SECONDS_BEFORE_PROGRESS)

    def hide(self) -> None:
        if self._progress is not None:
            self._progress.stop()
            self._progress = None
