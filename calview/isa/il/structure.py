"""The mistakes that only a whole IL program shows: blocks that do not close, and calls that lead nowhere."""

from collections.abc import Sequence
from typing import NamedTuple

from calview.core.errors import SourceError
from calview.isa.il.tables import Opcode, opcodes

# What closes each kind of block, and which instructions need to be directly in one, or anywhere within one.
_CLOSERS = {"WHILE": "endloop", "LOOP": "endloop", "SWITCH": "endswitch"}
_PARTS = {"else": "endif", "case": "endswitch", "default": "endswitch"}
_OPENERS = {"endif": "an if", "endloop": "a loop", "endswitch": "a switch"}
_LEAVERS = {"break": ("endloop", "endswitch"), "continue": ("endloop",)}


class Placed(NamedTuple):
    line: int
    words: Sequence[int]

    @property
    def opcode(self) -> Opcode:
        return opcodes()[self.words[0] & 0xFFFF]

    @property
    def closer(self) -> str:
        return _CLOSERS.get(self.opcode.name, "endif")


def check_structure(instructions: Sequence[Placed]) -> None:
    _check_blocks(instructions)
    _check_calls(instructions)


def _check_blocks(instructions: Sequence[Placed]) -> None:
    blocks: list[Placed] = []
    depths = dict.fromkeys(_OPENERS, 0)
    for placed in instructions:
        text, role = placed.opcode.text, placed.opcode.block
        if role == "open":
            blocks.append(placed)
            depths[placed.closer] += 1
        elif role in ("branch", "close"):
            closer = _PARTS.get(text, text)
            if not depths[closer]:
                raise SourceError(f"This {text} is not within {_OPENERS[closer]}.", placed.line)
            if blocks[-1].closer != closer:
                raise _left_open(blocks[-1], placed)
            if role == "close":
                depths[blocks.pop().closer] -= 1
        elif role and blocks:
            raise _left_open(blocks[-1], placed)
        for start, closers in _LEAVERS.items():
            if text.startswith(start) and not any(depths[closer] for closer in closers):
                raise SourceError(f"This {text} is not within a loop.", placed.line)


def _left_open(block: Placed, at: Placed) -> SourceError:
    return SourceError(f"{block.opcode.text} has no {block.closer} before the next {at.opcode.text}.", block.line)


def _check_calls(instructions: Sequence[Placed]) -> None:
    defined = set()
    numbered = [placed for placed in instructions if placed.opcode.extras == ("FUNCTION",)]
    for placed in numbered:
        if placed.opcode.name == "FUNC":
            if placed.words[-1] in defined:
                raise SourceError(f"func {placed.words[-1]} is defined twice.", placed.line)
            defined.add(placed.words[-1])
    if lost := next((placed for placed in numbered if placed.words[-1] not in defined), None):
        raise SourceError(f"{lost.opcode.text} leads to func {lost.words[-1]}, which is not defined.", lost.line)
