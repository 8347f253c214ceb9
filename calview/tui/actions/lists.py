"""The lists that answer questions about the whole file."""

from collections.abc import Sequence
from functools import partial

from calview.reports.check import Finding
from calview.tui.dialogs.kernels import KernelList
from calview.tui.dialogs.problems import ProblemList
from calview.tui.dialogs.targets import TargetList
from calview.tui.workspace import Shell, Tool, Workspace


class KernelLists(Tool):
    """Each opens as the last was left."""

    _last: KernelList | None = None

    def show(self) -> None:
        self._last = KernelList(self.document, self.workspace.visit, self._last)
        self.shell.show_dialog(self._last)


def show_targets(workspace: Workspace, shell: Shell) -> None:
    shell.show_dialog(TargetList(workspace.document, workspace.visit))


def show_problems(workspace: Workspace, shell: Shell) -> None:
    overlays = workspace.overlays

    def mark(listed: Sequence[Finding]) -> None:
        overlays.show_findings(overlays.unsaved_findings, listed)
        workspace.overlays_changed()

    mend = partial(shell.perform, "mend")
    shell.show_dialog(ProblemList(workspace.document, workspace.visit, overlays.unsaved_findings, mark, mend))
