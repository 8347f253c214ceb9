"""What `calview check` finds, as a list that leads to each field."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from calview.core.document import Document
from calview.core.node import Node
from calview.core.selectors import resolve
from calview.formats.model.demangling import short_name
from calview.formats.model.image import kernel_name_of
from calview.reports.check import CodeBudget, Finding, check_document
from calview.tui.dialogs.dialog import Action
from calview.tui.dialogs.streaming_list import OnChoose, StreamingList
from calview.tui.drawing.text_layout import Piece, short_path

_LOOKS = {"error": ("✗ error    ", "error"), "warning": ("! warning  ", "changed"), "note": ("· note     ", "dim")}


class ProblemList(StreamingList[Finding]):
    noun = "problem"

    def __init__(
        self,
        document: Document,
        on_choose: OnChoose,
        known: Sequence[Finding],
        mark: Callable[[Sequence[Finding]], object],
        mend: Callable[[Finding], object],
    ) -> None:
        """`known` are the findings of the unsaved edits. `mark` is given all the findings when one is chosen."""
        super().__init__("Problems", document, on_choose)
        self._known, self._mark, self._mend = known, mark, mend

    def survey(self, root: Node) -> Iterator[Finding | None]:
        """What is known of the unsaved edits comes first, since its mends know which copy was edited."""
        known = self._known
        yield from known
        messages = {finding.message for finding in known}
        budget = CodeBudget(math.inf)
        for finding in check_document(root, budget, self.passing):
            yield None if finding is None or finding.message in messages else finding
        yield from budget.omissions()
        yield from (Finding("/", "note", words) for words in budget.remarks())

    def all_items(self) -> Sequence[Finding]:
        return sorted(self.job.found, key=lambda finding: list(_LOOKS).index(finding.severity))

    def line(self, item: Finding, width: int) -> Sequence[Piece]:
        node = resolve(self.document.root, item.path)
        kernel = node and kernel_name_of(node)
        return [
            _LOOKS[item.severity],
            (f"{short_name(kernel, width // 3)}: " if kernel else "", "bold"),
            (item.message, ""),
        ]

    def words_of(self, item: Finding) -> str:
        return f"{item.severity} {item.message} {item.path}"

    def footnote(self, item: Finding) -> str:
        """The path comes first, on one line, since a message may fill all the room."""
        return f"{short_path(item.path, max(self.list.size.width - 2, 20))}\n{item.message}"

    def extra_actions(self) -> Sequence[Action]:
        current = self.list.current
        if current is None or not current.mend:
            return ()
        return [Action("m", "mend", partial(self.close, partial(self._mend, current)))]

    def choose(self, item: Finding) -> None:
        self._mark(self.job.found)
        self.go_to(item.path)
