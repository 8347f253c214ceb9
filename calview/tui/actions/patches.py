"""Making the changes of a patch, as one undo step."""

from functools import partial
from pathlib import Path

from calview.reports.patch import PatchError, apply_patch, read_patch_file, verdict
from calview.reports.patch.text import parse_patch
from calview.tui.dialogs.dialog import Action
from calview.tui.dialogs.file_picker import FilePicker
from calview.tui.dialogs.refusal import refusal
from calview.tui.workspace import Shell, Workspace


def ask(workspace: Workspace, shell: Shell) -> None:
    workspace.require_writable()

    def read(name: str) -> partial[None]:
        # What is no patch at all is refused while another file can still be chosen.
        parse_patch(text := read_patch_file(Path(name)))
        return partial(shell.patiently, "Applying the patch…", partial(_apply, workspace, shell, text))

    shell.show_dialog(FilePicker("Apply a patch", read, offers_demos=False))


def _apply(workspace: Workspace, shell: Shell, text: str, rename_registers: bool = False) -> None:
    try:
        outcomes = apply_patch(workspace.document, text, rename_registers=rename_registers)
    except PatchError as error:
        again = partial(shell.patiently, "Applying the patch…", partial(_apply, workspace, shell, text, True))
        choices = [Action("r", "rename the registers and apply", again)] if error.needs_other_registers else []
        shell.show_dialog(refusal("The patch does not fit", error.summary, error.reasons, choices))
        return
    if not (edits := [edit for outcome in outcomes for edit in outcome.edits]):
        shell.say(verdict(outcomes), "good")
        return
    workspace.announce(edits, verdict(outcomes))
