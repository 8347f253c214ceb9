"""The line in which a value, a search or a place is typed."""

from collections.abc import Callable
from typing import NamedTuple

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input

from calview.core.errors import CalviewError
from calview.tui.bars import Label
from calview.tui.lines import Piece, cut, width_of


class Question(NamedTuple):
    label: str
    submit: Callable[[str], object]
    """May raise CalviewError, which keeps the prompt open."""
    initial: str = ""
    hint: str = ""
    changed: Callable[[str], object] | None = None
    step: Callable[[int], object] | None = None
    """Up and down."""
    closed: Callable[[], object] | None = None


class Prompt(Horizontal):
    def __init__(self, on_close: Callable[[], None], on_refusal: Callable[[CalviewError], None]) -> None:
        super().__init__(id="prompt")
        self.question: Question | None = None
        self._on_close, self._on_refusal = on_close, on_refusal
        self._label, self._outcome = Label("label"), Label("outcome")
        self.input = Input(compact=True, select_on_focus=False)
        self.input.cursor_blink = False
        self._seen = ""

    def compose(self) -> ComposeResult:
        yield self._label
        yield self.input
        yield self._outcome

    def open(self, question: Question, width: int) -> None:
        self.question = question
        label = f" {cut(question.label, width // 3)} "
        self._label.styles.width = width_of(label)
        self._label.show((label, "accent"))
        is_short = question.changed is not None and len(question.initial) <= 12
        self.input.styles.width = (
            max(width // 6, 14)
            if is_short
            else max(width // 2, width - len(question.hint) - len(label) - 2 if question.hint else 0)
        )
        self.tell((question.hint, "dim"))
        self.display = True
        self.fill(question.initial)
        if question.changed:
            question.changed(question.initial)

    def fill(self, text: str) -> None:
        """Put in text that typing replaces."""
        self._seen = self.input.value = text
        self.input.select_all()

    def tell(self, *pieces: Piece) -> None:
        self._outcome.show((" ", ""), *pieces)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        if self.question and self.input.value != self._seen:
            self._seen = self.input.value
            if self.question.changed:
                self.question.changed(self._seen)
            else:
                self.tell((self.question.hint, "dim"))

    def submit(self) -> None:
        question = self.question
        if question is None:
            return
        try:
            question.submit(self.input.value)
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
