"""Saving, leaving, exporting, and getting back edits that were never saved."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from calview.core.errors import CalviewError
from calview.core.history import Edit
from calview.core.saving import write_chunks
from calview.core.text import counted
from calview.formats.settings import settings_of
from calview.tui.lines import Line, paragraph
from calview.tui.prompt import Question
from calview.tui.recovery import Journal, Recovered, discard

if TYPE_CHECKING:
    from calview.tui.dialogs.review import Review
    from calview.tui.screen import Explorer


class Saver:
    def __init__(self, explorer: "Explorer") -> None:
        self._explorer = explorer
        self._document = explorer.document
        self._journal = Journal(self._document)
        self._has_complained = False

    def review(self, *, ask_name: bool = False, then: Callable[[], object] | None = None) -> None:
        from calview.tui.dialogs.review import Review

        explorer, document = self._explorer, self._document
        if not document.modified and not ask_name and document.path:
            explorer.say("There are no changes to save.")
            return

        def save(review: Review, path: Path | None) -> None:
            review.body.detail = "writing…"
            review.body.redraw()
            explorer.patiently("Saving…", partial(review.run_safely, partial(self._save, review, path, then)))

        explorer.app.push_screen(Review(document, explorer.reports.findings, save, self.export, ask_name))

    def _save(self, review: "Review", path: Path | None, then: Callable[[], object] | None) -> None:
        review.body.detail = ""
        self._document.save(path)
        self._journal.clear()
        self._explorer.reload()
        self._explorer.say(f"Saved {self._document.name}.", "good")
        review.close(then)

    def leave(self, go: Callable[[], object], verb: str) -> None:
        """Quit or open another file, asking first if edits would be lost."""
        from calview.tui.dialogs.dialog import Action, Message

        app = self._explorer.app
        if not self._document.modified:
            go()
            return
        if app.screen.id == "leaving":
            return

        def abandon() -> None:
            self._journal.clear()
            go()

        changes = counted(max(len(self._document.unsaved_edits()), 1), "unsaved change")
        choices = [
            Action("s enter", "save first", partial(self.review, then=go)),
            Action("y d", f"discard and {verb}", abandon),
        ]
        question = Message(
            f"{verb.capitalize()} without saving?", f"{self._document.root.label} has {changes}.", choices, "stay"
        )
        question.id = "leaving"
        app.push_screen(question)

    # Export

    def export(self, edits: Sequence[Edit] | None = None) -> None:
        self._explorer.guarded(partial(self._export, edits or self._document.unsaved_edits()))

    def _export(self, edits: Sequence[Edit]) -> None:
        from calview.reports.script import naming_options, set_command
        from calview.tui.dialogs.dialog import Action, Message

        if not edits:
            raise CalviewError("There are no unsaved edits to export.")
        explorer, options = self._explorer, naming_options(settings_of(self._document.root))
        is_intact = edits == self._document.unsaved_edits() and self._document.is_readable
        saved = self._document.as_saved(self._document.root) if is_intact else None
        command = set_command(edits, self._document.name, saved, options)

        def write(name: str) -> None:
            write_chunks(path := explorer.tools.new_file(name), [command.encode() + b"\n"])
            explorer.say(f"Wrote the command to {path}.", "good")

        choices = [
            Action("y enter", "copy", partial(explorer.tools.copy_text, command, "the command")),
            Action("w", "write to a file", partial(explorer.ask, Question("Write the command to", write, "edits.sh"))),
        ]

        def lines(width: int) -> Iterable[Line]:
            return (line for text in command.splitlines() for line in paragraph(text[:2000], width))

        explorer.app.push_screen(Message("The edits as a command", lines, choices))

    # Recovery

    def keep_safe(self) -> str:
        """Returns a warning the first time that it fails."""
        try:
            self._journal.update()
        except CalviewError as error:
            if not self._has_complained:
                self._has_complained = True
                return f"This edit would not survive a crash. {error}"
        return ""

    def offer_recovery(self) -> None:
        recovered = None if self._document.read_only or self._document.modified else self._journal.left_behind()
        if recovered is None:
            return
        from calview.tui.dialogs.dialog import Action, Message
        from calview.tui.dialogs.review import edit_lines

        def lines(width: int) -> Iterable[Line]:
            text = "These edits were never saved. They are from a run that ended early, or that is still open."
            yield from paragraph(
                text + " The file has changed since, so they can only be exported." * (not recovered.fits), width
            )
            yield ()
            yield from edit_lines(recovered.edits, width)

        choices = [Action("enter r y", "restore", partial(self._explorer.guarded, partial(self._restore, recovered)))]
        choices = choices * recovered.fits + [
            Action("X", "export", partial(self.export, recovered.edits)),
            Action("d", "discard", partial(discard, recovered.file)),
        ]
        self._explorer.app.push_screen(Message("Recover unsaved edits?", lines, choices, "decide later"))

    def _restore(self, recovered: Recovered) -> None:
        self._document.apply(recovered.splices, recovered.edits)
        self._explorer.edited(recovered.edits, "Restored")
        if not self._has_complained:
            discard(recovered.file)
