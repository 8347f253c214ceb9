"""Loose words, as someone might paste them: nothing in their bits says which kind of instruction they are."""

from calview.isa.terascale.clauses import Clause, decode_clause
from calview.isa.terascale.instructions import FETCH_SIZE, SLOT_SIZE, decode_control_flow
from calview.isa.terascale.program import Step, decode_program

READINGS = ("program", "cf", "alu", "fetch")
# What AMD's compiler writes into the unused fourth dword of a fetch. Others leave 0 there.
AMD_PADDING = 0x0DEADFEC


def loose_steps(family: str, data: bytes) -> list[Step]:
    """Control-flow instructions whose clauses are not at hand."""
    offsets = range(0, len(data) - SLOT_SIZE + 1, SLOT_SIZE)
    return [Step(decode_control_flow(family, data, offset)) for offset in offsets]


def loose_clause(family: str, data: bytes, kind: str) -> Clause:
    unit = SLOT_SIZE if kind == "alu" else FETCH_SIZE
    return decode_clause(family, data, kind, 0, len(data) // unit * unit)


def likeliest_reading(family: str, data: bytes) -> str:
    """One of `READINGS`, going by what compilers usually write."""
    program = decode_program(family, data)
    if any(step.clause for step in program.steps) and not any(program.problems()):
        return "program"
    if _are_fetches(family, data):
        return "fetch"
    instructions = [step.instruction for step in loose_steps(family, data)]
    # Nearly all control flow has BARRIER, in the bit where an ALU instruction has the rare CLAMP.
    with_barrier = sum(instruction.codes["BARRIER"] for instruction in instructions)
    is_known = all(instruction.opcode for instruction in instructions)
    return "cf" if is_known and 2 * with_barrier >= len(instructions) else "alu"


def _are_fetches(family: str, data: bytes) -> bool:
    if not any(data) or len(data) % FETCH_SIZE:
        return False
    fetches = [bundle.instructions[0] for bundle in loose_clause(family, data, "fetch").bundles]
    as_alu = loose_clause(family, data, "alu").bundles
    is_alu = not any(bundle.problem for bundle in as_alu) and fetches[-1].word >> 96 != AMD_PADDING
    is_padded = all(fetch.opcode and fetch.word >> 96 in (0, AMD_PADDING) for fetch in fetches)
    return is_padded and not is_alu
