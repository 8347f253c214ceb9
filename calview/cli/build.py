"""Make a complete CAL image from a short TOML description. `calview spec` prints one to start from."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from calview import api
from calview.cli import options
from calview.cli.destination import Output
from calview.cli.output import remark
from calview.cli.warnings import warn_of
from calview.core.content import Content
from calview.core.text import counted
from calview.core.toml_files import TomlFile
from calview.formats.model.settings import Settings
from calview.reports.check import check_document
from calview.reports.specs import build_image

EXAMPLES = """
calview spec demo:cal --asm -o shader.toml
calview build shader.toml -o shader.elf
calview spec demo:unknown | calview build - --gpu bonaire -o bonaire.elf
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", help="a TOML file, or - for standard input")
    parser.add_argument("-o", "--output", metavar="OUT", required=True, help="a file, or - for standard output")
    parser.add_argument("--force", action="store_true", help="take --gpu even if it has another instruction set")


def run(arguments: Namespace) -> int:
    path = Path(arguments.spec)
    is_piped = arguments.spec == "-" and sys.stdin is not None
    file = TomlFile("standard input", sys.stdin.buffer.read()) if is_piped else TomlFile.read(path)
    names = options.chosen_names(arguments)
    image, pair_count, inputs, remarks = build_image(file, path.parent, names, arguments.gpu, force=arguments.force)
    output = Output(arguments.output, arguments, [path, *inputs])
    output.write([image])
    built = api.open_content(output.name, Content(image), Settings(names=names))
    warn_of([finding for finding in check_document(built.root) if finding and finding.severity != "note"])
    for sentence in remarks:
        remark(sentence)
    remark(f"Wrote {output}: {counted(pair_count, 'pair')}, {counted(len(image), 'byte')}.")
    return 0
