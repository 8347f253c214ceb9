"""The highest registers that a piece of code names."""

from functools import cache
from typing import NamedTuple

from calview.isa.gcn.decoder import InstructionSet
from calview.isa.gcn.forms import Form
from calview.isa.gcn.pieces import Memo, Piece, RegisterUse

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
        for offset, form, word, _ in isa.walk(code, pending.pop()):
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
