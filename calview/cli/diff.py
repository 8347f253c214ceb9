"""Compare two files by target, kernel, key and field. The exit status is 1 if they differ."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, takewhile
from typing import Any

from calview.cli import options
from calview.cli.damage import tell_of_damage
from calview.cli.output import paint, print_rows, remark
from calview.cli.streams import has_reader
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.paths import unquote
from calview.core.text import counted
from calview.formats.model.demangling import demangle, short_name
from calview.reports.diff import Change, compare, compare_parts, compare_resources, selected_pairs
from calview.reports.diff.changes import same_bytes

EXAMPLES = """
calview diff demo:cal demo:unknown
calview diff demo:cal demo:unknown PROGINFO
calview diff demo:hsa demo:hsa saxpy/descriptor=block_sum/descriptor
calview diff demo:hsa demo:hsa --fail-on-growth
calview diff demo:cal demo:cal --patch
"""
_COLOURS = {"changed": "", "added": "green", "removed": "red"}
_LINES_SHOWN = 20
_NAME_WIDTH = 70
_EXCLUDED = {
    "--patch": ("--json", "--offsets", "--resources", "--fail-on-growth"),
    "SELECTOR": ("--resources", "--fail-on-growth"),
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="A", help="the old file")
    parser.add_argument("new", metavar="B", help="the new file")
    add = parser.add_argument
    add("selector", metavar="SELECTOR", nargs="?", help="only this part; with ONE=OTHER, each file has its own")
    add("--patch", action="store_true", help="print the changes as a patch, for 'calview apply'")
    add("--offsets", action="store_true", help="also list offsets, sizes and padding that follow from other changes")
    add("--all-lines", action="store_true", help=f"list more than {_LINES_SHOWN} changes in one listing or text")
    add("--resources", action="store_true", help="compare only what kernels use, and which there are")
    add("--fail-on-growth", action="store_true", help="as --resources, but fail only if a kernel needs more")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    documents = [options.open_document(arguments, path) for path in (arguments.old, arguments.new)]
    old, new = (document.root for document in documents)
    only_resources = arguments.resources or arguments.fail_on_growth
    _require_one_mode(arguments)
    if arguments.patch:
        return _print_patch(documents[0], documents[1], arguments.selector or "/")
    if only_resources and any(map(tell_of_damage, documents)):
        raise CalviewError("Resources cannot be compared while some kernels may be missing.")
    if only_resources:
        # Otherwise a renamed kernel would pass, whatever it uses.
        found = compare_resources(old, new, must_match=arguments.fail_on_growth)
    elif arguments.selector is not None:
        found = compare_parts(selected_pairs(old, new, arguments.selector), offsets=arguments.offsets)
    else:
        found = compare(old, new, offsets=arguments.offsets)
    count, grown = 0, set()

    def counting() -> Iterator[Change]:
        nonlocal count
        for change in filter(None, found):
            count += 1
            if change.grew:
                grown.add(change.within)
            yield change

    changes = iter(list(counting())) if only_resources else takewhile(lambda _: has_reader(), counting())
    if arguments.json:
        print_rows(map(_row, changes))
    else:
        _print_changes(changes, None if arguments.all_lines else _LINES_SHOWN)
        if not count:
            same = "The files are identical." if arguments.selector is None else "The selected parts are the same."
            if arguments.selector is None and not same_bytes(old, new):
                same = "The pairs are the same."
            remark("The kernels use the same resources." if only_resources else same)
    if arguments.fail_on_growth and grown:
        remark(f"Resources grew in {counted(len(grown), 'kernel')}.")
    return int(bool(grown if arguments.fail_on_growth else count))


def _require_one_mode(arguments: Namespace) -> None:
    for flag, others in _EXCLUDED.items():
        given = [name for name in (flag, *others) if getattr(arguments, name.strip("-").replace("-", "_").lower())]
        if given[:1] == [flag] and len(given) > 1:
            raise CalviewError(f"{flag} cannot be used with {given[1]}.")


def _print_patch(old: Document, new: Document, selector: str) -> int:
    from calview.reports.patch import draft_patch

    if "=" in selector:
        raise CalviewError("A patch changes a part in its place, so --patch takes one selector for both files.")
    draft = draft_patch(old, new, selector)
    print(draft.text, end="")
    if not draft.parts:
        remark("There is nothing to change, so the patch is empty.")
    elif not draft.is_exact and selector == "/":
        remark(
            f"Applied to {old.name}, the patch gives {new.name} but for what only follows, such as offsets and debug "
            "data."
        )
    return int(bool(draft.parts))


def _row(change: Change) -> dict[str, Any]:
    row = {key: getattr(change, key) for key in ("path", "old", "new", "kind", "subject", "grew")}
    return row | {"name": change.name or None}


def _heading(path: str) -> str:
    """A path, which has a C++ name mangled, and then that name as it was written."""
    name = unquote(path.rpartition("/")[2])
    return paint(path, "bold") + (paint(f"  {short_name(name, _NAME_WIDTH)}", "dim") if demangle(name) != name else "")


def _print_changes(changes: Iterable[Change], most: int | None) -> None:
    for within, group in groupby(changes, lambda change: change.within):
        first = next(group)
        if not within:
            for change in (first, *group):
                place = _heading(change.path) if change.subject == "kernel" else paint(change.path, "bold")
                print(f"{place}  {paint(change.describe(), _COLOURS[change.kind])}")
        elif first.subject == "resource":
            words = (paint(f"{one.name} {one.describe()}", "yellow" if one.grew else "") for one in (first, *group))
            print(f"{_heading(within)}  {', '.join(words)}")
        else:
            print(f"{_heading(within)}  {'text' if first.subject == 'text' else 'code'} changed")
            for change in (first, *islice(group, most and most - 1)):
                place = change.name or change.path.rpartition("/")[2]
                print(f"  {paint(place, 'dim')}  {paint(change.describe(), _COLOURS[change.kind])}")
            if more := sum(1 for _ in group):
                print(paint(f"  and {more:,} more, which --all-lines lists", "dim"))
