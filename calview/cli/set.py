"""Change values, and add or remove entries. Edits are made in the order given, and either all of them or none."""

from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from calview.cli import options
from calview.cli.destination import Destination, add_destination
from calview.cli.output import remark
from calview.cli.warnings import finish_edits
from calview.core.document import Document
from calview.core.errors import CalviewError, EditError, SelectorError
from calview.core.history import Edit
from calview.core.text import shorten
from calview.reports.pasted import decimal_warning
from calview.reports.replacing import replacement_for

EXAMPLES = """
calview set demo:cal SQ_PGM_RESOURCES_PS/NUM_GPRS=5 -o patched.elf
calview set demo:cal --expect NUM_GPRS=3 NUM_GPRS=5 Z_ORDER=LATE_Z --dry-run
calview set demo:cal --insert 0x80000001 0x80001234=7 --remove SPI_INPUT_Z --dry-run
calview set demo:hsa --insert saxpy/code/0x0000 's_nop 0' --dry-run
calview set demo:hsa --all 'kernels/*/lds=4096' --dry-run
"""


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument("assignments", metavar="SELECTOR=VALUE", nargs="*", help="a value to set")
    add_destination(parser)
    parser.add_argument("--all", action="store_true", help="edit every match of a selector, not just a sole one")
    repeatable = (
        ("--expect", None, "SELECTOR=VALUE", "refuse unless the file holds this before any edit"),
        ("--insert", 2, ("SELECTOR", "TEXT"), "add code after an instruction, or KEY=VALUE after an entry or in a map"),
        ("--remove", None, "SELECTOR", "remove an instruction, a pair or a metadata entry"),
        ("--asm", 2, ("SELECTOR", "SOURCE"), "replace a function or an instruction with the assembly in a file"),
        (
            "--replace",
            2,
            ("SELECTOR", "BYTES"),
            "replace a whole code object, code, raw bytes or text with the file BYTES; code may be an object's .text",
        ),
    )
    for flag, count, metavar, words in repeatable:
        parser.add_argument(flag, nargs=count, metavar=metavar, action="append", default=[], help=words)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    destination = Destination(arguments, [path for _, path in arguments.replace + arguments.asm])
    document = options.open_document(arguments, read_only=False)
    if arguments.all:
        from calview.cli.damage import tell_of_damage

        tell_of_damage(document)
    for expectation in arguments.expect:
        _require(document, *_split(expectation), every=arguments.all)
    before = document.root
    finish_edits(document, before, list(_make_edits(document, arguments)), destination, as_json=arguments.json)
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
            complaint = f"Expected {node.path} to be {shorten(expected, 80)}, but it is {found}. Nothing was written."
            raise EditError(f"{complaint} {decimal_warning(expected, node.owner)}".rstrip())


def _make_edits(document: Document, arguments: Namespace) -> Iterator[Edit]:
    """argparse sorts the edits by kind, so their order is read off the command line again."""
    waiting = {flag: deque(getattr(arguments, flag[2:])) for flag in ("--insert", "--remove", "--replace", "--asm")}
    assignments, every = deque(arguments.assignments), arguments.all
    words, pending = iter(arguments.words), list[tuple[str, str]]()
    for word in words:
        flag = word.partition("=")[0]
        if flag in (*waiting, "--expect") and word == flag:
            for _ in range(1 if flag in ("--remove", "--expect") else 2):
                next(words, None)
        if flag in waiting:
            yield from _assign(document, pending, every)
            pending = []
        if flag == "--insert":
            selector, entry = waiting[flag].popleft()
            yield from document.insert(selector, entry, all=every)
            _warn(decimal_warning(entry.partition("=")[2]))
        elif flag == "--remove":
            yield from document.remove(waiting[flag].popleft(), all=every)
        elif flag == "--asm":
            from calview.reports.source_text import read_source

            selector, path = waiting[flag].popleft()
            yield from document.set(selector, read_source(Path(path)), all=every)
        elif flag == "--replace":
            selector, path = waiting[flag].popleft()
            yield from document.set(selector, replacement_for(document.select(selector)[0], Path(path)), all=every)
        elif assignments and word == assignments[0]:
            pending.append(_split(assignments.popleft()))
    yield from _assign(document, pending, every)


def _assign(document: Document, assignments: list[tuple[str, str]], every: bool) -> list[Edit]:
    warnings = []
    for selector, value in assignments:
        with suppress(SelectorError):
            warnings += [decimal_warning(value, document.select(selector)[0].owner)] if decimal_warning(value) else []
    edits = document.set_many(assignments, all=every)
    for warning in warnings:
        _warn(warning)
    return edits


def _warn(message: str) -> None:
    if message:
        remark(f"calview: warning: {message}")
