"""How many waves of a kernel fit on one SIMD. It is an upper bound from the tables, never a measurement."""

from bisect import bisect_left
from functools import cache, lru_cache
from typing import NamedTuple

from calview.core.text import counted
from calview.gpu.granules import divide_up, max_lds, round_up
from calview.gpu.processors import Gpu
from calview.gpu.tables import read_rows, split_list

VGPRS, SGPRS, LDS, WORKGROUP_SIZE = "VGPRs", "SGPRs", "LDS", "work-group size"

_BARRIERS_PER_CU = 16
_BEYOND_ANY_LIMIT = 1 << 20
# Its family has two sizes of register file, and LLVM 22 does not say which this one has.
_UNKNOWN_REGISTER_FILE = ("gfx1154",)
_UNITS = {VGPRS: ("VGPR", "VGPRs"), SGPRS: ("SGPR", "SGPRs"), LDS: ("byte of LDS", "bytes of LDS")}


class Occupancy(NamedTuple):
    waves: int
    """Per SIMD. 0 if a work-group asks for more than the hardware has."""
    most: int
    """What the SIMD holds when nothing limits it."""
    limited_by: tuple[str, ...]
    """The resources that hold `waves` below `most`: "VGPRs", "SGPRs", "LDS" or "work-group size"."""
    by_vgprs: int
    by_sgprs: int
    by_lds: int
    by_workgroup_size: int
    next_step: str
    """The least change that gives more waves, such as "4 fewer VGPRs gives 8 waves". Empty at `most`."""

    @property
    def by_resource(self) -> dict[str, int]:
        """The waves that each resource alone would allow."""
        return {VGPRS: self.by_vgprs, SGPRS: self.by_sgprs, LDS: self.by_lds, WORKGROUP_SIZE: self.by_workgroup_size}


class Padded(NamedTuple):
    """Registers that are allocated far beyond the count, so that using fewer would not help."""

    least: int
    """The smallest count that takes as many."""
    allocated: int


class _Hardware(NamedTuple):
    """A row of `data/occupancy.tsv`."""

    most: int
    vgprs: int
    vgpr_block: int
    simds: int
    lds: int
    lds_block: int
    sgpr_steps: tuple[tuple[int | None, int], ...]
    """The most SGPRs, or None for any number, and the waves that they allow."""


@cache
def _hardware() -> dict[str, _Hardware]:
    table = {}
    for names, *numbers, steps in read_rows("occupancy", 8):
        most, vgprs, vgpr_block, simds, lds, lds_block = map(int, numbers)
        pairs = (step.rpartition(":") for step in split_list(steps))
        sgpr_steps = tuple((int(limit) if limit else None, int(waves)) for limit, _, waves in pairs)
        for name in split_list(names):
            table[name] = _Hardware(most, vgprs, vgpr_block, simds, lds, lds_block, sgpr_steps)
    return table


