"""What all dialogs share: a box with a scrolling body, optional fields to type in, and a bar of keys."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from calview.core.errors import CalviewError
from calview.tui.drawing.canvas import Label, Pane
from calview.tui.drawing.text_layout import Line, Piece, fit, paragraph
from calview.tui.widgets.key_bar import Hint, KeyBar

_FAR = 1 << 62
_BOX_WIDTH = 120
_FRAME = 2
_FIELD_LABEL_WIDTH = 12


class Action(NamedTuple):
    keys: str
    """The first is shown."""
    words: str
    run: Callable[[], object]


class Body(Pane, can_focus=False):
    heading = ""
    detail = ""

    @property
    def is_active(self) -> bool:
        return True

    def title(self) -> Sequence[Piece]:
        return ((self.heading, "bold"), (f" · {self.detail}" if self.detail else "", "dim"))


class TextBody(Body):
    """Lines that depend on the width."""

    def __init__(self, lines: Callable[[int], Iterable[Line]]) -> None:
        super().__init__()
        self._make = lines
        self._text: list[Line] = []
        self._width = 0

    def remake(self) -> None:
        self._width = 0
        self.redraw()

    def prepare(self, width: int) -> None:
        if width != self._width:
            self._width, self._text = width, list(self._make(width - 1))

    @property
    def row_count(self) -> int:
        return len(self._text)

    def rows(self, first: int, count: int, width: int) -> Sequence[Line]:
        return [fit(((" ", ""), *line), width) for line in self._text[first : first + count]]


class Dialog(ModalScreen[None]):
    AUTO_FOCUS = ""

    def __init__(self, heading: str, body: Body, *, full: bool = False) -> None:
        super().__init__(classes="-full" if full else "")
        self.body = body
        body.heading = heading
        self._fields: list[Horizontal] = []
        self.above: list[Widget] = []
        self.below: list[Widget] = []
        self._key_bar = KeyBar()
        self._box = Vertical(id="box")
        self._is_closed = False

    def actions(self) -> Sequence[Action]:
        return [Action("escape q", "close", self.close)]

    def add_field(self, label: str, value: str = "", placeholder: str = "") -> Input:
        field = Input(value, placeholder, compact=True)
        field.cursor_blink = False
        caption = Label(pieces=[(f" {label}", "accent")])
        caption.styles.width = _FIELD_LABEL_WIDTH
        self._fields.append(Horizontal(caption, field, classes="field"))
        return field

    def compose(self) -> ComposeResult:
        with self._box:
            yield from (*self.above, self.body, *self.below)
            yield from self._fields
            yield self._key_bar

    def on_mount(self) -> None:
        self.update()
        shown = [row for row in self._fields if row.display]
        self.set_focus(shown[0].query_one(Input) if shown else None)

    def on_resize(self) -> None:
        self.update()

    def update(self) -> None:
        """Draw again, in a box just tall enough for the text."""
        named = (action for action in self.actions() if action.words)
        self._key_bar.show([Hint(_shown(one.keys), one.words, partial(self.run_safely, one.run)) for one in named])
        if isinstance(self.body, TextBody) and not self.has_class("-full"):
            self.body.remake()
            self.body.prepare(min(self.app.size.width, _BOX_WIDTH) - _FRAME - 1)
            self._box.styles.height = self.body.row_count + sum(row.display for row in self._fields) + _FRAME + 3
        self.body.redraw()

    def run_safely(self, action: Callable[[], object]) -> None:
        try:
            action()
        except CalviewError as error:
            self.refuse(str(error))

    def refuse(self, message: str) -> None:
        self.body.detail = message
        self.body.redraw()

    def close(self, then: Callable[[], object] | None = None) -> None:
        if not self._is_closed:
            self._is_closed = True
            self.dismiss()
            if then:
                then()

    def take_key(self, event: events.Key) -> bool:
        """While a field has the focus, letters and the keys that move within it are its own."""
        is_typing = isinstance(self.focused, Input)
        if is_typing and (event.is_printable or event.key in ("home", "end", "left", "right", "backspace")):
            return False
        names = {event.key, event.character} | ({"escape"} if event.key == "ctrl+c" else set())
        if action := next((action for action in self.actions() if names & set(action.keys.split())), None):
            self.run_safely(action.run)
            return True
        page = self.body.page
        steps = {"up k": -1, "down j": 1, "pageup": -page, "pagedown space": page, "home g": -_FAR, "end G": _FAR}
        rows = next((rows for keys, rows in steps.items() if event.key in keys.split()), None)
        if rows is not None:
            self.body.move(rows)
        return rows is not None


def _shown(keys: str) -> str:
    key = keys.split()[0]
    return {"escape": "Esc"}.get(key) or (key if len(key) == 1 else key.title().replace("+", "-"))


class Message(Dialog):
    """Some text and a choice. Every choice closes it."""

    def __init__(
        self,
        heading: str,
        lines: Callable[[int], Iterable[Line]] | str,
        choices: Sequence[Action] = (),
        otherwise: str = "close",
    ) -> None:
        text = lines
        super().__init__(heading, TextBody((lambda width: paragraph(text, width)) if isinstance(text, str) else text))
        self._choices, self._otherwise = choices, otherwise

    def actions(self) -> Sequence[Action]:
        closing = [choice._replace(run=partial(self.close, choice.run)) for choice in self._choices]
        return [*closing, Action("escape n" if closing else "escape q enter ?", self._otherwise, self.close)]
