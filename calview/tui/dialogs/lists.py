"""A dialog with a list to choose from, of any length."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from textual.widgets import Input

from calview.tui.dialogs.dialog import Action, Body, Dialog
from calview.tui.drawing.canvas import Canvas
from calview.tui.drawing.text_layout import Line, Piece, fit, paragraph

Item = TypeVar("Item")

_FOOTNOTE_LINES = 4


class ListBody(Body, Generic[Item]):
    """Above the rows there may be column titles, and below them a note on the row under the cursor."""

    def __init__(self, dialog: "ListDialog[Item]") -> None:
        super().__init__()
        self._dialog = dialog
        self.items: Sequence[Item] = ()
        self.cursor = 0
        self.head_rows = 1 + dialog.has_header

    @property
    def row_count(self) -> int:
        return len(self.items)

    def header(self, width: int) -> Line | None:
        return fit(((" ", ""), *self._dialog.header(width - 1)), width) if self._dialog.has_header else None

    def header_clicked(self, column: int) -> None:
        self._dialog.header_clicked(column - 1, self.size.width - 2)

    @property
    def current(self) -> Item | None:
        return self.items[self.cursor] if self.cursor < len(self.items) else None

    def rows(self, first: int, count: int, width: int) -> Sequence[Line]:
        if not self.items:
            return [fit(((" ", ""), *line), width) for line in paragraph(self._dialog.when_empty(), width - 1, "dim")]
        lines = []
        for index, item in enumerate(self.items[first : first + count], first):
            here = index == self.cursor
            lines.append(
                fit(
                    (("▌" if here else " ", "accent"), *self._dialog.line(item, width - 1)),
                    width,
                    "cursor" if here else "",
                )
            )
        return lines

    def move(self, rows: int) -> None:
        self.cursor = max(min(self.cursor + rows, len(self.items) - 1), 0)
        self.bring_into_view(self.cursor)
        self._dialog.update()

    def clicked(self, row: int, column: int, twice: bool) -> None:
        self.move(row - self.cursor)
        if twice:
            self._dialog.accept()


class ListDialog(Dialog, Generic[Item]):
    verb = "go there"
    filters_as_typed = False
    """Otherwise `/` opens the filter, and letters are commands."""
    has_header = has_footnote = False

    def __init__(self, heading: str, *, full: bool = False, field: str = "Filter") -> None:
        self.list = ListBody(self)
        super().__init__(heading, self.list, full=full)
        self.filter = self.add_field(field)
        self._filter_row = self._fields[0]
        self._filter_row.display = self.filters_as_typed
        if self.has_footnote:
            self._footnote = Footnote()
            self.below.append(self._footnote)

    def all_items(self) -> Sequence[Item]:
        raise NotImplementedError

    def line(self, item: Item, width: int) -> Sequence[Piece]:
        raise NotImplementedError

    def header(self, width: int) -> Sequence[Piece]:
        return ()

    def header_clicked(self, column: int, width: int) -> None:
        pass

    def words_of(self, item: Item) -> str:
        """What the filter looks at."""
        return "".join(text for text, _ in self.line(item, 1000))

    def footnote(self, item: Item) -> str:
        return ""

    def when_empty(self) -> str:
        return "Nothing matches."

    def choose(self, item: Item) -> None:
        raise NotImplementedError

    def kept(self, items: Sequence[Item]) -> Sequence[Item]:
        words = self.filter.value.lower().split()
        if not words:
            return items
        return [item for item in items if (text := self.words_of(item).lower()) and all(word in text for word in words)]

    def refill(self, *, rewind: bool = False) -> None:
        self.list.items = self.kept(self.all_items())
        self.list.move(-self.list.cursor if rewind else 0)

    def update(self) -> None:
        super().update()
        if self.has_footnote:
            current = self.list.current
            self._footnote.show("" if current is None else self.footnote(current))

    def on_mount(self) -> None:
        self.refill()

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self.refill(rewind=True)

    def accept(self) -> None:
        self.run_safely(self._accept)

    def _accept(self) -> None:
        if (current := self.list.current) is not None:
            self.choose(current)

    def extra_actions(self) -> Sequence[Action]:
        return ()

    def actions(self) -> Sequence[Action]:
        accept = Action("enter", self.verb, self._accept)
        if self.filters_as_typed:
            return [accept, *self.extra_actions(), Action("escape", "cancel", self.close)]
        if self.focused is self.filter:
            return [accept, Action("tab escape", "back to the list", lambda: self._type(False))]
        return [accept, Action("/", "filter", lambda: self._type(True)), *self.extra_actions(), *super().actions()]

    def _type(self, on: bool) -> None:
        self._filter_row.display = on or bool(self.filter.value)
        self.set_focus(self.filter if on else None)
        self.update()


class Footnote(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.styles.height = _FOOTNOTE_LINES + 1
        self._note = ""

    def show(self, note: str) -> None:
        self._note = note
        self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        lines = [line for part in self._note.split("\n") for line in paragraph(part, width - 2)]
        return [fit([("─" * width, "rule")], width), *(fit(((" ", ""), *line), width) for line in lines)]
