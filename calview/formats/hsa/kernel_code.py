"""amd_kernel_code_t: the 256 bytes before a kernel's code in V1 and V2, in amdcl2, and under Mesa."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from calview.core.bitfields import Origin
from calview.core.codecs import HEX, SIGNED, Codec, Enum
from calview.core.field_types import I32, I64, U8, U16, U32, U64, FieldType, raw_bytes
from calview.core.node import Node
from calview.core.records import Field, Record
from calview.formats.hsa.descriptor import WGP_MODE_BIT, KernelRecord, allocation
from calview.formats.hsa.stages import field_of, sgpr_field
from calview.formats.model.image import gpu_of
from calview.formats.model.kernel import Copy, Kernel
from calview.formats.model.usage import Resource, Usage
from calview.gpu import descriptor_fields as fields
from calview.gpu import granules
from calview.gpu.processors import Gpu, find_gpu

_DYNAMIC_CALL_STACK_BIT = 20
_LDS_SIZE_BIT = 15


def _power_of_two(unit: str) -> Codec:
    return Codec(lambda code: f"{1 << code} {unit}" if code < 32 else "")


def _field(name: str, kind: FieldType, about: str, alias: str) -> Field:
    return Field(name, kind, about, aliases=(alias,))


class KernelCodeRow(NamedTuple):
    amd_kernel_code_version_major: int
    amd_machine_kind: int
    amd_machine_version_major: int
    amd_machine_version_minor: int
    amd_machine_version_stepping: int
    kernel_code_entry_byte_offset: int
    COMPUTE_PGM_RSRC1: int
    COMPUTE_PGM_RSRC2: int
    kernel_code_properties: int
    workitem_private_segment_byte_size: int
    workgroup_group_segment_byte_size: int
    kernarg_segment_byte_size: int
    wavefront_sgpr_count: int
    workitem_vgpr_count: int
    wavefront_size: int
    reserved3: bytes


KERNEL_CODE = Record(
    Field("amd_kernel_code_version_major", U32, "The version of this record, which is 1."),
    Field("amd_kernel_code_version_minor", U32, "The revision of this record, from 0 to 2."),
    Field("amd_machine_kind", U16, "The kind of processor.", Enum({0: "UNDEFINED", 1: "AMDGPU"})),
    Field("amd_machine_version_major", U16, "The GPU's generation. The HSAIL finalizer leaves it 0."),
    Field("amd_machine_version_minor", U16, "The middle digit of the GPU's name."),
    Field("amd_machine_version_stepping", U16, "The last digit of the GPU's name."),
    Field("kernel_code_entry_byte_offset", I64, "From this record to the first instruction: usually 256.", SIGNED),
    Field("kernel_code_prefetch_byte_offset", I64, "From this record to the code that may be prefetched.", SIGNED),
    Field("kernel_code_prefetch_byte_size", U64, "Bytes of code that may be prefetched."),
    Field("max_scratch_backing_memory_byte_size", U64, "Unused, and meant to be zero."),
    Field("COMPUTE_PGM_RSRC1", U32, "The registers that a wave is given, and its floating-point modes.", HEX),
    Field("COMPUTE_PGM_RSRC2", U32, "What a wave's registers hold at its start, and which exceptions are on.", HEX),
    Field("kernel_code_properties", U32, "What the user SGPRs are filled with, and what the code needs.", HEX),
    _field(
        "workitem_private_segment_byte_size",
        U32,
        "Bytes of scratch that each work-item has, before any dynamic stack.",
        "private_segment_fixed_size",
    ),
    _field(
        "workgroup_group_segment_byte_size",
        U32,
        "Bytes of LDS that each work-group has, before any that a launch adds.",
        "group_segment_fixed_size",
    ),
    Field("gds_segment_byte_size", U32, "Bytes of global data share that the kernel needs."),
    _field("kernarg_segment_byte_size", U64, "Bytes of arguments.", "kernarg_size"),
    Field("workgroup_fbarrier_count", U32, "How many of HSAIL's fine-grained barriers a work-group uses."),
    Field("wavefront_sgpr_count", U16, "SGPRs that a wave uses, with VCC and the like. RSRC1 allocates them."),
    Field("workitem_vgpr_count", U16, "VGPRs that a work-item uses. RSRC1 allocates them."),
    Field("reserved_vgpr_first", U16, "The first of the VGPRs that are set aside for a debugger."),
    Field("reserved_vgpr_count", U16, "How many VGPRs are set aside for a debugger."),
    Field("reserved_sgpr_first", U16, "The first of the SGPRs that are set aside for a debugger."),
    Field("reserved_sgpr_count", U16, "How many SGPRs are set aside for a debugger."),
    Field("debug_wavefront_private_segment_offset_sgpr", U16, "The SGPR that keeps the wave's scratch offset."),
    Field("debug_private_segment_buffer_sgpr", U16, "The first of the four SGPRs that keep the scratch buffer."),
    Field("kernarg_segment_alignment", U8, "The arguments' alignment, as a power of 2.", _power_of_two("bytes")),
    Field("group_segment_alignment", U8, "The alignment of LDS, as a power of 2.", _power_of_two("bytes")),
    Field("private_segment_alignment", U8, "The alignment of scratch, as a power of 2.", _power_of_two("bytes")),
    Field("wavefront_size", U8, "Work-items in one wave, as a power of 2.", _power_of_two("work-items")),
    Field("call_convention", I32, "The calling convention of indirect functions, or -1 for none.", SIGNED),
    Field("reserved3", raw_bytes(12), "Reserved, and meant to be zero."),
    Field("runtime_loader_kernel_symbol", U64, "Filled in by the loader, for debuggers.", HEX),
    Field("control_directives", raw_bytes(128), "The limits on a launch that the HSAIL finalizer was told to assume."),
    row=KernelCodeRow,
    origin=Origin("LLVM's AMDKernelCodeT.h"),
)


def looks_like_kernel_code(row: KernelCodeRow) -> bool:
    """For where no symbol's type says so. As instructions, these words would be nonsense."""
    start = (row.amd_kernel_code_version_major, row.amd_machine_kind, row.kernel_code_entry_byte_offset)
    return start == (1, 1, KERNEL_CODE.size)


