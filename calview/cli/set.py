"""Change values, and add or remove entries. Edits are made in the order given, and either all of them or none."""

from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from calview.cli import options
from calview.cli.output import print_edits, remark
from calview.core.document import Document
from calview.core.errors import CalviewError, EditError
from calview.core.history import Edit
from calview.core.storage import open_bytes
from calview.core.text import shorten
from calview.reports.check import findings_caused

EXAMPLES = """
calview set demo:cal SQ_PGM_RESOURCES_PS/NUM_GPRS=5 -o patched.elf
calview set demo:cal --expect NUM_GPRS=3 NUM_GPRS=5 Z_ORDER=LATE_Z --dry-run
calview set demo:cal --insert 0x80000001 0x80001234=7 --remove SPI_INPUT_Z --dry-run
calview set demo:hsa --all 'kernels/*/lds=4096' --dry-run
"""
_MOST_FINDINGS_TOLD = 5


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument("assignments", metavar="SELECTOR=VALUE", nargs="*", help="a value to set")
    options.add_destination(parser)
    parser.add_argument("--all", action="store_true", help="edit every match of a selector, not just a sole one")
    repeatable = (
        ("--expect", None, "SELECTOR=VALUE", "refuse unless the file holds this before any edit"),
        ("--insert", 2, ("SELECTOR", "KEY=VALUE"), "add an entry after the selected one, or last in a note or a map"),
        ("--remove", None, "SELECTOR", "remove a pair or a metadata entry"),
        ("--replace", 2, ("SELECTOR", "BYTES"), "replace code or other raw bytes with the contents of the file BYTES"),
    )
    for flag, count, metavar, words in repeatable:
        parser.add_argument(flag, nargs=count, metavar=metavar, action="append", default=[], help=words)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    options.require_destination(arguments)
    document = options.open_document(arguments)
    if arguments.all:
        from calview.cli.damage import tell_of_damage

        tell_of_damage(document)
    for expectation in arguments.expect:
        _require(document, *_split(expectation), every=arguments.all)
    before = document.root
    edits = list(_make_edits(document, arguments))
    findings = findings_caused(before, document.root, edits)
    outcome = options.save_to_destination(document, arguments)
    print_edits(edits, as_json=arguments.json)
    for finding in findings[:_MOST_FINDINGS_TOLD]:
        remark(f"calview: warning: {finding.message}")
    if len(findings) > _MOST_FINDINGS_TOLD:
        remark(f"calview: and {len(findings) - _MOST_FINDINGS_TOLD:,} more, which 'calview check' lists.")
    remark(outcome)
    return 0


def _split(assignment: str) -> tuple[str, str]:
    selector, equals, value = assignment.partition("=")
    if not equals:
        raise CalviewError(f"'{shorten(assignment, 80)}' is not SELECTOR=VALUE.")
    return selector, value


def _require(document: Document, selector: str, expected: str, *, every: bool) -> None:
    for node in document.select(selector) if every else [document.node(selector)]:
        document.get(node)
        try:
            holds = node.owner.holds(expected)
        except EditError:
            holds = False
        if not holds:
            found = shorten(node.text, 80) or "other bytes"
            raise EditError(
                f"Expected {node.path} to be {shorten(expected, 80)}, but it is {found}. Nothing was written."
            )


def _make_edits(document: Document, arguments: Namespace) -> Iterator[Edit]:
    """argparse sorts the edits by kind, so their order is read off the command line again."""
    waiting = {flag: deque(getattr(arguments, flag[2:])) for flag in ("--insert", "--remove", "--replace")}
    assignments, every = deque(arguments.assignments), arguments.all
    words = iter(arguments.words)
    for word in words:
        flag = word.partition("=")[0]
        if flag in (*waiting, "--expect") and word == flag:
            for _ in range(2 if flag in ("--insert", "--replace") else 1):
                next(words, None)
        if flag == "--insert":
            selector, entry = waiting[flag].popleft()
            yield from document.insert(selector, entry, all=every)
        elif flag == "--remove":
            yield from document.remove(waiting[flag].popleft(), all=every)
        elif flag == "--replace":
            selector, path = waiting[flag].popleft()
            store, _ = open_bytes(Path(path))
            yield from document.set(selector, store[0 : len(store)], all=every)
        elif assignments and word == assignments[0]:
            yield from document.set(*_split(assignments.popleft()), all=every)
