"""The inspector."""

from collections.abc import Callable, Sequence

from calview.core.codecs import Choice
from calview.core.document import Document
from calview.core.node import Node
from calview.tui.canvas import Pane
from calview.tui.inspection import Entry, heading, inspect
from calview.tui.lines import Line, Piece, fit
from calview.tui.marks import Marks

_ROOMY = 12


class Inspector(Pane):
    def __init__(
        self, document: Document, marks: Marks, follow: Callable[[str], None], choose: Callable[[Choice], None]
    ) -> None:
        super().__init__(id="inspector")
        self._document, self._marks = document, marks
        self._follow, self._choose = follow, choose
        self._node = document.root
        self._entries: list[Entry] = []
        self._made_for: tuple[int, int] | None = None
        self._cursor = 0

    def show(self, node: Node) -> None:
        self._node, self._made_for, self._cursor = node, None, 0
        self.top = 0
        self.redraw()

    def title(self) -> Sequence[Piece]:
        return heading(self._node)

    @property
    def row_count(self) -> int:
        return len(self._entries)

    def prepare(self, width: int) -> None:
        if self._made_for == (width, self.page):
            return
        self._made_for = (width, self.page)
        self._entries = list(inspect(self._node, self._document, self._marks, width - 1, self.page >= _ROOMY))
        preview = self._marks.preview
        if preview and preview.chosen is not None:
            first = next(row for row, entry in enumerate(self._entries) if entry.choice)
            self.top = max(first + preview.chosen - self.page + 2, 0)

    def rows(self, first: int, count: int, width: int) -> Sequence[Line]:
        lines = []
        for row, entry in enumerate(self._entries[first : first + count], first):
            is_cursor = row == self._cursor and self.is_active
            lines.append(fit((("▌" if is_cursor else " ", "accent"), *entry.line), width, "cursor" * is_cursor))
        return lines

    def move(self, rows: int) -> None:
        self._cursor = max(min(self._cursor + rows, self.row_count - 1), 0)
        self.bring_into_view(self._cursor)
        self.redraw()

    def sideways(self, direction: int) -> None:
        if direction > 0:
            self.activate()

    def activate(self) -> None:
        entry = self._entries[self._cursor]
        if entry.choice:
            self._choose(entry.choice)
        elif entry.path:
            self._follow(entry.path)

    def clicked(self, row: int, column: int, twice: bool) -> None:
        self._cursor = row
        self.redraw()
        self.activate()
