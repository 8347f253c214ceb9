"""Look inside AMD GPU binaries and change them.

With a FILE, opens the explorer. If standard output is not a terminal, prints a summary instead."""

import sys
from argparse import ArgumentParser, Namespace

from calview import api
from calview.cli import options
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.text import counted
from calview.core.walking import find_place, instruction_at_same_number
from calview.formats.model.code_object import CodeObject

EXAMPLES = """
calview --demo
calview demo:hsa --at saxpy/COMPUTE_PGM_RSRC1
calview demo:unknown --read-only
"""


def configure(parser: ArgumentParser) -> None:
    parser.usage = "calview [FILE] [options]\n       calview COMMAND ..."
    parser.add_argument("file", metavar="FILE", nargs="?", help="a file, or demo:cal, demo:hsa or demo:unknown")
    parser.add_argument("--demo", action="store_true", help="open demo:cal")
    parser.add_argument("--at", metavar="SELECTOR", help="start at this node, offset or listing's address")
    parser.add_argument("--read-only", action="store_true", help="allow no edits")
    parser.add_argument("--against", metavar="OTHER", help="mark what differs from a second file")


def run(arguments: Namespace) -> int:
    if arguments.demo and arguments.file:
        raise CalviewError("Give either a FILE or --demo, not both.")
    path = "demo:cal" if arguments.demo else arguments.file
    interactive = sys.stdout.isatty() and sys.stdin is not None and sys.stdin.isatty()
    if path is None and not interactive:
        raise CalviewError("Give a FILE, --demo or a command. See 'calview --help'.")

    def open_file(name: str) -> Document:
        return options.open_document(arguments, name, read_only=arguments.read_only)

    document = None if path is None else open_file(path)
    start = find_place(document.root, arguments.at) if document and arguments.at is not None else None
    scope = start and start.nearest(CodeObject)
    also_code = scope and instruction_at_same_number(arguments.at, scope)
    if document and not interactive:
        from calview.cli.output import remark

        _print_summary(document, start)
        if also_code:
            remark(f"{arguments.at} was taken as an offset in the file. As an address, it is {also_code.path}.")
        return 0
    from calview.tui.app import explore

    against = open_file(arguments.against) if arguments.against else None
    return explore(document, open_file, arguments.at if also_code else start, against)


def _print_summary(document: Document, start: Node | None) -> None:
    from calview.cli.dump import print_tree
    from calview.cli.output import paint

    root = document.root
    print(paint(f"{document.name}: {root.summary}, {counted(root.size, 'byte')}"))
    if notice := api.notice_of(document):
        print(paint(notice))
    for child in root.children:
        print_tree(child, root, 0)
    start = start or api.image_of(document).landmark()
    if start is not root and not start.is_leaf:
        print(f"\n{paint(start.path)}")
        print_tree(start, start, 1)
