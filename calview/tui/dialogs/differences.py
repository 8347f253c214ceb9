"""What differs from the second file, as a list that leads to each place."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from calview.core.node import Node
from calview.reports.diff import Change
from calview.tui.dialogs.surveys import Survey
from calview.tui.lines import Piece, short_path

if TYPE_CHECKING:
    from calview.tui.screen import Explorer

_SIGNS = {"changed": ("≠ ", "accent"), "added": ("+ ", "accent"), "removed": ("- ", "error")}


class DifferenceList(Survey[Change]):
    noun = "difference"

    def __init__(self, explorer: "Explorer", other_name: str) -> None:
        super().__init__(f"Differences from {other_name}", explorer)

    def survey(self, root: Node) -> Iterator[Change | None]:
        return self.explorer.comparison.changes(root)

    def line(self, item: Change, width: int) -> Sequence[Piece]:
        """The end of a path says what changed, so its start goes first."""
        room = width // 2 - 2
        place = short_path(_place(item), room)
        words = item.describe().removeprefix(f"{item.kind}: ")
        return [_SIGNS[item.kind], (f"{place:<{room}}  ", "bold"), (words, "changed" * item.grew)]

    def words_of(self, item: Change) -> str:
        return f"{_place(item)} {item.describe()} {item.subject}"

    def footnote(self, item: Change) -> str:
        return f"{item.describe()}\n{_place(item)}"

    def choose(self, item: Change) -> None:
        self.go_to(self.explorer.comparison.stop_at(item))


def _place(change: Change) -> str:
    """A resource or a line of text may have no node of its own."""
    return f"{change.within}/{change.name}" if change.name else change.path
