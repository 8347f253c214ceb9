"""Make a complete CAL image from a short TOML description. `calview spec` prints one to start from."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from calview.cli import options
from calview.cli.output import remark
from calview.core.errors import CalviewError
from calview.core.saving import write_chunks
from calview.core.text import counted
from calview.core.toml_files import TomlFile
from calview.formats.cal.spec.building import Spec

EXAMPLES = """
calview spec demo:cal -o shader.toml
calview build shader.toml -o shader.elf
calview spec demo:unknown | calview build - --gpu bonaire -o bonaire.elf
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="a TOML file, or - for standard input")
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help="write the image to OUT")


def run(arguments: Namespace) -> int:
    path, output = Path(arguments.spec), Path(arguments.output)
    is_piped = arguments.spec == "-" and sys.stdin is not None
    file = TomlFile("standard input", sys.stdin.buffer.read()) if is_piped else TomlFile.read(path)
    table = file.table
    if options.chosen_gpu(arguments):
        table = table | {"gpu": arguments.gpu}
    with file.located():
        spec = Spec(table, path.parent, options.chosen_names(arguments))
        image = spec.image()
    named = (part.get("code") for part in (table, table.get("il", {})))
    sources = [path, *(path.parent / code for code in named if isinstance(code, str))]
    if os.path.realpath(output) in map(os.path.realpath, sources):
        raise CalviewError(f"{output} is one of the files that the image is made from. Give the image another name.")
    write_chunks(output, [image])
    remark(f"Wrote {output}: {counted(len(spec.pairs()), 'pair')}, {counted(len(image), 'byte')}.")
    return 0
