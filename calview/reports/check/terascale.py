"""TeraScale code that uses a register or a constant that it is not given, or has a bundle that cannot run."""

from collections.abc import Iterator, Mapping

from calview.core.text import counted
from calview.formats.code.terascale import TeraScaleCode
from calview.formats.model.kernel import Kernel
from calview.isa.model import Decoded, Registers
from calview.reports.check.findings import Finding

# The last few are the temporaries of a clause, which the driver sets aside for all programs together. AMD's compiler
# also sends to R122 and R123 the results that it reads only through PV and PS.
_FIRST_TEMPORARY = 120
_CONSTANTS_IN_A_LINE = 16


def check_terascale(kernel: Kernel, code: TeraScaleCode) -> Iterator[Finding]:
    from calview.isa.terascale import decode_program
    from calview.isa.terascale.rules import first_breach, surrounded_bundles

    program = decode_program(code.family, code.data)
    if any(program.problems()):
        return
    # LLVM and Mesa disagree on which slots R600 has for shifts, so there the slots prove nothing.
    for bundle, around in surrounded_bundles(program) if code.family != "r600" else ():
        breach = first_breach(bundle.instructions, around._replace(locks=None))
        if breach and (row := code.child_at(code.offset + bundle.instructions[breach.position].offset)):
            yield Finding(row.path, "warning", f"Bundle {bundle.number} breaks a rule. {breach.reason}", rule="code")
    highest: tuple[int, int] = (-1, 0)
    extension: Mapping[str, int] = {}
    for step in program.steps:
        locks = {**extension, **step.instruction.codes}
        extension = step.instruction.codes if step.instruction.name == "ALU_EXT" else {}
        for instruction in step.instructions():
            for run in (*instruction.reads, *instruction.writes):
                if run.file != "r":
                    yield from _check_lock(code, instruction, run, locks)
                elif highest[0] < run.last < _FIRST_TEMPORARY:
                    highest = run.last, instruction.offset
    number, given = highest[0], kernel.usage.vgprs_allocated
    if given is not None and number >= given and (row := code.child_at(code.offset + highest[1])):
        message = (
            f"'{' '.join(row.text.split())}' uses R{number}, but the kernel is given {counted(given, 'GPR')}. "
            "Reading it gives another register's value, and writing it is lost."
        )
        yield Finding(row.path, "error", message, ((f"{kernel.path}/vgprs", str(number + 1)),), "code")


def _check_lock(code: TeraScaleCode, user: Decoded, constant: Registers, locks: Mapping[str, int]) -> Iterator[Finding]:
    cache = constant.file.removeprefix("kc")
    locked = min(locks.get(f"KCACHE_MODE{cache}", 0), 2) * _CONSTANTS_IN_A_LINE
    if constant.first >= locked and (row := code.child_at(code.offset + user.offset)):
        state = f"locks only {locked} constants in KCACHE{cache}" if locked else f"does not lock KCACHE{cache}"
        message = (
            f"'{' '.join(row.text.split())}' reads KC{cache}[{constant.first}], but its clause {state}. "
            "It will read whatever the cache holds."
        )
        yield Finding(row.path, "error", message, rule="code")
