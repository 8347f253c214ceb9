"""Print machine code or IL as text."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from calview.cli import options
from calview.cli.damage import tell_how_it_was_read
from calview.cli.output import paint
from calview.cli.streams import has_reader
from calview.core.errors import CalviewError
from calview.core.text import printable
from calview.formats.model.image import gpu_of, kernel_name_of
from calview.formats.model.listing import Code, Line
from calview.reports.listings import find_listings

EXAMPLES = """
calview disasm demo:cal
calview disasm demo:hsa --kernel saxpy
calview disasm demo:hsa --kernel block_sum --annotate
calview disasm demo:hsa --kernel saxpy --asm
calview disasm demo:hsa --json
"""
_WORDS_WIDTH = 27
_TAILS_KEPT = 1 << 18
Tails = dict[tuple[bytes, str, int], str]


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
    listings = takewhile(lambda _: has_reader(), listings)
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

    gap = ""
    for code in listings:
        if code.size and not code.is_minor:
            sys.stdout.write(gap + source_of(code))
            gap = "\n"
    return bool(gap)


def _print_json(listings: Iterable[Code], is_annotated: bool) -> bool:
    opening = "[\n"
    for code in listings:
        rows = _json_rows(code)
        if is_annotated:
            from calview.cli.annotating import annotations
            from calview.reports.reading import reading_of

            reading = reading_of(code).studied()
            indices = (code.row_at(line.offset) for line in code.lines())
            rows = (f"{row}, {json.dumps(annotations(reading, next(indices)))[1:-1]}" for row in rows)
        if text := "},\n".join(rows):
            sys.stdout.write(f"{opening}{text}}}")
            opening = ",\n"
    print("[]" if opening == "[\n" else "\n]")
    return opening != "[\n"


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
    found = False
    tails: Tails = {}
    for code in listings:
        gpu = gpu_of(code)
        label = gpu.label if gpu else "GPU unknown"
        heading = paint(f"; {code.path}  ({'IL' if code.isa == 'il' else label})", "bold")
        print(f"\n{heading}" if found else heading)
        if is_annotated:
            from calview.cli.annotating import annotated_lines
            from calview.reports.reading import reading_of

            sys.stdout.writelines(f"{line}\n" for line in annotated_lines(reading_of(code).studied(), binary))
        else:
            if code.notice:
                print(paint(f"; {code.notice}"))
            sys.stdout.write("".join(_formatted(code.lines(), code.address - code.offset, tails)))
        found = True
    return found


def _formatted(lines: Iterable[Line], shift: int, tails: Tails) -> Iterator[str]:
    """An address, the words as numbers, and the text. Code repeats itself, so each distinct tail is made once."""
    if len(tails) > _TAILS_KEPT:
        tails.clear()
    for offset, data, text, _, _, mark, depth, _, target_label, refers_to in lines:
        if target_label:
            text = f"{text.rpartition(' ')[0]} {target_label}"
        elif refers_to:
            text = f"{text}  ; → {refers_to}"
        if mark:
            yield f"{printable(mark)}:\n"
        tail = tails.get((data, text, depth))
        if tail is None:
            words = " ".join(reversed(data[:12][::-1].hex(" ", 4).upper().split())) + ("…" if len(data) > 12 else "")
            tail = tails[data, text, depth] = f"  {words:<{_WORDS_WIDTH}} {'  ' * depth}{printable(text)}\n"
        yield f"  {offset + shift:06x}{tail}"
