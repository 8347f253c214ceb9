"""Which registers code uses."""

from functools import cache
from typing import NamedTuple

from calview.isa.gcn.constants import FLOATS, INTEGERS, LITERAL_CODE
from calview.isa.gcn.decoder import Instruction, InstructionSet
from calview.isa.gcn.forms import Form
from calview.isa.gcn.operands import FIRST_VECTOR_CODE, VCC_CODE, Operand, Vcc
from calview.isa.gcn.pieces import Memo, Piece, RegisterUse

_LDS_DIRECT = 254
_ENDS = ("s_endpgm", "s_code_end", "s_branch")


class Highest(NamedTuple):
    number: int
    offset: int
    """Of the first instruction that names it."""


@cache
def _uses(piece: Piece) -> Memo[tuple[RegisterUse, ...]]:
    return Memo(lambda bits: tuple(piece.registers(bits)))


@cache
def _plan(form: Form) -> tuple[list[tuple[int, Memo[tuple[RegisterUse, ...]]]], bool]:
    """Where to find a form's registers, and whether execution never goes on to the next instruction."""
    return [(piece.mask, _uses(piece)) for piece in form.operands], form.operations[0].row.name.startswith(_ENDS)


def highest_registers(isa: InstructionSet, code: bytes) -> dict[str, Highest]:
    """By register file: `v`, `a` and `s`. VCC and other special registers are not counted.

    Only what can be reached from the start counts, since data or padding may follow the code. Registers that are
    reached through M0, or by a computed jump alone, cannot be seen.
    """
    highest: dict[str, Highest] = {}
    visited, seen_words, pending = bytearray(len(code)), set(), [0]
    while pending:
        for offset, form, word in isa.walk(code, pending.pop()):
            if form is None or visited[offset]:
                break
            visited[offset] = True
            sources, is_end = _plan(form)
            if word not in seen_words:
                seen_words.add(word)
                for mask, uses in sources:
                    for file, number in uses[word & mask]:
                        if file not in highest or number > highest[file].number:
                            highest[file] = Highest(number, offset)
            if form.branch and (target := offset + form.branch.distance(word)) >= 0:
                pending.append(target)
            if is_end:
                break
    return highest


def scalar_source_warning(instruction: Instruction) -> str:
    """A vector instruction can read one scalar value, or two from gfx10 on. The encoding has room for more."""
    form, word = instruction.form, instruction.word
    if form is None or not form.layout.name.startswith("VOP") or "lane" in form.operations[0].row.name:
        return ""
    sources = [piece for piece in form.operands if isinstance(piece, Operand) and "SRC" in piece.field.name]
    codes = {piece.code(word) for piece in sources if piece.show_field(word) != "null"}
    if form.operands and isinstance(form.operands[-1], Vcc):
        codes.add(VCC_CODE)
    if instruction.size > form.layout.size:
        codes.add(LITERAL_CODE)
    count = sum(code < FIRST_VECTOR_CODE and code not in INTEGERS | FLOATS and code != _LDS_DIRECT for code in codes)
    limit = 2 if instruction.isa.dialect.generation >= 10 else 1
    if count <= limit or form.layout.name == "VOPD":
        return ""
    return f"it reads {count} scalar registers or literals, and the hardware allows {limit}"
