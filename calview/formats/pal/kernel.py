"""A hardware stage of a PAL pipeline: its metadata, its registers and its code, seen together."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from calview.core.bitfields import field_codes
from calview.core.errors import EditError
from calview.core.node import Node, Write
from calview.core.selectors import resolve
from calview.formats.elf.rows import Placed
from calview.formats.hsa.amdgpu_elf import AmdGpuElf
from calview.formats.hsa.metadata_counts import count_in, required_size
from calview.formats.hsa.stages import COMPUTE, STAGES, Stage, StageRegisters
from calview.formats.model.kernel import Copy, Kernel
from calview.formats.model.usage import Resource, Usage
from calview.formats.pal.registers import REGISTERS
from calview.gpu import granules
from calview.gpu.descriptor_fields import rsrc2_fields
from calview.gpu.names import Names
from calview.gpu.processors import Gpu, find_gpu
from calview.gpu.wave_start import Preset, system_presets

# The key in MessagePack, and the first of the key/value note's seven pseudo-keys.
_KEYS: dict[Resource, tuple[str, int]] = {
    "vgprs": (".vgpr_count", 0x10000021),
    "sgprs": (".sgpr_count", 0x10000028),
    "lds": (".lds_size", 0x1000003D),
    "scratch": (".scratch_memory_size", 0x10000044),
}
_CS_WAVE_FRONT_SIZE = 0x10000062
LDS_GRANULE = 512
_WAVE32_REGISTERS = {
    "cs": "COMPUTE_DISPATCH_INITIATOR",
    "ps": "SPI_PS_IN_CONTROL",
    "hs": "VGT_SHADER_STAGES_EN",
    "gs": "VGT_SHADER_STAGES_EN",
    "vs": "VGT_SHADER_STAGES_EN",
}


def pseudo_key(stage: Stage, resource: Resource) -> int:
    return _KEYS[resource][1] + STAGES.index(stage)


class Shader(NamedTuple):
    """One stage of one pipeline, as plain values."""

    name: str
    stage: Stage
    metadata: Mapping[Any, Any]
    values: Mapping[int, int]
    """The pipeline's registers and pseudo-keys."""
    function: Placed | None
    place: tuple[int, int] | None
    """Which MessagePack note and which of its pipelines. None for the key/value note."""

    def wave_size(self, gpu: Gpu | None) -> int | None:
        """PAL takes 64 unless told otherwise, but LLVM does not tell it in PAL 3.x: the driver adds that later."""
        stated = count_in(self.metadata, ".wavefront_size")
        stated = stated or (self.values.get(_CS_WAVE_FRONT_SIZE) if self.stage.name == "cs" else None)
        if stated in (32, 64) or gpu is None:
            return stated
        if gpu.generation < 10 or "wave32-only" in gpu.features:
            return 64 if gpu.generation < 10 else 32
        if self.stage.name not in _WAVE32_REGISTERS:
            return None
        # For gfx12, LLVM still writes these bits at their addresses on gfx10.
        if self._has_wave32_bit(gpu) or self._has_wave32_bit(find_gpu("gfx10")):
            return 32
        return 64 if self.stage.rsrc1 in self.values else None

    def _has_wave32_bit(self, gpu: Gpu) -> bool:
        register = Names().find(gpu, _WAVE32_REGISTERS[self.stage.name])
        registers = StageRegisters(gpu, self.stage, self.values, None)
        return bool(register and registers.field(register.key, f"{self.stage.name.upper()}_W32_EN"))

    def registers(self, gpu: Gpu | None) -> StageRegisters | None:
        if gpu is None or gpu.is_terascale:
            return None
        return StageRegisters(gpu, self.stage, self.values, self.wave_size(gpu))

    def stated(self, resource: Resource) -> int | None:
        count = count_in(self.metadata, _KEYS[resource][0])
        return self.values.get(pseudo_key(self.stage, resource)) if count is None else count

    def usage(self, gpu: Gpu | None) -> Usage:
        """Counts come from the metadata, and what is allocated from the registers."""
        registers = self.registers(gpu)
        usage = registers.usage(self.name) if registers else Usage(self.name, wave_size=self.wave_size(gpu))
        counts: dict[str, Any] = {resource: self.stated(resource) for resource in _KEYS}
        required = required_size(self.metadata.get(".threadgroup_dimensions"))
        usage = usage._replace(
            **{resource: count for resource, count in counts.items() if count is not None},
            workgroup_size=required or usage.workgroup_size,
            size_is_required=required is not None or usage.size_is_required,
            wgp_mode=usage.wgp_mode or self.metadata.get(".wgp_mode") is True,
            code_size=(self.function.symbol.entry.st_size or None) if self.function else None,
        )
        is_on = self.metadata.get(".scratch_en") or (registers and registers.field(self.stage.rsrc2, "SCRATCH_EN"))
        if usage.scratch is None and not is_on:
            usage = usage._replace(scratch=0)
        return _with_allocation(registers.gpu, usage) if registers and self.stage.rsrc1 not in self.values else usage


