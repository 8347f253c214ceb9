"""How many waves of a kernel fit on one SIMD. It is an upper bound from the tables, never a measurement."""

from bisect import bisect_left
from functools import cache, lru_cache
from typing import NamedTuple

from calview.core.tables import read_rows, split_list
from calview.core.text import counted
from calview.gpu.granules import divide_up, max_lds, round_up, sgprs_given
from calview.gpu.processors import Gpu

VGPRS, SGPRS, LDS, WORKGROUP_SIZE = "VGPRs", "SGPRs", "LDS", "work-group size"

_BARRIERS_PER_CU = 16
_BEYOND_ANY_LIMIT = 1 << 20
# Its family has two sizes of register file, and LLVM 22 does not say which this one has.
_UNKNOWN_REGISTER_FILE = ("gfx1154",)
_UNITS = {VGPRS: ("VGPR", "VGPRs"), SGPRS: ("SGPR", "SGPRs"), LDS: ("byte of LDS", "bytes of LDS")}


class Occupancy(NamedTuple):
    waves: int
    """Per SIMD. 0 if a work-group asks for more than the hardware has, or must have a size that does not fit."""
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
    fits: bool = True
    """Whether there is room for one whole work-group of the given size."""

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
    for names, *numbers, steps in read_rows("gpu/data/occupancy", 8):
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
        self.most_groups = self._most_groups()
        self.by_workgroup_size = self.waves_of(self.most_groups)
        self._gpu = gpu
        self.most_for = lru_cache(512)(self._most_for)

    def groups(self, resource: str, amount: int) -> int:
        """The whole work-groups that an amount of one resource leaves room for."""
        if resource == LDS and amount > 0:
            return min(self._groups_by_lds(amount), self.most_groups)
        waves = self.most
        if resource == VGPRS:
            waves = self.by_vgprs(amount)
        elif resource == SGPRS:
            # clang's figures, which `by_sgprs` follows, leave out the hardware's blocks.
            waves = self.by_sgprs(sgprs_given(self._gpu, amount))
        return min(waves * self._hardware.simds * self._cus // self._group_waves, self.most_groups)

    def _most_for(self, resource: str, groups: int) -> int:
        """The largest amount of a resource that leaves room for so many work-groups."""
        return (
            bisect_left(range(_BEYOND_ANY_LIMIT), True, key=lambda amount: self.groups(resource, amount) < groups) - 1
        )

    def _by_vgprs(self, count: int) -> int:
        taken = round_up(max(count, 1), self._hardware.vgpr_block * self._vgpr_scale)
        return min(self._hardware.vgprs * self._vgpr_scale // taken, self._hardware.most)

    def _by_sgprs(self, count: int) -> int:
        for limit, waves in self._hardware.sgpr_steps:
            if limit is None or count <= limit:
                return waves
        return self._hardware.most

    def _by_lds(self, size: int) -> int:
        return self.waves_of(self._groups_by_lds(size)) if size > 0 else self._hardware.most

    def _groups_by_lds(self, size: int) -> int:
        return 0 if size > self._max_lds else self._hardware.lds * self._cus // round_up(size, self._hardware.lds_block)

    def _most_groups(self) -> int:
        """Only whole groups fit, and each group of several waves takes a barrier."""
        groups = self._hardware.most * self._hardware.simds * self._cus // self._group_waves
        return min(groups, _BARRIERS_PER_CU * self._cus) if self._group_waves > 1 else groups

    def fits_a_group(self, waves: int) -> bool:
        return waves * self._hardware.simds * self._cus >= self._group_waves

    def waves_of(self, groups: int) -> int:
        return min(divide_up(groups * self._group_waves, self._hardware.simds * self._cus), self._hardware.most)


@lru_cache(maxsize=256)
def _model_for(gpu: Gpu, workgroup_size: int, wave_size: int, wgp_mode: bool) -> _Model | None:
    hardware = _hardware().get(gpu.name) or _hardware().get(gpu.family)
    if hardware is None or gpu.name in _UNKNOWN_REGISTER_FILE:
        return None
    return _Model(gpu, hardware, workgroup_size, wave_size, wgp_mode)


def occupancy(
    gpu: Gpu,
    *,
    vgprs: int | Padded,
    sgprs: int | Padded,
    lds: int,
    workgroup_size: int,
    wave_size: int,
    wgp_mode: bool,
    size_is_required: bool = False,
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
    step = _next_step(model, {VGPRS: vgprs, SGPRS: sgprs, LDS: lds}, waves)
    fits = model.fits_a_group(waves)
    if waves and not fits:
        step = f"no work-group of {workgroup_size} fits; {step}"
    return Occupancy(waves if fits or not size_is_required else 0, model.most, limited_by, *by_each, step, fits)


def _least(use: int | Padded) -> int:
    return use.least if isinstance(use, Padded) else use


def _next_step(model: _Model, uses: dict[str, int | Padded], waves: int) -> str:
    """More waves come only with one more whole work-group, and every resource must leave room for it."""
    wanted = next((groups for groups in range(model.most_groups + 1) if model.waves_of(groups) > waves), None)
    if wanted is None:
        return f"this work-group size allows no more than {counted(waves, 'wave')}"
    savings, groups_after = [], []
    for name, use in uses.items():
        amount = min(_least(use), model.most_for(name, wanted))
        groups_after.append(model.groups(name, amount))
        if amount < _least(use):
            one, several = _UNITS[name]
            present, fewer = (use.allocated, "fewer allocated") if isinstance(use, Padded) else (use, "fewer")
            savings.append(counted(present - amount, f"{fewer} {one}", f"{fewer} {several}"))
    verb = "gives" if len(savings) == 1 else "together give"
    return f"{' and '.join(savings)} {verb} {counted(model.waves_of(min(groups_after)), 'wave')}"
