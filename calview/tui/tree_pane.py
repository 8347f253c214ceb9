"""The tree."""

from collections.abc import Callable, Sequence
from itertools import islice

from calview.core.document import Document
from calview.core.node import Node
from calview.core.walking import Waypoint
from calview.tui.canvas import Pane
from calview.tui.lines import Line, Piece
from calview.tui.marks import Marks
from calview.tui.outline import Outline, Place, Row
from calview.tui.tree_rows import draw_row, edits_on_enter, indent_of

_ROWS_KEPT = 1000


class TreePane(Pane):
    def __init__(self, document: Document, marks: Marks, moved: Callable[[], None], edit: Callable[[], None]) -> None:
        super().__init__(id="tree")
        self._document, self._marks = document, marks
        self._moved, self._edit = moved, edit
        self.outline = Outline(document.root)
        self.place: Place = (0,) if document.root.children else ()
        self.node = self.outline.nodes_along(self.place)[-1]
        self._drawn: dict[tuple[Place, bool, str], Line] = {}
        self._laid_out = (0, 0)

    def title(self) -> Sequence[Piece]:
        return (("Structure", "bold"),)

    @property
    def row_count(self) -> int:
        return len(self.outline)

    def prepare(self, width: int) -> None:
        if self._laid_out != (width, self.page):
            is_first = not self._laid_out[0]
            self._laid_out = (width, self.page)
            self._drawn.clear()
            row = self.outline.row_of(self.place)
            self.top = max(row - self.page // 5, 0) if is_first and row >= self.page // 2 else self.top
            self.bring_into_view(row)

    def rows(self, first: int, count: int, width: int) -> Sequence[Line]:
        if len(self._drawn) > _ROWS_KEPT:
            self._drawn.clear()
        cursor = "cursor" if self.is_active else "resting"
        rows = islice(self.outline.rows_from(first), count)
        return [self._line(row, width, cursor if row.place == self.place else "") for row in rows]

    def _line(self, row: Row, width: int, background: str) -> Line:
        key = (row.place, row.is_open, background)
        if key not in self._drawn:
            self._drawn[key] = draw_row(row, width, self._document, self._marks, background)
        return self._drawn[key]

    def restyle(self, only_near_cursor: bool = False) -> None:
        """Draw rows afresh, after the marks have changed. A preview touches only the cursor's register."""
        near = self.place[:-2]
        for key in list(self._drawn):
            if not only_near_cursor or (key[0][: len(near)] == near and self._is_kin(key[0])):
                del self._drawn[key]
        self.redraw()

    def _is_kin(self, place: Place) -> bool:
        return place == self.place[: len(place)] or place[: len(self.place)] == self.place

    # The cursor

    def _put_cursor(self, place: Place, *, below: int = 0, quietly: bool = False) -> None:
        self.place = place
        self.node = self.outline.nodes_along(place)[-1]
        self.bring_into_view(self.outline.row_of(place), below)
        self.redraw()
        if not quietly:
            self._moved()

    def show(self, node: Node, *, unfold: bool = False, through_links: bool = True, quietly: bool = False) -> None:
        place = self.outline.place_of(node, self.place if through_links else ()) or self.place
        self.outline.reveal(place)
        if unfold and not node.is_leaf:
            self.outline.unfold(place)
        self._put_cursor(place, below=self.outline.rows_below(place) if unfold else 0, quietly=quietly)

    @property
    def waypoints(self) -> tuple[Waypoint, ...]:
        return self.outline.waypoints(self.place)

    def return_to(self, waypoints: Sequence[Waypoint]) -> None:
        place = self.outline.retrace(waypoints)
        self.outline.reveal(place)
        self._put_cursor(place)

    def reload(self) -> None:
        """Move to the tree that an edit has made. The cursor keeps its node, and its row on the screen."""
        waypoints, on_screen = self.waypoints, self.outline.row_of(self.place) - self.top
        self.outline.move_to(self._document.root)
        place = self.outline.retrace(waypoints) or ((0,) if self._document.root.children else ())
        self.outline.unfold(place[:-1], passing=True)
        self._drawn.clear()
        self.top = max(self.outline.row_of(place) - on_screen, 0)
        self._put_cursor(place, quietly=True)

    def move(self, rows: int) -> None:
        row = max(min(self.outline.row_of(self.place) + rows, self.row_count - 1), 0)
        if abs(rows) > 1:
            self.top = max(self.top + rows, 0)
        if found := next(self.outline.rows_from(row), None):
            self._put_cursor(found.place)

    # Folding

    def toggle(self) -> None:
        if self.outline.is_open(self.place):
            self.outline.fold(self.place)
        elif not self.node.is_leaf:
            self.outline.unfold(self.place)
        self._put_cursor(self.place, below=self.outline.rows_below(self.place), quietly=True)

    def sideways(self, direction: int) -> None:
        is_open = self.outline.is_open(self.place)
        if is_open == (direction < 0) and not self.node.is_leaf:
            self.toggle()
        elif direction > 0 and self.outline.rows_below(self.place):
            self.move(1)
        elif direction < 0 and len(self.place) > 1:
            self._put_cursor(self.place[:-1])

    def activate(self) -> None:
        if edits_on_enter(self.node):
            self._edit()
        else:
            self.toggle()

    def clicked(self, row: int, column: int, twice: bool) -> None:
        found = next(self.outline.rows_from(row))
        self._put_cursor(found.place)
        if 0 <= column - indent_of(found, self._laid_out[0]) <= 2 and not found.node.is_leaf:
            self.toggle()
        elif twice:
            self.activate()
