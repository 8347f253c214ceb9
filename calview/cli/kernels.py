"""List kernels with their registers, memory and occupancy.

Register counts are used/allocated. Occupancy is an upper bound on the waves per SIMD, by what is allocated.
With --live, "12 ≤v15" means that at most 12 VGPRs are live at once, and that the code names none above v15.
"""

import csv
import io
import json
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from json.encoder import encode_basestring_ascii
from typing import NamedTuple, TypeVar

from calview.cli import options
from calview.cli.batch import Batch, add_paths
from calview.cli.output import paint, remark
from calview.cli.table import print_table
from calview.cli.terminal import terminal_width
from calview.core.codecs import parse_integer
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.text import printable
from calview.formats.model.code_object import CodeObject
from calview.formats.model.demangling import demangle, short_name
from calview.formats.model.launch import Launch
from calview.gpu.targets import parse_target
from calview.reports import kernels
from calview.reports.kernels import Column, KernelRow, Live, Query
from calview.reports.parallel import in_parallel, shares_of
from calview.reports.targets import why_no_kernels

EXAMPLES = """
calview kernels demo:hsa
calview kernels demo:hsa --name block --workgroup-size 64 --dynamic-lds 8192
calview kernels demo:hsa --live
calview kernels demo:hsa demo:cal --sort vgprs --csv
"""
Made = TypeVar("Made")

_KEYS = ("file", *KernelRow._fields[:-1], "demangled")
_NARROWEST_NAME, _WIDEST_NAME, _GUTTER = 30, 100, 2
_FIRST_TO_GO = ("next_step", "wave_size", "code_size", "limited_by", "agprs", "scratch", "spills", "sgprs", "file")
_FIGURES = slice(KernelRow._fields.index("vgprs"), KernelRow._fields.index("code_size"))
_OCCUPANCY = slice(KernelRow._fields.index("occupancy"), -1)
_JSON_FIGURES = ", ".join(f'"{key}": %s' for key in KernelRow._fields[_FIGURES])
_FORMULA_MARKS = ("=", "+", "-", "@")


class _Listed(NamedTuple):
    file: str
    row: KernelRow


class _KernelBatch(Batch):
    def __init__(self, arguments: Namespace) -> None:
        super().__init__(arguments)
        self.launches: list[Launch] = []

    def tell_of_launches(self, query: Query) -> None:
        """In one line, since a cache holds thousands of kernels."""
        if not self.launches:
            return
        what = "The work-group size was" if query.dynamic_lds else "LDS and the work-group size were"
        source = self.launches[0].source
        if len(self.launches) > 1:
            source = f"the .json beside each of {len(self.launches):,} code objects, such as {source}"
        self.tell(f"{what} taken from {source}.")


def _listed(file: str, rows: list[KernelRow]) -> list[_Listed]:
    return [_Listed(file, row) for row in rows]


def _at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        number = parse_integer(text)
        if number is None or number < least:
            raise ArgumentTypeError(f"'{text}' is not a whole number of at least {least}")
        return number

    return parse


