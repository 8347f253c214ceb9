"""Code that names a register beyond what its kernel is given."""

from collections.abc import Iterator
from dataclasses import dataclass

from calview.core.text import counted
from calview.formats.code.gcn import GcnCode
from calview.formats.kernel import Kernel
from calview.gpu import granules
from calview.reports.check.findings import Finding, Mend

_USUAL_BUDGET = 4 << 20


@dataclass
class CodeBudget:
    """How many more bytes of code may be decoded. A library can hold a gigabyte, which would take minutes."""

    left: float = _USUAL_BUDGET
    skipped: int = 0

    def spend(self, size: int) -> bool:
        if size > self.left:
            self.skipped += 1
            return False
        self.left -= size
        return True

    def findings(self) -> Iterator[Finding]:
        if self.skipped:
            message = (
                f"The instructions of {counted(self.skipped, 'kernel')} were not read, to save time. "
                "calview check --all-code reads them too."
            )
            yield Finding("/", "note", message, rule="code")


def check_code(kernel: Kernel, budget: CodeBudget) -> Iterator[Finding]:
    usage, gpu = kernel.usage, kernel.gpu
    if gpu is None or gpu.is_terascale or usage.vgprs_allocated is None:
        return
    if usage.code_size and not budget.spend(usage.code_size):
        return
    code = kernel.parts().get("code")
    if not isinstance(code, GcnCode) or not (usage.code_size or budget.spend(code.size)):
        return
    shared = usage.agprs_allocated or 0 if "unified-vgpr" in gpu.features else 0
    given = {"v": usage.vgprs_allocated - shared, "a": usage.agprs_allocated, "s": usage.sgprs_allocated}
    for file, (number, offset) in code.highest_registers().items():
        most = given.get(file)
        if most is None or number < most:
            continue
        instruction = code.child_at(code.offset + offset) or code
        noun = f"{file.upper()}GPR"
        message = (
            f"'{instruction.text}' uses {file}{number}, but the kernel is given {counted(most, noun)}. "
            "Reading it gives another register's value, and writing it is lost."
        )
        yield Finding(instruction.path, "error", message, _mend(kernel, file, number + 1 - most), "code")


def _mend(kernel: Kernel, file: str, lacking: int) -> Mend:
    """Raise the count, where that is what gives more registers of this kind."""
    usage = kernel.usage
    if file == "s":
        # VCC and the like come after the numbered SGPRs, and must keep their room.
        amount = min((usage.sgprs_allocated or 0) + lacking + 6, kernel.limit("sgprs"))
        return ((f"{kernel.path}/sgprs", str(amount)),)
    is_unified = kernel.gpu is not None and "unified-vgpr" in kernel.gpu.features
    if not is_unified:
        amount = (usage.vgprs_allocated or 0) + lacking
    elif file == "v":
        first_agpr = (usage.vgprs_allocated or 0) - (usage.agprs_allocated or 0)
        agprs = usage.agprs or max((usage.vgprs or 0) - first_agpr, 0)
        amount = granules.round_up(first_agpr + lacking, 4) + agprs if agprs else first_agpr + lacking
    else:
        return ()
    return ((f"{kernel.path}/vgprs", str(amount)),) * (amount <= kernel.limit("vgprs"))
