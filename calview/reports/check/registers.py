"""Code that names a register beyond what its kernel is given."""

from collections.abc import Callable, Iterator
from functools import reduce
from operator import or_

from calview.core.node import Node
from calview.core.text import counted
from calview.formats.cal.kernel import CalKernel
from calview.formats.code.gcn import GcnCode
from calview.formats.code.rewriting.counts import special_sgprs
from calview.formats.hsa.kernel import HsaKernel, first_agpr
from calview.formats.model.kernel import Kernel
from calview.formats.model.usage import Resource
from calview.gpu import granules
from calview.gpu.processors import Gpu
from calview.isa.gcn.register_sets import SGPRS, RegisterSet, highest_in, set_of, words_for
from calview.isa.model import Registers
from calview.reports.check.findings import Finding, Mend, Severity

_MOST_SPECIAL_SGPRS = 6

Finder = Callable[[RegisterSet], Node]
"""Gives an instruction that names one of the registers."""


def check_registers(kernel: Kernel, named: RegisterSet, find: Finder, is_edited: bool) -> Iterator[Finding]:
    """`named` are the registers of the kernel's own code, and of all that it calls."""
    usage, gpu = kernel.usage, kernel.gpu
    if gpu is None or usage.vgprs_allocated is None:
        return
    yield from _check_overlap(kernel, gpu, named, find, is_edited)
    if isinstance(kernel, CalKernel):
        yield from _check_descriptors(kernel)
    # Where the two kinds share a file, AMD's own kernels use VGPRs beyond ACCUM_OFFSET, so only the total counts.
    for file, most in {"v": usage.vgprs_allocated, "a": usage.agprs_allocated, "s": usage.sgprs_allocated}.items():
        number = highest_in(named, file)
        if most is not None and number >= most:
            instruction = find(set_of(Registers(file, number)))
            message = (
                f"'{instruction.text}' uses {file}{number}, but the kernel is given "
                f"{counted(most, f'{file.upper()}GPR')}. Reading it gives another register's value, and writing it is "
                "lost."
            )
            yield Finding(instruction.path, "error", message, _mend(kernel, gpu, file, number + 1), "code")
        elif most is not None and file == "s" and number >= 0:
            yield from _check_special_sgprs(kernel, gpu, named, most, find)


def _check_descriptors(kernel: CalKernel) -> Iterator[Finding]:
    """A CAL kernel is given no descriptor or pointer but those that its user data asks for."""
    code = kernel.code
    function = code.function(kernel) if isinstance(code, GcnCode) else None
    if function is None or (known := function.routine.start.registers) is None or function.routine.unknown_words:
        return
    effects = function.routine.effects
    if any("movrel" in one.behaviour.name or one.behaviour.flow == "call" for one in effects):
        return
    known = reduce(or_, (one.writes for one in effects), known)
    for index, one in enumerate(effects):
        if one.behaviour.unit in ("vmem", "smem") and (unset := one.reads & SGPRS & ~known):
            known |= unset
            instruction = function.code.children[index]
            message = (
                f"'{instruction.text}' reads {words_for(unset)}, which neither the user data nor the code fills. "
                "In a spec, ask for the descriptor in user_data."
            )
            yield Finding(instruction.path, "warning", message, rule="code")


def _check_special_sgprs(kernel: Kernel, gpu: Gpu, named: RegisterSet, most: int, find: Finder) -> Iterator[Finding]:
    """LLVM 15 leaves the xnack mask out of some counts, and relies on the hardware to round them up."""
    number, (extra, what) = highest_in(named, "s"), special_sgprs(kernel, named)
    if number + 1 + extra <= granules.sgprs_given(gpu, most):
        extra, what = special_sgprs(kernel, named, with_xnack=False)
    if (needed := number + 1 + extra) > most:
        instruction = find(set_of(Registers("s", number)))
        message = (
            f"'{instruction.text}' uses s{number}, so with {what} the code needs {needed} SGPRs, but the kernel is "
            f"given {most}. Those take the last of a wave's SGPRs, so the two may overwrite each other."
        )
        severity: Severity = "error" if needed > granules.sgprs_given(gpu, most) else "warning"
        yield Finding(instruction.path, severity, message, _raised(kernel, "sgprs", needed), "code")


def _check_overlap(kernel: Kernel, gpu: Gpu, named: RegisterSet, find: Finder, is_edited: bool) -> Iterator[Finding]:
    """Assembly may mean to call one register by both names, but then its metadata does not count AGPRs apart."""
    row = kernel.descriptor_row if isinstance(kernel, HsaKernel) and "unified-vgpr" in gpu.features else None
    number = highest_in(named, "v")
    if row and highest_in(named, "a") >= 0 and number >= (first := first_agpr(row.COMPUTE_PGM_RSRC3)):
        instruction = find(set_of(Registers("v", number)))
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
    if file == "s":
        return _raised(kernel, "sgprs", min(needed + _MOST_SPECIAL_SGPRS, kernel.limit("sgprs")))
    if "unified-vgpr" not in gpu.features:
        return _raised(kernel, "vgprs", needed)
    return () if file == "a" else _raised(kernel, "vgprs", granules.round_up(needed, 4) + (kernel.usage.agprs or 0))


def _raised(kernel: Kernel, resource: Resource, amount: int) -> Mend:
    return ((f"{kernel.path}/{resource}", str(amount)),) if amount <= kernel.limit(resource) else ()
