"""Why the text from the editor was not taken."""

from collections.abc import Callable, Iterable, Sequence

from calview.core.errors import CalviewError, SourceError
from calview.core.text import printable
from calview.tui.dialogs.dialog import Action, Dialog, TextBody
from calview.tui.drawing.text_layout import Line, paragraph

_CONTEXT = 2


class SourceMistake(Dialog):
    def __init__(
        self, error: CalviewError, text: str, kept: str, again: Callable[[], None], discard: Callable[[], None]
    ) -> None:
        super().__init__("Nothing was changed", TextBody(self._lines))
        self._error, self._text, self._kept, self._again, self._discard = error, text, kept, again, discard

    def _lines(self, width: int) -> Iterable[Line]:
        error = self._error
        yield from paragraph(f"✗ {error}", width, "error")
        yield ()
        if isinstance(error, SourceError) and error.line:
            first = max(error.line - _CONTEXT, 1)
            for number, line in enumerate(self._text.split("\n")[first - 1 : error.line + _CONTEXT], first):
                shown = printable(line.rstrip("\r").replace("\t", " "))
                yield ((f"{number:>6}  ", "dim"), (shown, "" if number == error.line else "dim"))
                if number == error.line and error.column:
                    yield (("^".rjust(8 + error.column), "error"),)
            yield ()
        yield from paragraph(self._kept, width, "dim")

    def actions(self) -> Sequence[Action]:
        return [
            Action("enter E", "edit it again", lambda: self.close(self._again)),
            Action("d", "discard the text", lambda: self.close(self._discard)),
            Action("escape q", "later", self.close),
        ]
