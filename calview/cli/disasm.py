"""Print machine code or IL as text."""

import json
import struct
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import repeat
from operator import add
from pathlib import Path

from calview.cli import options
from calview.cli.damage import tell_how_it_was_read
from calview.cli.output import paint
from calview.cli.streams import has_reader
from calview.core.errors import CalviewError
from calview.core.text import printable
from calview.formats.model.image import gpu_of, kernel_name_of
from calview.formats.model.listing import Code
from calview.reports.listings import find_listings
from calview.reports.parallel import CODE_DONE_ALONE, in_runs, size_of
from calview.reports.workers import spread

EXAMPLES = """
calview disasm demo:cal
calview disasm demo:hsa --kernel saxpy
calview disasm demo:hsa --kernel block_sum --annotate
calview disasm demo:hsa --kernel saxpy --asm
calview disasm demo:hsa --json
"""
_WORDS_WIDTH = 27


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    options.add_code_filters(parser)
    about = "with branch arrows, loops, live registers, argument names, waits and source lines"
    parser.add_argument("--annotate", action="store_true", help=about)
    parser.add_argument(
        "--asm", action="store_true", help="as source text for 'calview asm', with no addresses or words"
    )
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    document = options.open_document(arguments)
    listings = find_listings(document.select(arguments.selector), arguments.kernel, arguments.target)
    if arguments.asm:
        if arguments.json or arguments.annotate:
            raise CalviewError("--asm prints source text, and does not go with --json or --annotate.")
        found = _print_source(listings)
    elif arguments.json:
        found = _print_json(listings, arguments.annotate)
    else:
        found = _print_text(listings, arguments.annotate, document.path)
    tell_how_it_was_read(document, "" if found else f"No machine code or IL was found in {document.name}.")
    return 0


def _print_source(listings: Iterable[Code]) -> bool:
    from calview.reports.source_text import source_of

    return _print_each((code for code in listings if code.size and not code.is_minor), source_of, "", "\n")


def _print_json(listings: Iterable[Code], is_annotated: bool) -> bool:
    def text_of(code: Code) -> str:
        rows = _json_rows(code)
        if is_annotated:
            from calview.cli.annotating import annotations
            from calview.reports.reading import reading_of

            reading = reading_of(code).studied()
            indices = (code.row_at(line.offset) for line in code.lines())
            rows = (f"{row}, {json.dumps(annotations(reading, next(indices)))[1:-1]}" for row in rows)
        return ",\n".join(f"{row}}}" for row in rows)

    found = _print_each(listings, text_of, "[\n", ",\n")
    print("\n]" if found else "[]")
    return found


def _json_rows(code: Code) -> Iterator[str]:
    """Each without its closing brace. json.dumps on a dictionary for each would take three times as long."""
    in_file, quoted, shift = code.file_offset is not None, json.dumps, code.address - code.offset
    shared = f'"isa": "{code.isa}", "kernel": {quoted(kernel_name_of(code))}, "path": {quoted(code.path + "/")[:-1]}'
    for line in code.lines():
        yield (
            f'{{"offset": {line.offset if in_file else "null"}, "bytes": "{line.data.hex()}", '
            f'"text": {quoted(line.text)}, "known": {"true" if line.known else "false"}, '
            f'{shared}{quoted(line.path)[1:]}, "address": {line.offset + shift}, '
            f'"label": {quoted(line.mark) if line.mark else "null"}, '
            f'"target": {"null" if line.target is None else code.address + line.target}'
        )


def _print_text(listings: Iterable[Code], is_annotated: bool, binary: Path | None) -> bool:
    def text_of(code: Code) -> str:
        gpu = gpu_of(code)
        label = gpu.label if gpu else "GPU unknown"
        heading = paint(f"; {code.path}  ({'IL' if code.isa == 'il' else label})", "bold")
        if is_annotated:
            from calview.cli.annotating import annotated_lines
            from calview.reports.reading import reading_of

            return "\n".join([heading, *annotated_lines(reading_of(code).studied(), binary), ""])
        notice = paint(f"; {code.notice}") + "\n" if code.notice else ""
        return f"{heading}\n{notice}{_formatted(code)}"

    return _print_each(listings, text_of, "", "\n")


def _print_each(listings: Iterable[Code], text_of: Callable[[Code], str], opening: str, between: str) -> bool:
    """Whether there was anything to print. Long code is shared among the cores."""

    def work(run: list[Code]) -> str:
        return between.join(filter(None, map(text_of, run)))

    found = False
    with closing(spread(work, in_runs(listings), size_of, CODE_DONE_ALONE)) as texts:
        for text in filter(None, texts):
            sys.stdout.write(between if found else opening)
            sys.stdout.write(text)
            found = True
            if not has_reader():
                break
    return found


def _formatted(code: Code) -> str:
    starts, rows, _, marks, targets = code.shaped(_after_the_address)
    addresses = _addresses(code, starts)
    for index, (_, label, refers_to) in targets.items():
        if label:
            rows[index] = f"{rows[index].rpartition(' ')[0]} {printable(label)}\n"
        elif refers_to:
            rows[index] = f"{rows[index][:-1]}  ; → {printable(refers_to)}\n"
    for index, mark in marks.items():
        addresses[index] = f"{printable(mark)}:\n{addresses[index]}"
    pieces = [""] * (2 * len(rows))
    pieces[::2], pieces[1::2] = addresses, rows
    return "".join(pieces)


def _addresses(code: Code, starts: Sequence[int]) -> list[str]:
    """With their indent. Where all have six digits, they are made in one go."""
    if not starts or code.address + code.size >> 24:
        return [f"  {code.address + start:06x}" for start in starts]
    numbers = bytearray(struct.pack(f">{len(starts)}I", *map(add, starts, repeat(code.address))))
    del numbers[::4]
    return f"  {numbers.hex('|', 3)}".replace("|", "|  ").split("|")


def _after_the_address(data: bytes, text: str, known: bool, depth: int) -> str:
    """The words as numbers, and the text."""
    if len(data) == 4:
        words = data[::-1].hex()
    elif len(data) == 8:
        words = (data[4:] + data[:4])[::-1].hex(" ", 4)
    else:
        words = " ".join(reversed(data[:12][::-1].hex(" ", 4).split())) + ("…" if len(data) > 12 else "")
    return f"  {words.upper().ljust(_WORDS_WIDTH + 2 * depth)} {printable(text)}\n"
