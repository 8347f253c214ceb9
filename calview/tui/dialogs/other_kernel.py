"""Choosing the kernel to compare one with."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from calview.core.document import Document
from calview.core.node import Node
from calview.formats.model.demangling import demangle, short_name
from calview.formats.model.listing import Code
from calview.reports.diff.kernel.choosing import Candidate, candidate_for
from calview.reports.listings import find_listings
from calview.tui.dialogs.dialog import Action
from calview.tui.dialogs.streaming_list import StreamingList
from calview.tui.drawing.text_layout import Piece, spread


class OtherKernelList(StreamingList[Candidate]):
    noun = "function"
    verb = "compare"

    def __init__(
        self, own: Candidate, document: Document, on_pick: Callable[[Candidate], object], other_file: Action
    ) -> None:
        self._own, self._on_pick, self._other_file = own, on_pick, other_file
        heading = f"Compare {short_name(own.name, 24)} with, in {document.root.label}"
        super().__init__(heading, document, lambda path: None)

    def survey(self, root: Node) -> Iterator[Candidate | None]:
        for code in find_listings([root]):
            self.passing(code)
            yield candidate_for(self.document.name, code) if self._is_offered(code) else None

    def _is_offered(self, code: Code) -> bool:
        own = self._own
        is_itself = self.document.name == own.file and code.path == own.code.path
        return not (code.is_minor or is_itself) and (code.isa == "il") == (own.code.isa == "il")

    def all_items(self) -> Sequence[Candidate]:
        """The same kernel for other targets comes first, and then the others for this one."""
        own = self._own
        return sorted(self.job.found, key=lambda one: (one.name != own.name, one.target != own.target))

    def line(self, item: Candidate, width: int) -> Sequence[Piece]:
        facts = f"  {item.target}  {item.code.size:>9,} bytes"
        return spread([(short_name(item.name, max(width - len(facts), 16)), "")], [(facts, "dim")], width)

    def words_of(self, item: Candidate) -> str:
        return f"{item.name} {demangle(item.name)} {item.target}"

    def footnote(self, item: Candidate) -> str:
        return demangle(item.name)

    def when_empty(self) -> str:
        if self.job.is_running or self.job.found:
            return super().when_empty()
        return f"It has no other function. Press {self._other_file.keys} to choose another file."

    def extra_actions(self) -> Sequence[Action]:
        return [self._other_file._replace(run=partial(self.close, self._other_file.run))]

    def choose(self, item: Candidate) -> None:
        self.close(partial(self._on_pick, item))
