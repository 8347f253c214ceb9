"""A kernel of an HSA code object: its descriptor, its metadata and its code, seen together."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from calview.core.errors import EditError
from calview.core.node import Node
from calview.core.selectors import resolve
from calview.formats.elf.tables import Placed
from calview.formats.hsa.descriptor import DESCRIPTOR, allocation, is_wave32
from calview.formats.kernel import Copy, Kernel, Resource, Usage
from calview.gpu import granules
from calview.gpu.processors import Gpu

if TYPE_CHECKING:
    from calview.formats.hsa.code_object import HsaCodeObject

_WGP_MODE_BIT = 29
_MOST_ARCHITECTURAL_VGPRS = 256
_SIZE_FIELDS = {"lds": "group_segment_fixed_size", "scratch": "private_segment_fixed_size"}


def count_in(metadata: Mapping[Any, Any], key: str) -> int | None:
    value = metadata.get(key)
    return value if type(value) is int and value >= 0 else None


def workgroup_size(required: Any, largest: int | None) -> int | None:
    if isinstance(required, list) and len(required) == 3 and all(type(side) is int and side > 0 for side in required):
        return int(required[0] * required[1] * required[2])
    return largest


def usage_of(code_object: "HsaCodeObject", name: str) -> Usage:
    """Counts come from the metadata. What is allocated, and any count that it lacks, come from the descriptor."""
    metadata, gpu = code_object.kernel_metadata.get(name, {}), code_object.gpu
    function, row = code_object.functions.get(name), code_object.descriptor_row(name)
    usage = Usage(
        name,
        vgprs=count_in(metadata, ".vgpr_count"),
        agprs=count_in(metadata, ".agpr_count"),
        sgprs=count_in(metadata, ".sgpr_count"),
        vgpr_spills=count_in(metadata, ".vgpr_spill_count"),
        sgpr_spills=count_in(metadata, ".sgpr_spill_count"),
        lds=count_in(metadata, ".group_segment_fixed_size"),
        scratch=count_in(metadata, ".private_segment_fixed_size"),
        wave_size=count_in(metadata, ".wavefront_size"),
        workgroup_size=workgroup_size(
            metadata.get(".reqd_workgroup_size"), count_in(metadata, ".max_flat_workgroup_size")
        ),
        code_size=(function.symbol.entry.st_size or None) if function else None,
    )
    if row is None:
        return usage
    wave32 = is_wave32(gpu, row.kernel_code_properties)
    vgprs, sgprs = allocation(gpu, row.COMPUTE_PGM_RSRC1, wave32)
    return usage._replace(
        vgprs=vgprs if usage.vgprs is None else usage.vgprs,
        sgprs=sgprs if usage.sgprs is None else usage.sgprs,
        vgprs_allocated=vgprs,
        sgprs_allocated=sgprs,
        agprs_allocated=_agprs_allocated(gpu, vgprs, row.COMPUTE_PGM_RSRC3),
        lds=row.group_segment_fixed_size,
        scratch=row.private_segment_fixed_size,
        wave_size=32 if wave32 else 64,
        wgp_mode=bool(row.COMPUTE_PGM_RSRC1 >> _WGP_MODE_BIT & 1),
    )


def _agprs_allocated(gpu: Gpu | None, vgprs: int | None, rsrc3: int) -> int | None:
    if gpu is None or vgprs is None:
        return None
    if "unified-vgpr" in gpu.features:
        return max(vgprs - _first_agpr(rsrc3), 0)
    return vgprs if "agpr" in gpu.features else None


def _first_agpr(rsrc3: int) -> int:
    return ((rsrc3 & 63) + 1) * 4


class HsaKernel(Kernel):
    code_object: "HsaCodeObject"

    def __init__(self, parent: Node, code_object: "HsaCodeObject", name: str) -> None:
        placed = code_object.descriptors.get(name)
        present = placed is not None and code_object.offset <= placed.offset <= code_object.end - DESCRIPTOR.size
        offset, size = (placed.offset, DESCRIPTOR.size) if placed and present else (code_object.offset, 0)
        super().__init__(parent, code_object, name, offset, size)

    def read_usage(self) -> Usage:
        return usage_of(self.code_object, self.name)

    def _node_of(self, placed: Placed | None) -> Node | None:
        return placed and self.code_object.node_in(placed, placed.symbol.name)

    def parts(self) -> Mapping[str, Node | None]:
        code_object = self.code_object
        return {
            "descriptor": self._node_of(code_object.descriptors.get(self.name)),
            "metadata": code_object.metadata_node(self.name),
            "code": self._node_of(code_object.functions.get(self.name)),
        }

    def copies(self, resource: Resource, amount: int) -> Iterable[Copy]:
        descriptor = self._node_of(self.code_object.descriptors.get(self.name))
        metadata = self.code_object.metadata_node(self.name)

        def stored(path: str) -> Node | None:
            return descriptor and resolve(descriptor, path)

        def stated(key: str) -> Node | None:
            return metadata and metadata.child(key)

        if resource in _SIZE_FIELDS:
            yield Copy(stored(_SIZE_FIELDS[resource]), amount)
            yield Copy(stated("." + _SIZE_FIELDS[resource]), amount)
            return
        gpu = self.require_gpu()
        if resource == "sgprs":
            if granules.has_sgpr_field(gpu):
                yield Copy(stored("COMPUTE_PGM_RSRC1/SGPRS"), granules.sgpr_field(gpu, amount))
            yield Copy(stated(".sgpr_count"), amount)
            return
        yield Copy(stored("COMPUTE_PGM_RSRC1/VGPRS"), granules.vgpr_field(gpu, self.usage.wave_size == 32, amount))
        yield Copy(stated(".vgpr_count"), amount)
        if "unified-vgpr" in gpu.features and descriptor is not None:
            yield Copy(stored("COMPUTE_PGM_RSRC3/ACCUM_OFFSET"), self._accum_offset(amount))

    def _accum_offset(self, total: int) -> int:
        """Where VGPRs and AGPRs share a file, the count covers both, and the AGPRs must keep their room."""
        rsrc3 = self.code_object.descriptor_row(self.name).COMPUTE_PGM_RSRC3
        agprs = self.usage.agprs or max((self.usage.vgprs or 0) - _first_agpr(rsrc3), 0)
        first = (total - agprs) // 4 * 4 if agprs else granules.round_up(max(total, 1), 4)
        if first < 4:
            raise EditError(f"The count includes this kernel's {agprs} AGPRs, so it must be at least {agprs + 4}.")
        return min(first, _MOST_ARCHITECTURAL_VGPRS) // 4 - 1
