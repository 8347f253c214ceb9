"""Describe a CAL image as a short TOML file, code included, from which `calview build` makes it again."""

from argparse import ArgumentParser, Namespace

from calview import api
from calview.cli import options
from calview.cli.destination import Output
from calview.cli.output import remark
from calview.reports.specs import spec_text

EXAMPLES = """
calview spec demo:cal
calview spec demo:unknown --asm
calview spec demo:unknown kernel -o practice.toml
"""


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument("selector", metavar="SELECTOR", nargs="?", default="/", help="a kernel, if there are several")
    parser.add_argument("-o", "--output", metavar="OUT", help="write the spec to OUT instead of printing it")
    parser.add_argument("--asm", action="store_true", help="give the code as source text instead of words")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    document = options.open_document(arguments)
    text, verdict = spec_text(document.select(arguments.selector), as_json=arguments.json, as_source=arguments.asm)
    if arguments.output is None:
        print(text, end="")
    else:
        Output(arguments.output, arguments, [arguments.file]).write([text.encode()], is_text=True)
    remark(api.notice_of(document))
    remark(verdict)
    return 0
