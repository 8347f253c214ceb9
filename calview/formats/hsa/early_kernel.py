"""A kernel of a code object from before V3: its amd_kernel_code_t, its code and any YAML metadata."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from calview.core.node import Node
from calview.formats.elf.rows import Placed
from calview.formats.hsa.amdgpu_elf import AmdGpuElf
from calview.formats.hsa.arguments import arguments_in
from calview.formats.hsa.kernel_code import KERNEL_CODE, KernelCode, KernelCodeRow, kernel_code_usage
from calview.formats.hsa.metadata_counts import count_in, required_size
from calview.formats.model.arguments import Argument
from calview.formats.model.kernel import Copy, Kernel
from calview.formats.model.usage import Resource, Usage
from calview.gpu.processors import Gpu
from calview.gpu.wave_start import Preset, hsa_presets

# The second spelling is that of 2017.
_CODE_PROPS: dict[Resource, tuple[str, ...]] = {
    "vgprs": ("NumVGPRs", "WorkitemNumVGPRs"),
    "sgprs": ("NumSGPRs", "WavefrontNumSGPRs"),
    "lds": ("GroupSegmentFixedSize", "WorkgroupGroupSegmentSize"),
    "scratch": ("PrivateSegmentFixedSize", "WorkitemPrivateSegmentSize"),
}


class Entry(NamedTuple):
    """A kernel, as the symbols give it."""

    name: str
    placed: Placed | None
    """None for a kernel that only the metadata knows."""
    header: KernelCodeRow | None
    code_offset: int = 0
    code_size: int = 0


def _map_in(metadata: Mapping[Any, Any], key: str) -> Mapping[Any, Any]:
    inner = metadata.get(key)
    return inner if isinstance(inner, dict) else {}


def entry_usage(entry: Entry, gpu: Gpu | None, metadata: Mapping[Any, Any]) -> Usage:
    """The metadata fills in what amd_kernel_code_t lacks."""
    properties = _map_in(metadata, "CodeProps")

    def stated(resource: Resource) -> int | None:
        return next((count_in(properties, key) for key in _CODE_PROPS[resource] if key in properties), None)

    def spills(key: str) -> int | None:
        """LLVM leaves out a count of 0."""
        return count_in(properties, key) or (0 if "NumVGPRs" in properties else None)

    if entry.header is None:
        usage = Usage(entry.name, stated("vgprs"), sgprs=stated("sgprs"), lds=stated("lds"), scratch=stated("scratch"))
    else:
        usage = kernel_code_usage(entry.name, gpu, entry.header)
        usage = usage._replace(
            vgprs=entry.header.workitem_vgpr_count or stated("vgprs") or usage.vgprs,
            sgprs=entry.header.wavefront_sgpr_count or stated("sgprs") or usage.sgprs,
        )
    required = required_size(
        _map_in(metadata, "Attrs").get("ReqdWorkGroupSize") or metadata.get("amd.ReqdWorkGroupSize")
    )
    return usage._replace(
        vgpr_spills=spills("NumSpilledVGPRs"),
        sgpr_spills=spills("NumSpilledSGPRs"),
        workgroup_size=required or count_in(properties, "MaxFlatWorkGroupSize") or None,
        size_is_required=required is not None,
        code_size=entry.code_size or None,
    )


class EarlyKernel(Kernel):
    code_object: AmdGpuElf
    sets_lds_size = False

    def __init__(self, parent: Node, code_object: AmdGpuElf, entry: Entry, usage_of: Callable[[Entry], Usage]) -> None:
        offset = entry.placed.offset if entry.placed else code_object.offset
        size = entry.code_size if entry.header is None else KERNEL_CODE.size
        super().__init__(parent, code_object, entry.name, offset, size)
        self.entry, self._usage_of = entry, usage_of
        if entry.placed and entry.placed.symbol.name.startswith("&"):
            self.aliases = (entry.placed.symbol.name, entry.placed.symbol.name[1:])

    def read_usage(self) -> Usage:
        return self._usage_of(self.entry)

    @property
    def compute_rsrc2(self) -> int | None:
        return self.entry.header.COMPUTE_PGM_RSRC2 if self.entry.header else None

    @property
    def header(self) -> KernelCode | None:
        node = self.code_object.node_in(self.entry.placed, f"{self.name}.kd")
        return node if isinstance(node, KernelCode) and not node.error else None

    def parts(self) -> Mapping[str, Node | None]:
        code_object = self.code_object
        return {
            "descriptor": self.header,
            "metadata": code_object.metadata_node(self.name),
            **(code_object.envelope.kernel_parts(self.name) if code_object.envelope else {}),
            "code": self.code,
        }

    @property
    def code(self) -> Node | None:
        return self.code_object.node_in(self.entry.placed, self.name)

    def arguments(self) -> Sequence[Argument] | None:
        metadata = self.code_object.kernel_metadata.get(self.name)
        return super().arguments() if metadata is None else list(arguments_in(metadata))

    def presets(self) -> Sequence[Preset] | None:
        row, gpu = self.entry.header, self.gpu
        return hsa_presets(gpu, row.COMPUTE_PGM_RSRC2, row.kernel_code_properties) if row and gpu else None

    def copies(self, resource: Resource, amount: int) -> Iterable[Copy]:
        if header := self.header:
            yield from header.copies(self, resource, amount, sets_lds_size=self.sets_lds_size)
        metadata = self.code_object.metadata_node(self.name)
        if properties := metadata and metadata.child("CodeProps"):
            yield from (Copy(properties.child(key), amount) for key in _CODE_PROPS[resource])
