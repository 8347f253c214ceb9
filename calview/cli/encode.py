"""Assemble text into instruction words: the reverse of decode.
Each TEXT is one line. It may be pasted from llvm-objdump or from a compiler's output, and may define labels.
"""

import sys
from argparse import ArgumentParser, Namespace

from calview.cli import options
from calview.cli.destination import Output
from calview.cli.output import paint, print_rows, remark
from calview.cli.streams import read_piped_text
from calview.core.errors import CalviewError
from calview.core.text import counted
from calview.reports.encoding import encode_text

EXAMPLES = """
calview encode --gpu tahiti 'v_add_i32 v1, vcc, 99, v1'
calview encode --gpu gfx1100 'top: s_sleep 1' 's_cbranch_scc0 top' --json
calview encode --gpu gfx942 -o code.bin < code.s
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", nargs="*", help="without any, text is read from standard input")
    parser.add_argument("--wave", type=int, choices=(32, 64), help="the wave size, where the GPU has both")
    parser.add_argument("--il", action="store_true", help="the text is AMD IL")
    parser.add_argument("-o", "--output", metavar="OUT", help="write raw bytes to OUT, or with - to standard output")
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    output = None if arguments.output is None else Output(arguments.output, arguments)
    if output and output.is_stream and arguments.json:
        raise CalviewError("The bytes and --json cannot share standard output. Give -o a file.")
    gpu = options.chosen_gpu(arguments)
    data, rows = encode_text(_text(arguments.text), gpu, is_il=arguments.il, wave_size=arguments.wave)
    if not data:
        raise CalviewError("Give at least one instruction, such as 's_nop 0'.")
    if output:
        output.write([data])
    if arguments.json:
        print_rows({"offset": offset, "bytes": code.hex(), "text": text} for offset, code, text in rows)
    elif output is None:
        for offset, code, text in rows:
            words = " ".join(code[at : at + 4][::-1].hex().upper() for at in range(0, len(code), 4))
            print(f"{offset:04x}  {words:<17}  {paint(text, 'bold')}")
    elif not output.is_stream:
        remark(f"Wrote {counted(len(data), 'byte')} to {output}.")
    return 0


def _text(arguments: list[str]) -> str:
    if arguments not in ([], ["-"]):
        return "\n".join(arguments)
    is_piped = sys.stdin is not None and not sys.stdin.isatty()
    return read_piped_text() if arguments or is_piped else ""
