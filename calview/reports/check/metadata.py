"""An HSA kernel's metadata against its descriptor. Values are compared in bulk, and nodes made only for a finding."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from calview.core.node import Node
from calview.core.selectors import resolve
from calview.core.text import shorten
from calview.formats.hsa.descriptor import DescriptorRow
from calview.formats.hsa.early_kernel import EarlyKernel
from calview.formats.hsa.kernel import HsaKernel, first_agpr
from calview.formats.hsa.metadata_counts import count_in
from calview.formats.model.kernel import Kernel
from calview.gpu import granules
from calview.reports.check.findings import Finding, Severity, was_edited

_SCRATCH_EN = 1


class _Twin(NamedTuple):
    """A fact other than a resource that both have."""

    key: str
    field: str
    severity: Severity
    outcome: str
    codes: tuple[tuple[int, int], ...] = ()
    """For each value of the key, that of the field, where they are not the same."""


_KERNARG = _Twin(
    ".kernarg_segment_size",
    "kernarg_size",
    "warning",
    "Runtimes differ in the copy that they read, so the buffer of arguments may be too small.",
)
_WAVE_SIZE = _Twin(
    ".wavefront_size",
    "kernel_code_properties/ENABLE_WAVEFRONT_SIZE32",
    "error",
    "The hardware follows the descriptor, and code for one size of wave goes wrong in the other.",
    ((32, 1), (64, 0)),
)
_DYNAMIC_STACK = _Twin(
    ".uses_dynamic_stack",
    "kernel_code_properties/USES_DYNAMIC_STACK",
    "warning",
    "The runtime may set aside no room for the stack.",
)
_WGP_MODE = _Twin(
    ".workgroup_processor_mode",
    "COMPUTE_PGM_RSRC1/WGP_MODE",
    "warning",
    "The hardware follows the descriptor, so the runtime will work out the wrong occupancy.",
)
# MIOpen shipped kernels in which these two differ.
_EARLY_KERNARG = _KERNARG._replace(
    key="CodeProps/KernargSegmentSize", field="kernarg_segment_byte_size", severity="note"
)
_EARLY_WAVE_SIZE = _WAVE_SIZE._replace(key="CodeProps/WavefrontSize", field="wavefront_size", codes=((32, 5), (64, 6)))


def is_plainly_sound(kernel: Kernel) -> bool:
    """True only if the rules on resources would find nothing. It spares a library the nodes of each kernel."""
    usage, gpu = kernel.usage, kernel.gpu
    if not isinstance(kernel, HsaKernel) or gpu is None or usage.vgprs_allocated is None:
        return False
    stated = kernel.code_object.kernel_metadata.get(kernel.name, {})
    return (
        stated.get(".group_segment_fixed_size", usage.lds) == usage.lds
        and stated.get(".private_segment_fixed_size", usage.scratch) == usage.scratch
        and (not usage.scratch or _has_its_scratch(kernel, usage.scratch))
        and (usage.lds or 0) <= granules.max_lds(gpu)
        and (usage.vgprs or 0) <= usage.vgprs_allocated <= granules.max_vgprs(gpu)
        and (usage.sgprs or 0) <= min(usage.sgprs_allocated or 0, granules.max_sgprs(gpu))
    )


def _has_its_scratch(kernel: HsaKernel, size: int) -> bool:
    is_enabled = (kernel.compute_rsrc2 or 0) & _SCRATCH_EN
    return bool(is_enabled) and size <= kernel.limit("scratch")


def check_metadata(kernel: Kernel, edited: Sequence[Node]) -> Iterator[Finding]:
    if isinstance(kernel, HsaKernel) and (row := kernel.descriptor_row):
        stated = kernel.code_object.kernel_metadata.get(kernel.name, {})
        yield from _check_twins(kernel, stated, _in_descriptor(kernel, row), edited)
        yield from _check_agprs(kernel, row.COMPUTE_PGM_RSRC3)
        yield from _check_workgroup_size(kernel, stated)
    elif isinstance(kernel, EarlyKernel) and (header := kernel.entry.header):
        properties = kernel.code_object.kernel_metadata.get(kernel.name, {}).get("CodeProps")
        stated = properties if isinstance(properties, dict) else {}
        stored: dict[_Twin, int | None] = {_EARLY_KERNARG: header.kernarg_segment_byte_size}
        # In 2017 the metadata too gave the power of 2.
        if stated.get("WavefrontSize") != header.wavefront_size:
            stored[_EARLY_WAVE_SIZE] = kernel.usage.wave_size
        yield from _check_twins(kernel, stated, stored, edited)


def _in_descriptor(kernel: Kernel, row: DescriptorRow) -> dict[_Twin, int | None]:
    """What the descriptor says, in the metadata's terms."""
    stored: dict[_Twin, int | None] = {_KERNARG: row.kernarg_size, _DYNAMIC_STACK: int(kernel.usage.dynamic_stack)}
    if kernel.gpu is not None:
        stored[_WAVE_SIZE] = kernel.usage.wave_size
        # gfx12.5 has no such mode, and its compilers fill in the two copies differently.
        if "wave32" in kernel.gpu.features:
            stored[_WGP_MODE] = int(kernel.usage.wgp_mode)
    return stored


