"""List every register value and loader key in a file, with its fields, in the order of the file."""

import sys
import textwrap
from argparse import ArgumentParser, Namespace
from itertools import takewhile

from calview.cli import options
from calview.cli.damage import tell_how_it_was_read
from calview.cli.output import paint, print_rows
from calview.cli.streams import has_reader
from calview.cli.terminal import terminal_width
from calview.formats.model.image import gpu_of, kernel_name_of
from calview.formats.model.pairs import PairGroup
from calview.formats.model.registers import RegisterValue
from calview.reports.registers import register_row, register_values

EXAMPLES = """
calview regs demo:cal
calview regs demo:cal --gpu evergreen
calview regs demo:hsa --json
"""
_INDENT = " " * 10
_NAME_WIDTH = 45
"""The longest built-in name of a loader key."""


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    document = options.open_document(arguments)
    values = takewhile(lambda _: has_reader(), register_values(document.root))
    if_nothing = ""
    if arguments.json:
        print_rows(map(register_row, values))
    else:
        heading = None
        width = terminal_width() if sys.stdout.isatty() else 120
        for node in values:
            if heading != (heading := _heading(node)):
                print(paint(heading, "bold"))
            if isinstance(group := node.parent, PairGroup) and node.index == 0:
                print(f"{_INDENT}{paint(group.name.ljust(_NAME_WIDTH))} {paint(group.summary, 'cyan')}")
            _print_value(node, width)
        if_nothing = f"No register values were found in {document.name}." if heading is None else ""
    tell_how_it_was_read(document, if_nothing)
    return 0


def _heading(node: RegisterValue) -> str:
    gpu = gpu_of(node)
    return " · ".join(filter(None, (kernel_name_of(node), gpu.label if gpu else "GPU unknown")))


def _print_value(node: RegisterValue, width: int) -> None:
    key = "" if node.key is None else f"{node.key:04X}"
    name = node.register_name or "(no name)"
    own = " (yours)" if node.origin and node.origin.confidence == "user" else ""
    # The value is always in hexadecimal, which is how `explain` reads it.
    word = f"0x{node.code:08X}"
    meaning = "  ".join(filter(None, ("" if node.text == word else node.text, "" if node.fields else node.summary)))
    print(f"{key:>8}  {paint(name + own):<{_NAME_WIDTH}} {paint(word, 'cyan')}  {paint(meaning, 'dim')}".rstrip())
    fields = (field for field in node.children if node.fields and not field.is_minor)
    # No-break spaces keep a field and its meaning on one line.
    words = (
        f"{field.name}={field.text}{f' ({field.summary})' if field.summary else ''}".replace(" ", "\xa0")
        for field in fields
        if not field.is_filler or field.value
    )
    for line in textwrap.wrap(
        " ".join(words), max(width - len(_INDENT), 20), break_long_words=False, break_on_hyphens=False
    ):
        print(_INDENT + paint(line.replace("\xa0", " "), "dim"))
