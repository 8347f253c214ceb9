"""Marking the source lines of some code as unknown, which DWARF says with line 0.

No size changes: the opcodes for that stretch are replaced by as many bytes that give it one row, and that leave the
state as the old ones did. pyelftools tells neither where an opcode lies nor how to write one.
"""

import io
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from calview.core.content import Splice
from calview.core.errors import DecodeError
from calview.formats.elf import constants
from calview.formats.elf.base import ElfImage
from calview.formats.elf.rows import Section

_COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE, _NEGATE_STMT, _CONST_ADD_PC, _FIXED_ADVANCE_PC = 1, 2, 3, 4, 6, 8, 9
_END_SEQUENCE, _SET_ADDRESS = 1, 2
_SET_COLUMN, _SET_BASIC_BLOCK = 5, 7
_USUAL_END = bytes([0, 1, _END_SEQUENCE])
_LONGEST_REMEMBERED = 64 << 10


class _State(NamedTuple):
    """Of the line program, just after an opcode."""

    offset: int
    address: int = 0
    line: int = 1
    file: int = 1
    column: int = 0
    is_stmt: bool = True
    is_row: bool = False
    is_end: bool = False
    is_placed: bool = False
    """The opcode set the address outright, so a relocation may patch it."""


def blanked_lines(elf: ElfImage, code: Section, start: int, end: int) -> list[Splice]:
    """For the code from `start` to `end` of a section. Nothing, if it has no lines."""
    table = elf.tables.section_named(".debug_line")
    if table is None or not table.size or table.header_offset is None:
        return []
    from calview.formats.elf.dwarf import address_in, relocated_contents

    span = range(address_in(elf, code, start), address_in(elf, code, end))
    try:
        if not table.header.sh_flags & constants.SHF_COMPRESSED:
            programs = _programs(relocated_contents(elf, table), span)
            found = (splice for unit, states in programs for splice in _blanked(states, unit, span))
            return [splice._replace(offset=table.offset + splice.offset) for splice in found]
    except (DecodeError, IndexError, ZeroDivisionError):
        pass
    # What cannot be changed in part is given up whole: under another name, no tool reads it.
    return [Splice(*_name_of(elf, table), b"_")]


def _name_of(elf: ElfImage, table: Section) -> tuple[int, int]:
    """Its first letter."""
    return elf.tables.sections[elf.tables.names_section].offset + table.header.sh_name, 1


def _programs(data: bytes, span: range) -> Iterator[tuple[int, list[_State]]]:
    """Each sequence of rows that may have lines in `span`, with the bytes that one step of its address stands for."""
    stream = io.BytesIO(data)

    def number(size: int, *, signed: bool = False) -> int:
        return int.from_bytes(stream.read(size), "little", signed=signed)

    while (length := number(4)) and stream.tell() < len(data):
        width = 8 if length == 0xFFFFFFFF else 4
        end = (number(8) if width == 8 else length) + stream.tell()
        version = number(2)
        stream.read(2 if version >= 5 else 0)
        first = number(width) + stream.tell()
        unit = number(1)
        stream.read(1 if version >= 4 else 0)
        is_stmt, line_base, line_range = bool(number(1)), number(1, signed=True), number(1)
        lengths = stream.read(max(number(1) - 1, 0))
        header = _Header(unit, is_stmt, line_base, line_range, lengths)
        yield from ((unit, sequence) for sequence in _sequences(data, first, min(end, len(data)), header, span))
        stream.seek(min(end, len(data)))


class _Header(NamedTuple):
    unit: int
    is_stmt: bool
    line_base: int
    line_range: int
    lengths: bytes
    """How many operands each standard opcode has."""


def _sequences(data: bytes, at: int, end: int, header: _Header, span: range) -> Iterator[list[_State]]:
    while at < end:
        stop = data.find(_USUAL_END, at, min(at + _LONGEST_REMEMBERED, end)) + len(_USUAL_END)
        lined = _addresses_with_lines(data[at:stop], header) if stop > at else None
        if lined is not None and bisect_left(lined, span.start) == bisect_left(lined, span.stop):
            at = stop
            continue
        states = _sequence(data, at, end, header)
        if states[-1].is_end:
            yield states
        at = states[-1].offset


def _sequence(data: bytes, at: int, end: int, header: _Header) -> list[_State]:
    states = [_State(at, is_stmt=header.is_stmt)]
    while states[-1].offset < end and not states[-1].is_end:
        states.append(_step(data, states[-1]._replace(is_row=False, is_placed=False), header))
    return states


