"""Print each function's basic blocks and loops, with the mix of instructions in each."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from calview.cli import options
from calview.cli.damage import status_of, tell_how_it_was_read
from calview.cli.output import paint, print_rows
from calview.cli.table import print_table
from calview.core.text import counted, printable
from calview.reports.listings import find_listings, functions_among
from calview.reports.reading import reading_of
from calview.reports.reading.base import UNITS, Reading, mix_in_words
from calview.reports.reading.blocks import block_rows, successors_of

EXAMPLES = """
calview flow demo:hsa --kernel block_sum
calview flow demo:hsa --json
calview flow demo:hsa --kernel block_sum --dot
"""


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    options.add_code_filters(parser)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON")
    form.add_argument("--dot", action="store_true", help="print a graph for Graphviz")


def run(arguments: Namespace) -> int:
    document = options.open_document(arguments)
    tops, found = document.select(arguments.selector), []

    def readings() -> Iterable[Reading]:
        for code in functions_among(find_listings(tops, arguments.kernel, arguments.target), tops):
            found.append(code.notice)
            yield reading_of(code)

    if arguments.json:
        print_rows(row for reading in readings() for row in block_rows(reading))
    elif arguments.dot:
        _print_graph(readings())
    else:
        for number, reading in enumerate(readings()):
            _print_text(reading, is_first=not number)
    tell_how_it_was_read(document, max(found) if found else f"No machine code was found in {document.name}.")
    return status_of(document)


def _print_text(reading: Reading, *, is_first: bool) -> None:
    blocks, loops = reading.graph.blocks, reading.loops
    counts = f"{counted(len(blocks), 'block')}, {counted(len(loops.inner_first), 'loop')}"
    print(("" if is_first else "\n") + paint(f"{reading.code.path}: {counts}", "bold"))
    units = [unit for unit in UNITS if reading.mix(blocks)[unit]]
    rows = []
    for block in blocks:
        mix, onward = reading.mix([block]), successors_of(reading, block) + (["elsewhere"] if block.leaves else [])
        remark = "" if block.is_reachable else "(no known path leads here) "
        place = ("  " * loops.depth_of(block) + reading.label(block.first), f"{reading.address(block.first):06x}")
        rows.append((*place, mix.total(), *(mix[unit] or None for unit in units), remark + " ".join(onward)))
    print_table(("block", "address", "all", *units, "leads to"), rows, "  ", cut=False)
    for loop in loops.in_order:
        print(paint(f"{'  ' * loop.depth}{reading.label(loop.header.first)}: {reading.loop_in_words(loop)}", "cyan"))


def _quoted(*lines: str) -> str:
    return '"' + "\\n".join(printable(line).replace("\\", "\\\\").replace('"', '\\"') for line in lines) + '"'


def _print_graph(readings: Iterable[Reading]) -> None:
    print("digraph flow {\n  node [shape=box, fontname=monospace];")
    for number, reading in enumerate(readings):
        print(f"  subgraph cluster_{number} {{\n    label={_quoted(reading.name)};")
        for block in (block for block in reading.graph.blocks if not reading.is_padding(block)):
            label = _quoted(reading.label(block.first), mix_in_words(reading.mix([block])))
            print(
                f"    b{number}_{block.number} [label={label}, penwidth={1 + min(reading.loops.depth_of(block), 3)}];"
            )
            for successor in block.successors:
                print(f"    b{number}_{block.number} -> b{number}_{successor.number};")
        print("  }")
    print("}")
