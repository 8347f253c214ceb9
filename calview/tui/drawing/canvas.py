"""Widgets that draw only the rows in view, and send the terminal only those that changed."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import zip_longest

from rich.segment import Segment
from textual import events
from textual.app import App
from textual.color import Color
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from calview.core.errors import CalviewError
from calview.tui.drawing.styles import FOREGROUND_ONLY, Styles
from calview.tui.drawing.text_layout import Line, Piece, cut, fit, line_width, paragraph

_WHEEL_STEP = 3
# A page has hundreds of them, and this way of making one calls no Python.
_make_segment = partial(tuple.__new__, Segment)
_styles_by_theme: dict[str, Styles] = {}


def _styles_of(app: App[object]) -> Styles:
    """The app has the first theme's colours at hand. Just after a switch, they may still be the old ones."""
    theme = app.current_theme
    if theme.name not in _styles_by_theme:
        _styles_by_theme[theme.name] = Styles(
            theme, theme.to_color_system().generate() if _styles_by_theme else app.theme_variables
        )
    return _styles_by_theme[theme.name]


@lru_cache(maxsize=2048)
def _strip(line: Line, styles: Styles, width: int) -> Strip:
    """Plain spaces join the text before them, since every change of style is sent to the terminal."""
    segments, style_of = [], styles.style
    run, run_role = "", ""
    for text, role in line:
        if (
            role == run_role
            or not text
            or (role in FOREGROUND_ONLY and run_role in FOREGROUND_ONLY and run and text.isspace())
        ):
            run += text
            continue
        if run:
            segments.append(_make_segment((run, style_of(run_role), None)))
        run, run_role = text, role
    return Strip([*segments, _make_segment((run, style_of(run_role), None))], width)


class Covered(Widget):
    """Its children fill it. Textual would draw its background for every changed row, only to throw that away."""

    def render_lines(self, crop: Region) -> list[Strip]:
        return []


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._lines: Sequence[Line] = ()
        self._drawn_size = (0, 0)
        self._is_stale = False

    def draw(self, width: int, height: int) -> Sequence[Line]:
        """Each line exactly `width` cells wide."""
        raise NotImplementedError

    @property
    def lines(self) -> Sequence[Line]:
        """What the widget shows, with the role of each piece."""
        return self._lines

    @property
    def text(self) -> str:
        """What the widget shows, without styles."""
        return "\n".join("".join(text for text, _ in line) for line in self._lines)

    @property
    def _is_in_sight(self) -> bool:
        """Textual counts the screen beneath the top one as current, but only a dialog lets it show through."""
        return self.is_attached and (self.screen.is_active or (self.screen.is_current and self.app.screen.is_modal))

    def redraw(self) -> None:
        """On a screen that another one hides, it waits until it is shown again."""
        width, height = self._drawn_size
        if width and not self._is_in_sight:
            self._is_stale = True
            self.refresh()
        elif width:
            old, self._lines = self._lines, self.draw(width, height)
            changed = [y for y, (was, now) in enumerate(zip_longest(old, self._lines)) if was != now]
            if len(changed) > height // 2:
                self.refresh(Region(0, changed[0], width, changed[-1] + 1 - changed[0]))
            elif changed:
                self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        width, height = size = self.size
        if size != self._drawn_size or self._is_stale:
            self._drawn_size, self._is_stale = size, False
            self._lines = self.draw(width, height)
        styles, blank = _styles_of(self.app), fit((), width)
        strips = [_strip(self._lines[y] if y < len(self._lines) else blank, styles, width) for y in crop.line_range]
        if self.app.no_color:
            for line_filter in self.get_line_filters():
                strips = [strip.apply_filter(line_filter, Color(0, 0, 0)) for strip in strips]
        return strips if crop.width == width else [strip.crop(*crop.column_span) for strip in strips]