@lru_cache(maxsize=4096)
def _addresses_with_lines(data: bytes, header: _Header) -> Sequence[int] | None:
    """In order. None unless the bytes are one whole sequence. Each edit of a file asks about the same ones."""
    try:
        states = _sequence(data, 0, len(data), header)
    except IndexError:
        return None
    if not states[-1].is_end or states[-1].offset != len(data):
        return None
    return sorted(state.address for state in states[:-1] if state.is_row and state.line)


def _step(data: bytes, state: _State, header: _Header) -> _State:
    opcode, at, first_special = data[state.offset], state.offset + 1, len(header.lengths) + 1
    if opcode >= first_special or opcode == _CONST_ADD_PC:
        steps, lines = divmod(
            (255 if opcode == _CONST_ADD_PC < first_special else opcode) - first_special, header.line_range
        )
        state = state._replace(offset=at, address=state.address + steps * header.unit)
        return (
            state._replace(line=state.line + header.line_base + lines, is_row=True)
            if opcode >= first_special
            else state
        )
    if opcode == 0:
        size, at = _leb128(data, at)
        state = state._replace(offset=at + size, is_end=data[at] == _END_SEQUENCE, is_row=data[at] == _END_SEQUENCE)
        address = int.from_bytes(data[at + 1 : at + size], "little")
        return state._replace(address=address, is_placed=True) if data[at] == _SET_ADDRESS else state
    if opcode == _FIXED_ADVANCE_PC:
        return state._replace(offset=at + 2, address=state.address + int.from_bytes(data[at : at + 2], "little"))
    operand = 0
    for _ in range(header.lengths[opcode - 1]):
        operand, at = _leb128(data, at, signed=opcode == _ADVANCE_LINE)
    changes: dict[int, dict[str, Any]] = {
        _COPY: {"is_row": True},
        _ADVANCE_PC: {"address": state.address + operand * header.unit},
        _ADVANCE_LINE: {"line": state.line + operand},
        _SET_FILE: {"file": operand},
        _SET_COLUMN: {"column": operand},
        _NEGATE_STMT: {"is_stmt": not state.is_stmt},
    }
    return state._replace(offset=at, **changes.get(opcode, {}))


def _blanked(states: list[_State], unit: int, span: range) -> Iterator[Splice]:
    rows = [index for index, state in enumerate(states) if state.is_row and not state.is_end and state.address in span]
    if not any(states[index].line for index in rows):
        return
    first = max(index for index in range(rows[0]) if not index or states[index].is_row or states[index].is_placed)
    before, row, after = states[first], states[rows[0]], states[rows[-1]]
    if any(state.is_placed for state in states[first + 1 : rows[-1]]):
        raise DecodeError("The stretch is not one run of opcodes.")
    opcodes = _opcode(_ADVANCE_PC, (row.address - before.address) // unit) + _opcode(_ADVANCE_LINE, -before.line)
    opcodes += bytes([_COPY]) + _opcode(_ADVANCE_PC, (after.address - row.address) // unit)
    opcodes += _opcode(_ADVANCE_LINE, after.line) + _opcode(_SET_FILE, after.file if after.file != before.file else 0)
    opcodes += bytes([_SET_COLUMN]) + _encoded(after.column) if after.column != before.column else b""
    opcodes += bytes([_NEGATE_STMT]) if after.is_stmt != before.is_stmt else b""
    size = after.offset - before.offset
    if len(opcodes) > size:
        raise DecodeError("The stretch is too short.")
    # Setting the start of a basic block before the row says nothing that is not so.
    yield Splice(before.offset, size, bytes([_SET_BASIC_BLOCK]) * (size - len(opcodes)) + opcodes)


def _opcode(opcode: int, operand: int) -> bytes:
    return bytes([opcode]) + _encoded(operand) if operand else b""


def _encoded(number: int) -> bytes:
    """As signed LEB128, which for a number that is not negative reads the same unsigned."""
    count = (number if number >= 0 else ~number).bit_length() // 7 + 1
    return bytes(number >> 7 * index & 0x7F | (0x80 if index < count - 1 else 0) for index in range(count))


def _leb128(data: bytes, at: int, *, signed: bool = False) -> tuple[int, int]:
    """The number, and the offset after it."""
    count = next(index for index in range(1, 11) if data[at + index - 1] < 0x80 or index == 10)
    number = sum((byte & 0x7F) << 7 * index for index, byte in enumerate(data[at : at + count]))
    is_negative = signed and data[at + count - 1] & 0x40
    return number - (1 << 7 * count if is_negative else 0), at + count
