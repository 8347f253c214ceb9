"""Telling the user what an edit has made inconsistent."""

from collections.abc import Sequence

from calview.cli.destination import Destination
from calview.cli.output import print_edits, remark
from calview.core.document import Document
from calview.core.history import Edit
from calview.core.node import Node
from calview.reports.check import MOST_EDITS_WARNED_OF, Finding, findings_caused

_MOST_TOLD = 5


def finish_edits(document: Document, before: Node, edits: Sequence[Edit], to: Destination, *, as_json: bool) -> None:
    """Save, and then say what was done and what to look at. `before` is the root from before the edits."""
    findings = findings_caused(before, document.root, edits)
    outcome = to.save(document)
    with to.reporting():
        print_edits(edits, as_json=as_json)
    warn_of(findings)
    if len(edits) > MOST_EDITS_WARNED_OF:
        remark(f"Only the last {MOST_EDITS_WARNED_OF} edits were checked. 'calview check' looks at all of the result.")
    remark(outcome)


def warn_of(findings: Sequence[Finding]) -> None:
    messages = list(dict.fromkeys(finding.message for finding in findings))
    for message in messages[:_MOST_TOLD]:
        remark(f"calview: warning: {message}")
    if len(messages) > _MOST_TOLD:
        remark(f"calview: and {len(messages) - _MOST_TOLD:,} more, which 'calview check' lists.")
