"""The lines above and below the panes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual import events

from calview.api import image_of
from calview.core.document import Document
from calview.core.text import counted
from calview.formats.image import CodeObject
from calview.tui.canvas import Canvas
from calview.tui.lines import Line, Piece, cut_start, fit, line_width, short_path, spread, wrap

_MOST_MESSAGE_LINES = 4


class TitleBar(Canvas):
    def __init__(self, document: Document) -> None:
        super().__init__(id="title")
        self._document = document
        self._within = ""
        self.compared_with = ""

    def show(self, code_object: CodeObject | None) -> None:
        """Inside a library, the title says which code object the cursor is in."""
        is_nested = not isinstance(self._document.root, CodeObject)
        within = f" › {code_object.target or ''} · {code_object.format}" if code_object and is_nested else ""
        if within != self._within:
            self._within = within
            self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        document = self._document
        changes = counted(max(len(document.unsaved_edits()), 1), "change") if document.modified else ""
        state = (f" {changes or 'read-only' * document.read_only} ", "changed" if changes else "dim")
        about = image_of(document).format + self._within if self._within else document.root.summary
        other = (f" ≠ {cut_start(self.compared_with, width // 5)} " * bool(self.compared_with), "accent")
        name = cut_start(document.name.rpartition("/")[2], width // 3)
        left = [(" calview  ", "accent"), (name, "bold"), (" ●" * document.modified, "changed")]
        return [spread([*left, (f"  {about}", "")], [other, state], width, "bar")]


class StatusBar(Canvas):
    """The path of the cursor, or a message until the next key."""

    def __init__(self) -> None:
        super().__init__(id="status")
        self.path = ""
        self.message = ""
        self.tally = ""
        self._role = ""
        self._height = 1

    def say(self, message: str, role: str, width: int) -> None:
        self.message, self._role = message, role
        self._fit_height(width)
        self.redraw()

    def on_resize(self, event: events.Resize) -> None:
        self._fit_height(event.size.width)

    def _wrapped(self, width: int) -> list[str]:
        return wrap(" ".join(self.message.split("\n  ")), width - 4 - len(self.tally))[:_MOST_MESSAGE_LINES]

    def _fit_height(self, width: int) -> None:
        height = max(len(self._wrapped(width)), 1) if self.message and width else 1
        if height != self._height:
            self.styles.height = self._height = height

    def draw(self, width: int, height: int) -> Sequence[Line]:
        tally = [(f" {self.tally} " * bool(self.tally), "accent")]
        if not self.message:
            return [spread([(" " + short_path(self.path, width - 2 - line_width(tally)), "dim")], tally, width)]
        sign = " ✗ " if self._role == "error" else " "
        return [
            spread(
                [(" " * len(sign) if number else sign, self._role), (text, self._role)], () if number else tally, width
            )
            for number, text in enumerate(self._wrapped(width))
        ]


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
