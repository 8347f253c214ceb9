"""What a kernel uses, and the occupancy that follows."""

from typing import Literal, NamedTuple

from calview.gpu import granules
from calview.gpu.occupancy import Occupancy, Padded, occupancy
from calview.gpu.processors import Gpu

Resource = Literal["vgprs", "sgprs", "lds", "scratch"]


class Wording(NamedTuple):
    one: str
    unit: str
    about: str


RESOURCES: dict[Resource, Wording] = {
    "vgprs": Wording("VGPR", "VGPRs", "Vector registers that each work-item uses."),
    "sgprs": Wording("SGPR", "SGPRs", "Scalar registers that each wave uses."),
    "lds": Wording("byte of LDS", "bytes of LDS", "Bytes of local data share that each work-group has from the start."),
    "scratch": Wording(
        "byte of scratch", "bytes of scratch", "Bytes of private memory that each work-item has from the start."
    ),
}


class Usage(NamedTuple):
    """What a kernel needs. None stands for what the file does not say."""

    name: str
    vgprs: int | None = None
    agprs: int | None = None
    sgprs: int | None = None
    vgprs_allocated: int | None = None
    agprs_allocated: int | None = None
    sgprs_allocated: int | None = None
    vgpr_spills: int | None = None
    sgpr_spills: int | None = None
    lds: int | None = None
    scratch: int | None = None
    wave_size: int | None = None
    workgroup_size: int | None = None
    """The required size, or else the largest allowed."""
    wgp_mode: bool = False
    dynamic_stack: bool = False
    """The kernel recurses or calls through pointers, so the runtime adds a stack to `scratch`."""
    code_size: int | None = None
    size_is_required: bool = False
    """Whether every launch must have work-groups of `workgroup_size`."""


def amounts_in_words(usage: object) -> str:
    """Of anything that has the resources as attributes."""
    amounts = ((getattr(usage, resource), wording) for resource, wording in RESOURCES.items())
    return ", ".join(f"{amount} {words.one if amount == 1 else words.unit}" for amount, words in amounts if amount)


def occupancy_of(
    gpu: Gpu | None, usage: Usage, workgroup_size: int | None = None, dynamic_lds: int = 0
) -> Occupancy | None:
    """An upper bound, by what is allocated. None for TeraScale, and where the file says too little."""
    if gpu is None or usage.vgprs_allocated is None or usage.wave_size is None:
        return None
    wave_size, sgprs = usage.wave_size, usage.sgprs_allocated or usage.sgprs or 0
    return occupancy(
        gpu,
        vgprs=_need(usage.vgprs, usage.vgprs_allocated, granules.vgpr_granule(gpu, wave_size == 32)),
        sgprs=_need(usage.sgprs, sgprs, granules.sgpr_granule(gpu)) if granules.has_sgpr_field(gpu) else sgprs,
        lds=(usage.lds or 0) + dynamic_lds,
        workgroup_size=workgroup_size or usage.workgroup_size or wave_size,
        wave_size=wave_size,
        wgp_mode=usage.wgp_mode,
        size_is_required=workgroup_size is not None or usage.size_is_required,
    )


def _need(count: int | None, allocated: int, granule: int) -> int | Padded:
    """It matters where in its last granule a count is: for the next step, and for one limit on SGPRs."""
    least = allocated - granule + 1
    if count is None or count >= allocated:
        return allocated
    return count if count >= least else Padded(least, allocated)
