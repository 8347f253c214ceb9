"""Print machine code or IL as text."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import takewhile

from calview.cli import options
from calview.cli.damage import tell_how_it_was_read
from calview.cli.output import paint
from calview.cli.streams import has_reader
from calview.core.text import printable
from calview.formats.model.image import gpu_of, kernel_name_of
from calview.formats.model.listing import Code, Line
from calview.reports.listings import find_listings

EXAMPLES = """
calview disasm demo:cal
calview disasm demo:hsa --kernel saxpy
calview disasm demo:hsa --json
"""
_WORDS_WIDTH = 27
_TAILS_KEPT = 1 << 18
Tails = dict[tuple[bytes, str, int], str]


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument("selector", metavar="SELECTOR", nargs="?", default="/", help="only the code in this part")
    parser.add_argument(
        "--kernel", metavar="NAME", help="only this kernel: its name, a part of it, or a pattern with *"
    )
    parser.add_argument("--target", metavar="TARGET", help="only code for this processor or target ID")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    document = options.open_document(arguments)
    listings = find_listings(document.select(arguments.selector), arguments.kernel, arguments.target)
    listings = takewhile(lambda _: has_reader(), listings)
    found = _print_json(listings) if arguments.json else _print_text(listings)
    tell_how_it_was_read(document, "" if found else f"No machine code or IL was found in {document.name}.")
    return 0


def _print_json(listings: Iterable[Code]) -> bool:
    opening = "[\n"
    for code in listings:
        in_file, quoted = code.file_offset is not None, json.dumps
        shared = (
            f'"isa": "{code.isa}", "kernel": {quoted(kernel_name_of(code))}, "path": {quoted(code.path + "/")[:-1]}'
        )
        rows = ",\n".join(
            f'{{"offset": {line.offset if in_file else "null"}, "bytes": "{line.data.hex()}", '
            f'"text": {quoted(line.text)}, "known": {"true" if line.known else "false"}, '
            f"{shared}{quoted(line.path)[1:]}}}"
            for line in code.lines()
        )
        if rows:
            sys.stdout.write(opening + rows)
            opening = ",\n"
    print("[]" if opening == "[\n" else "\n]")
    return opening != "[\n"


def _print_text(listings: Iterable[Code]) -> bool:
    found = False
    tails: Tails = {}
    for code in listings:
        gpu = gpu_of(code)
        label = gpu.label if gpu else "GPU unknown"
        heading = paint(f"; {code.path}  ({'IL' if code.isa == 'il' else label})", "bold")
        print(f"\n{heading}" if found else heading)
        if code.notice:
            print(paint(f"; {code.notice}"))
        sys.stdout.write("".join(_formatted(code.lines(), code.address - code.offset, tails)))
        found = True
    return found


def _formatted(lines: Iterable[Line], shift: int, tails: Tails) -> Iterator[str]:
    """An address, the words as numbers, and the text. Code repeats itself, so each distinct tail is made once."""
    if len(tails) > _TAILS_KEPT:
        tails.clear()
    for offset, data, text, _, _, mark, depth in lines:
        if mark:
            yield f"{printable(mark)}:\n"
        tail = tails.get((data, text, depth))
        if tail is None:
            words = " ".join(reversed(data[:12][::-1].hex(" ", 4).upper().split())) + ("…" if len(data) > 12 else "")
            tail = tails[data, text, depth] = f"  {words:<{_WORDS_WIDTH}} {'  ' * depth}{printable(text)}\n"
        yield f"  {offset + shift:06x}{tail}"
