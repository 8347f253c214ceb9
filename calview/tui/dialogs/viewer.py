"""Reading the text parts of a file."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from rich.cells import chop_cells

from calview.core.text import counted, printable
from calview.tui.dialogs.dialog import Action, Dialog, TextBody
from calview.tui.drawing.text_layout import Line


class Viewer(Dialog):
    def __init__(
        self, heading: str, text: str, choices: Sequence[Action] = (), role_of: Callable[[str], str] = lambda line: ""
    ) -> None:
        """Each choice closes it. `role_of` colours a line."""
        super().__init__(heading, TextBody(self._lines), full=True)
        self._choices, self._role_of = choices, role_of
        lines = text.replace("\r\n", "\n").replace("\0", "\n").strip("\n").split("\n")
        self._text = [printable(line.expandtabs()) for line in lines]
        self.body.detail = counted(len(lines), "line")
        self._sought = self.add_field("Search")
        self._fields[0].display = False
        self._rows: list[int] = []
        self._found = -1

    def _lines(self, width: int) -> Iterator[Line]:
        digits, self._rows = len(str(len(self._text))), []
        room, row = max(width - digits - 1, 2), 0
        for index, line in enumerate(self._text):
            self._rows.append(row)
            for part, text in enumerate(chop_cells(line, room) if len(line) > room // 2 else [line]):
                row += 1
                yield (
                    (f"{'' if part else index + 1:>{digits}} ", "dim"),
                    (text, "lit" if index == self._found else self._role_of(line)),
                )

    def actions(self) -> Sequence[Action]:
        if self.focused is self._sought:
            return [
                Action("enter", "find", lambda: self._find(1)),
                Action("escape", "cancel", lambda: self._type(False)),
            ]
        steps = [Action("n", "next", lambda: self._find(1)), Action("N", "previous", lambda: self._find(-1))]
        closing = [choice._replace(run=partial(self.close, choice.run)) for choice in self._choices]
        search = Action("/", "search", lambda: self._type(True))
        return [*closing, search, *steps, Action("escape q v", "close", self.close)]

    def _type(self, on: bool) -> None:
        self._fields[0].display = on
        self.set_focus(self._sought if on else None)
        self.update()

    def _find(self, direction: int) -> None:
        word, count = self._sought.value.lower(), len(self._text)
        self._type(False)
        order = ((max(self._found, -(direction > 0)) + direction * step) % count for step in range(1, count + 1))
        found = next((index for index in order if word and word in self._text[index].lower()), None)
        self.body.detail = f"no line has '{word}'" if found is None else f"line {found + 1:,} of {count:,}"
        if found is not None:
            self._found = found
            self.body.bring_into_view(self._rows[found])
        assert isinstance(self.body, TextBody)
        self.body.remake()
