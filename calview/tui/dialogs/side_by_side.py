"""One kernel's code beside another's."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Literal, NamedTuple

from textual import events

from calview.core.errors import CalviewError
from calview.core.text import counted
from calview.formats.model.demangling import short_name
from calview.reports.diff.kernel.choosing import Candidate
from calview.reports.diff.kernel.review import LINES_OF_CONTEXT, Review
from calview.reports.diff.kernel.sides import Side
from calview.tui.dialogs.dialog import Action, Body, Dialog
from calview.tui.drawing.canvas import Label
from calview.tui.drawing.text_layout import Line, cut_start, fit, paragraph
from calview.tui.jobs import Job
from calview.tui.keymap import Keymap
from calview.tui.widgets.diff_rows import DiffRows, across, column_widths

_ROW_OF = attrgetter("row")
_SHORTEST_FOLD = 2
_SHORTEST_FILE_NAME = 12
_DIRECTIONS = {"next_difference": 1, "previous_difference": -1}


class _Entry(NamedTuple):
    """What the cursor steps over. It may take several lines."""

    kind: Literal["heading", "row", "fold"]
    row: int
    """Of the review: the first of a fold, and below 0 in the heading."""
    stop: int = 0


class _Columns(Body):
    """`top` counts entries."""

    head_rows = 2

    def __init__(self, dialog: "SideBySide") -> None:
        super().__init__()
        self._dialog = dialog
        self.review: Review | None = None
        self.entries: list[_Entry] = []
        self.cursor = 0
        self._heading: list[tuple[str, bool]] = []
        self._shown: list[int] = []
        """For each line on the screen, its entry."""
        self._must_follow, self._room = False, (0, 0)

    def show(self, review: Review, entries: list[_Entry]) -> None:
        if review is not self.review:
            self.review, self._heading = review, list(review.heading())
        self.entries = [*(_Entry("heading", row) for row in range(-len(self._heading), 0)), *entries]

    @property
    def current(self) -> _Entry:
        return self.entries[self.cursor] if self.entries else _Entry("heading", -1)

    @property
    def row_count(self) -> int:
        return len(self.entries)

    @property
    def last_top(self) -> int:
        return max(len(self.entries) - 1, 0)

    def header(self, width: int) -> Line:
        titles = zip(self._dialog.pair, column_widths(width), strict=True)
        old, new = (fit([(f" {self._dialog.title_of(one, room - 2)}", "bold")], room, "bar") for one, room in titles)
        return across(old, new)

    def _lines_of(self, index: int, width: int) -> list[Line]:
        assert self.review is not None
        entry, is_current = self.entries[index], index == self.cursor
        if entry.kind == "row":
            return DiffRows(self.review, width).lines(self.review.rows[entry.row], is_current=is_current)
        if entry.kind == "heading":
            text, has_grown = self._heading[entry.row]
            first, *more = paragraph(text, width - 4, "changed" if has_grown else "value")
            lines = [first, *((("  ", ""), *line) for line in more)]
        else:
            then = f", then {self.review.place(entry.stop)}" if entry.stop < len(self.review.rows) else ""
            lines = [((f"··· {counted(entry.stop - entry.row, 'line')} the same{then}", "dim"),)]
        mark, background = ("▌ ", "cursor") if is_current else ("  ", "bar" if entry.kind == "fold" else "")
        return [fit([(mark, "accent"), *line], width, background) for line in lines]

    def rows(self, first: int, count: int, width: int) -> Sequence[Line]:
        if self.review is None:
            return [fit(line, width) for line in paragraph(f" {self._dialog.job.failure or 'Comparing…'}", width)]
        if self._must_follow or self._room != (count, width):
            self._must_follow, self._room = False, (count, width)
            self.top = max(min(self.top, self.cursor), self._top_that_ends_with(self.cursor, count, width))
        if self.top + count > self.last_top:
            self.top = min(self.top, self._top_that_ends_with(self.last_top, count, width))
        lines, self._shown = list[Line](), []
        for index in range(self.top, len(self.entries)):
            if len(lines) >= count:
                break
            lines += self._lines_of(index, width)
            self._shown += [index] * (len(lines) - len(self._shown))
        return lines[:count]

    def _top_that_ends_with(self, last: int, count: int, width: int) -> int:
        for index in range(last, -1, -1):
            if (count := count - len(self._lines_of(index, width))) < 0:
                return min(index + 1, last)
        return 0

    def put_cursor(self, index: int) -> None:
        self.cursor, self._must_follow = max(min(index, self.last_top), 0), True
        self._dialog.update()

    def go_to_row(self, row: int) -> None:
        """After a jump, the row stands near the top, so that what follows it is in view."""
        index = max(bisect_right(self.entries, row, key=_ROW_OF) - 1, 0)
        if index not in self._shown[: self.page // 2]:
            self.top = max(index - LINES_OF_CONTEXT - 1, 0)
        self.put_cursor(index)

    def move(self, rows: int) -> None:
        if abs(rows) == self.page:
            rows = max(len(set(self._shown)) - 1, 1) * (1 if rows > 0 else -1)
            self.top = max(self.top + rows, 0)
        self.put_cursor(self.cursor + rows)

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        line = event.y - self.head_rows
        if 0 <= line < len(self._shown) and event.x < self.size.width - 1:
            self.put_cursor(self._shown[line])
            if event.chain > 1 or self.current.kind == "fold":
                self._dialog.run_safely(self._dialog.activate)


class SideBySide(Dialog):
    """The new code is in the open file. The cursor starts at `offset` in it, if that is given."""

    def __init__(
        self,
        pair: tuple[Candidate, Candidate],
        offset: int | None,
        keymap: Keymap,
        visit: Callable[[str], object],
        choose_other: Callable[[], object],
    ) -> None:
        self.pair, self._offset, self._keymap = pair, offset, keymap
        self._visit, self._choose_other = visit, choose_other
        self.columns, self._status = _Columns(self), Label()
        super().__init__(short_name(pair[1].name, 36), self.columns, full=True)
        self.below.append(self._status)
        self._shows_all, self._unfolded, self._remark = False, set[int](), ""
        self.job = Job(self._compared(), self._progressed)

    def _compared(self) -> Iterator[Review | None]:
        old = Side(self.pair[0].code)
        yield None
        new = Side(self.pair[1].code)
        yield None
        yield Review(old, new)

    def on_mount(self) -> None:
        self.job.start(self)

    def _progressed(self) -> None:
        if self.job.found and self.columns.review is None:
            review = self.job.found[0]
            self._shows_all = not review.changes
            self._lay_out(review, None if self._offset is None else review.row_at(self._offset))
        self.update()

    def _lay_out(self, review: Review, row: int | None) -> None:
        entries, done = list[_Entry](), 0
        for hunk in [*review.hunks(LINES_OF_CONTEXT), range(len(review.rows), len(review.rows))]:
            is_folded = hunk.start - done >= _SHORTEST_FOLD and not (self._shows_all or done in self._unfolded)
            if is_folded:
                entries.append(_Entry("fold", done, hunk.start))
            entries += (_Entry("row", index) for index in range(hunk.start if is_folded else done, hunk.stop))
            done = hunk.stop
        self.columns.show(review, entries)
        self.columns.top = 0
        if row is None or row < 0:
            self.columns.put_cursor(0)
        else:
            self.columns.go_to_row(row)

    def _review(self) -> Review:
        if self.columns.review is None:
            raise CalviewError(self.job.failure or "They are still being compared.")
        return self.columns.review

    def title_of(self, one: Candidate, width: int) -> str:
        """What tells the two apart comes first."""
        old, new = self.pair
        parts = [one.target] if old.target != new.target else []
        if old.name != new.name:
            parts.append(short_name(one.name, width - sum(len(part) + 3 for part in parts)))
        room = width - sum(len(part) + 3 for part in parts)
        if not parts or room >= min(len(one.file), _SHORTEST_FILE_NAME):
            parts.append(cut_start(one.file, room))
        return " · ".join(parts)

    def refuse(self, message: str) -> None:
        self._remark = message
        self.update()

    def update(self) -> None:
        review, row = self.columns.review, self.columns.current.row
        self.body.detail = review.verdict if review else ""
        words = []
        if review and self.columns.current.kind == "row":
            number = bisect_right(review.changes, row, key=attrgetter("start"))
            if not review.rows[row].is_same:
                words.append(f"change {number:,} of {len(review.changes):,}")
            places = review.places(review.rows[row])
            words.append(" → ".join("none" if at is None else f"{side.address(at):06x}" for side, at in places))
            words.append(review.place(row))
        ignored = [(" registers ignored ·", "changed")] if review and review.ignore_registers else []
        remark, self._remark = self._remark, ""
        self._status.show(*ignored, (f" {remark or ' · '.join(words)}", "error" if remark else "dim"))
        super().update()

    def actions(self) -> Sequence[Action]:
        review, key_of = self.columns.review, self._keymap.key_of
        return [
            Action(f"{key_of('next_difference')} n", "next", partial(self._step, 1)),
            Action(f"{key_of('previous_difference')} N", "previous", partial(self._step, -1)),
            Action("r", "registers", self._toggle_registers),
            Action("z", "fold" if self._shows_all else "all", self._toggle_folds),
            Action("K", "kernel", partial(self.close, self._choose_other)),
            Action("enter", "unfold" if review and self.columns.current.kind == "fold" else "go there", self.activate),
            Action("escape q", "close", self.close),
        ]

    def take_key(self, event: events.Key) -> bool:
        """The user's own keys for these commands hold here too."""
        command = self._keymap.command_for(event.key, event.character)
        if command and command.id in _DIRECTIONS:
            self.run_safely(partial(self._step, _DIRECTIONS[command.id]))
            return True
        if command and command.id == "side_by_side":
            self.close()
            return True
        return super().take_key(event)

    def _step(self, direction: int) -> None:
        """From the cursor, and round again after the last."""
        starts, row = [change.start for change in self._review().changes], self.columns.current.row
        if not starts:
            raise CalviewError("The code does not differ.")
        number = bisect_right(starts, row) if direction > 0 else bisect_left(starts, row) - 1
        self.columns.go_to_row(starts[number % len(starts)])

    def _toggle_registers(self) -> None:
        review, row = self._review(), self.columns.current.row
        other = Review(review.old, review.new, ignore_registers=not review.ignore_registers)
        statement = review.nearest_new(row) if row >= 0 else None
        self._unfolded.clear()
        self._lay_out(other, None if statement is None else other.row_at(review.new.offset(statement)))

    def _toggle_folds(self) -> None:
        self._shows_all = not self._shows_all
        self._unfolded.clear()
        self._lay_out(self._review(), self.columns.current.row)

    def activate(self) -> None:
        review, entry, top = self._review(), self.columns.current, self.columns.top
        if entry.kind == "fold":
            self._unfolded.add(entry.row)
            self._lay_out(review, entry.row)
            self.columns.scroll_rows(top - self.columns.top)
        elif (statement := review.nearest_new(max(entry.row, 0))) is not None:
            self.close(partial(self._visit, review.new.path(statement)))
