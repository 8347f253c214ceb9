"""The lines of a listing: an instruction's text, after the numbers and the slot that AMD's tools put before it."""

from calview.isa.terascale.clauses import Bundle
from calview.isa.terascale.program import Step
from calview.isa.terascale.text import instruction_text

_MARGIN = 5


def step_line(step: Step) -> str:
    return f"{step.number:02} {instruction_text(step.instruction)}"


def bundle_line(bundle: Bundle, position: int) -> str:
    instruction = bundle.instructions[position]
    number, slot = "" if position else bundle.number, f"{instruction.slot}: " if instruction.slot else ""
    return f"{number:>{_MARGIN}}  {slot}{instruction_text(instruction, bundle.literals)}"


def literals_line(bundle: Bundle) -> str:
    """A comment, since the instructions that read a literal show it too."""
    return f"{'':{_MARGIN}}  ; literals {', '.join(f'0x{literal:08X}' for literal in bundle.literals)}"
