"""How many waves of a kernel fit on one SIMD. It is an upper bound from the tables, never a measurement."""

from bisect import bisect_left
from collections.abc import Callable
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


class _Hardware(NamedTuple):
    """A row of `data/occupancy.tsv`."""

    most: int
    vgprs: int
    vgpr_block: int
    simds: int
    lds: int
    lds_block: int
    sgpr_steps: tuple[str, ...]


@cache
def _hardware() -> dict[str, _Hardware]:
    table = {}
    for names, *numbers, steps in read_rows("occupancy", 8):
        most, vgprs, vgpr_block, simds, lds, lds_block = map(int, numbers)
        for name in split_list(names):
            table[name] = _Hardware(most, vgprs, vgpr_block, simds, lds, lds_block, split_list(steps))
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

    def by_vgprs(self, count: int) -> int:
        taken = round_up(max(count, 1), self._hardware.vgpr_block * self._vgpr_scale)
        return min(self._hardware.vgprs * self._vgpr_scale // taken, self._hardware.most)

    def by_sgprs(self, count: int) -> int:
        for step in self._hardware.sgpr_steps:
            limit, _, waves = step.rpartition(":")
            if not limit or count <= int(limit):
                return int(waves)
        return self._hardware.most

    def by_lds(self, size: int) -> int:
        if size <= 0:
            return self._hardware.most
        if size > self._max_lds:
            return 0
        return self._waves_of(self._hardware.lds * self._cus // round_up(size, self._hardware.lds_block))

    def by_workgroup_size(self) -> int:
        """Only whole groups fit, and each group of several waves takes a barrier."""
        groups = self._hardware.most * self._hardware.simds * self._cus // self._group_waves
        return self._waves_of(min(groups, _BARRIERS_PER_CU * self._cus) if self._group_waves > 1 else groups)

    def _waves_of(self, groups: int) -> int:
        return min(divide_up(groups * self._group_waves, self._hardware.simds * self._cus), self._hardware.most)


@lru_cache(maxsize=16384)
def occupancy(
    gpu: Gpu, *, vgprs: int, sgprs: int, lds: int, workgroup_size: int, wave_size: int, wgp_mode: bool
) -> Occupancy | None:
    """None for TeraScale, and for GPUs whose limits are not known.

    `vgprs` includes AGPRs where they share the file, `sgprs` includes VCC and the like, and `lds` is bytes per group.
    """
    hardware = _hardware().get(gpu.name) or _hardware().get(gpu.family)
    if hardware is None or gpu.name in _UNKNOWN_REGISTER_FILE:
        return None
    model = _Model(gpu, hardware, workgroup_size, wave_size, wgp_mode)
    uses = {VGPRS: _Use(vgprs, model.by_vgprs), SGPRS: _Use(sgprs, model.by_sgprs), LDS: _Use(lds, model.by_lds)}
    allowed = {name: use.waves(use.amount) for name, use in uses.items()} | {WORKGROUP_SIZE: model.by_workgroup_size()}
    waves = min(allowed.values())
    limited_by = tuple(name for name, allows in allowed.items() if allows == waves < hardware.most)
    by_vgprs, by_sgprs, by_lds, by_size = allowed.values()
    step = _next_step(uses, allowed, limited_by) if limited_by else ""
    return Occupancy(waves, hardware.most, limited_by, by_vgprs, by_sgprs, by_lds, by_size, step)


class _Use(NamedTuple):
    amount: int
    waves: Callable[[int], int]

    def largest_for_more_than(self, waves: int) -> int:
        smaller = range(min(self.amount, _BEYOND_ANY_LIMIT))
        return bisect_left(smaller, True, key=lambda amount: self.waves(amount) <= waves) - 1


def _next_step(uses: dict[str, _Use], allowed: dict[str, int], limited_by: tuple[str, ...]) -> str:
    """Every limiting resource must shrink at once, and the others may then cap the gain."""
    waves = min(allowed.values())
    if WORKGROUP_SIZE in limited_by:
        return f"this work-group size allows no more than {counted(waves, 'wave')}"
    savings, after = [], dict(allowed)
    for name in limited_by:
        amount = uses[name].largest_for_more_than(waves)
        after[name] = uses[name].waves(amount)
        one, several = _UNITS[name]
        savings.append(counted(uses[name].amount - amount, f"fewer {one}", f"fewer {several}"))
    verb = "gives" if len(savings) == 1 else "together give"
    return f"{' and '.join(savings)} {verb} {counted(min(after.values()), 'wave')}"