class _Model:
    """The waves per SIMD that each resource allows, for one way of launching a kernel."""

    def __init__(self, gpu: Gpu, hardware: _Hardware, workgroup_size: int, wave_size: int, wgp_mode: bool) -> None:
        self._hardware = hardware
        self._max_lds = max_lds(gpu)
        self._vgpr_scale = 2 if "wave32-only" in gpu.features or (wave_size == 32 and "wave32" in gpu.features) else 1
        # A work-group processor pools two CUs. gfx12.5 has no such mode, whatever the descriptor's bit says.
        self._cus = 2 if wgp_mode and "wave32" in gpu.features else 1
        self._group_waves = max(divide_up(workgroup_size, 64 // self._vgpr_scale), 1)
        self.most = hardware.most
        # A library has tens of thousands of combinations, of only a few hundred amounts.
        self.by_vgprs, self.by_sgprs, self.by_lds = map(lru_cache(512), (self._by_vgprs, self._by_sgprs, self._by_lds))
        self.by_workgroup_size = self._by_workgroup_size()
        self.by_resource = {VGPRS: self.by_vgprs, SGPRS: self.by_sgprs, LDS: self.by_lds}
        self._steps: dict[tuple[str, int], tuple[int, int]] = {}

    def step_above(self, resource: str, waves: int) -> tuple[int, int]:
        """The most of a resource that allows more than `waves`, and the waves that it allows."""
        if (resource, waves) not in self._steps:
            allowed = self.by_resource[resource]
            amount = bisect_left(range(_BEYOND_ANY_LIMIT), True, key=lambda amount: allowed(amount) <= waves) - 1
            self._steps[resource, waves] = amount, allowed(amount)
        return self._steps[resource, waves]

    def _by_vgprs(self, count: int) -> int:
        taken = round_up(max(count, 1), self._hardware.vgpr_block * self._vgpr_scale)
        return min(self._hardware.vgprs * self._vgpr_scale // taken, self._hardware.most)

    def _by_sgprs(self, count: int) -> int:
        for limit, waves in self._hardware.sgpr_steps:
            if limit is None or count <= limit:
                return waves
        return self._hardware.most

    def _by_lds(self, size: int) -> int:
        if size <= 0:
            return self._hardware.most
        if size > self._max_lds:
            return 0
        return self._waves_of(self._hardware.lds * self._cus // round_up(size, self._hardware.lds_block))

    def _by_workgroup_size(self) -> int:
        """Only whole groups fit, and each group of several waves takes a barrier."""
        groups = self._hardware.most * self._hardware.simds * self._cus // self._group_waves
        return self._waves_of(min(groups, _BARRIERS_PER_CU * self._cus) if self._group_waves > 1 else groups)

    def fits_a_group(self, waves: int) -> bool:
        return waves * self._hardware.simds * self._cus >= self._group_waves

    def _waves_of(self, groups: int) -> int:
        return min(divide_up(groups * self._group_waves, self._hardware.simds * self._cus), self._hardware.most)


@lru_cache(maxsize=256)
def _model_for(gpu: Gpu, workgroup_size: int, wave_size: int, wgp_mode: bool) -> _Model | None:
    hardware = _hardware().get(gpu.name) or _hardware().get(gpu.family)
    if hardware is None or gpu.name in _UNKNOWN_REGISTER_FILE:
        return None
    return _Model(gpu, hardware, workgroup_size, wave_size, wgp_mode)


def occupancy(
    gpu: Gpu, *, vgprs: int | Padded, sgprs: int | Padded, lds: int, workgroup_size: int, wave_size: int, wgp_mode: bool
) -> Occupancy | None:
    """None for TeraScale, and for GPUs whose limits are not known.

    `vgprs` includes AGPRs where they share the file, `sgprs` includes VCC and the like, and `lds` is bytes per group.
    """
    model = _model_for(gpu, workgroup_size, wave_size, wgp_mode)
    if model is None:
        return None
    by_each = (
        model.by_vgprs(_least(vgprs)),
        model.by_sgprs(_least(sgprs)),
        model.by_lds(lds),
        model.by_workgroup_size,
    )
    waves = min(by_each)
    if waves >= model.most:
        return Occupancy(waves, model.most, (), *by_each, "")
    allowed = dict(zip((VGPRS, SGPRS, LDS, WORKGROUP_SIZE), by_each, strict=True))
    limited_by = tuple(name for name, allows in allowed.items() if allows == waves)
    step = _next_step(model, {VGPRS: vgprs, SGPRS: sgprs, LDS: lds}, allowed, limited_by)
    if waves and not model.fits_a_group(waves):
        step = f"no work-group of {workgroup_size} fits; {step}"
    return Occupancy(waves, model.most, limited_by, *by_each, step)


def _least(use: int | Padded) -> int:
    return use.least if isinstance(use, Padded) else use


def _next_step(
    model: _Model, uses: dict[str, int | Padded], allowed: dict[str, int], limited_by: tuple[str, ...]
) -> str:
    """Every limiting resource must shrink at once, and the others may then cap the gain."""
    waves = min(allowed.values())
    if WORKGROUP_SIZE in limited_by:
        return f"this work-group size allows no more than {counted(waves, 'wave')}"
    savings, after = [], dict(allowed)
    for name in limited_by:
        amount, after[name] = model.step_above(name, waves)
        one, several = _UNITS[name]
        use = uses[name]
        present, fewer = (use.allocated, "fewer allocated") if isinstance(use, Padded) else (use, "fewer")
        savings.append(counted(present - amount, f"{fewer} {one}", f"{fewer} {several}"))
    verb = "gives" if len(savings) == 1 else "together give"
    return f"{' and '.join(savings)} {verb} {counted(min(after.values()), 'wave')}"
