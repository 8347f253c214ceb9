"""Decode instruction words into text and bit fields.
Each word is 32 bits in hexadecimal, as listings print them. A list of bytes, as llvm-mc prints it, will do too.
"""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from calview.cli import options
from calview.cli.output import paint, print_rows, remark
from calview.cli.streams import read_piped_text
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.numbers import Bits
from calview.core.text import counted
from calview.core.walking import walk
from calview.formats.model.listing import InstructionNode
from calview.reports.loose_code import loose_code
from calview.reports.pasted import parse_code

EXAMPLES = """
calview decode --gpu tahiti 4A000000 4A0202BF 4A0202FF 00000063
calview decode --gpu gfx1100 --wave 64 BF870091 --json
calview decode --gpu gfx900 '[0x80,0x02,0x1a,0x7e]'
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("code", metavar="WORD", nargs="*", help="without any, words are read from standard input")
    parser.add_argument("--wave", type=int, choices=(32, 64), help="the wave size, where the GPU has both")
    parser.add_argument("--il", action="store_true", help="the words are AMD IL tokens")
    about = "what TeraScale words are, which they do not tell themselves; the default is the likeliest"
    parser.add_argument("--as", dest="reading", choices=("program", "cf", "alu", "fetch"), help=about)
    options.add_json(parser)


def run(arguments: Namespace) -> int:
    gpu = options.chosen_gpu(arguments)
    if gpu is None and not arguments.il:
        raise CalviewError("Say which GPU the words are for, as in --gpu tahiti, or give --il.")
    data = _words(arguments.code)
    code = loose_code(data, gpu, is_il=arguments.il, wave_size=arguments.wave, reading=arguments.reading)
    rows = [node for node in walk(code) if isinstance(node, InstructionNode) or node.error]
    if arguments.json:
        print_rows(_row(node, code.isa) for node in rows)
    else:
        for node in rows:
            _print(node)
    remark(code.notice)
    return 0


def _words(arguments: list[str]) -> bytes:
    is_piped = sys.stdin is not None and not sys.stdin.isatty()
    data, is_bytes = parse_code(" ".join(arguments) or (read_piped_text() if is_piped else ""))
    if is_bytes:
        remark(f"Read as a list of {counted(len(data), 'byte')}, in the order of the file.")
    return data


def _fields(node: Node) -> list[Bits]:
    below = walk(node, lambda inner: inner is node or not isinstance(inner, InstructionNode))
    return [field for field in below if isinstance(field, Bits) and (field.code or not field.is_filler)]


def _row(node: Node, isa: str) -> dict[str, Any]:
    fields: dict[str, int] = {}
    for field in _fields(node):
        # The operands of an IL instruction are tokens with the same fields, so later ones need their token's name.
        fields[f"{field.holder.part}/{field.name}" if field.name in fields else field.name] = field.code
    return {
        "offset": node.offset,
        "bytes": node.data.hex(),
        "text": node.text.strip() or f"; {node.error}",
        "isa": isa,
        "known": isinstance(node, InstructionNode) and node.known,
        "fields": fields,
    }


def _print(node: Node) -> None:
    words = " ".join(node.data[at : at + 4][::-1].hex().upper() for at in range(0, node.size, 4))
    print(f"{node.offset:04x}  {words:<17}  {paint(node.text.strip() or f'; {node.error}', 'bold')}")
    for field in _fields(node):
        where = ",".join(map(str, field.layout.ranges))
        print(f"      {where:>9}  {field.name:<16} {paint(field.text, 'cyan')}  {paint(field.summary, 'dim')}".rstrip())
