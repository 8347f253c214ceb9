"""How many registers and how much stack a program needs, and whether it gives back what it takes."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from calview.isa.terascale.effects import gpr_numbers
from calview.isa.terascale.instructions import TeraScaleInstruction
from calview.isa.terascale.operands import REGISTERS
from calview.isa.terascale.program import Program, decode_program

PUSHES = ("ALU_PUSH_BEFORE", "PUSH", "PUSH_ELSE", "PUSH_WQM")
LOOP_STARTS = ("LOOP_START", "LOOP_DX10", "LOOP_NO_AL")
FIRST_TEMPORARY = 124
"""From here on are the temporaries of a clause, which the driver sets aside for all programs together."""
FIRST_DISCARD = 120
"""AMD's compiler sends the results that it reads only through PV and PS to a register just below the temporaries."""
_PUSHES_IN_AN_ENTRY = 4
_ROOM_FOR_THE_FIRST_PUSH = {"r600": 2, "r700": 2, "evergreen": 1, "cayman": 0}
_NORTHERN_ISLANDS = ("barts", "turks", "caicos")
_QUEUE_A_POP = 221


class Needs(NamedTuple):
    gprs: int
    """NUM_GPRS. An index can reach further than the code shows."""
    stack: int
    """STACK_SIZE, in entries."""


def needs(family: str, data: bytes, processor: str = "") -> Needs:
    """`processor` is a GPU's name. It matters on Barts, Turks and Caicos, for which LLVM leaves more room."""
    program = decode_program(family, data)
    steps = [step.instruction for step in program.steps]
    return Needs(gprs_of(program), _stack(family, steps, processor in _NORTHERN_ISLANDS))


def registers_used(program: Program) -> tuple[set[int], set[int]]:
    """Those that are read, and those that are written."""
    read: set[int] = set()
    written: set[int] = set()
    for step in program.steps:
        for instruction in step.instructions():
            for found, runs in ((read, instruction.reads), (written, instruction.writes)):
                found.update(number for run in runs for number in gpr_numbers(run))
    return read, written


def gprs_of(program: Program) -> int:
    read, written = registers_used(program)
    counted = [number for number in read if number < FIRST_TEMPORARY]
    return max([0, *counted, *(number for number in written if number < FIRST_DISCARD)]) + 1


def indexes_registers(program: Program) -> bool:
    """Whether it may reach registers that it does not name. A word that is no instruction may."""
    instructions = (one for step in program.steps for one in (step.instruction, *step.members()))
    return any(one.opcode is None or _is_relative(one.codes) for one in instructions)


def _is_relative(codes: Mapping[str, int]) -> bool:
    """An ALU source may index a constant instead, and then its select is above the registers."""
    relative = (
        name.removesuffix("_REL") for name, code in codes.items() if code and name.endswith(("_REL", "_REL_MODE"))
    )
    return any(codes.get(f"{operand}_SEL", 0) < REGISTERS for operand in relative)


def pop_count(name: str, codes: Mapping[str, int]) -> int:
    """How many pushes an instruction undoes where no jump is taken."""
    if name in ("POP", "POP_JUMP", "POP_WQM"):
        return codes.get("POP_COUNT", 0)
    return {"ALU_POP_AFTER": 1, "ALU_POP2_AFTER": 2}.get(name, 0)


def unmatched(program: Program) -> set[str]:
    """What does not come in pairs, though it should. It goes by counts alone, and follows no jump."""
    steps = [step.instruction for step in program.steps]
    found = set()
    if sum((step.name in PUSHES) - pop_count(step.name, step.codes) for step in steps):
        found.add("pushes and pops")
    if sum((step.name in LOOP_STARTS) - (step.name == "ENDLOOP") for step in steps):
        found.add("the starts and ends of loops")
    for clause in (step.clause for step in program.steps if step.clause and step.clause.kind == "alu"):
        members = [one for bundle in clause.bundles for one in bundle.instructions]
        queued = sum(one.kind == "LDS" and one.name.endswith("_RET") for one in members)
        if queued != sum(any(select == _QUEUE_A_POP for select, _ in one.sources) for one in members):
            found.add("a clause's LDS results and its reads of QA.pop")
    return found


def _stack(family: str, steps: Iterable[TeraScaleInstruction], is_northern_islands: bool) -> int:
    """As LLVM's R600ControlFlowFinalizer counts: a loop takes an entry, and a push a quarter of one.

    LLVM makes no calls. Here each routine is taken to be called from the deepest point of those before it.
    """
    pushes: list[int] = []
    loops = deepest = below = quarters = 0
    has_called = has_spare = False
    spare_depth = 0
    for step in steps:
        if step.name in PUSHES:
            size = 1 if pushes else 1 + _ROOM_FOR_THE_FIRST_PUSH[family]
            if is_northern_islands and pushes and loops and not has_spare:
                size, has_spare, spare_depth = 2, True, len(pushes)
            pushes.append(size)
            quarters += size
        loops += step.name in LOOP_STARTS
        is_call = step.name in ("CALL", "CALL_FS")
        deepest = max(deepest, below + loops + is_call + -(-quarters // _PUSHES_IN_AN_ENTRY))
        has_called = has_called or step.name == "CALL"
        for _ in range(min(pop_count(step.name, step.codes), len(pushes))):
            quarters -= pushes.pop()
        has_spare = has_spare and len(pushes) > spare_depth
        loops -= step.name == "ENDLOOP" and loops > 0
        if has_called and (step.role == "end" or step.codes.get("END_OF_PROGRAM")):
            below, has_called = deepest, False
    return deepest
