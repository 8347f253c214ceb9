"""One listing at full width. Its rows are those of the tree, so an instruction unfolds into its fields here too."""

from collections.abc import Iterator, Sequence
from itertools import islice

from textual import events

from calview.core.text import counted
from calview.formats.model.demangling import short_name
from calview.isa.model import Registers
from calview.reports.reading.base import gprs_in_words
from calview.tui.drawing.canvas import CursorPane
from calview.tui.drawing.text_layout import Line, Piece, fit
from calview.tui.state.changed_rows import is_changed
from calview.tui.state.code_view import CodeView
from calview.tui.state.folding import Row
from calview.tui.widgets.code_rows import CodeRows, Emphasis
from calview.tui.widgets.tree_rows import draw_row, edits_on_enter
from calview.tui.workspace import Workspace

_ROWS_KEPT = 2000


class CodePane(CursorPane):
    """`top` counts rows of the tree below the listing. One row may take several lines."""

    head_rows = 2

    def __init__(self, workspace: Workspace, view: CodeView) -> None:
        super().__init__(id="code")
        self._workspace, self._folding, self._view = workspace, workspace.folding, view
        self._layout: CodeRows | None = None
        self._width = self._count = 0
        self._drawn: dict[tuple[int, Emphasis], list[Line]] = {}
        self._shown: list[Row] = []
        """For each line on the screen."""
        self._must_follow = True

    def title(self) -> Sequence[Piece]:
        reading, view = self._view.reading, self._view
        facts = [counted(len(reading), "row" if reading.code.isa != "gcn" else "instruction")]
        facts += [counted(len(reading.loops.inner_first), "loop")] if reading.loops.inner_first else []
        if view.live_file in reading.live:
            facts.append(f"at most {gprs_in_words(view.peak(view.live_file)[0], view.live_file)} live")
        words = f" · {' · '.join(facts)}"
        return (short_name(reading.name, max(self._width - len(words) - 6, 16)), "bold"), (words, "dim")

    @property
    def row_count(self) -> int:
        return self._folding.rows_below(self._view.place)

    @property
    def last_top(self) -> int:
        return max(self.row_count - 1, 0)

    @property
    def _first_row(self) -> int:
        return self._folding.row_of(self._view.place) + 1

    @property
    def _cursor_row(self) -> int:
        return self._folding.row_of(self._workspace.place) - self._first_row

    def restyle(self) -> None:
        self._layout = None
        self.follow()

    def follow(self) -> None:
        self._must_follow = True
        self.redraw()

    # Drawing

    def prepare(self, width: int) -> None:
        if self._layout is None or width != self._width or len(self._drawn) > _ROWS_KEPT:
            self._layout, self._width = CodeRows(self._view, width, self._workspace.document.path), width
            self._drawn.clear()

    def header(self, width: int) -> Line | None:
        return self._layout.header() if self._layout else fit((), width)

    def rows(self, first: int, count: int, width: int) -> Sequence[Line]:
        # A long message takes lines from the pane just after the cursor has moved.
        has_shrunk, self._count = count < self._count, count
        if self._must_follow or (has_shrunk and any(row.place == self._workspace.place for row in self._shown)):
            self._must_follow, cursor = False, self._cursor_row
            if not self.top - 1 <= cursor <= self.top + count:
                self.top = max(cursor - count // 4, 0)
            self.top = min(self.top, cursor)
            heights = [len(lines) for _, lines in islice(self._lines_from(self.top), cursor - self.top + 1)]
            while len(heights) > 1 and sum(heights) > count:
                self.top += 1
                del heights[0]
        shown: list[Line] = []
        self._shown = []
        for row, lines in self._lines_from(self.top):
            shown += lines
            self._shown += [row] * len(lines)
            if len(shown) >= count:
                break
        return shown[:count]

    def _lines_from(self, top: int) -> Iterator[tuple[Row, list[Line]]]:
        view, depth = self._view, len(self._view.place)
        target, registers = view.reading.target(view.index), view.registers
        arrow = view.index if target is None and view.index in view.reading.sources else target
        for row in islice(self._folding.rows_from(self._first_row + top), self.row_count - top):
            background = "cursor" if row.place == self._workspace.place else ""
            if len(row.place) > depth + 1:
                yield row, [self._field(row, background)]
            else:
                yield row, self._instruction(row, self._emphasis(row, background, registers, arrow))

    def _emphasis(self, row: Row, background: str, registers: Registers | None, arrow: int | None) -> Emphasis:
        index, view, overlays = row.place[-1], self._view, self._workspace.overlays
        assert self._layout is not None
        is_used = registers is not None and any(view.reading.touches(index, registers))
        is_passed = arrow is not None and self._layout.arrows.passes(arrow, index)
        document, sign = self._workspace.document, ("", "")
        if is_changed(document, row.node):
            sign = (" ●", "changed")
        elif overlays.differences and row.node.path in overlays.differences:
            sign = (" ≠", "accent")
        typed = overlays.preview.holder_text if overlays.preview and index == view.index else ""
        pointed = view.mention if background else None
        return Emphasis(background, registers if is_used else None, pointed, arrow if is_passed else None, sign, typed)

    def _instruction(self, row: Row, emphasis: Emphasis) -> list[Line]:
        assert self._layout is not None
        if (key := (row.place[-1], emphasis)) not in self._drawn:
            self._drawn[key] = self._layout.lines(*key)
        if not row.is_open:
            return self._drawn[key]
        words = " ".join(row.node.data[at : at + 4][::-1].hex().upper() for at in range(0, row.node.size, 4))
        return [*self._drawn[key], fit([(" " * (self._layout.indent + 3), ""), (words, "value")], self._width)]

    def _field(self, row: Row, background: str) -> Line:
        assert self._layout is not None
        workspace, indent = self._workspace, self._layout.indent
        nested = row._replace(place=row.place[len(self._view.place) + 1 :])
        line = draw_row(nested, min(self._width - indent, 72), workspace.document, workspace.overlays, background)
        return fit([(" " * indent, ""), *line], self._width)

    # Keys and clicks

    def move(self, rows: int) -> None:
        if abs(rows) == self.page:
            rows = max(len({row.place for row in self._shown}) - 1, 1) * (1 if rows > 0 else -1)
        row = max(min(self._cursor_row + rows, self.row_count - 1), 0)
        if abs(rows) > 1:
            self.top = max(min(self.top + rows, row), 0)
        self._view.operand = 0
        self._workspace.put_cursor(next(self._folding.rows_from(self._first_row + row)).place)

    def sideways(self, direction: int) -> None:
        view, place = self._view, self._workspace.place
        if len(place) > len(view.place) + 1 and direction < 0:
            self._workspace.put_cursor(place[:-1])
        else:
            last = len(view.reading.mentions(view.index)) - 1
            view.operand = max(min(min(view.operand, last) + direction, last), 0)
            self._workspace.put_cursor(place)

    def toggle(self) -> None:
        place = self._workspace.place
        if self._workspace.node.is_leaf and len(place) > len(self._view.place) + 1:
            place = place[:-1]
        if self._folding.is_open(place):
            self._folding.fold(place)
        elif not self._folding.nodes_along(place)[-1].is_leaf:
            self._folding.unfold(place)
            self.top = max(self.top, self._cursor_row - max(self.page - self._folding.rows_below(place) - 4, 0))
        self._workspace.put_cursor(place)

    def activate(self) -> None:
        node = self._workspace.node
        if len(self._workspace.place) == len(self._view.place) + 1:
            self._workspace.shell.perform("follow" if self._view.reading.unit(self._view.index) == "branch" else "edit")
        elif edits_on_enter(node):
            self._workspace.shell.perform("edit")
        else:
            self.toggle()

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        line = event.y - self.head_rows
        if 0 <= line < len(self._shown) and event.x < self.size.width - 1 and self._layout:
            row, column = self._shown[line], event.x - self._layout.indent - 1
            mentions = self._view.reading.mentions(row.place[len(self._view.place)])
            self._view.operand = next((n for n, one in enumerate(mentions) if one.start <= column < one.end), 0)
            self._workspace.put_cursor(row.place)
            if event.chain > 1:
                self.activate()
