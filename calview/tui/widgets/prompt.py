"""The line in which a value, a search or a place is typed."""

from collections.abc import Callable, Sequence

from textual import events

from calview.core.errors import CalviewError
from calview.tui.drawing.canvas import Canvas
from calview.tui.drawing.text_layout import Line, Piece, cut, fit, line_width, width_of
from calview.tui.state.question import LINE_BREAK, Question
from calview.tui.widgets.typed_line import TypedLine

_NARROWEST_FIELD = 12
_STEPS = {"up": -1, "shift+tab": -1, "down": 1, "tab": 1}


class Prompt(Canvas):
    def __init__(self, on_close: Callable[[], None], on_refusal: Callable[[CalviewError], None]) -> None:
        super().__init__(id="prompt")
        self.question: Question | None = None
        self._on_close, self._on_refusal = on_close, on_refusal
        self._typed = TypedLine()
        self._outcome: Sequence[Piece] = ()
        self._first_shown = self._margin = 0

    def open(self, question: Question) -> None:
        self.question, self._first_shown = question, 0
        self.display = True
        self.fill(question.initial)
        self._answer_change()

    def fill(self, text: str) -> None:
        """Put in text that typing replaces."""
        self._typed = TypedLine(text)

    def tell(self, *pieces: Piece) -> None:
        self._outcome = pieces
        self.redraw()

    def _answer_change(self) -> None:
        if self.question and self.question.changed:
            self.question.changed(self._typed.text)
        elif self.question:
            self.tell((self.question.hint, "dim"))

    def take_key(self, event: events.Key) -> None:
        before = self._typed.text
        if event.key == "enter":
            self.submit()
        elif event.key in ("escape", "ctrl+c"):
            self.close()
        elif event.key in _STEPS and self.question and self.question.step:
            self.question.step(_STEPS[event.key])
        elif event.character and event.is_printable:
            self.type_text(event.character)
        elif self._typed.press(event.key) and self._typed.text != before:
            self._answer_change()
        else:
            self.redraw()

    def type_text(self, text: str) -> None:
        self._typed.insert(text)
        self._answer_change()

    def paste(self, text: str) -> None:
        joint = LINE_BREAK if self.question and self.question.takes_lines else " "
        self.type_text(joint.join(line.replace("\t", " ") for line in text.strip().splitlines()))

    def submit(self) -> None:
        question = self.question
        if question is None:
            return
        try:
            question.submit(self._typed.text)
        except CalviewError as error:
            self._on_refusal(error)
        else:
            if self.question is question:
                self.close()

    def close(self) -> None:
        question, self.question = self.question, None
        self.display = False
        if question and question.closed:
            question.closed()
        self._on_close()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        typed = self._typed
        label = f" {cut(self.question.label, width // 2)} " if self.question else ""
        self._margin = width_of(label)
        room = max(width - self._margin - 1, 2)
        wanted = max(width_of(typed.text) + 2, _NARROWEST_FIELD, room // 2 if not self._is_live else 0)
        size = min(wanted, max(room - line_width(self._outcome) - 1, room * 2 // 3))
        self._first_shown = first = max(min(self._first_shown, typed.cursor), typed.cursor - size + 2, 0)
        role = "lit" if typed.is_selected else ""
        before, rest = typed.text[first : typed.cursor], typed.text[typed.cursor :]
        field = fit([(before, role), (rest[:1] or " ", "reverse"), (rest[1:], role)], size, "" if role else "bar")
        return [fit([(label, "accent"), *field, (" ", ""), *self._outcome], width)]

    @property
    def _is_live(self) -> bool:
        return self.question is not None and self.question.changed is not None

    def on_click(self, event: events.Click) -> None:
        self._typed.move_to(self._first_shown + event.x - self._margin)
        self.redraw()