def _with_allocation(gpu: Gpu, usage: Usage) -> Usage:
    """PAL 3.x works out RSRC1 from the counts when it loads the pipeline."""
    if usage.vgprs is not None and usage.wave_size:
        field = granules.vgpr_field(gpu, usage.wave_size == 32, usage.vgprs)
        usage = usage._replace(vgprs_allocated=granules.vgprs_allocated(gpu, usage.wave_size == 32, field))
    if usage.sgprs is not None:
        usage = usage._replace(sgprs_allocated=granules.sgprs_allocated(gpu, granules.sgpr_field(gpu, usage.sgprs)))
    return usage


class PalKernel(Kernel):
    about = "A hardware stage of the pipeline: what its shader uses, and where its parts are."
    code_object: AmdGpuElf

    def __init__(
        self, parent: Node, code_object: AmdGpuElf, shader: Shader, state_of: Callable[[Shader], Node | None]
    ) -> None:
        """`state_of` finds its pipeline in the metadata, or else the key/value note."""
        function = shader.function
        offset = function.offset if function and code_object.offset <= function.offset < code_object.end else None
        size = min(function.symbol.entry.st_size, code_object.end - offset) if function and offset else 0
        super().__init__(parent, code_object, shader.name, offset or code_object.offset, size)
        self.shader, self._state_of = shader, state_of
        self.aliases = (*self.aliases, shader.stage.name)

    def read_usage(self) -> Usage:
        return self.shader.usage(self.gpu)

    @property
    def compute_rsrc2(self) -> int | None:
        return self.shader.values.get(COMPUTE.rsrc2) if self.shader.stage is COMPUTE else None

    @property
    def rounds_lds_down(self) -> bool:
        """Before gfx12, PAL 3.x divides `.lds_size` by the granule to get LDS_SIZE, and drops the remainder."""
        shader, gpu = self.shader, self.gpu
        is_pal_3 = shader.place is not None and shader.stage.rsrc2 not in shader.values
        return is_pal_3 and shader.stage is COMPUTE and gpu is not None and gpu.generation < 12

    @property
    def _registers(self) -> Node | None:
        state = self._state_of(self.shader)
        return state.child(REGISTERS) if state and self.shader.place else state

    @property
    def _metadata(self) -> Node | None:
        pipeline = self.shader.place and self._state_of(self.shader)
        return resolve(pipeline, f".hardware_stages/.{self.shader.stage.name}") if pipeline else None

    def _register(self, key: int) -> Node | None:
        holder = self._registers
        return next((node for node in reversed(holder.children) if node.key == key), None) if holder else None

    def parts(self) -> Mapping[str, Node | None]:
        return {"metadata": self._metadata, "registers": self._registers, "code": self.code}

    @property
    def code(self) -> Node | None:
        function = self.shader.function
        return self.code_object.node_in(function, function.symbol.name) if function else None

    def presets(self) -> Sequence[Preset] | None:
        rsrc2, gpu = self.compute_rsrc2, self.gpu
        if rsrc2 is None or gpu is None:
            return None
        count = field_codes(rsrc2_fields(gpu), rsrc2)["USER_SGPR"]
        return [*([Preset("s", 0, count, "user data")] if count else []), *system_presets(gpu, rsrc2)]

    @property
    def must_end(self) -> bool:
        return self.shader.stage is COMPUTE

    def copies(self, resource: Resource, amount: int) -> Iterable[Copy]:
        shader, metadata = self.shader, self._metadata
        if shader.stage.rsrc1 in shader.values or shader.stage.rsrc2 in shader.values:
            registers = shader.registers(self.require_gpu())
            yield from registers.copies(self._register, resource, amount) if registers else ()
        yield Copy(self._register(pseudo_key(shader.stage, resource)), amount)
        is_rounded = resource == "lds" and self.rounds_lds_down
        stated = granules.round_up(amount, LDS_GRANULE) if is_rounded else amount
        yield Copy(metadata and metadata.child(_KEYS[resource][0]), stated)
        if resource == "scratch":
            yield Copy(metadata and metadata.child(".scratch_en"), int(amount > 0))

    def add_entry(self, resource: Resource, amount: int) -> Sequence[Write]:
        shader = self.shader
        if resource != "scratch" or shader.stated(resource) is not None or shader.stage.tmpring in shader.values:
            return ()
        if shader.place is None:
            holder, key = self._registers, f"{pseudo_key(shader.stage, resource):#x}"
        else:
            holder, key = self._metadata, _KEYS[resource][0]
        if holder is None:
            raise EditError("The pipeline has no entry for this stage in which to state its scratch.")
        return holder.insert(f"{key}={amount}")
