"""Replace the code of each function that a source text names, at any length. 'disasm --asm' prints such a text."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from calview.cli import options
from calview.cli.destination import Destination, add_destination
from calview.cli.output import remark
from calview.cli.streams import read_piped_text
from calview.cli.warnings import finish_edits
from calview.core.errors import CalviewError, SourceError
from calview.reports.listings import find_listings
from calview.reports.source_text import assemble_into, read_source

EXAMPLES = """
calview disasm demo:hsa --kernel saxpy --asm > saxpy.s && calview asm demo:hsa saxpy.s -o patched.hsaco
"""


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument("source", metavar="SOURCE", help="a file of assembly, or - for standard input")
    options.add_code_filters(parser)
    add_destination(parser)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    destination = Destination(arguments, [] if arguments.source == "-" else [arguments.source])
    text = read_piped_text() if arguments.source == "-" else read_source(Path(arguments.source))
    document = options.open_document(arguments, read_only=False)
    before = document.root
    listings = find_listings(document.select(arguments.selector), arguments.kernel, arguments.target)
    try:
        edits = assemble_into(document, text, (code for code in listings if not code.is_minor))
    except SourceError as error:
        name = "standard input" if arguments.source == "-" else arguments.source
        place = ":".join(str(part) for part in (name, error.line, error.column) if part)
        raise CalviewError(f"{place}: {error.reason}") from None
    if not edits:
        remark("The text is the code that the file has already.")
    finish_edits(document, before, edits, destination, as_json=arguments.json)
    return 0
