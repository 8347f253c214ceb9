"""Telling the user what an edit has made inconsistent."""

from collections.abc import Sequence

from calview.cli.output import remark
from calview.reports.check import Finding

_MOST_TOLD = 5


def warn_of(findings: Sequence[Finding]) -> None:
    messages = list(dict.fromkeys(finding.message for finding in findings))
    for message in messages[:_MOST_TOLD]:
        remark(f"calview: warning: {message}")
    if len(messages) > _MOST_TOLD:
        remark(f"calview: and {len(messages) - _MOST_TOLD:,} more, which 'calview check' lists.")