def _check_twins(
    kernel: Kernel, stated: Mapping[Any, Any], stored: Mapping[_Twin, Any], edited: Sequence[Node]
) -> Iterator[Finding]:
    for twin, value in stored.items():
        said = stated.get(twin.key.rpartition("/")[2], value)
        # A size of 0 is one that is not stated.
        if said != value and (value or twin not in (_KERNARG, _EARLY_KERNARG)):
            yield _disagreement(kernel, twin, said, value, edited)


def _disagreement(kernel: Kernel, twin: _Twin, stated: Any, stored: int, edited: Sequence[Node]) -> Finding:
    """Unless the metadata was just edited, it is the descriptor that is taken to be right: the hardware reads it."""
    parts = kernel.parts()
    key = (parts["metadata"] and resolve(parts["metadata"], twin.key)) or kernel
    field = parts["descriptor"] and resolve(parts["descriptor"], twin.field)
    in_descriptor = f"{field.brief_path} is {field.text}" if field else "the processor has no such setting"
    waves = f" (wave{stored})" if twin.codes else ""
    message = f"{key.name} is {shorten(key.text, 40)}, but {in_descriptor}{waves}. {twin.outcome}"
    if field and was_edited(key, edited) and isinstance(stated, int):
        code = dict(twin.codes).get(stated) if twin.codes else int(stated)
        if code is not None:
            return Finding(key.path, twin.severity, message, ((field.path, str(code)),), "copies")
    path = field.path if field and was_edited(field, edited) else key.path
    return Finding(path, twin.severity, message, ((key.path, str(stored)),), "copies")


def _check_workgroup_size(kernel: Kernel, stated: Mapping[Any, Any]) -> Iterator[Finding]:
    size = kernel.usage.workgroup_size
    largest = count_in(stated, ".max_flat_workgroup_size")
    if size and largest and size > largest and (entry := kernel.parts()["metadata"]):
        path = f"{entry.path}/.max_flat_workgroup_size"
        message = f"The kernel requires work-groups of {size} but allows at most {largest}, so no launch can suit both."
        yield Finding(path, "warning", message, ((path, str(size)),), "copies")


def _check_agprs(kernel: Kernel, rsrc3: int) -> Iterator[Finding]:
    usage = kernel.usage
    if usage.agprs_allocated is None or usage.vgprs_allocated is None or kernel.gpu is None:
        return
    is_unified = "unified-vgpr" in kernel.gpu.features
    first = first_agpr(rsrc3) if is_unified else 0
    if first + (usage.agprs or 0) <= usage.vgprs_allocated or (descriptor := kernel.parts()["descriptor"]) is None:
        return
    if not usage.agprs and first <= granules.round_up(usage.vgprs or 0, 4):
        # The allocation is what is too small, which is reported. A lower ACCUM_OFFSET would cut off VGPRs in use.
        return
    if not usage.agprs:
        message = (
            f"ACCUM_OFFSET puts the first AGPR at {first}, beyond the {usage.vgprs_allocated} VGPRs that are "
            "allocated. LLVM's assembler refuses this, and any AGPR that the code uses will be out of range."
        )
        path = f"{descriptor.path}/COMPUTE_PGM_RSRC3/ACCUM_OFFSET"
        yield Finding(path, "warning", message, ((path, str(usage.vgprs_allocated // 4 - 1)),), "agprs")
        return
    start = f" from ACCUM_OFFSET's {first} on" if is_unified else ""
    message = (
        f".agpr_count is {usage.agprs}, but COMPUTE_PGM_RSRC1/VGPRS leaves room for {usage.agprs_allocated}{start}. "
        "Code that uses the rest computes wrong results."
    )
    path, needed = f"{descriptor.path}/COMPUTE_PGM_RSRC1/VGPRS", first + usage.agprs
    mend = ((path, str(granules.vgpr_field(kernel.gpu, False, needed))),) if needed <= kernel.limit("vgprs") else ()
    yield Finding(path, "error", message, mend, "agprs")
