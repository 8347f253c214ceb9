"""A list of rows of the code, to choose one to go to."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from calview.tui.dialogs.lists import ListDialog
from calview.tui.drawing.text_layout import Piece


class Spot(NamedTuple):
    row: int
    pieces: Sequence[Piece]
    footnote: str = ""


class PlaceList(ListDialog[Spot]):
    has_footnote = True

    def __init__(self, heading: str, spots: Sequence[Spot], on_choose: Callable[[int], object], start: int = 0) -> None:
        super().__init__(heading, full=True)
        self._spots, self._on_choose, self.list.cursor = spots, on_choose, start

    def all_items(self) -> Sequence[Spot]:
        return self._spots

    def line(self, item: Spot, width: int) -> Sequence[Piece]:
        return item.pieces

    def footnote(self, item: Spot) -> str:
        return item.footnote

    def choose(self, item: Spot) -> None:
        self.close(partial(self._on_choose, item.row))
