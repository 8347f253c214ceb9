"""The line below the panes: the path of the cursor, or a message."""

from collections.abc import Sequence

from textual import events

from calview.tui.drawing.canvas import Canvas
from calview.tui.drawing.text_layout import Line, line_width, short_path, spread, wrap
from calview.tui.workspace import Movement, Workspace

_MOST_MESSAGE_LINES = 4


class StatusBar(Canvas):
    """The path of the cursor, or a message until the next key."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(id="status")
        self._workspace = workspace
        self.message = ""
        self.tally = ""
        self._role = ""
        self._height = 1
        workspace.moved.subscribe(self._follow)

    def _follow(self, movement: Movement) -> None:
        self.redraw()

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
        tally = [(f" {self.tally} " if self.tally else "", "accent")]
        if not self.message:
            path = self._workspace.node.owner.path
            return [spread([(" " + short_path(path, width - 2 - line_width(tally)), "dim")], tally, width)]
        sign = " ✗ " if self._role == "error" else " "
        return [
            spread(
                [(" " * len(sign) if number else sign, self._role), (text, self._role)], () if number else tally, width
            )
            for number, text in enumerate(self._wrapped(width))
        ]
