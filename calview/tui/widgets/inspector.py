"""The inspector."""

from collections.abc import Sequence

from calview.tui.drawing.canvas import CursorPane
from calview.tui.drawing.text_layout import Line, Piece, fit
from calview.tui.widgets.inspector_text import Entry, heading, inspect
from calview.tui.workspace import Movement, Workspace

_ROOMY = 12


class Inspector(CursorPane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(id="inspector")
        self._workspace, self._document, self._overlays = workspace, workspace.document, workspace.overlays
        workspace.moved.subscribe(self._renew)
        workspace.previewed.subscribe(self._renew)
        workspace.overlays_changed.subscribe(self._renew)
        self._entries: list[Entry] = []
        self._made_for: tuple[int, int] | None = None
        self._cursor = 0

    def _renew(self, movement: Movement | None = None) -> None:
        self._made_for, self._cursor, self.top = None, 0, 0
        self.redraw()

    def title(self) -> Sequence[Piece]:
        return heading(self._workspace.node)

    @property
    def row_count(self) -> int:
        return len(self._entries)

    def prepare(self, width: int) -> None:
        if self._made_for == (width, self.page):
            return
        self._made_for = (width, self.page)
        self._entries = list(
            inspect(self._workspace.node, self._document, self._overlays, width - 1, self.page >= _ROOMY)
        )
        preview = self._overlays.preview
        if preview and preview.chosen is not None:
            first = next(row for row, entry in enumerate(self._entries) if entry.choice)
            self.top = max(first + preview.chosen - self.page + 2, 0)

    def rows(self, first: int, count: int, width: int) -> Sequence[Line]:
        lines = []
        for row, entry in enumerate(self._entries[first : first + count], first):
            is_cursor = row == self._cursor and self.is_active
            lines.append(
                fit((("▌" if is_cursor else " ", "accent"), *entry.line), width, "cursor" if is_cursor else "")
            )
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
            self._workspace.shell.perform("choose", entry.choice)
        elif entry.path:
            self._workspace.go_to_path(entry.path)

    def clicked(self, row: int, column: int, twice: bool) -> None:
        self._cursor = row
        self.redraw()
        self.activate()
