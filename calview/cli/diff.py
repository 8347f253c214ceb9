"""Compare two files or folders by target, kernel, key and field. The exit status is 1 if they differ."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, takewhile
from operator import itemgetter

from calview.cli import options
from calview.cli.damage import tell_of_damage
from calview.cli.diff_inputs import Inputs
from calview.cli.output import paint, print_rows, remark
from calview.cli.streams import has_reader
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.paths import unquote
from calview.core.text import counted
from calview.formats.model.demangling import demangle, short_name
from calview.reports.diff import Change, compare, compare_parts, compare_resources, selected_pairs
from calview.reports.diff.changes import added, removed, same_bytes

EXAMPLES = """
calview diff demo:cal demo:unknown
calview diff demo:cal demo:unknown PROGINFO
calview diff demo:hsa demo:hsa saxpy/descriptor=block_sum/descriptor
calview diff demo:hsa demo:hsa --kernel saxpy=block_sum --side-by-side
calview diff demo:hsa demo:hsa --fail-on-growth
calview diff demo:cal demo:cal --patch
"""
_COLOURS = {"changed": "", "added": "green", "removed": "red"}
_LINES_SHOWN = 20
_NAME_WIDTH = 70
# Any of these asks for the code of kernels.
_FOR_CODE = ("--kernel", "--target", "--il", "--ignore-registers", "--unified", "--side-by-side")
_EXCLUDED = {
    "--patch": ("--json", "--offsets", "--resources", "--fail-on-growth", *_FOR_CODE),
    "SELECTOR": ("--resources", "--fail-on-growth"),
    "--json": ("--side-by-side",),
    **dict.fromkeys(("--offsets", "--resources", "--fail-on-growth"), _FOR_CODE),
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="A", help="the old file or folder")
    parser.add_argument("new", metavar="B", help="the new file or folder")
    add = parser.add_argument
    add("selector", metavar="SELECTOR", nargs="?", help="only this part; with ONE=OTHER, each file has its own")
    add("--patch", action="store_true", help="print the changes as a patch, for 'calview apply'")
    add("--offsets", action="store_true", help="also list offsets, sizes and padding that follow from other changes")
    add("--all-lines", action="store_true", help="list every change in a listing, a text or a host file's table")
    add("--resources", action="store_true", help="compare only what kernels use, and which there are")
    add("--fail-on-growth", action="store_true", help="as --resources, but fail only if a kernel needs more")
    options.add_json(parser)
    add = parser.add_argument_group("code with its context (without --kernel, that of every kernel)").add_argument
    add("--kernel", metavar="NAME[=OTHER]", help="this kernel: its name, a part of it, or a pattern with *")
    add("--target", metavar="TARGET[=OTHER]", help="only code for this processor or target ID")
    add("--il", action="store_true", help="the IL, and not the machine code")
    add("--ignore-registers", action="store_true", help="take no register's number for a change")
    add("-U", "--unified", metavar="N", type=_count_of_lines, help="lines of context (default: 3)")
    add("-y", "--side-by-side", action="store_true", help="in two columns")


def _count_of_lines(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 20):
        raise ArgumentTypeError("it takes a number of lines, 0 or more")
    return int(text)


def run(arguments: Namespace) -> int:
    _require_one_mode(arguments)
    inputs = Inputs(arguments)
    if arguments.patch:
        if inputs.are_folders:
            raise CalviewError("A patch is for one file, so --patch takes no folders.")
        return _print_patch(*inputs.documents(), arguments.selector or "/")
    if _given(arguments, _FOR_CODE):
        from calview.cli import diff_kernels

        return diff_kernels.run(arguments, inputs)
    comparison = _Comparison(arguments, inputs)
    found = inputs.results(comparison.changes)
    found = iter(list(found)) if comparison.only_resources else takewhile(lambda _: has_reader(), found)
    if arguments.json:
        print_rows(change.as_row() | ({"file": file} if file else {}) for file, change in found)
    else:
        for file, group in groupby(found, itemgetter(0)):
            _print_file(file, (change for _, change in group), None if arguments.all_lines else _LINES_SHOWN)
        remark(comparison.verdict())
    if not arguments.fail_on_growth:
        return inputs.status(bool(comparison.differing))
    if not (inputs.pair_count or inputs.has_failed):
        raise CalviewError("Growth cannot be judged, since no file is in both folders.")
    if comparison.grown:
        remark(f"Resources grew in {counted(len(comparison.grown), 'kernel')}.")
    return inputs.status(bool(comparison.grown))


class _Comparison:
    def __init__(self, arguments: Namespace, inputs: Inputs) -> None:
        self._arguments, self._inputs = arguments, inputs
        self.only_resources = arguments.resources or arguments.fail_on_growth
        self.differing: set[str] = set()
        """The names of files."""
        self.grown: set[tuple[str, str]] = set()
        self._lone_count, self._are_identical = 0, True

    def changes(self, file: str, old: Document | None, new: Document | None) -> Iterator[tuple[str, Change]]:
        for change in filter(None, self._between(old, new)):
            self.differing.add(file)
            if change.grew:
                self.grown.add((file, change.within))
            yield file, change

    def _between(self, old: Document | None, new: Document | None) -> Iterator[Change | None]:
        arguments = self._arguments
        detail = {"offsets": arguments.offsets, "all_rows": arguments.all_lines}
        if not (old and new):
            for change_for, lone in ((removed, old), (added, new)):
                if lone and lone.select((arguments.selector or "/").partition("=")[0]):
                    self._lone_count += 1
                    yield change_for(lone.root, "file")
        elif arguments.selector is not None:
            yield from compare_parts(selected_pairs(old.root, new.root, arguments.selector), **detail)
        elif not self.only_resources:
            yield from compare(old.root, new.root, **detail)
            self._are_identical = bool(self.differing) or same_bytes(old.root, new.root)
        elif not (self._inputs.are_folders and same_bytes(old.root, new.root)):
            if any(map(tell_of_damage, (old, new))):
                raise CalviewError("Resources cannot be compared while some kernels may be missing.")
            # Otherwise a renamed kernel would pass, whatever it uses.
            yield from compare_resources(old.root, new.root, must_match=arguments.fail_on_growth)

    def verdict(self) -> str:
        if self._inputs.are_folders:
            files, count = counted(self._inputs.pair_count + self._lone_count, "GPU file"), len(self.differing)
            return f"Of {files}, {count or 'none'} differ{'s' if count <= 1 else ''}."
        if self.differing:
            return ""
        if self.only_resources:
            return "The kernels use the same resources."
        if self._arguments.selector is not None:
            return "The selected parts are the same."
        return "The files are identical." if self._are_identical else "The pairs are the same."


def _given(arguments: Namespace, flags: Iterable[str]) -> list[str]:
    values = ((flag, getattr(arguments, flag.strip("-").replace("-", "_").lower())) for flag in flags)
    return [flag for flag, value in values if value is not None and value is not False]


def _require_one_mode(arguments: Namespace) -> None:
    for flag, others in _EXCLUDED.items():
        given = _given(arguments, (flag, *others))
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


def _heading(path: str) -> str:
    """A path, which has a C++ name mangled, and then that name as it was written."""
    name = unquote(path.rpartition("/")[2])
    return paint(path, "bold") + (paint(f"  {short_name(name, _NAME_WIDTH)}", "dim") if demangle(name) != name else "")


def _print_file(file: str, changes: Iterator[Change], most: int | None) -> None:
    """In a folder, each file's changes stand under its name."""
    first = next(changes)
    if first.subject == "file":
        print(f"{paint(file, 'bold')}  {paint(first.describe(), _COLOURS[first.kind])}")
        return
    if file:
        print(paint(file, "bold"))
    for line in _lines(chain([first], changes), most):
        print(f"  {line}" if file else line)


def _lines(changes: Iterable[Change], most: int | None) -> Iterator[str]:
    for within, group in groupby(changes, lambda change: change.within):
        first = next(group)
        if not within:
            for change in chain([first], group):
                place = _heading(change.path) if change.subject == "kernel" else paint(change.path, "bold")
                yield f"{place}  {paint(change.describe(), _COLOURS[change.kind])}"
        elif first.subject == "resource":
            words = (paint(f"{one.name} {one.describe()}", "yellow" if one.grew else "") for one in (first, *group))
            yield f"{_heading(within)}  {', '.join(words)}"
        else:
            yield f"{_heading(within)}  {'text' if first.subject == 'text' else 'code'} changed"
            for change in (first, *islice(group, most and most - 1)):
                place = change.name or change.path.rpartition("/")[2]
                yield f"  {paint(place, 'dim')}  {paint(change.describe(), _COLOURS[change.kind])}"
            if more := sum(1 for _ in group):
                context = "; --kernel shows them in context" if first.subject == "code" else ""
                yield paint(f"  and {more:,} more, which --all-lines lists{context}", "dim")
