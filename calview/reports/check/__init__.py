"""What is inconsistent or damaged in a file. The command, the problems list and the save review share these rules.

An error will make the kernel fail or misbehave, a warning may, and a note is normal but worth knowing.
"""

from calview.reports.check.code import CodeBudget
from calview.reports.check.findings import INCOMPLETE, Finding, Severity
from calview.reports.check.running import check_document, check_in_shares, edited_nodes, findings_caused, findings_near

__all__ = [
    "INCOMPLETE",
    "CodeBudget",
    "Finding",
    "Severity",
    "check_document",
    "check_in_shares",
    "edited_nodes",
    "findings_caused",
    "findings_near",
]
