"""Taking things out: to the clipboard, or to a new file."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from calview.api import DEMO_PREFIX
from calview.core.document import Document
from calview.core.errors import CalviewError, NoRoomError
from calview.core.history import Edit
from calview.core.node import Node
from calview.core.saving import write_chunks
from calview.core.text import counted
from calview.formats.model.settings import settings_of
from calview.reports.extraction import FileNames
from calview.reports.script import naming_options, set_command
from calview.tui.dialogs.dialog import Action, Message
from calview.tui.dialogs.refusal import refusal
from calview.tui.dialogs.viewer import Viewer
from calview.tui.drawing.text_layout import Line, paragraph
from calview.tui.state.question import Question
from calview.tui.workspace import Shell, Workspace

# Terminals drop longer clipboard sequences.
_MOST_BYTES_COPIED = 32 << 10
_PATCH_ROLES = {"+": "good", "-": "error", " ": "", ".": "dim", "(": "dim"}


def copy(workspace: Workspace, shell: Shell) -> None:
    node = workspace.node.owner
    texts = {
        "path": node.path,
        "value": str(node.value) if node.is_text else node.text,
        "bytes": node.data.hex(" ") if node.size <= _MOST_BYTES_COPIED else "",
        "offset": f"0x{node.offset:x}" if node.size else "",
    }
    offered = {what: text for what, text in texts.items() if text}
    choices = [
        Action("p y enter" if what == "path" else what[0], what, partial(shell.copy_text, text, f"the {what}"))
        for what, text in offered.items()
    ]

    def lines(width: int) -> list[Line]:
        return [((f"{what[0]}  ", "accent"), (f"{what:<8}", "dim"), (text, "")) for what, text in offered.items()]

    shell.show_dialog(Message("Copy", lines, choices, "cancel"))


def _new_file(name: str) -> Path:
    if not name.strip():
        raise CalviewError("A file name is needed.")
    path = Path(os.path.expanduser(name.strip()))
    if os.path.lexists(path):
        raise CalviewError(f"{path} exists. Choose another name.")
    return path


def extract(workspace: Workspace, shell: Shell, node: Node | None = None) -> None:
    chosen = node or workspace.node.owner
    if not chosen.size:
        raise CalviewError(f"{chosen.label} has no bytes.")

    def write(name: str) -> None:
        write_chunks(path := _new_file(name), chosen.source.content.chunks(chosen.offset, chosen.size))
        shell.say(f"Wrote {counted(chosen.size, 'byte')} to {path}.", "good")

    shell.ask(Question(f"Write {counted(chosen.size, 'byte')} to", write, FileNames().name_for(chosen)))


def offer_extraction(workspace: Workspace, shell: Shell, error: NoRoomError) -> None:
    accept = partial(shell.guarded, lambda: extract(workspace, shell, workspace.document.node(error.path)))
    choices = [Action("w enter", "extract the code object", accept)]
    shell.show_dialog(Message("There is no room for this edit", str(error), choices, "cancel"))


def export_edits(workspace: Workspace, shell: Shell, edits: Sequence[Edit] = ()) -> None:
    document = workspace.document
    if not (edits := edits or document.unsaved_edits()):
        raise CalviewError("There are no unsaved edits to export.")
    is_intact = edits == document.unsaved_edits() and document.is_readable
    if is_intact and any(edit.undone for edit in edits):
        export_patch(workspace, shell)
        return
    saved = document.as_saved(document.root) if is_intact else None
    command = set_command(edits, document.name, saved, naming_options(settings_of(document.root)))

    def lines(width: int) -> Iterable[Line]:
        return (line for part in command.splitlines() for line in paragraph(part[:2000], width))

    choices = _ways_out(shell, command, "the command", "edits.sh")
    if is_intact:
        choices.append(Action("p X", "as a patch, which outlives a rebuild", partial(export_patch, workspace, shell)))
    shell.show_dialog(Message("The edits as a command", lines, choices))


def export_patch(workspace: Workspace, shell: Shell, other: Document | None = None, selector: str = "/") -> None:
    """Of the unsaved edits, or of what turns a second file into this one."""
    from calview.reports.patch import PatchError, make_patch

    def show() -> None:
        document = workspace.document
        try:
            text = make_patch(other, document, selector) if other else make_patch(document)
        except PatchError as error:
            shell.show_dialog(refusal("No patch can be made", error.summary, error.reasons))
            return
        heading = f"From {other.root.label} to this file, as a patch" if other else "The edits as a patch"
        choices = _ways_out(shell, text, "the patch", f"{_stem(document)}.patch")
        shell.show_dialog(Viewer(heading, text, choices, lambda line: _PATCH_ROLES.get(line[:1], "bold")))

    shell.patiently("Making the patch…", show)


def _stem(document: Document) -> str:
    return Path(document.root.name.removeprefix(DEMO_PREFIX)).stem or "edits"


def _ways_out(shell: Shell, text: str, what: str, file_name: str) -> list[Action]:
    def write(name: str) -> None:
        write_chunks(path := _new_file(name), [text.rstrip("\n").encode() + b"\n"])
        shell.say(f"Wrote {what} to {path}.", "good")

    return [
        Action("y enter", "copy", partial(shell.copy_text, text, what)),
        Action("w", "write to a file", partial(shell.ask, Question(f"Write {what} to", write, file_name))),
    ]
