"""What differs from the second file, as a list that leads to each place."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from calview.core.document import Document
from calview.core.node import Node
from calview.reports.diff import Change
from calview.tui.dialogs.dialog import Action
from calview.tui.dialogs.streaming_list import OnChoose, StreamingList
from calview.tui.drawing.text_layout import Piece, short_path

_SIGNS = {"changed": ("≠ ", "accent"), "added": ("+ ", "accent"), "removed": ("- ", "error")}


class DifferenceList(StreamingList[Change]):
    noun = "difference"

    def __init__(
        self,
        document: Document,
        on_choose: OnChoose,
        other_name: str,
        changes: Callable[[Node], Iterator[Change | None]],
        path_of: Callable[[Change], str],
        export: Callable[[], object],
    ) -> None:
        self._changes, self._path_of, self._export = changes, path_of, export
        super().__init__(f"Differences from {other_name}", document, on_choose)

    def survey(self, root: Node) -> Iterator[Change | None]:
        return self._changes(root)

    def line(self, item: Change, width: int) -> Sequence[Piece]:
        """The end of a path says what changed, so its start goes first."""
        room = width // 2 - 2
        place = short_path(_place(item), room)
        words = item.describe().removeprefix(f"{item.kind}: ")
        return [_SIGNS[item.kind], (f"{place:<{room}}  ", "bold"), (words, "changed" if item.grew else "")]

    def words_of(self, item: Change) -> str:
        return f"{_place(item)} {item.describe()} {item.subject}"

    def footnote(self, item: Change) -> str:
        return f"{item.describe()}\n{_place(item)}"

    def extra_actions(self) -> Sequence[Action]:
        return [Action("X", "as a patch", partial(self.close, self._export))]

    def choose(self, item: Change) -> None:
        self.go_to(self._path_of(item))


def _place(change: Change) -> str:
    """A resource or a line of text may have no node of its own."""
    return f"{change.within}/{change.name}" if change.name else change.path
