"""Dividing assembly text into labels, instructions and data.

It takes what people paste: a compiler's output with its directives, and the listings of llvm-objdump and of calview.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from calview.core.codecs import parse_integer
from calview.core.errors import SourceError
from calview.core.text import printable, quoted

LARGEST_CODE = 64 << 20
UNLISTED_BITS = "unlisted bits"
NAME = r"""[A-Za-z_.$][\w.$]*|"[^"]*\""""

_LABEL = re.compile(rf"\s*(?:({NAME}):|(?:[0-9a-fA-F]{{8,16}} )?<(.+)>:(?=\s*$))")
_HAS_LABEL = re.compile(r"\s*\S+:|[0-9a-fA-F]{8,16} <")
_CALVIEW_ROW = re.compile(r"\s*([0-9a-f]{6,16})\s+((?:[0-9A-F]{8}[ …]+)+)\s*(?=[a-z.])")
# What 'disasm --annotate' puts before an instruction or a label, and its lines that hold neither.
_GUTTER = re.compile(
    r" *(?:[0-9][0-9a-f]{5,15} [ │┌┬└┴├┼─►↑↓]*(?:\d{1,4} +)*(?=[a-z.])|[│][ │]*(?:! .*)?|! .*|loop(?: +[vas])+ *$)"
)
_OBJDUMP_COMMENT = re.compile(r"//\s*([0-9A-Fa-f]{8,16}):((?: [0-9A-Fa-f]{8}\b)*)")
_UNLISTED = re.compile(rf"{UNLISTED_BITS} (0x[0-9a-fA-F]+)")
_HEADING = re.compile(r"Disassembly of section .*|.*:\s+file format \S+|\.\.\.")
_ASSIGNMENT = re.compile(rf"(?:{NAME})\s*=")
_BLOCKS = {
    ".amdhsa_kernel": ".end_amdhsa_kernel",
    ".amd_kernel_code_t": ".end_amd_kernel_code_t",
    ".amdgpu_metadata": ".end_amdgpu_metadata",
    ".amdgpu_pal_metadata": ".end_amdgpu_pal_metadata",
    ".amd_amdgpu_hsa_metadata": ".end_amd_amdgpu_hsa_metadata",
}
_DATA_SIZES = {".byte": 1, ".short": 2, ".long": 4, ".int": 4, ".quad": 8}
_ALIGNMENTS = (".p2align", ".p2alignl", ".balign", ".align")
# These say something of the file or of its debug data, and nothing of the instructions.
_IGNORED = re.compile(
    r"\.(?:amd|hsa_|cfi_|addrsig).*|\.(?:globl|global|local|weak|hidden|protected|type|size|file|loc|ident|set|equ|comm)"
)
_LARGEST_ALIGNMENT = 1 << 16
NOP_BYTES, CODE_END = ((word).to_bytes(4, "little") for word in (0xBF800000, 0xBF9F0000))
PADDINGS = (NOP_BYTES, CODE_END, bytes(4))
# The last two are how a word of zeros reads, from gfx10 on and before.
_PADDING_TEXTS = ("s_nop 0", "s_code_end", "v_illegal", "v_cndmask_b32_e32 v0, s0, v0, vcc")


class Statement(NamedTuple):
    kind: Literal["label", "instruction", "data", "align", "fill"]
    text: str
    """A label's name, or an instruction without its comment."""
    line: int
    column: int
    data: bytes = b""
    """For an instruction, the bytes that a pasted listing shows beside it."""
    number: int | None = None
    """An alignment in bytes, or the address that a pasted listing shows."""
    unlisted_bits: int = 0
    """Those that differ from the usual encoding of the text."""


def raw_words(data: bytes) -> str:
    return ".long " + ", ".join(f"0x{dword:08X}" for (dword,) in struct.iter_unpack("<I", data))


def spelt(name: str) -> str:
    """A symbol as source text must have it."""
    return name if re.fullmatch(NAME, name, re.ASCII) else f'"{printable(name)}"'


def label_on(line: str) -> str | None:
    """The label that a line starts with."""
    found = _LABEL.match(line)
    return found and (found[1] or found[2]).strip('"')


def statements_in(text: str) -> list[Statement]:
    return list(_Reader().read(text))


def function_in(text: str) -> list[Statement]:
    """Without the padding that a compiler puts after a function's end."""
    statements = statements_in(text)
    last = next((n for n in range(len(statements), 0, -1) if statements[n - 1].kind in ("instruction", "data")), 0)
    return statements[:last] + [statement for statement in statements[last:] if statement.kind == "label"]


def is_padding(statement: Statement) -> bool:
    return statement.data in PADDINGS if statement.data else statement.text in _PADDING_TEXTS


def descriptors_in(lines: Sequence[str]) -> dict[str, Sequence[str]]:
    """The lines from each .amdhsa_kernel to its end, by the kernel's name."""
    found, name, first = dict[str, Sequence[str]](), "", 0
    for index, line in enumerate(lines):
        words = line.split() if "amdhsa_kernel" in line else ()
        if len(words) > 1 and words[0] == ".amdhsa_kernel":
            name, first = words[1].strip('"'), index
        elif name and words and words[0] == _BLOCKS[".amdhsa_kernel"]:
            found[name], name = lines[first : index + 1], ""
    return found


