"""A whole IL stream: any macros, the two header tokens, and instructions up to END."""

from collections.abc import Iterator
from typing import NamedTuple

from calview.core.errors import DecodeError
from calview.core.text import counted
from calview.isa.il.tables import opcodes, value_codec
from calview.isa.il.tokens import TOKEN_SIZE, IlInstruction, decode_header_token, decode_instruction

_DEEPEST = 32
_VERSIONS = ((1, 0), (2, 0))


class Stream(NamedTuple):
    instructions: tuple[IlInstruction, ...]
    end: int
    """The instructions cover every byte before this one. Any after it are raw."""
    problem: str = ""


def decode_stream(data: bytes, *, whole: bool = True) -> Stream:
    """Damage is reported in the result, and never raised. If not `whole`, neither a header nor END is expected."""
    instructions: list[IlInstruction] = []
    problem = ""
    try:
        for instruction in _nested(_whole_stream(data) if whole else _instructions(data, 0)):
            instructions.append(instruction)
    except DecodeError as error:
        problem = f"{error} Instructions carry no length, so the rest is shown as raw words."
    end = instructions[-1].offset + instructions[-1].size if instructions else 0
    if whole and data and not problem:
        if instructions[-1].name != "end":
            problem = "The stream stops without END."
        elif any(data[end:]):
            problem = f"END is followed by {counted(len(data) - end, 'more byte')}."
    return Stream(tuple(instructions), end, problem)


def has_header(data: bytes) -> bool:
    """Whether loose tokens start as a whole stream does. No bit says so, but a header's values are few."""
    header = [each.tokens[0] for each in decode_stream(data).instructions if each.opcode is None]
    if len(header) < 2:
        return False
    language, version = header
    is_named = value_codec("language").meaning(language.word) and value_codec("shader_type").meaning(version.word >> 16)
    return bool(is_named) and (version.codes["MAJOR"], version.codes["MINOR"]) in _VERSIONS


def _instructions(data: bytes, offset: int, last: str = "") -> Iterator[IlInstruction]:
    while offset < len(data):
        instruction = decode_instruction(data, offset)
        yield instruction
        if instruction.name == last:
            return
        offset += instruction.size


def _starts_macro(data: bytes, offset: int) -> bool:
    opcode = opcodes().get(int.from_bytes(data[offset : offset + 2], "little"))
    return opcode is not None and opcode.name == "MACRODEF"


def _whole_stream(data: bytes) -> Iterator[IlInstruction]:
    offset = 0
    while _starts_macro(data, offset):
        for instruction in _instructions(data, offset, "mend"):
            yield instruction
            offset += instruction.size
    for kind in ("LANG", "VERSION"):
        if offset < len(data):
            yield decode_header_token(data, offset, kind)
            offset += TOKEN_SIZE
    yield from _instructions(data, offset, "end")


def _nested(instructions: Iterator[IlInstruction]) -> Iterator[IlInstruction]:
    """A routine's bounds reset the depth, so one unbalanced block does not indent all that follows."""
    depth = 0
    for instruction in instructions:
        block = instruction.opcode.block if instruction.opcode else ""
        if block in ("start", "finish"):
            depth = 0
        elif block in ("branch", "close"):
            depth = max(depth - 1, 0)
        yield instruction._replace(depth=min(depth, _DEEPEST))
        depth += block in ("start", "open", "branch")
