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
from calview.core.errors import CalviewError
from calview.core.schema import read_key
from calview.core.text import counted
from calview.core.toml_files import TomlFile
from calview.formats.cal.spec.building import Spec
from calview.formats.cal.spec.keys import GPU
from calview.formats.code.from_file import reads_alike
from calview.formats.model.settings import Settings
from calview.gpu.processors import Gpu
from calview.reports.check import check_document

EXAMPLES = """
calview spec demo:cal -o shader.toml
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
    table, gpu = file.table, options.chosen_gpu(arguments)
    with file.located():
        written_for = read_key(table, "gpu", GPU) if gpu and not arguments.force else None
        if gpu and written_for and gpu.is_terascale != written_for.is_terascale:
            raise _not_translated(written_for, gpu)
        spec = Spec(table | {"gpu": arguments.gpu} if gpu else table, path.parent, options.chosen_names(arguments))
        image = spec.image()
    if gpu and written_for and not reads_alike(spec.code, written_for, gpu):
        raise _not_translated(written_for, gpu)
    named = (part.get("code") for part in (table, table.get("il", {})))
    output = Output(arguments.output, arguments, [path, *(path.parent / one for one in named if isinstance(one, str))])
    output.write([image])
    built = api.open_content(output.name, Content(image), Settings(names=options.chosen_names(arguments)))
    warn_of([finding for finding in check_document(built.root) if finding and finding.severity != "note"])
    remark(f"Wrote {output}: {counted(len(spec.pairs()), 'pair')}, {counted(len(image), 'byte')}.")
    return 0


def _not_translated(written_for: Gpu, gpu: Gpu) -> CalviewError:
    return CalviewError(
        f"The spec's code is for {written_for.label}, and {gpu.label} has another instruction set. The code is not "
        "translated, so it would most likely crash or compute wrong results. --force builds it all the same."
    )
