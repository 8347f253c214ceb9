"""Saving, and leaving with edits that are not saved."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from calview.core.text import counted
from calview.tui.dialogs.dialog import Action, Message
from calview.tui.workspace import Shell, Workspace

Then = Callable[[], object] | None


def review(workspace: Workspace, shell: Shell, ask_name: bool = False, then: Then = None) -> None:
    from calview.tui.dialogs.review import Review

    document = workspace.document
    if not document.modified and not ask_name and (document.path or workspace.is_folder):
        shell.say("There are no changes to save.")
        return

    def write(dialog: Review, path: Path | None) -> None:
        dialog.body.detail = ""
        document.save(path)
        workspace.settled()
        workspace.reload()
        shell.say(f"Saved {document.name}.", "good")
        dialog.close(then)

    def save(dialog: Review, path: Path | None) -> None:
        dialog.body.detail = "writing…"
        dialog.body.redraw()
        shell.patiently("Saving…", partial(dialog.run_safely, partial(write, dialog, path)))

    findings = workspace.overlays.unsaved_findings
    shell.show_dialog(Review(document, findings, save, partial(shell.perform, "export"), ask_name))


def leave(workspace: Workspace, shell: Shell, go: Callable[[], object], verb: str) -> None:
    """Quit or open another file, asking first if edits would be lost."""
    document = workspace.document
    if not document.modified:
        go()
        return

    def abandon() -> None:
        workspace.settled()
        go()

    changes = counted(max(len(document.unsaved_edits()), 1), "unsaved change")
    choices = [
        Action("s enter", "save first", partial(review, workspace, shell, then=go)),
        Action("y d", f"discard and {verb}", abandon),
    ]
    question = Message(f"{verb.capitalize()} without saving?", f"{document.root.label} has {changes}.", choices, "stay")
    question.id = "leaving"
    shell.show_dialog(question)
