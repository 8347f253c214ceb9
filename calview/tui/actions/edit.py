"""Editing the value under the cursor, and taking edits back."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from calview.core.codecs import Choice
from calview.core.errors import CalviewError, EditError
from calview.core.history import Edit
from calview.core.node import Node
from calview.formats.model.listing import InstructionNode
from calview.tui.state.edit_preview import Preview, outcome_of, preview_of, previewed_instruction
from calview.tui.state.question import Question
from calview.tui.workspace import Shell, Workspace


def edit(workspace: Workspace, shell: Shell) -> None:
    node = workspace.node.owner
    if shell.is_in_bytes or (node.is_text and not node.text):
        shell.perform("edit_bytes" if shell.is_in_bytes else "view")
        return
    workspace.require_writable()
    if not node.editable:
        raise EditError(node.error or f"{node.label} has no value of its own. Unfold it and choose a field.")
    if node.size and not node.text and isinstance(node.value, bytes):
        shell.enter_bytes()
        shell.say("These are plain bytes: type hexadecimal digits over them. Tab leaves the pane.")
    else:
        shell.ask(_ValuePrompt(workspace, shell, node).question)


class _ValuePrompt:
    def __init__(self, workspace: Workspace, shell: Shell, node: Node) -> None:
        self._workspace, self._shell, self._node = workspace, shell, node
        self._initial = node.text.strip() if isinstance(node, InstructionNode) else node.text
        closed = partial(workspace.preview, None)
        self.question = Question(f"{node.name} =", self._commit, self._initial, "", self._changed, self._step, closed)

    def _changed(self, text: str) -> None:
        self._show(preview_of(self._node, text, all_choices=text == self._initial))

    def _show(self, preview: Preview) -> None:
        self._workspace.preview(preview)
        self._shell.prompt.tell(*outcome_of(preview))
        if preview.node.nearest(InstructionNode) and preview.splices:
            self._shell.after_a_pause(partial(self._show_instruction, preview))

    def _show_instruction(self, preview: Preview) -> None:
        if self._workspace.overlays.preview is preview:
            preview.holder_text = previewed_instruction(self._workspace.document, preview)
            self._workspace.overlays_changed()

    def _step(self, direction: int) -> None:
        preview = self._workspace.overlays.preview
        if preview and preview.choices:
            index = 0 if preview.chosen is None else max(min(preview.chosen + direction, len(preview.choices) - 1), 0)
            self._shell.prompt.fill(preview.choices[index].name)
            stepped = preview_of(preview.node, preview.choices[index].name, all_choices=True)
            stepped.choices, stepped.chosen = preview.choices, index
            self._show(stepped)

    def _commit(self, text: str) -> None:
        preview = preview_of(self._node, text, all_choices=False)
        if preview.word is None and not preview.error and preview.choices:
            # Part of a name takes the entry that the list has marked.
            text = preview.choices[0].name
        self._workspace.apply(lambda: self._workspace.document.set(self._node, text))


def choose(workspace: Workspace, shell: Shell, choice: Choice) -> None:
    shell.prompt.fill(choice.name)
    shell.prompt.submit()


def replace_from_file(workspace: Workspace, shell: Shell) -> None:
    from calview.reports.replacing import replacement_for, takes_a_file

    workspace.require_writable()
    node = workspace.node.owner
    if not takes_a_file(node):
        raise EditError("Only a whole code object, code and other raw bytes can be replaced from a file.")

    def replace(name: str) -> None:
        data = replacement_for(node, Path(name.strip()).expanduser())
        workspace.apply(lambda: workspace.document.set(node, data))

    shell.ask(Question(f"Replace {node.label} with the file", replace))


def undo(workspace: Workspace, shell: Shell) -> None:
    _travel(workspace, workspace.document.undo(), "Undid", "There is nothing to undo.")


def redo(workspace: Workspace, shell: Shell) -> None:
    _travel(workspace, workspace.document.redo(), "Redid", "There is nothing to redo.")


def _travel(workspace: Workspace, edits: Sequence[Edit], verb: str, otherwise: str) -> None:
    if not edits:
        raise CalviewError(otherwise)
    workspace.announce(edits, verb)
    if edits[0].path != workspace.node.owner.path:
        workspace.go_to_path(edits[0].path)
