"""The prompt for a value or an instruction, which shows what the text would do as it is typed."""

from collections.abc import Callable
from functools import partial

from calview.core.history import Action
from calview.core.node import Node
from calview.formats.model.listing import InstructionNode
from calview.tui.state.edit_preview import Preview, outcome_of, preview_of, previewed_instruction
from calview.tui.state.question import LINE_BREAK, Question
from calview.tui.workspace import Shell, Workspace


class ValuePrompt:
    def __init__(
        self, workspace: Workspace, shell: Shell, node: Node, commit: Callable[[str], object], action: Action = "set"
    ) -> None:
        self._workspace, self._shell, self._node, self._commit, self._action = workspace, shell, node, commit, action
        self._is_code, self._initial = isinstance(node, InstructionNode), node.text
        if isinstance(node, InstructionNode):
            typed = node.statement if node.listing.isa == "gcn" and node.known else node.text.strip()
            self._initial = typed if action == "set" else ""
        label = f"{node.name} =" if action == "set" else f"Insert after {node.name}:"
        closed = partial(workspace.preview, None)
        self.question = Question(
            label, self._submit, self._initial, "", self._changed, self._step, closed, self._is_code
        )

    def _preview_of(self, text: str, *, all_choices: bool) -> Preview:
        if self._action == "insert" and not text.strip():
            return Preview(self._node)
        return preview_of(self._node, self._lines(text), all_choices=all_choices, action=self._action)

    def _changed(self, text: str) -> None:
        self._show(self._preview_of(text, all_choices=text == self._initial))

    def _show(self, preview: Preview) -> None:
        self._workspace.preview(preview)
        self._shell.prompt.tell(*outcome_of(preview))
        if preview.node.nearest(InstructionNode) and preview.splices and self._action == "set":
            self._shell.after_a_pause(partial(self._show_instruction, preview))

    def _show_instruction(self, preview: Preview) -> None:
        if self._workspace.overlays.preview is preview:
            preview.holder_text = previewed_instruction(self._workspace.document, preview)
            self._workspace.overlays_changed()

    def _step(self, direction: int) -> None:
        preview = self._workspace.overlays.preview
        if preview and preview.choices:
            index = 0 if preview.chosen is None else max(min(preview.chosen + direction, len(preview.choices) - 1), 0)
            offer(self._shell, preview.node, name := preview.choices[index].name)
            stepped = self._preview_of(name, all_choices=True)
            stepped.choices, stepped.chosen = preview.choices, index
            self._show(stepped)

    def _submit(self, text: str) -> None:
        preview = self._preview_of(text, all_choices=False)
        if preview.word is None and not preview.error and preview.choices and not self._is_code:
            # Part of a name takes the entry that the list has marked.
            text = preview.choices[0].name
        self._commit(self._lines(text))

    def _lines(self, text: str) -> str:
        return text.replace(LINE_BREAK, "\n") if self._is_code else text


def offer(shell: Shell, node: Node, name: str) -> None:
    """Typing replaces a value's name, and goes on after a mnemonic."""
    if isinstance(node, InstructionNode):
        shell.prompt.fill("")
        shell.prompt.type_text(name)
    else:
        shell.prompt.fill(name)
