"""Whether the hardware can start a kernel as it is described."""

from collections.abc import Iterator

from calview.formats.model.kernel import Kernel
from calview.formats.model.usage import Resource
from calview.formats.pal.kernel import LDS_GRANULE, PalKernel
from calview.gpu import granules
from calview.gpu.processors import Gpu
from calview.gpu.wave_start import initial_sgprs
from calview.reports.check.findings import Finding, Severity

_MOST_WORK_ITEMS = 1024
_TERASCALE_GPRS_PER_SIMD = 256
# LLVM's FeatureUserSGPRInit16Bug.
_LEAST_INITIAL_SGPRS, _WITH_LEAST_INITIAL_SGPRS = 16, ("gfx1100", "gfx1102", "gfx11-generic")


def check_launch(kernel: Kernel, *, is_edited: bool = False) -> Iterator[Finding]:
    yield from _check_workgroup(kernel, is_edited)
    if isinstance(kernel, PalKernel):
        yield from _check_pal_lds(kernel)
    if kernel.gpu and not kernel.gpu.is_terascale:
        rsrc2 = kernel.compute_rsrc2
        initial = None if rsrc2 is None else initial_sgprs(kernel.gpu, rsrc2)
        yield from _check_initial_sgprs(kernel, kernel.gpu, initial or 0)
        yield from _check_errata(kernel, kernel.gpu, initial)


def _path_of(kernel: Kernel, resource: Resource) -> str:
    return kernel.path if getattr(kernel.usage, resource) is None else f"{kernel.path}/{resource}"


def _check_workgroup(kernel: Kernel, is_edited: bool) -> Iterator[Finding]:
    usage, size = kernel.usage, kernel.usage.workgroup_size
    if size and size > _MOST_WORK_ITEMS:
        entry = kernel.parts().get("metadata") or kernel
        node = entry.child(".reqd_workgroup_size") or entry.child(".max_flat_workgroup_size") or entry
        message = f"A work-group of {size} cannot be launched: the hardware allows {_MOST_WORK_ITEMS}."
        yield Finding(node.path, "error" if usage.size_is_required else "warning", message, rule="hardware-limit")
    elif size and kernel.gpu and (advice := _why_no_group_fits(kernel, kernel.gpu, size)):
        what = f"{usage.vgprs_allocated} {'GPRs' if kernel.gpu.is_terascale else 'VGPRs'} on {kernel.gpu.name}"
        severity: Severity = "warning" if is_edited else "note"
        message = f"The kernel allows work-groups of up to {size}, but with {what} only smaller ones can be launched."
        if usage.size_is_required:
            severity, message = (
                "error",
                f"The kernel requires work-groups of {size}, but with {what} none can be launched.",
            )
        yield Finding(_path_of(kernel, "vgprs"), severity, f"{message} {advice}.", rule="launch")


def _why_no_group_fits(kernel: Kernel, gpu: Gpu, size: int) -> str:
    """Nothing, if one does. More than the hardware has is another rule's finding."""
    usage = kernel.usage
    if not usage.vgprs_allocated or usage.vgprs_allocated > kernel.limit("vgprs"):
        return ""
    if gpu.is_terascale:
        most = _TERASCALE_GPRS_PER_SIMD // granules.divide_up(size, usage.wave_size or 64)
        return f"There is room for at most {most}" if usage.vgprs_allocated > most else ""
    occupancy = kernel.occupancy
    if occupancy is None or occupancy.fits or not occupancy.by_lds:
        return ""
    return occupancy.next_step.rpartition("; ")[2]


def _check_initial_sgprs(kernel: Kernel, gpu: Gpu, initial: int) -> Iterator[Finding]:
    allocated = kernel.usage.sgprs_allocated
    if allocated is not None and allocated < initial:
        path = _path_of(kernel, "sgprs")
        message = (
            f"A wave starts with {initial} SGPRs filled in, but the kernel is given {allocated}. "
            "The last of them, such as the work-group IDs, may be lost or land in another wave's registers."
        )
        severity: Severity = "error" if granules.sgprs_given(gpu, allocated) < initial else "warning"
        yield Finding(path, severity, message, ((path, str(initial)),) if path != kernel.path else (), "launch")


def _check_errata(kernel: Kernel, gpu: Gpu, initial: int | None) -> Iterator[Finding]:
    """These are warnings, since no public source says when the bugs strike."""
    usage = kernel.usage
    if gpu.name in granules.WITH_INIT_BUG and usage.sgprs_allocated not in (None, granules.INIT_BUG_SGPRS):
        path = _path_of(kernel, "sgprs")
        message = (
            f"The kernel is given {usage.sgprs_allocated} SGPRs, but {gpu.name} has a bug that compilers avoid by "
            f"giving every wave exactly {granules.INIT_BUG_SGPRS}. Otherwise a wave may start with wrong values in "
            "them."
        )
        can_grow = (usage.sgprs_allocated or 0) < granules.INIT_BUG_SGPRS and path != kernel.path
        yield Finding(
            path, "warning", message, ((path, str(granules.INIT_BUG_SGPRS - 2)),) if can_grow else (), "erratum"
        )
    is_short = initial is not None and initial < _LEAST_INITIAL_SGPRS
    if gpu.name in _WITH_LEAST_INITIAL_SGPRS and usage.wave_size == 32 and is_short:
        message = (
            f"A wave starts with {initial} SGPRs filled in, but {gpu.name} has a bug that compilers avoid by filling "
            f"in at least {_LEAST_INITIAL_SGPRS}. Otherwise a wave may start with wrong values in them."
        )
        yield Finding(kernel.path, "warning", message, rule="erratum")


def _check_pal_lds(kernel: PalKernel) -> Iterator[Finding]:
    size = kernel.usage.lds or 0
    if size % LDS_GRANULE and kernel.rounds_lds_down and (entry := kernel.parts()["metadata"]):
        path = (entry.child(".lds_size") or entry).path
        message = (
            f".lds_size is {size}, which PAL rounds down to {size - size % LDS_GRANULE} on this GPU. "
            "Accesses beyond that are lost."
        )
        yield Finding(path, "error", message, ((path, str(granules.round_up(size, LDS_GRANULE))),), "launch")
