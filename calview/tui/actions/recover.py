"""Keeping unsaved edits safe, and getting back those of a run that ended early."""

from collections.abc import Iterable
from functools import partial

from calview.core.errors import CalviewError
from calview.tui.drawing.text_layout import Line, paragraph
from calview.tui.recovery import Journal, Recovered, discard
from calview.tui.workspace import Edited, Tool, Workspace


class Recovery(Tool):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._journal = Journal(self.document)
        self._has_complained = False
        workspace.edited.subscribe(self._keep_safe)
        workspace.settled.subscribe(self._journal.clear)

    def _keep_safe(self, edited: Edited) -> None:
        try:
            self._journal.update()
        except CalviewError as error:
            if not self._has_complained:
                self._has_complained = True
                edited.warnings.append(f"This edit would not survive a crash. {error}")

    def offer(self) -> None:
        recovered = None if self.document.read_only or self.document.modified else self._journal.left_behind()
        if recovered is None:
            return
        from calview.tui.dialogs.dialog import Action, Message
        from calview.tui.dialogs.review import edit_lines

        def lines(width: int) -> Iterable[Line]:
            text = "These edits were never saved. They are from a run that ended early, or that is still open."
            if not recovered.fits:
                text += " The file has changed since, so they can only be exported."
            yield from (*paragraph(text, width), (), *edit_lines(recovered.edits, width))

        choices = [
            Action("enter r y", "restore", partial(self.shell.guarded, partial(self._restore, recovered))),
            Action("X", "export", partial(self.shell.perform, "export", recovered.edits)),
            Action("d", "discard", partial(discard, recovered.file)),
        ]
        offered = choices if recovered.fits else choices[1:]
        self.shell.show_dialog(Message("Recover unsaved edits?", lines, offered, "decide later"))

    def _restore(self, recovered: Recovered) -> None:
        self.document.apply(recovered.splices, recovered.edits)
        self.workspace.announce(recovered.edits, "Restored")
        if not self._has_complained:
            discard(recovered.file)
