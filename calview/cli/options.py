"""Arguments that several commands share."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from calview import api
from calview.cli.output import remark
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.saving import original_of
from calview.gpu.names import Names
from calview.gpu.processors import Gpu, find_gpu
from calview.gpu.user_config import load_names


def add_file(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file, or demo:cal, demo:hsa or demo:unknown")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_destination(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", help="write the result to OUT")
    parser.add_argument("-i", "--in-place", action="store_true", help="replace FILE, keeping FILE.orig")
    parser.add_argument("--dry-run", action="store_true", help="show what would change, and write nothing")


def require_destination(arguments: Namespace) -> None:
    if arguments.output is not None and arguments.in_place:
        raise CalviewError("Give either -o OUT or -i, not both.")
    if not (arguments.output or arguments.in_place or arguments.dry_run):
        raise CalviewError("Say where the result goes: -o OUT, -i to replace the file, or --dry-run.")


def save_to_destination(document: Document, arguments: Namespace) -> str:
    """Returns what happened, in a sentence."""
    if arguments.dry_run:
        return "Dry run: nothing was written."
    in_place = arguments.in_place or document.is_own_file(Path(arguments.output))
    modified = document.modified
    path = document.save(arguments.output)
    if in_place and not modified:
        return f"Nothing changed, so {document.name} was left alone."
    return f"Wrote {document.name}." + (f" The first original is {original_of(path).name}." if in_place else "")


def chosen_gpu(arguments: Namespace) -> Gpu | None:
    return None if arguments.gpu is None else find_gpu(arguments.gpu)


def chosen_names(arguments: Namespace) -> Names:
    """Read once, however many files a command opens."""
    if "loaded_names" not in arguments:
        arguments.loaded_names = load_names(arguments.names, builtin=not arguments.no_builtin_names)
        if arguments.names and not os.path.exists(arguments.names[-1]):
            remark(f"{arguments.names[-1]} does not exist yet. Naming a key in the explorer creates it.")
    names: Names = arguments.loaded_names
    return names


def open_document(arguments: Namespace, path: str | None = None, *, read_only: bool = False) -> Document:
    """The command's FILE, or `path`, with the naming options applied."""
    name = arguments.file if path is None else path
    return api.open(name, gpu=chosen_gpu(arguments), names=chosen_names(arguments), read_only=read_only)
