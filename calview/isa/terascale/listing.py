"""Programs and loose words as the lines of a listing."""

from collections.abc import Iterator
from typing import NamedTuple

from calview.isa.terascale.clauses import Bundle
from calview.isa.terascale.instructions import Instruction
from calview.isa.terascale.program import Program, Step
from calview.isa.terascale.text import instruction_text


class Line(NamedTuple):
    margin: str
    """The numbers and the slot that stand before the text."""
    text: str
    instruction: Instruction

    def __str__(self) -> str:
        return self.margin + self.text


def step_line(step: Step) -> Line:
    return Line(f"{step.number:02} ", instruction_text(step.instruction), step.instruction)


def bundle_lines(bundle: Bundle) -> Iterator[Line]:
    for position, instruction in enumerate(bundle.instructions):
        margin = f"{'' if position else bundle.number:>7}  {instruction.slot and instruction.slot + ': '}"
        yield Line(margin, instruction_text(instruction, bundle.literals), instruction)


def list_program(program: Program) -> Iterator[Line]:
    for step in program.steps:
        yield step_line(step)
        for bundle in step.clause.bundles if step.clause else ():
            yield from bundle_lines(bundle)
