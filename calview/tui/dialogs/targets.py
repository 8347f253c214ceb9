"""The code objects in a file."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from calview.core.node import Node
from calview.core.walking import find_all
from calview.formats.image import CodeObject
from calview.tui.dialogs.surveys import Survey
from calview.tui.lines import Piece

if TYPE_CHECKING:
    from calview.tui.screen import Explorer


class TargetList(Survey[CodeObject]):
    noun = "code object"

    def __init__(self, explorer: "Explorer") -> None:
        super().__init__("Targets", explorer)

    def survey(self, root: Node) -> Iterator[CodeObject | None]:
        return find_all(root, CodeObject)

    def line(self, item: CodeObject, width: int) -> Sequence[Piece]:
        return [(str(item.target), "")]

    def choose(self, item: CodeObject) -> None:
        self.go_to(item.path)
