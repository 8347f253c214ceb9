"""What is laid over the nodes on screen: an edit being typed, findings, and differences from a second file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from calview.reports.check import Finding
    from calview.tui.state.edit_preview import Preview


class Overlays:
    def __init__(self) -> None:
        self.preview: Preview | None = None
        self.unsaved_findings: list[Finding] = []
        """About what the unsaved edits touch."""
        self.listed_findings: list[Finding] = []
        """Of a check of the whole file. They hold until the next edit."""
        self.findings: dict[str, list[tuple[str, str]]] = {}
        """From a path to the severity and the message of each finding there."""
        self.damaged: set[str] = set()
        """The paths of error nodes, and of all that lies above them."""
        self.progress = ""
        """Of the scan of a folder, while it lasts."""
        self.compared_with = ""
        self.differences: dict[str, list[str]] = {}
        """From a path to how it differs from the second file."""
        self.above_differences: set[str] = set()

    @property
    def mendable(self) -> list["Finding"]:
        return [finding for finding in (*self.unsaved_findings, *self.listed_findings) if finding.mend]

    def show_findings(self, unsaved: Sequence["Finding"], listed: Sequence["Finding"] = ()) -> None:
        self.unsaved_findings = list(unsaved)
        self.listed_findings = [finding for finding in listed if finding.severity != "note"]
        self.findings = {}
        for finding in (*self.unsaved_findings, *self.listed_findings):
            for path in {finding.path, *(path for path, _ in finding.mend)}:
                if (entry := (finding.severity, finding.message)) not in self.findings.setdefault(path, []):
                    self.findings[path].append(entry)
