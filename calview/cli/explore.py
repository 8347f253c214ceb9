"""Look inside AMD GPU binaries and change them.

With a FILE or a FOLDER, opens the explorer. If standard output is not a terminal, prints a summary instead."""

import math
import os
import sys
from argparse import ArgumentParser, Namespace

from calview import api
from calview.cli import options
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.text import counted
from calview.core.walking import find_place, instruction_at_same_number, walk
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image
from calview.formats.model.settings import Settings

EXAMPLES = """
calview --demo
calview demo:hsa --at saxpy/COMPUTE_PGM_RSRC1
calview demo:unknown --read-only
"""
# A small folder is whole in the first frame. The explorer goes on with a large one.
_SECONDS_OF_FIRST_SCAN = 0.05


def configure(parser: ArgumentParser) -> None:
    parser.usage = "calview [FILE | FOLDER] [options]\n       calview COMMAND ..."
    parser.add_argument(
        "file", metavar="FILE", nargs="?", help="a file, a folder, or demo:cal, demo:hsa or demo:unknown"
    )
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
        if not os.path.isdir(name):
            return options.open_document(arguments, name, read_only=arguments.read_only)
        from calview.reports.folder import Folder

        settings = Settings(options.chosen_gpu(arguments), options.chosen_names(arguments))
        folder = Folder(name, settings, read_only=arguments.read_only)
        folder.scan(_SECONDS_OF_FIRST_SCAN if interactive else math.inf)
        return folder

    document = None if path is None else open_file(path)
    if arguments.against and any(os.path.isdir(name) for name in (path or "", arguments.against)):
        raise CalviewError("--against compares two files. For two folders, see 'calview diff'.")
    # In a folder, a selector may take a while, so the explorer looks for it once it is on the screen.
    is_put_off = interactive and document is not None and api.image_of(document).is_folder
    start = None
    if document and arguments.at is not None and not is_put_off:
        start = find_place(document.root, arguments.at)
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
    return explore(document, open_file, arguments.at if also_code or is_put_off else start, against)


def _print_summary(document: Document, start: Node | None) -> None:
    from calview.cli.dump import print_tree
    from calview.cli.output import paint

    root = document.root
    if api.image_of(document).is_folder and start is None:
        print(paint(f"{document.name}: {root.summary}"))
        for node in walk(root, lambda node: not _is_file(node)):
            if _is_file(node):
                print(paint(f"{node.path}  {node.error or node.summary}"))
        return
    print(paint(f"{document.name}: {root.summary}, {counted(root.size, 'byte')}"))
    if notice := api.notice_of(document):
        print(paint(notice))
    for child in root.children:
        print_tree(child, root, 0)
    start = start or api.image_of(document).landmark()
    if start is not root and not start.is_leaf:
        print(f"\n{paint(start.path)}")
        print_tree(start, start, 1)


def _is_file(node: Node) -> bool:
    return isinstance(node, Image) and node.is_member
