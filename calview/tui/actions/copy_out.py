"""Taking things out: to the clipboard, or to a new file."""

import os
import re
import textwrap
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
from calview.formats.model.image import GpuScope, gpu_of, kernel_name_of
from calview.formats.model.kernel import Kernel
from calview.formats.model.settings import settings_of
from calview.reports.extraction import FileNames, whole_file
from calview.reports.script import naming_options, set_command
from calview.tui.dialogs.dialog import Action, Message
from calview.tui.dialogs.refusal import refusal
from calview.tui.dialogs.viewer import Viewer
from calview.tui.drawing.text_layout import Line, paragraph
from calview.tui.state.question import Question
from calview.tui.workspace import Shell, Workspace

# Terminals drop longer clipboard sequences.
_MOST_BYTES_COPIED = 32 << 10
_MOST_TEXT_COPIED = 3 * _MOST_BYTES_COPIED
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
    chosen = whole_file(node or workspace.node.owner)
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


def export_spec(workspace: Workspace, shell: Shell, as_source: bool = True) -> None:
    """Of the program at the cursor, with the edits so far."""
    from calview.reports.specs import spec_text

    text, verdict = spec_text([_program_near(workspace.node)], as_source=as_source)
    choices = _ways_out(shell, text, "the spec", f"{_stem(workspace.document)}.toml")
    other_form = partial(shell.guarded, partial(export_spec, workspace, shell, not as_source))
    choices.append(Action("a", "code as words" if as_source else "code as text", other_form))
    remarks = "".join(f"# {line}\n" for line in textwrap.wrap(verdict, 70))
    shell.show_dialog(Viewer("The spec, for calview build", f"{text}\n{remarks}", choices, _comments_dimmed))


def _program_near(node: Node) -> Node:
    """Outside any kernel, a file's only one will do."""
    holder = node.owner.nearest(Kernel) or node.owner.nearest(GpuScope)
    name, container = kernel_name_of(node.owner), node.lineage()[0].child("kernels")
    return (container and name and container.child(name)) or holder or node.lineage()[0]


def show_names(workspace: Workspace, shell: Shell) -> None:
    from calview.reports.names.catalogue import Named, all_named, description
    from calview.reports.names.headers import SUFFIXES, Language, header_text
    from calview.tui.dialogs.known_names import NameList

    gpu = gpu_of(workspace.node.owner)

    def read(named: Named) -> None:
        shell.show_dialog(Viewer(named.name, description(named)))

    def export(chosen: Sequence[Named], language: Language) -> None:
        if not chosen:
            shell.say("No name matches the filter, so there is nothing to export.", "error")
            return
        text = header_text(chosen, gpu, language)
        file_name = re.sub(r"\W", "_", f"{gpu.name}_names" if gpu else "names") + SUFFIXES[language]
        choices = _ways_out(shell, text, "the names", file_name)
        shell.show_dialog(Viewer(f"{counted(len(chosen), 'name')} as {file_name}", text, choices, _comments_dimmed))

    heading = f"Names for {gpu.label}" if gpu else "Names (registers need a GPU)"
    shell.show_dialog(NameList(heading, all_named(gpu, settings_of(workspace.node).names), read, export))


def _comments_dimmed(line: str) -> str:
    return "dim" if line.startswith(("# ", "/*")) else ""


def _stem(document: Document) -> str:
    return Path(document.root.name.removeprefix(DEMO_PREFIX)).stem or "edits"


def _ways_out(shell: Shell, text: str, what: str, file_name: str) -> list[Action]:
    def write(name: str) -> None:
        write_chunks(path := _new_file(name), [text.rstrip("\n").encode() + b"\n"])
        shell.say(f"Wrote {what} to {path}.", "good")

    copying = (
        [Action("y enter", "copy", partial(shell.copy_text, text, what))] if len(text) <= _MOST_TEXT_COPIED else []
    )
    return [
        *copying,
        Action("w", "write to a file", partial(shell.ask, Question(f"Write {what} to", write, file_name))),
    ]
