"""How a GCN or later GPU encodes register and LDS counts, and the most that it allows.

These are the units of the fields. The hardware may hand out larger blocks: see `occupancy`.
"""

from calview.gpu.processors import Gpu

INIT_BUG_SGPRS, WITH_INIT_BUG = 96, ("gfx802", "gfx805")
"""LLVM's FeatureSGPRInitBug: on these processors, no other number of SGPRs is safe."""

_SGPR_GRANULE = 8
_FIXED_SGPRS = 128
_LDS_GRANULES = {"gfx6": 256, "gfx950": 1280, "gfx12.5": 2048}
_MAX_LDS = {"gfx6": 32 * 1024, "gfx950": 160 * 1024, "gfx12.5": 320 * 1024}
_MAX_VGPRS = {"gfx9.4": 512, "gfx12.5": 1024}
_MAX_SGPRS = {6: 104, 7: 104, 8: 102, 9: 102}


def divide_up(amount: int, unit: int) -> int:
    return -(-amount // unit)


def round_up(amount: int, unit: int) -> int:
    return divide_up(amount, unit) * unit


def vgpr_granule(gpu: Gpu, wave32: bool) -> int:
    if gpu.family == "gfx12.5":
        return 16
    return 8 if "unified-vgpr" in gpu.features or (wave32 and gpu.generation >= 10) else 4


def vgprs_allocated(gpu: Gpu, wave32: bool, field: int) -> int:
    return (field + 1) * vgpr_granule(gpu, wave32)


def vgpr_field(gpu: Gpu, wave32: bool, count: int) -> int:
    """The smallest field that allocates `count` VGPRs."""
    return max(divide_up(count, vgpr_granule(gpu, wave32)) - 1, 0)


def max_vgprs(gpu: Gpu) -> int:
    """AGPRs count too where they share the VGPRs' file."""
    return _MAX_VGPRS.get(gpu.family, 256)


def has_sgpr_field(gpu: Gpu) -> bool:
    """From gfx10 on, every wave gets the same SGPRs and the field is ignored."""
    return gpu.generation < 10


def sgpr_granule(gpu: Gpu) -> int:
    return _SGPR_GRANULE if has_sgpr_field(gpu) else _FIXED_SGPRS


def sgprs_allocated(gpu: Gpu, field: int) -> int:
    return (field + 1) * _SGPR_GRANULE if has_sgpr_field(gpu) else _FIXED_SGPRS


def sgprs_given(gpu: Gpu, allocated: int) -> int:
    """From gfx8 on, the hardware hands them out in blocks that are twice the field's unit."""
    return round_up(allocated, 2 * _SGPR_GRANULE) if gpu.generation >= 8 else allocated


def sgpr_field(gpu: Gpu, count: int) -> int:
    """The smallest field that allocates `count` SGPRs, which includes VCC, flat scratch and the xnack mask."""
    return max(divide_up(count, _SGPR_GRANULE) - 1, 0) if has_sgpr_field(gpu) else 0


def addressable_sgprs(gpu: Gpu) -> int:
    """How many SGPRs an instruction can name by number."""
    return _MAX_SGPRS.get(gpu.generation, 106)


def max_sgprs(gpu: Gpu) -> int:
    """The largest sound `.sgpr_count`. From gfx8 on, VCC and the like lie beyond the addressable SGPRs."""
    if not has_sgpr_field(gpu):
        return _FIXED_SGPRS
    return 104 if gpu.generation < 8 else 112


def lds_granule(gpu: Gpu) -> int:
    """Bytes in one unit of COMPUTE_PGM_RSRC2's LDS_SIZE."""
    return _LDS_GRANULES.get(gpu.name) or _LDS_GRANULES.get(gpu.family, 512)


def lds_allocated(gpu: Gpu, field: int) -> int:
    return field * lds_granule(gpu)


def lds_field(gpu: Gpu, size: int) -> int:
    return divide_up(size, lds_granule(gpu))


def max_lds(gpu: Gpu) -> int:
    """Bytes for one work-group."""
    return _MAX_LDS.get(gpu.name) or _MAX_LDS.get(gpu.family, 64 * 1024)


def max_scratch(gpu: Gpu, wave32: bool) -> int:
    """Bytes for each work-item: the most that COMPUTE_TMPRING_SIZE's WAVESIZE can give a wave."""
    bits, unit = {11: (15, 256), 12: (18, 256)}.get(min(gpu.generation, 12), (13, 1024))
    return ((1 << bits) - 1) * unit // (32 if wave32 else 64)