def configure(parser: ArgumentParser) -> None:
    add_paths(parser)
    add = parser.add_argument
    add("--name", "--kernel", metavar="TEXT", help="only kernels whose name contains TEXT, or fits a pattern with *")
    add("--target", metavar="TARGET", help="only code that this processor or target ID can load")
    add("--sort", metavar="COLUMN", help=f"worst first, by one of {', '.join(c.name for c in kernels.COLUMNS)}")
    add("--reverse", action="store_true", help="in the opposite order")
    add("--top", metavar="N", type=_at_least(1), help="only the first N rows")
    add("--workgroup-size", metavar="N", type=_at_least(1), help="work-items in a group (default: the kernel's own)")
    add("--dynamic-lds", metavar="BYTES", type=_at_least(0), default=0, help="LDS that the launch adds")
    add("--live", action="store_true", help="also the most registers live at once, and the highest that are named")
    add("--wide", action="store_true", help="every column and whole names, however long the lines get")
    add("--csv", action="store_true", help="print CSV")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    if arguments.json and arguments.csv:
        raise CalviewError("Give either --json or --csv, not both.")
    order = None if arguments.sort is None else kernels.sort_column(arguments.sort)
    device = None if arguments.target is None else parse_target(arguments.target)
    is_live = arguments.live or bool(order and order.name in Live._fields)
    query = Query(arguments.name, device, arguments.workgroup_size, arguments.dynamic_lds, is_live)
    batch = _KernelBatch(arguments)
    form = _Form(_as_csv, ",".join(_KEYS + Live._fields if is_live else _KEYS) + "\n") if arguments.csv else None
    if arguments.json:
        form = _JSON
    if form and not (order or arguments.reverse or arguments.top or sys.stdout.isatty()):
        # A large library's rows would not fit in memory as text, so they are written as they come.
        writer = _Writer(form)
        batch.collect(lambda document: map(writer.write, _read(batch, document, query, form.render)))
        writer.close()
        batch.tell_of_launches(query)
        return batch.status()
    listed = batch.collect(lambda document: (one for part in _read(batch, document, query, _listed) for one in part))
    if order:
        listed.sort(key=lambda one: order.key(one.row), reverse=order.largest_first != arguments.reverse)
        listed.sort(key=lambda one: order.text(one.row) == "-" if order.is_number else False)
    elif arguments.reverse:
        listed.reverse()
    listed = listed[: arguments.top]
    if form:
        writer = _Writer(form)
        for one in listed:
            writer.write(form.render(one.file, [one.row]))
        writer.close()
    elif listed:
        _print_tables(listed, is_grouped=order is None, is_wide=arguments.wide)
    elif not batch.status():
        remark("No kernel matches." if arguments.name or device else "There are no kernels.")
    batch.tell_of_launches(query)
    return batch.status()


def _read(
    batch: _KernelBatch, document: Document, query: Query, make: Callable[[str, list[KernelRow]], Made]
) -> Iterator[Made]:
    def work(share: Node) -> tuple[Made, list[str], Launch | None]:
        rows, problems = kernels.rows_under(share, query)
        return make(document.name, rows), problems, share.launch if rows and isinstance(share, CodeObject) else None

    shares = shares_of(document.root)
    damage, has_rows = [], False
    for (made, problems, launch), _ in zip(in_parallel(work, shares), batch.tracking(shares), strict=True):
        damage += problems
        has_rows |= bool(made)
        if launch:
            batch.launches.append(launch)
        yield made
    if not has_rows and (reason := why_no_kernels(document.root)):
        batch.tell(f"{document.name}: {reason}")
    if damage and not has_rows:
        raise CalviewError(damage[0])
    for problem in damage:
        batch.tell_unknown(f"{document.name}: {problem}")


# JSON and CSV


class _Form(NamedTuple):
    render: Callable[[str, list[KernelRow]], str]
    opening: str
    separator: str = ""
    closing: str = ""


def _as_json(file: str, rows: Iterable[KernelRow]) -> str:
    """A row on each line, put together from pieces that rows share. That takes a quarter of `json.dumps`'s time."""
    start = f'\n{{"file": {encode_basestring_ascii(file)}, "path": '
    return ",".join(
        [
            f"{start}{encode_basestring_ascii(row.path)}, {_json_target(row.gpu, row.target)}, "
            f"{_json_names(row.name)}, {_json_figures(row[_FIGURES])}, "
            f'"code_size": {"null" if row.code_size is None else row.code_size}, {_json_occupancy(row[_OCCUPANCY])}'
            f"{', ' + json.dumps(row.live._asdict())[1:] if row.live else '}'}"
            for row in rows
        ]
    )


@lru_cache(maxsize=256)
def _json_target(gpu: str | None, target: str | None) -> str:
    return json.dumps({"gpu": gpu, "target": target})[1:-1]


@lru_cache(maxsize=2048)
def _json_names(name: str) -> str:
    return f'"name": {encode_basestring_ascii(name)}, "demangled": {encode_basestring_ascii(demangle(name))}'


@lru_cache(maxsize=8192)
def _json_figures(figures: tuple[object, ...]) -> str:
    return (_JSON_FIGURES % figures).lower().replace("none", "null")


