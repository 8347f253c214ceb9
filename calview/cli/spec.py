"""Describe a CAL image as a short TOML file, code included, from which `calview build` makes it again."""

import json
from argparse import ArgumentParser, Namespace

from calview import api
from calview.cli import options
from calview.cli.destination import Output
from calview.cli.output import remark
from calview.core.text import counted
from calview.formats.cal.spec.describing import Description, describe, sole_program
from calview.formats.cal.spec.text import format_spec

EXAMPLES = """
calview spec demo:cal
calview spec demo:unknown kernel -o practice.toml
"""


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument("selector", metavar="SELECTOR", nargs="?", default="/", help="a kernel, if there are several")
    parser.add_argument("-o", "--output", metavar="OUT", help="write the spec to OUT instead of printing it")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    document = options.open_document(arguments)
    description = describe(sole_program(document.select(arguments.selector)))
    text = json.dumps(description.table) + "\n" if arguments.json else format_spec(description.table)
    if arguments.output is None:
        print(text, end="")
    else:
        Output(arguments.output, arguments, [arguments.file]).write([text.encode()], is_text=True)
    remark(api.notice_of(document))
    remark(_verdict(description))
    return 0


def _verdict(description: Description) -> str:
    table = description.table
    if "pairs" in table:
        how = "No variables give these pairs in this order, so they are listed one by one."
    else:
        how = f"The pairs follow from the variables, with {counted(len(table.get('override', ())), 'override')}."
    if description.is_exact:
        return f"{how} Building gives this image again, byte for byte."
    return f"{how} Building gives the same pairs and code in whole words, but other bytes of the image will differ."
