"""List each kernel's arguments: their names, types, kinds, offsets and sizes."""

from argparse import ArgumentParser, Namespace

from calview.cli import options
from calview.cli.damage import status_of, tell_how_it_was_read
from calview.cli.output import paint, print_rows, remark
from calview.cli.table import print_table
from calview.core.text import counted
from calview.formats.model.demangling import demangle
from calview.gpu.wave_start import KERNARG_POINTER
from calview.reports.arguments import argument_row, arguments_of
from calview.reports.listings import find_kernels

EXAMPLES = """
calview args demo:hsa
calview args demo:hsa --kernel saxpy --json
"""


def configure(parser: ArgumentParser) -> None:
    options.add_file(parser)
    options.add_code_filters(parser)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    document = options.open_document(arguments)
    kernels = find_kernels(document.select(arguments.selector), arguments.kernel, arguments.target)
    listed = [(kernel, arguments_of(kernel)) for kernel in kernels]
    if arguments.json:
        print_rows(argument_row(kernel, argument) for kernel, found in listed for argument in found or ())
    for number, (kernel, found) in enumerate(() if arguments.json else listed):
        count = "its arguments are not listed" if found is None else counted(len(found), "argument")
        print(
            ("\n" if number else "")
            + paint(f"{demangle(kernel.name)} ({kernel.gpu.name if kernel.gpu else '?'}): {count}", "bold")
        )
        rows = (
            (one.index, one.name, one.type, one.kind, _place(one.buffer, one.offset), one.size) for one in found or ()
        )
        print_table(("#", "name", "type", "kind", "offset", "size"), rows, "  ")
    if unlisted := sum(found is None for _, found in listed):
        remark(f"The file has no list of arguments for {counted(unlisted, 'kernel')}.")
    tell_how_it_was_read(document, "" if listed else f"No kernel was found in {document.name}.")
    return status_of(document)


def _place(buffer: str, offset: int | None) -> int | str | None:
    return offset if buffer == KERNARG_POINTER or offset is None else f"{buffer}+{offset}"
