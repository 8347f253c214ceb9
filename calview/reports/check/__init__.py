"""What is inconsistent or damaged in a file. The command, the problems list and the save review share these rules.

An error will make the kernel fail or misbehave, a warning may, and a note is normal but worth knowing.
"""

from calview.reports.check.coverage import CodeBudget
from calview.reports.check.findings import INCOMPLETE, Finding, Severity
from calview.reports.check.running import (
    MOST_EDITS_WARNED_OF,
    check_document,
    check_in_shares,
    edited_nodes,
    findings_caused,
    findings_caused_in,
    findings_in,
    findings_near,
)

__all__ = [
    "INCOMPLETE",
    "MOST_EDITS_WARNED_OF",
    "CodeBudget",
    "Finding",
    "Severity",
    "check_document",
    "check_in_shares",
    "edited_nodes",
    "findings_caused",
    "findings_caused_in",
    "findings_in",
    "findings_near",
]
