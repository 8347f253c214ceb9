"""Look for what is inconsistent or damaged. The exit status is 1 if there is an error."""

import math
import shlex
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from calview import api
from calview.cli import options
from calview.cli.batch import Batch, add_paths
from calview.cli.output import paint, print_rows
from calview.core.document import Document
from calview.core.text import counted
from calview.reports.budgets import Budget, check_budgets
from calview.reports.check import INCOMPLETE, CodeBudget, Finding, Severity, check_in_shares

EXAMPLES = """
calview check demo:hsa
calview check demo:cal demo:hsa --strict --json
calview check demo:hsa --max vgprs=128 --max scratch=0 --min occupancy=4
"""
_COLOURS: dict[Severity, str] = {"error": "red", "warning": "yellow", "note": "dim"}


def configure(parser: ArgumentParser) -> None:
    add_paths(parser)
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")
    parser.add_argument("--all-code", action="store_true", help="has no effect, since every instruction is read")
    for flag, word in (("--max", "above"), ("--min", "below")):
        about = f"fail if a kernel's KEY, a number from 'calview kernels --json', is {word} N; may be repeated"
        parser.add_argument(flag, metavar="KEY=N", action="append", default=[], help=about)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    budgets = [Budget.parse(text, is_maximum=True) for text in arguments.max]
    budgets += (Budget.parse(text, is_maximum=False) for text in arguments.min)
    batch = Batch(arguments)
    checked: list[str] = []

    def report(document: Document) -> Iterator[tuple[str, Finding]]:
        checked.append(document.name)
        yield from ((document.name, miss) for miss in check_budgets(document.root, budgets))
        budget = CodeBudget(math.inf)
        for finding in check_in_shares(api.image_of(document), budget, batch.tracking):
            yield document.name, finding
        yield from ((document.name, omission) for omission in budget.omissions())
        for words in budget.remarks():
            batch.tell(f"{document.name}: {words}")

    findings = batch.collect(report)
    counts = Counter(finding.severity for _, finding in findings)
    if arguments.json:
        print_rows(
            {
                "file": file,
                **finding._asdict(),
                "mend": [{"path": path, "value": value} for path, value in finding.mend],
            }
            for file, finding in findings
        )
    elif checked:
        _print_findings(findings)
        totals = ", ".join(counted(counts[severity], severity) for severity in _COLOURS if counts[severity])
        print(
            paint(f"{totals or 'No problems'} in {checked[0] if len(checked) == 1 else counted(len(checked), 'file')}.")
        )
    has_failed = bool(counts["error"] or (arguments.strict and counts["warning"]))
    is_incomplete = any(finding.rule in INCOMPLETE for _, finding in findings)
    return batch.status(has_failed) or (2 if is_incomplete else 0)


def _print_findings(findings: list[tuple[str, Finding]]) -> None:
    for file, group in groupby(findings, lambda one: one[0]):
        print(paint(file, "bold"))
        for _, finding in group:
            print(f"  {paint(finding.severity, _COLOURS[finding.severity])}: {paint(finding.path, 'cyan')}")
            print(f"    {paint(finding.message)}")
            if finding.mend:
                print(
                    paint(f"    To mend it, set {shlex.join(f'{path}={value}' for path, value in finding.mend)}", "dim")
                )