def early_gcn() -> Gpu:
    """Stands in where a file names no GPU. All such files predate gfx10, and until then registers count alike."""
    return find_gpu("gfx6")


def wave_size_of(gpu: Gpu | None, row: KernelCodeRow) -> int:
    return 32 if gpu is not None and gpu.generation >= 10 and row.wavefront_size == 5 else 64


def kernel_code_usage(name: str, gpu: Gpu | None, row: KernelCodeRow) -> Usage:
    """Assembly written by hand often leaves the counts at 0, and then only the allocation is known."""
    wave_size = wave_size_of(gpu, row)
    vgprs, sgprs = allocation(gpu or early_gcn(), row.COMPUTE_PGM_RSRC1, wave_size == 32)
    return Usage(
        name,
        vgprs=row.workitem_vgpr_count or vgprs,
        sgprs=row.wavefront_sgpr_count or sgprs,
        vgprs_allocated=vgprs,
        sgprs_allocated=sgprs,
        lds=row.workgroup_group_segment_byte_size,
        scratch=row.workitem_private_segment_byte_size,
        wave_size=wave_size,
        wgp_mode=bool(row.COMPUTE_PGM_RSRC1 >> WGP_MODE_BIT & 1),
        dynamic_stack=bool(row.kernel_code_properties >> _DYNAMIC_CALL_STACK_BIT & 1),
    )


@lru_cache(maxsize=64)
def _record_for(gpu: Gpu | None, wave32: bool) -> Record[KernelCodeRow]:
    return KERNEL_CODE.replacing(
        COMPUTE_PGM_RSRC1={"bits": fields.rsrc1_fields(gpu, wave32)},
        COMPUTE_PGM_RSRC2={"bits": fields.rsrc2_fields(gpu)},
        kernel_code_properties={"bits": fields.kernel_code_property_fields(gpu)},
    )


class KernelCode(KernelRecord[KernelCodeRow]):
    about = "amd_kernel_code_t: all that the hardware reads to start the kernel."
    aliases = ("amd_kernel_code_t",)

    def __init__(self, parent: Node, kernel_name: str, offset: int) -> None:
        gpu = gpu_of(parent)
        row = KERNEL_CODE.unpack(parent.source.content.read(offset, KERNEL_CODE.size).ljust(KERNEL_CODE.size, b"\0"))
        self.usage = kernel_code_usage(kernel_name, gpu, row)
        super().__init__(parent, f"{kernel_name}.kd", offset, _record_for(gpu, self.usage.wave_size == 32))
        self.kernel_name = kernel_name

    @property
    def summary(self) -> str:
        usage = self.usage
        if self.error or usage.vgprs_allocated is None:
            return ""
        return f"{usage.vgprs_allocated} VGPRs, {usage.sgprs_allocated} SGPRs, wave{usage.wave_size}"

    def copies(self, kernel: Kernel, resource: Resource, amount: int, *, sets_lds_size: bool = False) -> Iterator[Copy]:
        """What was left at 0 is written only when the amount changes."""
        is_change = amount != getattr(self.usage, resource)
        gpu, row = gpu_of(self), self.row
        units, rsrc1, rsrc2 = gpu or early_gcn(), self.child("COMPUTE_PGM_RSRC1"), self.child("COMPUTE_PGM_RSRC2")
        if resource == "vgprs":
            yield Copy(field_of(rsrc1, "VGPRS"), granules.vgpr_field(units, self.usage.wave_size == 32, amount))
            if row.workitem_vgpr_count or is_change:
                yield Copy(self.child("workitem_vgpr_count"), amount)
        if resource == "sgprs":
            if granules.has_sgpr_field(units):
                yield Copy(field_of(rsrc1, "SGPRS"), sgpr_field(units, row.COMPUTE_PGM_RSRC1, amount))
            if row.wavefront_sgpr_count or is_change:
                yield Copy(self.child("wavefront_sgpr_count"), amount)
        if resource == "lds":
            yield Copy(self.child("workgroup_group_segment_byte_size"), amount)
            # Under HSA the command processor fills in LDS_SIZE, and only some compilers repeat the size there.
            blocks = row.COMPUTE_PGM_RSRC2 >> _LDS_SIZE_BIT & 0x1FF
            if sets_lds_size or 0 < blocks == granules.lds_field(units, row.workgroup_group_segment_byte_size):
                yield Copy(field_of(rsrc2, "LDS_SIZE"), granules.lds_field(kernel.require_gpu(), amount))
        if resource == "scratch":
            yield Copy(self.child("workitem_private_segment_byte_size"), amount)
            if is_change or amount:
                yield Copy(field_of(rsrc2, "SCRATCH_EN"), int(amount > 0 or self.usage.dynamic_stack))
