"""amd_kernel_code_t: the 256 bytes before a kernel's code in V1 and V2, in amdcl2, and under Mesa."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from calview.core.bitfields import Origin
from calview.core.codecs import HEX, SIGNED, Codec, Enum
from calview.core.field_types import Bytes, Int8ul, Int16ul, Int32sl, Int32ul, Int64sl, Int64ul
from calview.core.node import Node
from calview.core.records import Field, Record
from calview.formats.hsa.descriptor import WGP_MODE_BIT, KernelRecord, allocation
from calview.formats.hsa.stages import field_of, sgpr_field
from calview.formats.image import gpu_of
from calview.formats.kernel import Copy, Kernel, Resource, Usage
from calview.gpu import descriptor_fields as fields
from calview.gpu import granules
from calview.gpu.processors import Gpu, find_gpu

_DYNAMIC_CALL_STACK_BIT = 20
_LDS_SIZE_BIT = 15


def _power_of_two(unit: str) -> Codec:
    return Codec(lambda code: f"{1 << code} {unit}" if code < 32 else "")


def _field(name: str, kind: Any, about: str, alias: str) -> Field:
    return Field(name, kind, about, aliases=(alias,))


KERNEL_CODE = Record(
    Field("amd_kernel_code_version_major", Int32ul, "The version of this record, which is 1."),
    Field("amd_kernel_code_version_minor", Int32ul, "The revision of this record, from 0 to 2."),
    Field("amd_machine_kind", Int16ul, "The kind of processor.", Enum({0: "UNDEFINED", 1: "AMDGPU"})),
    Field("amd_machine_version_major", Int16ul, "The GPU's generation. The HSAIL finalizer leaves it 0."),
    Field("amd_machine_version_minor", Int16ul, "The middle digit of the GPU's name."),
    Field("amd_machine_version_stepping", Int16ul, "The last digit of the GPU's name."),
    Field("kernel_code_entry_byte_offset", Int64sl, "From this record to the first instruction: usually 256.", SIGNED),
    Field("kernel_code_prefetch_byte_offset", Int64sl, "From this record to the code that may be prefetched.", SIGNED),
    Field("kernel_code_prefetch_byte_size", Int64ul, "Bytes of code that may be prefetched."),
    Field("max_scratch_backing_memory_byte_size", Int64ul, "Unused, and meant to be zero."),
    Field("COMPUTE_PGM_RSRC1", Int32ul, "The registers that a wave is given, and its floating-point modes.", HEX),
    Field("COMPUTE_PGM_RSRC2", Int32ul, "What a wave's registers hold at its start, and which exceptions are on.", HEX),
    Field("kernel_code_properties", Int32ul, "What the user SGPRs are filled with, and what the code needs.", HEX),
    _field(
        "workitem_private_segment_byte_size",
        Int32ul,
        "Bytes of scratch that each work-item has, before any dynamic stack.",
        "private_segment_fixed_size",
    ),
    _field(
        "workgroup_group_segment_byte_size",
        Int32ul,
        "Bytes of LDS that each work-group has, before any that a launch adds.",
        "group_segment_fixed_size",
    ),
    Field("gds_segment_byte_size", Int32ul, "Bytes of global data share that the kernel needs."),
    _field("kernarg_segment_byte_size", Int64ul, "Bytes of arguments.", "kernarg_size"),
    Field("workgroup_fbarrier_count", Int32ul, "How many of HSAIL's fine-grained barriers a work-group uses."),
    Field("wavefront_sgpr_count", Int16ul, "SGPRs that a wave uses, with VCC and the like. RSRC1 allocates them."),
    Field("workitem_vgpr_count", Int16ul, "VGPRs that a work-item uses. RSRC1 allocates them."),
    Field("reserved_vgpr_first", Int16ul, "The first of the VGPRs that are set aside for a debugger."),
    Field("reserved_vgpr_count", Int16ul, "How many VGPRs are set aside for a debugger."),
    Field("reserved_sgpr_first", Int16ul, "The first of the SGPRs that are set aside for a debugger."),
    Field("reserved_sgpr_count", Int16ul, "How many SGPRs are set aside for a debugger."),
    Field("debug_wavefront_private_segment_offset_sgpr", Int16ul, "The SGPR that keeps the wave's scratch offset."),
    Field("debug_private_segment_buffer_sgpr", Int16ul, "The first of the four SGPRs that keep the scratch buffer."),
    Field("kernarg_segment_alignment", Int8ul, "The arguments' alignment, as a power of 2.", _power_of_two("bytes")),
    Field("group_segment_alignment", Int8ul, "The alignment of LDS, as a power of 2.", _power_of_two("bytes")),
    Field("private_segment_alignment", Int8ul, "The alignment of scratch, as a power of 2.", _power_of_two("bytes")),
    Field("wavefront_size", Int8ul, "Work-items in one wave, as a power of 2.", _power_of_two("work-items")),
    Field("call_convention", Int32sl, "The calling convention of indirect functions, or -1 for none.", SIGNED),
    Field("reserved3", Bytes(12), "Reserved, and meant to be zero."),
    Field("runtime_loader_kernel_symbol", Int64ul, "Filled in by the loader, for debuggers.", HEX),
    Field("control_directives", Bytes(128), "The limits on a launch that the HSAIL finalizer was told to assume."),
    origin=Origin("LLVM's AMDKernelCodeT.h"),
)


def looks_like_kernel_code(row: Any) -> bool:
    """For where no symbol's type says so. As instructions, these words would be nonsense."""
    start = (row.amd_kernel_code_version_major, row.amd_machine_kind, row.kernel_code_entry_byte_offset)
    return start == (1, 1, KERNEL_CODE.size)


def early_gcn() -> Gpu:
    """Stands in where a file names no GPU. All such files predate gfx10, and until then registers count alike."""
    return find_gpu("gfx6")


def wave_size_of(gpu: Gpu | None, row: Any) -> int:
    return 32 if gpu is not None and gpu.generation >= 10 and row.wavefront_size == 5 else 64


def kernel_code_usage(name: str, gpu: Gpu | None, row: Any) -> Usage:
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
def _record_for(gpu: Gpu | None, wave32: bool) -> Record:
    return KERNEL_CODE.replacing(
        COMPUTE_PGM_RSRC1={"bits": fields.rsrc1_fields(gpu, wave32)},
        COMPUTE_PGM_RSRC2={"bits": fields.rsrc2_fields(gpu)},
        kernel_code_properties={"bits": fields.kernel_code_property_fields(gpu)},
    )


class KernelCode(KernelRecord):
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
