"""The bit fields of an HSA kernel descriptor on each processor. Reserved bits are left out.

With no GPU, or one that has no descriptors, a word has only the fields that all generations share.
"""

from functools import cache

from calview.core.bitfields import BitField
from calview.core.tables import read_rows, split_list
from calview.gpu.descriptions import described_field
from calview.gpu.meanings import vgpr_codec
from calview.gpu.processors import Gpu, family_gpus

CP_FILLED = frozenset(
    {
        "PRIORITY",
        "PRIV",
        "DEBUG_MODE",
        "DISABLE_PERF",
        "BULKY",
        "CDBG_USER",
        "TRAP_PRESENT",
        "EXCP_EN_MSB",
        "LDS_SIZE",
        "TRAP_ON_START",
        "TRAP_ON_END",
    }
)
"""Fields that must be 0 in a descriptor (V3 and later), since the command processor sets them. V2 files set some."""

USER_SGPRS = {
    "ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER": 4,
    "ENABLE_SGPR_DISPATCH_PTR": 2,
    "ENABLE_SGPR_QUEUE_PTR": 2,
    "ENABLE_SGPR_KERNARG_SEGMENT_PTR": 2,
    "ENABLE_SGPR_DISPATCH_ID": 2,
    "ENABLE_SGPR_FLAT_SCRATCH_INIT": 2,
    "ENABLE_SGPR_PRIVATE_SEGMENT_SIZE": 1,
}
"""How many user SGPRs each code property takes."""


@cache
def rsrc1_fields(gpu: Gpu | None, wave32: bool) -> tuple[BitField, ...]:
    vgprs, *others = _fields(gpu, "COMPUTE_PGM_RSRC1")
    if gpu and not gpu.is_terascale:
        vgprs = vgprs._replace(codec=vgpr_codec(gpu, wave32))
    return vgprs, *others


def rsrc2_fields(gpu: Gpu | None) -> tuple[BitField, ...]:
    return _fields(gpu, "COMPUTE_PGM_RSRC2")


def rsrc3_fields(gpu: Gpu | None) -> tuple[BitField, ...]:
    return _fields(gpu, "COMPUTE_PGM_RSRC3")


def code_property_fields(gpu: Gpu | None) -> tuple[BitField, ...]:
    return _fields(gpu, "CODE_PROPERTIES", "DESCRIPTOR_PROPERTIES")


def kernarg_preload_fields(gpu: Gpu | None) -> tuple[BitField, ...]:
    return _fields(gpu, "KERNARG_PRELOAD")


def kernel_code_property_fields(gpu: Gpu | None) -> tuple[BitField, ...]:
    """The properties of `amd_kernel_code_t`, in V1 and V2."""
    return _fields(gpu, "CODE_PROPERTIES", "KERNEL_CODE_PROPERTIES")


@cache
def _fields(gpu: Gpu | None, *words: str) -> tuple[BitField, ...]:
    gpu = None if gpu is None or gpu.is_terascale else gpu
    fields = [
        described_field(word, name, int(low), int(high), gpu)._replace(aliases=split_list(alias))
        for word, name, low, high, families, alias in read_rows("gpu/data/descriptor", 6)
        if word in words and (not families or any(_covers(span, gpu) for span in split_list(families)))
    ]
    return tuple(sorted(fields, key=lambda field: field.ranges))


def _covers(span: str, gpu: Gpu | None) -> bool:
    if gpu is None:
        return span == "unknown"
    first, is_range, last = span.partition("..")
    if not is_range:
        return span == gpu.family
    order = [family.family for family in family_gpus()]
    return order.index(first or order[0]) <= order.index(gpu.family) <= order.index(last or order[-1])
