"""A kernel of an HSA code object: its descriptor, its metadata and its code, seen together."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from calview.core.errors import EditError
from calview.core.node import Node
from calview.core.numbers import Number
from calview.core.selectors import resolve
from calview.formats.elf.rows import Placed
from calview.formats.hsa.amdgpu_elf import AmdGpuElf
from calview.formats.hsa.arguments import arguments_in
from calview.formats.hsa.descriptor import (
    DESCRIPTOR,
    DYNAMIC_STACK_BIT,
    WGP_MODE_BIT,
    DescriptorRow,
    allocation,
    is_wave32,
)
from calview.formats.hsa.metadata_counts import Stated
from calview.formats.hsa.stages import sgpr_field
from calview.formats.model.arguments import Argument
from calview.formats.model.kernel import Copy, Kernel
from calview.formats.model.usage import Resource, Usage
from calview.gpu import granules
from calview.gpu.processors import Gpu
from calview.gpu.wave_start import Preset, hsa_presets

USAGE_WORDS = DESCRIPTOR.picking(
    "group_segment_fixed_size",
    "private_segment_fixed_size",
    "COMPUTE_PGM_RSRC3",
    "COMPUTE_PGM_RSRC1",
    "kernel_code_properties",
)
_MOST_ARCHITECTURAL_VGPRS = 256
_USER_SGPR_BITS = 0x7F
_PREFETCH_UNIT = 128
_SIZE_FIELDS = {"lds": "group_segment_fixed_size", "scratch": "private_segment_fixed_size"}


Allocated = tuple[int | None, int | None, int | None, int | None, bool, bool]
"""VGPRs, AGPRs, SGPRs, the wave size, `wgp_mode` and `dynamic_stack`."""


def usage_of(name: str, gpu: Gpu | None, stated: Stated, words: tuple[int, ...] | None, code_size: int | None) -> Usage:
    """Counts come from the metadata. What is allocated, and any count that it lacks, come from `USAGE_WORDS`."""
    vgprs, agprs, sgprs, vgpr_spills, sgpr_spills, lds, scratch, wave_size, group, is_required = stated
    vgpr_room = agpr_room = sgpr_room = None
    wgp_mode = has_stack = False
    if words is not None:
        lds, scratch, rsrc3, rsrc1, properties = words
        vgpr_room, agpr_room, sgpr_room, wave_size, wgp_mode, has_stack = _allocated(gpu, rsrc1, rsrc3 & 63, properties)
    vgprs, sgprs = vgpr_room if vgprs is None else vgprs, sgpr_room if sgprs is None else sgprs
    registers = (name, vgprs, agprs, sgprs, vgpr_room, agpr_room, sgpr_room, vgpr_spills, sgpr_spills)
    # Keyword arguments would cost a library's kernel list a tenth of its time.
    return tuple.__new__(
        Usage, (*registers, lds, scratch, wave_size, group, wgp_mode, has_stack, code_size, is_required)
    )


@lru_cache(maxsize=8192)
def _allocated(gpu: Gpu | None, rsrc1: int, rsrc3: int, properties: int) -> Allocated:
    wave32 = is_wave32(gpu, properties)
    vgprs, sgprs = allocation(gpu, rsrc1, wave32)
    modes = bool(rsrc1 >> WGP_MODE_BIT & 1), bool(properties >> DYNAMIC_STACK_BIT & 1)
    return vgprs, _agprs_allocated(gpu, vgprs, rsrc3), sgprs, 32 if wave32 else 64, *modes


def _agprs_allocated(gpu: Gpu | None, vgprs: int | None, rsrc3: int) -> int | None:
    if gpu is None or vgprs is None:
        return None
    if "unified-vgpr" in gpu.features:
        return min(max(vgprs - first_agpr(rsrc3), 0), _MOST_ARCHITECTURAL_VGPRS)
    return vgprs if "agpr" in gpu.features else None


def first_agpr(rsrc3: int) -> int:
    return ((rsrc3 & 63) + 1) * 4


class HsaKernel(Kernel):
    code_object: AmdGpuElf

    def __init__(
        self, parent: Node, code_object: AmdGpuElf, name: str, placed: Placed | None, usage_of: Callable[[str], Usage]
    ) -> None:
        """`placed` is its descriptor's symbol."""
        present = placed is not None and code_object.offset <= placed.offset <= code_object.end - DESCRIPTOR.size
        offset, size = (placed.offset, DESCRIPTOR.size) if placed and present else (code_object.offset, 0)
        super().__init__(parent, code_object, name, offset, size)
        self._placed, self._usage_of = placed, usage_of

    def read_usage(self) -> Usage:
        return self._usage_of(self.name)

    @cached_property
    def descriptor_row(self) -> DescriptorRow | None:
        return DESCRIPTOR.unpack(self.data) if self.size else None

    @property
    def compute_rsrc2(self) -> int | None:
        return self.descriptor_row.COMPUTE_PGM_RSRC2 if self.descriptor_row else None

    def _node_of(self, placed: Placed | None) -> Node | None:
        return placed and self.code_object.node_in(placed, placed.symbol.name)

    def parts(self) -> Mapping[str, Node | None]:
        code_object = self.code_object
        return {
            "descriptor": self._node_of(self._placed),
            "metadata": code_object.metadata_node(self.name),
            "code": self.code,
        }

    @property
    def code(self) -> Node | None:
        return self._node_of(self.code_object.functions.get(self.name))

    def arguments(self) -> Sequence[Argument] | None:
        metadata = self.code_object.kernel_metadata.get(self.name)
        return None if metadata is None else list(arguments_in(metadata))

    def presets(self) -> Sequence[Preset] | None:
        row, gpu = self.descriptor_row, self.gpu
        if row is None or gpu is None:
            return None
        return hsa_presets(
            gpu, row.COMPUTE_PGM_RSRC2, row.kernel_code_properties & _USER_SGPR_BITS, row.kernarg_preload
        )

    def copies(self, resource: Resource, amount: int) -> Iterable[Copy]:
        descriptor = self._node_of(self._placed)
        metadata = self.code_object.metadata_node(self.name)

        def stored(path: str) -> Node | None:
            return descriptor and resolve(descriptor, path)

        def stated(key: str) -> Node | None:
            return metadata and metadata.child(key)

        if resource in _SIZE_FIELDS:
            yield Copy(stored(_SIZE_FIELDS[resource]), amount)
            yield Copy(stated("." + _SIZE_FIELDS[resource]), amount)
            if resource == "scratch" and (amount or not self.usage.dynamic_stack):
                yield Copy(stored("COMPUTE_PGM_RSRC2/SCRATCH_EN"), int(amount > 0))
            return
        gpu = self.require_gpu()
        if resource == "sgprs":
            if granules.has_sgpr_field(gpu) and (row := self.descriptor_row):
                yield Copy(stored("COMPUTE_PGM_RSRC1/SGPRS"), sgpr_field(gpu, row.COMPUTE_PGM_RSRC1, amount))
            yield Copy(stated(".sgpr_count"), amount)
            return
        yield Copy(stored("COMPUTE_PGM_RSRC1/VGPRS"), granules.vgpr_field(gpu, self.usage.wave_size == 32, amount))
        yield Copy(stated(".vgpr_count"), amount)
        if "unified-vgpr" in gpu.features and (row := self.descriptor_row):
            yield Copy(stored("COMPUTE_PGM_RSRC3/ACCUM_OFFSET"), self._accum_offset(amount, row.COMPUTE_PGM_RSRC3))

    def vector_counts(self, vgprs: int, agprs: int) -> Iterator[tuple[Node | None, int]]:
        """Where the AGPRs lie after the VGPRs in one file, the count covers both."""
        row, descriptor = self.descriptor_row, self._node_of(self._placed)
        if not (agprs and row and descriptor and "unified-vgpr" in self.require_gpu().features):
            yield from super().vector_counts(vgprs, agprs)
            return
        first = max(granules.round_up(vgprs, 4), first_agpr(row.COMPUTE_PGM_RSRC3))
        yield next(super().vector_counts(vgprs, agprs))
        yield self.child("vgprs"), first + max(agprs, self.usage.agprs or 0)
        yield resolve(descriptor, "COMPUTE_PGM_RSRC3/ACCUM_OFFSET"), first // 4 - 1

    def code_copies(self) -> Iterable[Copy]:
        descriptor = self._node_of(self._placed)
        field = descriptor and resolve(descriptor, "COMPUTE_PGM_RSRC3/INST_PREF_SIZE")
        if isinstance(field, Number):
            lines = granules.divide_up(self.usage.code_size or 0, _PREFETCH_UNIT)
            yield Copy(field, min(lines, (1 << field.width) - 1))

    def _accum_offset(self, total: int, rsrc3: int) -> int:
        """Where VGPRs and AGPRs share a file, the count covers both, and the AGPRs must keep their room."""

        count, allocated = self.usage.vgprs or 0, self.usage.vgprs_allocated or 0
        agprs = self.usage.agprs or (max(count - first_agpr(rsrc3), 0) if count <= allocated else 0)
        first = (total - agprs) // 4 * 4 if agprs else granules.round_up(max(total, 1), 4)
        if first < 4:
            raise EditError(f"The count includes this kernel's {agprs} AGPRs, so it must be at least {agprs + 4}.")
        return min(first, _MOST_ARCHITECTURAL_VGPRS) // 4 - 1
