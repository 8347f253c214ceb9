"""Code that names a register beyond what its kernel is given."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from calview.core.text import counted
from calview.formats.code.gcn import GcnCode
from calview.formats.hsa.kernel import HsaKernel, first_agpr
from calview.formats.kernel import Kernel, Resource
from calview.gpu import granules
from calview.gpu.processors import Gpu
from calview.reports.check.coverage import CodeBudget
from calview.reports.check.findings import Finding, Mend

if TYPE_CHECKING:
    from calview.isa.gcn.usage import Highest

# VCC, flat scratch and the xnack mask come after the numbered SGPRs, and must keep their room.
_SPECIAL_SGPRS = 6


def check_code(kernel: Kernel, budget: CodeBudget, *, is_edited: bool = False) -> Iterator[Finding]:
    usage, gpu = kernel.usage, kernel.gpu
    if gpu is None or gpu.is_terascale or usage.vgprs_allocated is None:
        return
    if usage.code_size and not budget.spend(usage.code_size):
        return
    code = kernel.parts().get("code")
    if not isinstance(code, GcnCode) or not (usage.code_size or budget.spend(code.size)):
        return
    if code.notice:
        budget.unread[f"calview has no instruction table for {gpu.name}"] += 1
    # Where the two kinds share a file, AMD's own kernels use VGPRs beyond ACCUM_OFFSET, so only the total counts.
    given = {"v": usage.vgprs_allocated, "a": usage.agprs_allocated, "s": usage.sgprs_allocated}
    highest = code.highest_registers()
    yield from _check_overlap(kernel, code, highest, is_edited)
    for file, (number, offset) in highest.items():
        most = given.get(file)
        if most is None or number < most:
            continue
        instruction = code.child_at(code.offset + offset) or code
        message = (
            f"'{instruction.text}' uses {file}{number}, but the kernel is given {counted(most, f'{file.upper()}GPR')}. "
            "Reading it gives another register's value, and writing it is lost."
        )
        yield Finding(instruction.path, "error", message, _mend(kernel, gpu, file, number + 1), "code")


def _check_overlap(kernel: Kernel, code: GcnCode, highest: "dict[str, Highest]", is_edited: bool) -> Iterator[Finding]:
    """Assembly may mean to call one register by both names, but then its metadata does not count AGPRs apart."""
    gpu = kernel.gpu
    if not (isinstance(kernel, HsaKernel) and gpu and "unified-vgpr" in gpu.features):
        return
    row = kernel.code_object.descriptor_row(kernel.name)
    if row is None or "v" not in highest or "a" not in highest:
        return
    number, offset = highest["v"]
    first = first_agpr(row.COMPUTE_PGM_RSRC3)
    if number >= first:
        instruction = code.child_at(code.offset + offset) or code
        message = (
            f"'{instruction.text}' uses v{number}, but ACCUM_OFFSET starts the AGPRs at {first}. From v{first} on, "
            "VGPRs and AGPRs are the same registers, and overwrite each other."
        )
        if kernel.usage.agprs:
            yield Finding(instruction.path, "error", message, _mend(kernel, gpu, "v", number + 1), "code")
        else:
            yield Finding(instruction.path, "warning" if is_edited else "note", message, rule="code")


def _mend(kernel: Kernel, gpu: Gpu, file: str, needed: int) -> Mend:
    """Raise the count, where that is what gives more registers of this kind."""
    resource: Resource = "sgprs" if file == "s" else "vgprs"
    if file == "s":
        needed = min(needed + _SPECIAL_SGPRS, kernel.limit(resource))
    elif "unified-vgpr" in gpu.features:
        if file == "a":
            return ()
        needed = granules.round_up(needed, 4) + (kernel.usage.agprs or 0)
    return ((f"{kernel.path}/{resource}", str(needed)),) * (needed <= kernel.limit(resource))
