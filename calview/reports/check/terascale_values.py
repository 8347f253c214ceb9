"""TeraScale code that cannot run as it is written, or that reads something other than its writer can have meant."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from calview.core.text import counted
from calview.formats.cal.kernel import CalKernel
from calview.formats.model.kernel import Kernel
from calview.isa.model import Registers
from calview.isa.terascale import Program
from calview.isa.terascale.effects import decoded, gpr_numbers
from calview.isa.terascale.fields import CONSTANTS_PER_LINE
from calview.isa.terascale.resources import FIRST_DISCARD, LOOP_STARTS, PUSHES, indexes_registers, pop_count
from calview.isa.terascale.rules import first_breach, steps_with_locks, surrounded_bundles
from calview.reports.check.findings import Mend, Severity

_FLOAT_ARITHMETIC = re.compile(r"(ADD|MUL|MULADD|FMA|MAX|MIN|DOT4|(PRED_)?SET(E|NE|GT|GE))(_IEEE|_DX10)?(_[MD][24])?")
_LARGEST_LIKELY_INTEGER = 0xFFFF
_UNCOUNTED_FLOW = ("POP_PUSH", "POP_PUSH_ELSE", "POP_JUMP", "CALL", "RETURN", "JUMPTABLE", "ALU_ELSE_AFTER")


class Mistake(NamedTuple):
    offset: int | None
    """Of an instruction, or None for the program as a whole."""
    words: str
    """They follow the instruction's text."""
    severity: Severity = "warning"
    mend: Mend = ()


def mistakes_in(kernel: Kernel, family: str, program: Program) -> Iterator[Mistake]:
    # LLVM and Mesa disagree on which slots R600 has for shifts, so there the slots prove nothing.
    for bundle, around in surrounded_bundles(program) if family != "r600" else ():
        if breach := first_breach(bundle.instructions, around._replace(locks=None)):
            yield Mistake(bundle.instructions[breach.position].offset, f"breaks a rule. {breach.reason}")
    yield from _unlocked_constants(program)
    yield from _beyond_the_count(kernel, program)
    # CAL kernels are the ones that people write by hand. LLVM gives a denormal wherever its input has one.
    if isinstance(kernel, CalKernel):
        yield from _integers_as_floats(program)
    yield from _open_pushes(program)
    if not indexes_registers(program):
        yield from _stale_temporaries(kernel, program)
        yield from _unwritten_registers(kernel, program)


def _unlocked_constants(program: Program) -> Iterator[Mistake]:
    for step, locks in steps_with_locks(program):
        for instruction in step.instructions():
            for constant in (run for run in instruction.reads if run.file.startswith("KC")):
                cache = constant.file.removeprefix("KC")
                locked = min(locks.get(f"KCACHE_MODE{cache}", 0), 2) * CONSTANTS_PER_LINE
                if constant.first >= locked:
                    state = f"locks only {locked} constants in" if locked else "does not lock"
                    words = (
                        f"reads KC{cache}[{constant.first}], but its clause {state} KCACHE{cache}. "
                        "It will read whatever the cache holds."
                    )
                    yield Mistake(instruction.offset, words, "error")


def _beyond_the_count(kernel: Kernel, program: Program) -> Iterator[Mistake]:
    uses = (
        (number, instruction.offset)
        for step in program.steps
        for instruction in step.instructions()
        for run in (*instruction.reads, *instruction.writes)
        for number in gpr_numbers(run)
        if number < FIRST_DISCARD
    )
    (number, offset), given = max(uses, key=lambda use: use[0], default=(-1, 0)), kernel.usage.vgprs_allocated
    if given is not None and number >= given:
        words = (
            f"uses R{number}, but the kernel is given {counted(given, 'GPR')}. "
            "Reading it gives another register's value, and writing it is lost."
        )
        yield Mistake(offset, words, "error", ((f"{kernel.path}/vgprs", str(number + 1)),))


def _integers_as_floats(program: Program) -> Iterator[Mistake]:
    """The bits of a small integer are a denormal float, or if it is negative, not a number."""
    for instruction in (one for step in program.steps for one in step.instructions()):
        for operand in instruction.operands if _FLOAT_ARITHMETIC.fullmatch(instruction.mnemonic) else ():
            if isinstance(operand.value, int):
                number = (operand.value + 2**31) % 2**32 - 2**31
                if 0 < abs(number) <= _LARGEST_LIKELY_INTEGER:
                    meaning = "next to 0" if number > 0 else "a NaN"
                    words = f"takes floats, and as a float the integer {number} is {meaning}. Is {number}.0 meant?"
                    yield Mistake(instruction.offset, words)


def _open_pushes(program: Program) -> Iterator[Mistake]:
    """It reads from top to bottom, as compilers nest their code, and gives up at what has no such order."""
    pushes: list[int] = []
    depths_of_loops: list[int] = []
    heads = [step.instruction for step in program.steps]
    for head in () if any(head.name in _UNCOUNTED_FLOW for head in heads) else heads:
        if head.name in PUSHES:
            pushes.append(head.offset)
        elif head.name in LOOP_STARTS:
            depths_of_loops.append(len(pushes))
        elif head.name == "ENDLOOP" and depths_of_loops and len(pushes) > depths_of_loops.pop():
            yield Mistake(pushes[-1], "pushes, and nothing pops before the end of its loop. Add a POP.")
            return
        for _ in range(pop_count(head.name, head.codes)):
            if not pushes:
                yield Mistake(head.offset, "pops more than has been pushed.")
                return
            pushes.pop()
    if pushes:
        words = "pushes, and nothing pops. The work-items that it turns off stay off to the end. Add a POP."
        yield Mistake(pushes[-1], words)


def _stale_temporaries(kernel: Kernel, program: Program) -> Iterator[Mistake]:
    """A kernel that is given all 128 registers keeps the last four too."""
    given = kernel.usage.vgprs_allocated or 0
    for clause in (step.clause for step in program.steps if step.clause and step.clause.kind == "alu"):
        written: set[Registers] = set()
        for bundle in clause.bundles:
            instructions = [decoded(instruction) for instruction in bundle.instructions]
            for instruction in instructions:
                for run in instruction.reads:
                    if run.file == "T" and run not in written and gpr_numbers(run)[0] >= given:
                        words = f"reads {run} before its clause has written it. A temporary lasts for one clause only."
                        yield Mistake(instruction.offset, words)
            written.update(run for instruction in instructions for run in instruction.writes)


def _unwritten_registers(kernel: Kernel, program: Program) -> Iterator[Mistake]:
    """Compilers do store and sample with spare channels, so one written channel is enough for an operand."""
    if (presets := kernel.presets()) is None:
        return
    instructions = [instruction for step in program.steps for instruction in step.instructions()]
    known = {name for instruction in instructions for run in instruction.writes for name in run.names()}
    known.update(name for one in presets for name in Registers(one.file, one.first, channels="xyzw").names())
    for instruction in instructions:
        for run in instruction.reads:
            if run.file == "R" and known.isdisjoint(run.names()):
                known.update(run.names())
                yield Mistake(instruction.offset, f"reads {run}, which nothing writes.")
