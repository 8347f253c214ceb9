"""Editing the value under the cursor, and taking edits back."""

from collections.abc import Sequence
from pathlib import Path

from calview.core.codecs import Choice
from calview.core.errors import CalviewError, EditError
from calview.core.history import Edit
from calview.core.selectors import resolve
from calview.formats.model.listing import Code, InstructionNode
from calview.tui.dialogs.value_prompt import ValuePrompt, offer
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

        def commit(text: str) -> None:
            workspace.apply(lambda: workspace.document.set(node, text))

        shell.ask(ValuePrompt(workspace, shell, node, commit).question)


def choose(workspace: Workspace, shell: Shell, choice: Choice) -> None:
    offer(shell, node := workspace.node.owner, choice.name)
    if not isinstance(node, InstructionNode):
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
    if edits[0].path != workspace.node.owner.path and not _is_in_view(workspace, edits[0]):
        workspace.go_to_path(edits[0].path)


def _is_in_view(workspace: Workspace, edit: Edit) -> bool:
    """The cursor is in code that was assembled anew, or that has moved to where the edit's path does not lead."""
    code = workspace.node.owner.nearest(Code)
    if code is None or code.path not in (edit.path, *(effect.path for effect in edit.effects)):
        return False
    return edit.path == code.path or resolve(workspace.document.root, edit.path) is None
