"""Arguments that several commands share."""

import os
import sys
from argparse import ArgumentParser, Namespace

from calview import api
from calview.cli.output import remark
from calview.core.content import Content
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.formats.model.settings import Settings
from calview.gpu.names import Names
from calview.gpu.processors import Gpu, find_gpu
from calview.gpu.user_config import load_names

_MOST_PIPED = 64 << 20


def add_file(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file, or demo:cal, demo:hsa or demo:unknown")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_code_filters(parser: ArgumentParser) -> None:
    parser.add_argument("selector", metavar="SELECTOR", nargs="?", default="/", help="only the code in this part")
    about = "only this kernel: its name, a part of it, or a pattern with *"
    parser.add_argument("--kernel", metavar="NAME", help=about)
    parser.add_argument("--target", metavar="TARGET", help="only code for this processor or target ID")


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


def open_document(arguments: Namespace, path: str | None = None, *, read_only: bool = True) -> Document:
    """The command's FILE, or `path`, with the naming options applied."""
    name = arguments.file if path is None else path
    if name == "-" and not os.path.lexists(name):
        settings = Settings(chosen_gpu(arguments), chosen_names(arguments))
        return api.open_content("standard input", Content(_piped_bytes()), settings, read_only=read_only)
    return api.open(name, gpu=chosen_gpu(arguments), names=chosen_names(arguments), read_only=read_only)


def _piped_bytes() -> bytes:
    if sys.stdin is None:
        raise CalviewError("There is no standard input to read.")
    if sys.stdin.isatty():
        remark("Paste the listing, then press Ctrl-D.")
    data = sys.stdin.buffer.read(_MOST_PIPED + 1)
    if len(data) > _MOST_PIPED:
        raise CalviewError(f"Standard input has more than {_MOST_PIPED >> 20} MiB. Give the name of a file instead.")
    return data
