"""Findings after an edit, and the screens that answer questions about the whole file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from calview.core.errors import CalviewError
from calview.core.history import Edit
from calview.core.text import counted
from calview.reports.check import Finding, edited_nodes, findings_near

if TYPE_CHECKING:
    from calview.tui.dialogs.kernels import KernelList
    from calview.tui.screen import Explorer


class Reports:
    def __init__(self, explorer: "Explorer") -> None:
        self._explorer = explorer
        self._document = explorer.document
        self.findings: list[Finding] = []
        """About what the unsaved edits touch."""
        self._listed: list[Finding] = []
        self._kernel_list: KernelList | None = None

    def check_after(self, edits: Sequence[Edit]) -> str:
        """Mark what is now inconsistent. Returns a few words on what is new, since findings never interrupt."""
        known = {(finding.path, finding.message) for finding in self.findings}
        # The latest edit comes first, so that a mend makes the other copies follow that one.
        latest = findings_near(edited_nodes(self._document.root, edits)) if self._document.modified else []
        earlier = [edit for edit in self._document.unsaved_edits() if edit not in edits]
        seen = {finding.message for finding in latest}
        self.findings = latest + [
            one for one in findings_near(edited_nodes(self._document.root, earlier)) if one.message not in seen
        ]
        self.findings = [one for one in self.findings if one.severity != "note" or one.mend]
        self.mark([])
        fresh = [finding for finding in self.findings if (finding.path, finding.message) not in known]
        if not fresh:
            return ""
        offer = f" Press {self._explorer.explorer_app.keymap.key_of('mend')} to mend it." * bool(fresh[0].mend)
        return f"! {fresh[0].message}{offer}" + f" ({counted(len(fresh) - 1, 'more finding')})" * (len(fresh) > 1)

    def mark(self, listed: Sequence[Finding]) -> None:
        """`listed` are those of a check of the whole file, which hold until the next edit."""
        self._listed = [finding for finding in listed if finding.severity != "note"]
        marks = self._explorer.marks
        marks.findings = {}
        for finding in (*self.findings, *self._listed):
            for path in {finding.path, *(path for path, _ in finding.mend)}:
                if (entry := (finding.severity, finding.message)) not in marks.findings.setdefault(path, []):
                    marks.findings[path].append(entry)
        marks.can_mend = any(finding.mend for finding in (*self.findings, *self._listed))

    def mend(self, finding: Finding | None = None) -> None:
        """The finding at the cursor, or else the latest."""
        here = self._explorer.node.owner.path
        mendable = sorted(
            (one for one in (*self.findings, *self._listed) if one.mend), key=lambda one: one.path != here
        )
        chosen = finding or next(iter(mendable), None)
        if chosen is None or not chosen.mend:
            raise CalviewError("There is nothing here that calview can mend.")
        self._explorer.editor.apply(
            lambda: [edit for path, value in chosen.mend for edit in self._document.set(path, value)], "Mended"
        )

    def show_kernels(self) -> None:
        from calview.tui.dialogs.kernels import KernelList

        self._kernel_list = KernelList(self._explorer, self._kernel_list)
        self._explorer.app.push_screen(self._kernel_list)

    def show_targets(self) -> None:
        from calview.tui.dialogs.targets import TargetList

        self._explorer.app.push_screen(TargetList(self._explorer))

    def show_problems(self) -> None:
        from calview.tui.dialogs.problems import ProblemList

        self._explorer.app.push_screen(ProblemList(self._explorer))
