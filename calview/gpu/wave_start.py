"""The SGPRs that the hardware fills in before a compute wave starts, after LLVM's AMDGPU user guide."""

from calview.gpu.descriptor_fields import rsrc2_fields
from calview.gpu.processors import Gpu

_SYSTEM_SGPRS = ("TGID_X_EN", "TGID_Y_EN", "TGID_Z_EN", "TG_SIZE_EN")


def has_architected_flat_scratch(gpu: Gpu) -> bool:
    """The hardware then sets up scratch itself, and hands a wave no offset to it."""
    return gpu.generation >= 11 or (gpu.family == "gfx9.4" and gpu.name != "gfx90a")


def initial_sgprs(gpu: Gpu, rsrc2: int) -> int:
    """How many, by COMPUTE_PGM_RSRC2: the user SGPRs, and after them the system's."""
    codes = {field.name: field.extract(rsrc2) for field in rsrc2_fields(gpu)}
    scratch_offset = 0 if has_architected_flat_scratch(gpu) else codes["SCRATCH_EN"]
    return codes["USER_SGPR"] + sum(codes[name] for name in _SYSTEM_SGPRS) + scratch_offset
