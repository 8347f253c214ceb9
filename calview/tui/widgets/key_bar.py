"""The footer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual import events

from calview.tui.drawing.canvas import Canvas
from calview.tui.drawing.text_layout import Line, Piece, fit, line_width


class Hint(NamedTuple):
    key: str
    words: str
    run: Callable[[], object] | None = None


class KeyBar(Canvas):
    """Keys and what they do. Each can be clicked. The last two are shown whatever the width."""

    def __init__(self, hints: Sequence[Hint] = ()) -> None:
        super().__init__()
        self._hints = hints
        self._ends: list[tuple[int, Hint]] = []

    def show(self, hints: Sequence[Hint]) -> None:
        is_same = [hint[:2] for hint in hints] == [hint[:2] for hint in self._hints]
        self._hints = hints
        if not is_same:
            self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        hints = list(self._hints)
        while len(hints) > 2 and sum(len(hint.key) + len(hint.words) + 3 for hint in hints) > width:
            del hints[-3]
        pieces: list[Piece] = []
        self._ends = []
        for hint in hints:
            pieces += [(f" {hint.key}", "accent"), (f" {hint.words} ", "")]
            self._ends.append((line_width(pieces), hint))
        return [fit(pieces, width, "bar")]

    def on_click(self, event: events.Click) -> None:
        shown = next((hint for end, hint in self._ends if event.x < end), None)
        hint = next((hint for hint in self._hints if shown and hint[:2] == shown[:2]), None)
        if hint and hint.run:
            hint.run()