class _Reader:
    def __init__(self) -> None:
        self._is_in_code, self._block_end, self._size = True, "", 0

    def read(self, text: str) -> Iterator[Statement]:
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
            if self._block_end:
                self._block_end = "" if line.strip().lower().startswith(self._block_end) else self._block_end
                continue
            code = line.partition(";")[0].partition("//")[0] if ";" in line or "//" in line else line
            if not _CALVIEW_ROW.match(code) and (gutter := _GUTTER.match(code)):
                code = " " * gutter.end() + code[gutter.end() :]
            start = 0
            while ":" in code and _HAS_LABEL.match(code, start) and (label := _LABEL.match(code, start)):
                if _HEADING.fullmatch(code.strip()):
                    break
                if self._is_in_code:
                    yield Statement("label", (label[1] or label[2]).strip('"'), number, start + 1)
                start = label.end()
            if statement := code[start:].strip():
                yield from self._statement(statement, line[len(code) :], number, code.index(statement, start) + 1)
        if self._block_end:
            raise SourceError(f"The text ends before {self._block_end}.")

    def _statement(self, text: str, comment: str, line: int, column: int) -> Iterator[Statement]:
        data, address = b"", None
        if text[0] <= "9" and (row := _CALVIEW_ROW.match(text)):
            text, column, address, data = text[row.end() :], column + row.end(), int(row[1], 16), _dwords(row[2])
        elif comment and (listed := _OBJDUMP_COMMENT.match(comment)):
            address, data = int(listed[1], 16), _dwords(listed[2])
        if (text[0] in "D." or "format" in text) and _HEADING.fullmatch(text):
            return
        if "=" in text and _ASSIGNMENT.match(text):
            return
        if text[0] == ".":
            yield from self._directive(text, line, column)
        elif self._is_in_code:
            unlisted = _UNLISTED.search(comment) if comment else None
            yield Statement("instruction", text, line, column, data, address, int(unlisted[1], 16) if unlisted else 0)

    def _directive(self, text: str, line: int, column: int) -> Iterator[Statement]:
        name, *arguments = text.replace(",", " ").split()
        name = name.lower()
        if name in _BLOCKS:
            self._block_end = _BLOCKS[name]
        elif name in (".text", ".hsatext", ".data", ".rodata", ".bss", ".section"):
            self._is_in_code = "".join(arguments[:1] or [name]).strip('"').startswith((".text", ".hsatext"))
        elif self._is_in_code and not _IGNORED.fullmatch(name):
            try:
                statement = _content(name, arguments, Statement("data", text, line, column))
            except SourceError as error:
                raise SourceError(error.reason, line, column) from None
            self._size += len(statement.data) + (statement.number or 0)
            if self._size > LARGEST_CODE:
                raise SourceError(f"The code is larger than the limit of {LARGEST_CODE:,} bytes.", line, column)
            yield statement


def _content(name: str, arguments: list[str], statement: Statement) -> Statement:
    if name not in (*_DATA_SIZES, *_ALIGNMENTS, ".fill"):
        raise SourceError(
            f"calview does not take the directive {quoted(name)}. It takes .long, .fill and .p2align, and has no "
            "macros or conditions: 'llvm-mc' without -filetype expands those."
        )
    numbers = [_number(argument) for argument in arguments]
    if not numbers:
        raise SourceError(f"{name} needs a number.")
    if name in _DATA_SIZES:
        return statement._replace(data=b"".join(_stored(number, _DATA_SIZES[name]) for number in numbers))
    if name == ".fill":
        count, size, value = (*numbers, *(1, 0)[len(numbers) - 1 :])[:3]
        if not (0 < size <= 8 and 0 <= count * size <= LARGEST_CODE):
            raise SourceError(f".fill takes a count, a size of 1 to 8 and a value, for at most {LARGEST_CODE:,} bytes.")
        return statement._replace(kind="fill", data=_stored(value, size) * count)
    alignment = 1 << min(abs(numbers[0]), 32) if name.startswith(".p2") else numbers[0]
    if not 0 < alignment <= _LARGEST_ALIGNMENT or alignment & alignment - 1:
        raise SourceError(f"An alignment is a power of two, of at most {_LARGEST_ALIGNMENT:,} bytes.")
    return statement._replace(kind="align", number=alignment)


def _number(text: str) -> int:
    if (number := parse_integer(text)) is None:
        raise SourceError(f"{quoted(text)} is not a number.")
    return number


def _stored(number: int, size: int) -> bytes:
    if not -(1 << 8 * size - 1) <= number < 1 << 8 * size:
        raise SourceError(f"{number:#x} does not fit in {8 * size} bits.")
    return (number % (1 << 8 * size)).to_bytes(size, "little")


def _dwords(text: str) -> bytes:
    return b"".join(bytes.fromhex(word)[::-1] for word in text.replace("…", " ").split())
