"""What an edit has made inconsistent, and mending it."""

from collections import Counter

from calview.core.errors import CalviewError
from calview.core.text import counted
from calview.reports.check import Finding, edited_nodes, findings_near
from calview.tui.workspace import Edited, Shell, Tool, Workspace

_CODE_RULES = ("missing-wait", "hazard", "vgpr-bank")


class FindingsWatch(Tool):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        workspace.edited.subscribe(self._check)

    def _check(self, edited: Edited) -> None:
        """Findings never interrupt: they are marked, and what is new gets a few words."""
        document, overlays = self.document, self.workspace.overlays
        known = {(finding.path, finding.message) for finding in overlays.unsaved_findings}
        # The latest edit comes first, so that a mend makes the other copies follow that one.
        findings = findings_near(edited_nodes(document.root, edited.edits)) if document.modified else []
        earlier = [edit for edit in document.unsaved_edits() if edit not in edited.edits]
        seen = {finding.message for finding in findings}
        findings += [one for one in findings_near(edited_nodes(document.root, earlier)) if one.message not in seen]
        findings = [one for one in findings if one.severity != "note" or one.mend]
        old = self._in_saved_code(findings)
        overlays.show_findings([one for one in findings if one not in old], old)
        if fresh := [one for one in overlays.unsaved_findings if (one.path, one.message) not in known]:
            offer = f" Press {self.workspace.key_of('mend')} to mend it." if fresh[0].mend else ""
            more = f" ({counted(len(fresh) - 1, 'more finding')})" if len(fresh) > 1 else ""
            edited.warnings.append(f"! {fresh[0].message}{offer}{more}")

    def _in_saved_code(self, findings: list[Finding]) -> list[Finding]:
        """Hand-written code may have dozens of findings that no edit has caused. They stay out of the review."""
        in_code, document = [one for one in findings if one.rule in _CODE_RULES], self.document
        if not in_code or (saved := document.as_saved(document.root)) is None:
            return []
        before = Counter(one.essence for one in findings_near(edited_nodes(saved, document.unsaved_edits())))
        now = Counter(one.essence for one in in_code)
        return [one for one in in_code if now[one.essence] <= before[one.essence]]


def mend(workspace: Workspace, shell: Shell, finding: Finding | None = None) -> None:
    """The finding at the cursor, or else the latest."""
    here = workspace.node.owner.path
    chosen = finding or min(workspace.overlays.mendable, key=lambda one: one.path != here, default=None)
    if chosen is None or not chosen.mend:
        raise CalviewError("There is nothing here that calview can mend.")
    workspace.apply(
        lambda: [edit for path, value in chosen.mend for edit in workspace.document.set(path, value)], "Mended"
    )
