"""Things to read: the keys, and the text parts of a file."""

from functools import partial

from calview.core.errors import CalviewError
from calview.tui.dialogs.dialog import Message
from calview.tui.dialogs.help import help_lines
from calview.tui.dialogs.viewer import Viewer
from calview.tui.workspace import Shell, Workspace


def show_help(workspace: Workspace, shell: Shell) -> None:
    shell.show_dialog(Message("Keys", partial(help_lines, workspace.keymap)))


def view_text(workspace: Workspace, shell: Shell) -> None:
    node = next((node for node in reversed(workspace.node.owner.lineage()) if node.is_text), None)
    if node is None:
        raise CalviewError("This is not text. Source, IL text, build options and metadata text are.")
    shell.show_dialog(Viewer(node.label, str(node.value)))
