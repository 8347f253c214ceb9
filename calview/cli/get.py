"""Print one value and nothing else, for use in scripts."""

from argparse import ArgumentParser, Namespace

from calview.cli import options
from calview.cli.output import print_rows
from calview.core.text import printable

EXAMPLES = """
calview get demo:cal SQ_PGM_RESOURCES_PS/NUM_GPRS
calview get demo:cal 0x80000000
calview get demo:hsa saxpy/.vgpr_count
"""


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument("selector", metavar="SELECTOR", help="the node to read")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    document = options.open_document(arguments)
    node = document.node(arguments.selector)
    value = document.get(node)
    if arguments.json:
        from calview.reports.tree import describe, json_value

        print_rows([describe(node) | {"value": json_value(value)}])
    elif isinstance(value, bytes):
        print(value.hex())
    elif node.is_text:
        for line in str(value).replace("\r\n", "\n").rstrip("\0").removesuffix("\n").split("\n"):
            print("\t".join(map(printable, line.split("\t"))))
    else:
        print(printable(node.text))
    return 0
