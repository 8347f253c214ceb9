"""A function of a Mesa code object: its run of registers, its code and, for a kernel, its amd_kernel_code_t."""

from collections.abc import Iterable, Mapping
from typing import Any

from calview.core.node import Node
from calview.formats.hsa.early_kernel import EarlyKernel
from calview.formats.hsa.kernel_code import early_gcn
from calview.formats.hsa.stages import COMPUTE, StageRegisters, field_of
from calview.formats.mesa.config import KEY_UNIT, ConfigRun, Run
from calview.formats.model.kernel import Copy
from calview.formats.model.usage import Resource, Usage
from calview.formats.probes import CONFIG_SECTION
from calview.gpu import granules
from calview.gpu.processors import Gpu
from calview.gpu.registers import SPILL_KEYS

_SQ_LDS_ALLOC, _LDS_DWORDS_MASK = 0x288E8, 0x3FFF
_NUM_GPRS_MASK = 0xFF
_TERASCALE_LIMITS = {"vgprs": 128, "lds": 32 * 1024}


def _stage_registers(gpu: Gpu | None, run: Run, wave_size: int | None) -> StageRegisters | None:
    """From gfx10 on, only amd_kernel_code_t states the wave size."""
    gpu = gpu or early_gcn()
    if run.stage is None or gpu.is_terascale:
        return None
    fixed = 64 if gpu.generation < 10 else None
    if "wave32-only" in gpu.features:
        fixed = 32
    values = {key // KEY_UNIT: value for key, value in run.pairs}
    return StageRegisters(gpu, run.stage, values, wave_size or fixed)


def run_usage(stated: Usage, gpu: Gpu | None, run: Run) -> Usage:
    """`stated` is what the function's symbol and its amd_kernel_code_t say, which is more exact."""
    values = dict(run.pairs)
    if registers := _stage_registers(gpu, run, stated.wave_size):
        sgpr_spills, vgpr_spills = map(values.get, SPILL_KEYS)
        usage = registers.usage(stated.name)._replace(sgpr_spills=sgpr_spills, vgpr_spills=vgpr_spills)
        if gpu is None and usage.lds:
            # Its unit doubled with gfx7.
            usage = usage._replace(lds=None)
        exact: dict[str, Any] = {name: value for name, value in stated._asdict().items() if value is not None}
        return usage._replace(**exact)._replace(wgp_mode=usage.wgp_mode, size_is_required=usage.size_is_required)
    if run.resources_key is None:
        return stated
    gprs, lds = values[run.resources_key] & _NUM_GPRS_MASK, values.get(_SQ_LDS_ALLOC)
    return stated._replace(vgprs=gprs, vgprs_allocated=gprs, lds=lds and 4 * (lds & _LDS_DWORDS_MASK))


def unscaled_fields(gpu: Gpu | None, run: Run) -> dict[str, int]:
    """For a function whose wave size is not stated."""
    registers = _stage_registers(gpu, run, None)
    if registers is None or registers.wave_size:
        return {}
    keys = {"VGPRS": registers.stage.rsrc1, "WAVESIZE": registers.stage.tmpring}
    return {name: code for name, key in keys.items() if (code := registers.field(key, name)) is not None}


def is_helper(run: Run) -> bool:
    """LLVM gives a function that is only called the registers of a kernel, with nothing in them."""
    return run.stage is COMPUTE and not any(value for key, value in run.pairs if key not in SPILL_KEYS)


class MesaKernel(EarlyKernel):
    sets_lds_size = True

    @property
    def _registers(self) -> ConfigRun | None:
        config = self.code_object.tables.section_named(CONFIG_SECTION)
        section = self.code_object.node_of(config) if config else None
        node = section and section.child(f"{self.name}.config")
        return node if isinstance(node, ConfigRun) else None

    def parts(self) -> Mapping[str, Node | None]:
        return {"registers": self._registers, **super().parts()}

    @property
    def must_end(self) -> bool:
        return self.entry.header is not None or bool(self._registers and self._registers.run.stage is COMPUTE)

    def limit(self, resource: Resource) -> int:
        if self.gpu and self.gpu.is_terascale:
            return _TERASCALE_LIMITS.get(resource, 0)
        return super().limit(resource)

    def copies(self, resource: Resource, amount: int) -> Iterable[Copy]:
        if node := self._registers:
            yield from self._register_copies(node, resource, amount)
        yield from super().copies(resource, amount)

    def code_copies(self) -> Iterable[Copy]:
        entry, placed = self.parts().get("metadata"), self.entry.placed
        if self.code_object.envelope and entry and placed:
            yield Copy(entry.child("offset"), placed.symbol.entry.st_value)

    def _register_copies(self, node: ConfigRun, resource: Resource, amount: int) -> Iterable[Copy]:
        if registers := _stage_registers(self.gpu, node.run, self.usage.wave_size):
            if resource == "lds":
                self.require_gpu()
            yield from registers.copies(lambda key: node.pair(key * KEY_UNIT), resource, amount)
        elif resource == "vgprs" and node.run.resources_key:
            yield Copy(field_of(node.pair(node.run.resources_key), "NUM_GPRS"), amount)
        elif resource == "lds":
            yield Copy(field_of(node.pair(_SQ_LDS_ALLOC), "SIZE"), granules.divide_up(amount, 4))