@lru_cache(maxsize=4096)
def _json_occupancy(answer: tuple[object, ...]) -> str:
    return json.dumps(dict(zip(KernelRow._fields[_OCCUPANCY], answer, strict=True)))[1:-1]


def _as_csv(file: str, rows: Iterable[KernelRow]) -> str:
    text = io.StringIO()
    cells = ((file, *row[:-1], row.demangled, *(row.live or ())) for row in rows)
    csv.writer(text, lineterminator="\n").writerows(map(_defused, row) for row in cells)
    return text.getvalue()


def _defused(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, and some split a cell at a semicolon."""
    if not isinstance(value, str):
        return value
    pieces = printable(value).split(";")
    return ";".join(f"'{piece}" if piece.lstrip(' "').startswith(_FORMULA_MARKS) else piece for piece in pieces)


_JSON = _Form(_as_json, "[", ",", "\n]\n")


class _Writer:
    def __init__(self, form: _Form) -> None:
        self._form = form
        self._separator = ""
        sys.stdout.write(form.opening)

    def write(self, rows: str) -> None:
        if rows:
            sys.stdout.writelines((self._separator, rows))
            self._separator = self._form.separator

    def close(self) -> None:
        sys.stdout.write(self._form.closing if self._separator else self._form.closing.lstrip())


# Tables


class _Cells(NamedTuple):
    name: str
    title: str
    texts: list[str]

    @property
    def width(self) -> int:
        return max(len(self.title), *map(len, self.texts))


def _print_tables(listed: list[_Listed], *, is_grouped: bool, is_wide: bool) -> None:
    """In the order of the files, each has a table of its own."""
    groups = [list(group) for _, group in groupby(listed, lambda one: one.file)] if is_grouped else [listed]
    room = terminal_width() if sys.stdout.isatty() and not is_wide else None
    left_out: dict[str, None] = {}
    for number, group in enumerate(groups):
        print(end="\n" if number else "")
        left_out |= dict.fromkeys(_print_table(group, room, is_wide))
    if left_out:
        remark(f"No room for {', '.join(left_out)}: --wide shows all.")


def _print_table(listed: Sequence[_Listed], room: int | None, is_wide: bool) -> list[str]:
    """Returns the titles of the columns that did not fit."""
    rows = [one.row for one in listed]
    columns = [_Cells("file", "File", [one.file for one in listed])]
    columns += (_cells(column, rows) for column in [*kernels.columns_in_use(rows), kernels.NEXT_STEP][1:])
    columns = [cells for cells in columns if set(cells.texts) != {"-"}]
    shared = [cells for cells in columns if cells.name in ("file", "target") and len(set(cells.texts)) == 1]
    columns = [cells for cells in columns if cells not in shared]
    if shared:
        print(paint(" · ".join(cells.texts[0] for cells in shared), "bold"))
    full = {name: printable(demangle(name)) for name in {row.name for row in rows}}
    width, left_out = _WIDEST_NAME, []
    if room is not None:
        wanted = min(max(map(len, full.values())), max(_NARROWEST_NAME, room // 3))
        blank = [cells for cells in columns if {text.strip() for text in cells.texts} <= {"0", "0/0", "-"}]
        for spare in blank + [cells for name in _FIRST_TO_GO for cells in columns if cells.name == name]:
            if _room_left(columns, room) < wanted and spare in columns:
                columns.remove(spare)
                left_out += [spare.title.strip()] if spare not in blank else []
        width = max(_room_left(columns, room), 12)
    names = full if is_wide else {name: short_name(name, width) for name in full}
    titles = ["Kernel", *(cells.title for cells in columns)]
    print_table(
        titles, zip((names[row.name] for row in rows), *(c.texts for c in columns), strict=True), cut=not is_wide
    )
    return left_out


def _cells(column: Column, rows: Sequence[KernelRow]) -> _Cells:
    cells = _Cells(column.name, column.title, list(map(column.text, rows)))
    if not column.is_number:
        return cells
    width = cells.width
    return _Cells(column.name, column.title.rjust(width), [text.rjust(width) for text in cells.texts])


def _room_left(columns: Iterable[_Cells], room: int) -> int:
    return room - sum(cells.width + _GUTTER for cells in columns)
