"""Make the changes of a patch from 'calview diff --patch', even in another build. All of them are made, or none."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from calview.cli import options
from calview.cli.destination import Destination, add_destination
from calview.cli.output import paint, print_rows, remark
from calview.cli.streams import read_piped_text
from calview.cli.warnings import warn_of
from calview.core.errors import CalviewError
from calview.core.text import counted
from calview.reports.check import findings_caused
from calview.reports.patch import Outcome, PatchError, apply_patch, read_patch_file, verdict

EXAMPLES = """
calview diff demo:cal demo:cal --patch | calview apply demo:cal - --dry-run
"""


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument("patch", metavar="PATCH", help="the patch, or - for standard input")
    add_destination(parser)
    about = "follow a build that has other registers in the same roles"
    parser.add_argument("--rename-registers", action="store_true", help=about)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    is_piped = arguments.patch == "-"
    destination = Destination(arguments, [] if is_piped else [arguments.patch])
    text = read_piped_text() if is_piped else read_patch_file(Path(arguments.patch))
    if text.startswith("\x7fELF"):
        raise CalviewError(f"{arguments.patch} is a binary. Name the file to change first, and then the patch.")
    document = options.open_document(arguments, read_only=False)
    before = document.root
    try:
        outcomes = apply_patch(document, text, rename_registers=arguments.rename_registers)
    except PatchError as error:
        if error.needs_other_registers:
            raise CalviewError(f"{error}\n  --rename-registers accepts that.") from None
        raise
    findings = findings_caused(before, document.root, [edit for outcome in outcomes for edit in outcome.edits])
    saved = destination.save(document)
    with destination.reporting():
        if arguments.json:
            print_rows(map(_row, outcomes))
        for outcome in () if arguments.json else outcomes:
            notes = f"  ({notes})" if (notes := _notes(outcome)) else ""
            print(f"{paint(str(outcome.part), 'bold')}: {paint(_result(outcome))}{paint(notes, 'dim')}")
    warn_of(findings)
    remark(f"{verdict(outcomes)} {saved}".strip())
    return 0


def _notes(outcome: Outcome) -> str:
    return "; ".join(filter(None, (outcome.remark, *(edit.remark for edit in outcome.edits))))


def _result(outcome: Outcome) -> str:
    part = outcome.part
    if not outcome.edits:
        return "already in"
    if part.verb == "set":
        return outcome.edits[0].describe()
    if part.verb == "bytes":
        return f"changed in {counted(len(part.hunks), 'place')}"
    signs = [row.sign for hunk in part.hunks for row in hunk.rows]
    nouns = ("line", "lines") if part.verb in ("code", "text") else ("entry", "entries")
    counts = ((signs.count("-"), "removed"), (signs.count("+"), "added"))
    return ", ".join(f"{counted(count, *nouns)} {verb}" for count, verb in counts if count)


def _row(outcome: Outcome) -> dict[str, Any]:
    part = outcome.part
    return {
        "line": part.line,
        "target": part.scope.target or None,
        "kernel": part.scope.kernel or part.scope.function or None,
        "action": part.verb,
        "selector": part.selector,
        "status": "applied" if outcome.edits else "already in",
        "path": outcome.edits[0].path if outcome.edits else None,
        "remark": _notes(outcome) or None,
    }