class Pane(Canvas, can_focus=True):
    """A titled window on rows that are made on demand, with a scroll bar."""

    top = 0
    """The first row in view."""
    divided = False
    """Whether a line parts it from a pane on its left."""
    head_rows = 1
    """The title, and any column titles."""

    def title(self) -> Sequence[Piece]:
        return ()

    @property
    def row_count(self) -> int:
        raise NotImplementedError

    def rows(self, first: int, count: int, width: int) -> Sequence[Line]:
        raise NotImplementedError

    def header(self, width: int) -> Line | None:
        return None

    def header_clicked(self, column: int) -> None:
        pass

    def prepare(self, width: int) -> None:
        """Called before each drawing, with the width of a row."""

    def move(self, rows: int) -> None:
        self.scroll_rows(rows)

    def clicked(self, row: int, column: int, twice: bool) -> None:
        """A click on a row."""

    @property
    def page(self) -> int:
        return max((self._drawn_size[1] or self.size.height) - self.head_rows, 1)

    @property
    def is_active(self) -> bool:
        return self.screen.focused is self

    @property
    def last_top(self) -> int:
        return self.row_count - self.page

    def scroll_rows(self, rows: int) -> None:
        self.top = max(min(self.top + rows, self.last_top), 0)
        self.redraw()

    def bring_into_view(self, row: int, below: int = 0) -> None:
        """A step scrolls by a row. After a jump, the row stands in the upper part with its surroundings."""
        page = self.page
        last = row + min(below, page - 1)
        if not self.top - 1 <= row <= self.top + page:
            self.top = row - page // 4
        self.top = max(min(max(self.top, last - page + 1), row), 0)

    def draw(self, width: int, height: int) -> Sequence[Line]:
        inner, count = max(width - 1 - self.divided, 1), max(height - self.head_rows, 0)
        try:
            self.prepare(inner)
            self.top = max(min(self.top, self.last_top), 0)
            total, title, rows = self.row_count, self.title(), self.rows(self.top, count, inner)
        except CalviewError as error:
            total, title, rows = 0, (), [fit(line, inner) for line in paragraph(str(error), inner, "error")]
        length = max(count * count // total, 1) if total > count > 0 else 0
        start = -(-(count - length) * self.top // self.last_top) if length else 0
        left: Line = (("│", "rule"),) if self.divided else ()
        blank = fit((), inner)
        return [self._rule(title, width), *([(*header, (" ", ""))] if (header := self.header(inner)) else [])] + [
            (*left, *(rows[y] if y < len(rows) else blank), ("▐", "rule") if start <= y < start + length else (" ", ""))
            for y in range(count)
        ]

    def _rule(self, title: Sequence[Piece], width: int) -> Line:
        bar, role = ("━", "accent") if self.is_active else ("─", "rule")
        corner = bar
        if self.divided:
            corner = "┬" if self.region.y < 2 else "├"
        pieces = [(corner, "rule" if self.divided else role), (f"{bar} ", role)]
        pieces += ((cut(text, width), kind) for text, kind in title)
        return fit([*pieces, (" " + bar * (width - line_width(pieces) - 1), role)], width)

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.scroll_rows(_WHEEL_STEP)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.scroll_rows(-_WHEEL_STEP)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.x == self.size.width - 1 and self.row_count > self.page:
            self.capture_mouse()
            self._drag_to(event.y)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._drag_to(event.y)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def _drag_to(self, y: int) -> None:
        self.scroll_rows(self.last_top * (y - self.head_rows) // max(self.page - 1, 1) - self.top)

    def on_click(self, event: events.Click) -> None:
        row = self.top + event.y - self.head_rows
        if 0 < event.y < self.head_rows:
            self.header_clicked(event.x)
        elif event.y >= self.head_rows and event.x < self.size.width - 1 and row < self.row_count:
            self.clicked(row, event.x - self.divided, event.chain > 1)


class CursorPane(Pane):
    """A pane that the keys can go to."""

    def sideways(self, direction: int) -> None:
        pass

    def activate(self) -> None:
        """What Enter does."""


class Label(Canvas):
    """One line of text that changes often."""

    def __init__(self, id: str | None = None, pieces: Sequence[Piece] = ()) -> None:
        super().__init__(id=id)
        self._pieces = pieces

    def show(self, *pieces: Piece) -> None:
        self._pieces = pieces
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        return [fit(self._pieces, width)]
