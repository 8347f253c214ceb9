"""Write out code objects, or any node's bytes. With no SELECTOR and no --target, every code object is written."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NoReturn

from calview import api
from calview.cli import options
from calview.cli.damage import tell_of_damage
from calview.cli.destination import Output, is_standard_output
from calview.cli.output import paint, print_rows
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.storage import reason
from calview.core.text import counted
from calview.formats.model.kernel import Kernel
from calview.gpu.targets import parse_target
from calview.reports.extraction import FileNames, device_code, for_target, whole_file
from calview.reports.targets import Inventory, surroundings

EXAMPLES = """
calview extract demo:hsa -o kernels.hsaco
calview extract demo:hsa .text -o text.bin
calview extract demo:cal --target rv770 -o images/
"""
_MOST_LISTED = 8


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    parser.add_argument("selector", metavar="SELECTOR", nargs="?", help="the nodes whose bytes to write")
    parser.add_argument("--target", help="only the code objects for this target ID, such as gfx90a:xnack-")
    words = "a file, - for standard output, or a folder: one that exists, ends in /, or must hold several files"
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help=words)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    if not arguments.output:
        raise CalviewError("-o needs the name of a file or a folder.")
    document = options.open_document(arguments)
    # A library's code objects are written as they are found, so that they are never all unpacked at once.
    nodes = _chosen(document, arguments.selector, arguments.target)
    first = list(islice(nodes, 2)) or _refuse_nothing(document, arguments)
    if arguments.selector is None:
        tell_of_damage(document)
    if _is_folder(arguments.output, chain(first, nodes), several=len(first) > 1):
        rows = _write_folder(arguments, chain(first, nodes), Path(arguments.output))
    else:
        rows = [_write(arguments, first[0], arguments.output)]
    if is_standard_output(arguments.output):
        return 0
    if arguments.json:
        print_rows(rows)
        return 0
    for row in rows:
        print(f"{paint(row['output'], 'bold')}: {counted(row['size'], 'byte')} from {paint(row['path'])}")
    return 0


def _chosen(document: Document, selector: str | None, target: str | None) -> Iterator[Node]:
    places = [document.root] if selector is None else document.select(selector)
    if target is not None:
        return for_target(device_code(places), target)
    if selector is None:
        return device_code(places)
    return (_bytes_of(node) for node in map(whole_file, places) if node.owner.size)


def _bytes_of(node: Node) -> Node:
    if isinstance(node, Kernel):
        if image := node.child("image"):
            return image.owner
        parts = ", ".join(f"{node.part}/{link.name}" for link in node.children if link.owner is not link)
        raise CalviewError(f"A kernel's parts lie apart in the file, so choose one: {parts}.")
    return node.owner


def _refuse_nothing(document: Document, arguments: Namespace) -> NoReturn:
    if arguments.selector is not None and arguments.target is None:
        node = document.select(arguments.selector)[0]
        raise CalviewError(node.error or f"{node.path} has no bytes of its own.")
    root = api.image_of(document)
    inventory = Inventory(document.name, root.format, surroundings(root))
    if not inventory.rows:
        why = inventory.damage[0][1] if inventory.damage else root.notice
        raise CalviewError(f"{document.name} has no code object to extract. {why}".rstrip())
    where = document.name if arguments.selector is None else f"'{arguments.selector}'"
    raise CalviewError(f"{where} has nothing for {parse_target(arguments.target)}. The file has {inventory.summary}.")


def _is_folder(output: str, nodes: Iterator[Node], *, several: bool) -> bool:
    """A name like out.hsaco was surely meant for one file, so no folder is made under it."""
    if not is_standard_output(output) and (os.path.isdir(output) or output.endswith(("/", os.sep))):
        return True
    if several and (is_standard_output(output) or Path(output).suffix or os.path.lexists(output)):
        paths = [f"\n  {node.path}" for node in islice(nodes, _MOST_LISTED + 1)]
        listed = "".join(paths[:_MOST_LISTED]) + ("\n  and more" if len(paths) > _MOST_LISTED else "")
        raise CalviewError(f"Several parts match, so choose one, or give a folder as -o FOLDER/:{listed}")
    return several


def _write_folder(arguments: Namespace, nodes: Iterator[Node], folder: Path) -> list[dict[str, Any]]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        raise CalviewError(f"Cannot make the folder {folder}: {reason(error)}.") from None
    names, rows = FileNames(), []
    for node in nodes:
        path = folder / names.name_for(node)
        if path.is_symlink() or (path.exists() and not path.is_file()):
            raise CalviewError(f"{path} is already there as a link or a special file, so it was not written.")
        rows.append(_write(arguments, node, str(path)))
    return rows


def _write(arguments: Namespace, node: Node, name: str) -> dict[str, Any]:
    Output(name, arguments, [arguments.file]).write(node.source.content.chunks(node.offset, node.size))
    return {"file": arguments.file, "path": node.path, "output": str(Path(name)), "size": node.size}
