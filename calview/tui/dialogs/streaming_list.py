"""A list over the whole file, which fills while the user already reads it."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from calview.core.document import Document
from calview.core.node import Node
from calview.core.text import counted
from calview.reports.folder import pieces_of
from calview.tui.dialogs.lists import Item, ListDialog
from calview.tui.jobs import Job

OnChoose = Callable[[str], object]
"""Is given the path of the row that was chosen."""

# Sorting and filtering a long list take at most this share of the time while it still grows.
_REFILL_SHARE = 0.2


class StreamingList(ListDialog[Item]):
    has_footnote = True
    noun = ""

    def __init__(self, heading: str, document: Document, on_choose: OnChoose, field: str = "Filter") -> None:
        super().__init__(heading, full=True, field=field)
        self.document, self._on_choose = document, on_choose
        self.reached = 0.0
        """How much of the file has been read, from 0 to 1, where that is known."""
        self.job = Job(self._surveyed(), self._progressed)
        self._next_refill = 0.0

    def survey(self, root: Node) -> Iterator[Item | None]:
        """Of the whole file or, in a folder, of each file in turn."""
        raise NotImplementedError

    def _surveyed(self) -> Iterator[Item | None]:
        for root, share_done in pieces_of(self.document):
            self.reached = share_done
            yield from self.survey(root) if root else ()
            yield None

    def passing(self, node: Node) -> None:
        in_file = next(holder for holder in reversed(node.lineage()) if holder.file_offset is not None)
        if size := self.document.content.size:
            self.reached = in_file.offset / size

    def on_mount(self) -> None:
        self.job.start(self)

    def survey_again(self) -> None:
        self.job.stop()
        self.job = Job(self._surveyed(), self._progressed)
        self.job.start(self)

    def all_items(self) -> Sequence[Item]:
        return list(self.job.found)

    def _progressed(self) -> None:
        start = time.monotonic()
        if start >= self._next_refill or not self.job.is_running:
            self.refill()
            self._next_refill = start + (time.monotonic() - start) / _REFILL_SHARE

    def update(self) -> None:
        job, shown = self.job, len(self.list.items)
        count = (f"{shown:,} of " if shown < len(job.found) and bool(self.filter.value) else "") + counted(
            len(job.found), self.noun
        )
        share = f" {self.reached:.0%}" if self.reached else ""
        progress = f"reading{share}…" if job.is_running else ""
        self.body.detail = " · ".join(filter(None, (count, self.order(), progress, job.failure)))
        super().update()

    def order(self) -> str:
        return ""

    def when_empty(self) -> str:
        if self.job.is_running:
            return "Reading…"
        if not self.document.is_readable:
            return "The file was rewritten on disk while open, so it can no longer be read."
        return super().when_empty() if self.job.found else f"No {self.noun}s were found."

    def go_to(self, path: str) -> None:
        self.close(partial(self._on_choose, path))
