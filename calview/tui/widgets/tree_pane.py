"""The tree."""

from collections.abc import Sequence
from itertools import islice

from calview.formats.model.image import Image
from calview.tui.drawing.canvas import CursorPane
from calview.tui.drawing.text_layout import Line, Piece
from calview.tui.state.folding import Place, Row
from calview.tui.widgets.tree_rows import draw_row, edits_on_enter, indent_of, value_column
from calview.tui.workspace import Movement, Workspace

_ROWS_KEPT = 1000


class TreePane(CursorPane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(id="tree")
        self._workspace, self._folding = workspace, workspace.folding
        self._drawn: dict[tuple[Place, bool, str], Line] = {}
        self._laid_out = (0, 0)
        self._cursor_row = self._column = 0
        self._columns: dict[Place, int] = {}
        """For each list that is unfolded, where its names would have the values start."""
        workspace.moved.subscribe(self._follow)
        workspace.reloaded.subscribe(self._reload)
        workspace.overlays_changed.subscribe(self._restyle)
        workspace.previewed.subscribe(self._show_preview)

    def title(self) -> Sequence[Piece]:
        folding = self._folding
        notes = [
            "{}: {:,} of {:,} rows".format(pattern, *folding.tally(place))
            for place, _ in folding.branches()
            if (pattern := folding.pattern_of(place))
        ]
        notes += ["zeros hidden"] if folding.hides_zeros else []
        return (("Structure", "bold"), *((f" · {note}", "changed") for note in notes))

    @property
    def row_count(self) -> int:
        return len(self._folding)

    def prepare(self, width: int) -> None:
        if self._laid_out != (width, self.page):
            is_first = not self._laid_out[0]
            self._laid_out = (width, self.page)
            self._drawn.clear()
            self._columns.clear()
            row = self._cursor_row
            if is_first:
                self.top = row - self.page // 5 if row >= self.page // 2 else 0
            self.bring_into_view(row)

    def rows(self, first: int, count: int, width: int) -> Sequence[Line]:
        if self._column != (column := self._value_column(width)) or len(self._drawn) > _ROWS_KEPT:
            self._drawn.clear()
            self._column = column
        cursor, place = "cursor" if self.is_active else "resting", self._workspace.place
        rows = islice(self._folding.rows_from(first), count)
        return [self._line(row, width, cursor if row.place == place else "") for row in rows]

    def _value_column(self, width: int) -> int:
        """It moves only when something is folded or unfolded, and never while the user scrolls."""
        known = self._columns
        self._columns = {
            place: known.get(place) or value_column(node, len(place), width) for place, node in self._folding.branches()
        }
        return max(self._columns.values())

    def _line(self, row: Row, width: int, background: str) -> Line:
        key = (row.place, row.is_open, background)
        if key not in self._drawn:
            document, overlays = self._workspace.document, self._workspace.overlays
            self._drawn[key] = draw_row(row, width, document, overlays, background, self._column)
        return self._drawn[key]

    # Listening

    def _follow(self, movement: Movement) -> None:
        self._folding.keep_shown(self._workspace.place)
        self._cursor_row = self._folding.row_of(self._workspace.place)
        self.bring_into_view(self._cursor_row, movement.below)
        self.redraw()

    def _reload(self) -> None:
        """The cursor keeps its row on the screen."""
        self._drawn.clear()
        self._columns.clear()
        self.top = max(self._folding.row_of(self._workspace.place) - (self._cursor_row - self.top), 0)

    def _restyle(self) -> None:
        self._drawn.clear()
        self.redraw()

    def _show_preview(self) -> None:
        """A preview touches only the cursor's register, and what lies above and below it."""
        cursor = self._workspace.place
        for key in list(self._drawn):
            place = key[0]
            is_kin = place == cursor[: len(place)] or place[: len(cursor)] == cursor
            if (is_kin and len(place) >= len(cursor) - 2) or not self._workspace.overlays.preview:
                del self._drawn[key]
        self.redraw()

    # Keys and clicks

    def move(self, rows: int) -> None:
        row = max(min(self._cursor_row + rows, self.row_count - 1), 0)
        if abs(rows) > 1:
            self.top = max(self.top + rows, 0)
        if found := next(self._folding.rows_from(row), None):
            self._workspace.put_cursor(found.place)

    def toggle(self) -> None:
        place = self._workspace.place
        if self._folding.is_open(place):
            self._folding.fold(place)
        elif not (node := self._workspace.node).is_leaf:
            opens_a_file = isinstance(node, Image) and node.is_member and not node.children[0].is_leaf
            self._folding.unfold((*place, 0) if opens_a_file else place)
        self._follow(Movement(self._folding.rows_below(place)))

    def sideways(self, direction: int) -> None:
        place = self._workspace.place
        if self._folding.is_open(place) == (direction < 0) and not self._workspace.node.is_leaf:
            self.toggle()
        elif direction > 0 and self._folding.rows_below(place):
            self.move(1)
        elif direction < 0 and len(place) > 1:
            self._workspace.put_cursor(place[:-1])

    def activate(self) -> None:
        if edits_on_enter(self._workspace.node):
            self._workspace.shell.perform("edit")
        else:
            self.toggle()

    def clicked(self, row: int, column: int, twice: bool) -> None:
        found = next(self._folding.rows_from(row))
        self._workspace.put_cursor(found.place)
        if 0 <= column - indent_of(found, self._laid_out[0]) <= 2 and not found.node.is_leaf:
            self.toggle()
        elif twice:
            self.activate()
