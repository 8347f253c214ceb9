"""Print the tree of a file, or of the nodes that a selector matches. Instructions appear only if it selects code."""

import json
import sys
from argparse import ArgumentParser, Namespace

from calview import api
from calview.cli import options
from calview.cli.output import paint, remark
from calview.cli.streams import has_reader
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.text import shorten
from calview.formats.model.listing import InstructionNode
from calview.reports.tree import describe, shown_children

EXAMPLES = """
calview dump demo:cal --depth 2
calview dump demo:cal PROGINFO/SQ_PGM_RESOURCES_PS
calview dump demo:hsa saxpy/descriptor --json
"""
_VALUE_COLUMN = 46
_LONGEST_VALUE = 200
_LONGEST_ZERO_TABLE = 4096


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument("selector", metavar="SELECTOR", nargs="?", default="/", help="where to start")
    parser.add_argument("--depth", metavar="N", type=int, default=sys.maxsize, help="how many levels to go down")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    if arguments.depth < 0:
        raise CalviewError("--depth must be 0 or more.")
    document = options.open_document(arguments)
    if arguments.json:
        top = document.node(arguments.selector)
        _print_json(top, top, arguments.depth)
        print()
    else:
        tops = document.select(arguments.selector)
        for top in tops:
            if len(tops) > 1:
                print(paint(top.path, "bold"))
            print_tree(top, top, arguments.depth)
    sys.stdout.flush()
    if has_reader():
        remark(api.notice_of(document))
    return 0


def _print_json(node: Node, top: Node, depth: int) -> None:
    sys.stdout.write(json.dumps(describe(node))[:-1] + ', "children": [')
    for index, child in enumerate(shown_children(node, top) if depth and has_reader() else ()):
        sys.stdout.write(",\n" if index else "\n")
        _print_json(child, top, depth - 1)
    sys.stdout.write("]}")


def print_tree(node: Node, top: Node, depth: int, level: int = 0) -> None:
    name = "  " * level + node.label
    place = f"{node.offset:06x}" if node.size else ""
    text, summary = shorten(node.text, _LONGEST_VALUE), node.summary
    if node.owner is not node and not top.is_view:
        summary = f"see {node.owner.path}"
    padding = " " * max((level * 2 + 8 if isinstance(node, InstructionNode) else _VALUE_COLUMN) - len(name), 2)
    details = (paint(text, "cyan"), paint(summary, "dim"), paint(f"ERROR: {node.error}" if node.error else "", "red"))
    place = f"{place:>8}{' ' if node.file_offset is not None or not place else '*'}"
    print(f"{paint(place, 'dim')} {paint(name)}{padding}{'  '.join(filter(None, details))}".rstrip())
    is_all_zero = node is not top and node.is_bulk and node.size <= _LONGEST_ZERO_TABLE and not any(node.data)
    if depth and not is_all_zero and has_reader():
        for child in shown_children(node, top):
            print_tree(child, top, depth - 1, level + 1)
