from typing import NamedTuple

from calview.isa.terascale import TeraScaleInstruction
from calview.isa.terascale.text import instruction_text


class Line(NamedTuple):
    text: str
    instruction: TeraScaleInstruction


def list_program(program):
    """Every instruction with its text, each clause after the instruction that starts it."""
    for step in program.steps:
        yield Line(instruction_text(step.instruction), step.instruction)
        for bundle in step.clause.bundles if step.clause else ():
            yield from (Line(instruction_text(each, bundle.literals), each) for each in bundle.instructions)
