"""Finding instructions by a regular expression, across the whole file."""

from functools import partial

from calview.reports.patterns import Pattern
from calview.tui.dialogs.instructions import InstructionList
from calview.tui.state.question import Question
from calview.tui.workspace import Tool


class InstructionFinder(Tool):
    _pattern = ""

    def ask(self) -> None:
        self.shell.ask(Question("Find instructions", self._list, self._pattern, "a regular expression"))

    def _list(self, text: str) -> None:
        if not text:
            return
        pattern, self._pattern = Pattern(text, ignores_case=True), text
        self.shell.prompt.close()
        here, on_choose = self.workspace.node.owner.path, partial(self.shell.perform, "take_matches")
        self.shell.show_dialog(InstructionList(self.document, pattern, on_choose, here))
