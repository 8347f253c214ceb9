"""What the models of the TeraScale families share."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from calview.core.schema import FLAG, Integer, Key, SchemaError, Values
from calview.formats.cal.layout import TERASCALE_GPRS, TERASCALE_SCRATCH_UNIT
from calview.formats.cal.spec.model import GROUP_SIZE, WAVE_SIZE, Pairs, three_axes
from calview.gpu.granules import divide_up
from calview.gpu.processors import Gpu

_DEFAULT_THREADS, _MOST_THREADS = 256, 1024
_DOUBLE_DENORMALS = 0xC0

PROGRAM_KEYS = {
    "gprs": Key(Integer(0, TERASCALE_GPRS), None),
    "stack": Key(Integer(0, 255), None),
    "scratch": Key(Integer(), 0),
}
GROUP_KEYS = {
    "group_size": GROUP_SIZE,
    "threads": Key(Integer(1, _MOST_THREADS), None),
    "reads_group_counts": Key(FLAG, True),
}
FLOAT_MODE = Key(Integer(0, 0xFF, is_hex=True), _DOUBLE_DENORMALS)


class Chip(NamedTuple):
    clause_temporaries: int = 4
    stack_entries: int = 512
    waves: int = 248
    wave_size: int = WAVE_SIZE
    gprs: int = 256

    @property
    def gprs_on_offer(self) -> int:
        return self.gprs - 2 * self.clause_temporaries


_SMALL = Chip(stack_entries=256)
_SMALLER = _SMALL._replace(waves=192)
# By chip, or else by processor. R700's figures are those of Linux's radeon driver, and the others ROCclr's.
_CHIPS = {
    "cayman": Chip(clause_temporaries=0),
    "kauai": Chip(clause_temporaries=0),
    "redwood": _SMALL,
    "turks": _SMALL,
    "supersumo": _SMALL,
    "sumo2": _SMALL,
    "sumo": _SMALLER,
    "caicos": _SMALLER,
    "cedar": _SMALLER._replace(wave_size=32),
    "rv730": _SMALL._replace(wave_size=32, gprs=128),
    "rv710": _SMALLER._replace(wave_size=32),
}


def chip_of(gpu: Gpu) -> Chip:
    return _CHIPS.get(gpu.chip.lower()) or _CHIPS.get(gpu.name, Chip())


def program_needs(gpu: Gpu, spec: Values, preloaded: int) -> Mapping[str, int | None]:
    """`preloaded` is how many registers the hardware fills before the program starts."""
    from calview.isa.terascale import decode_program
    from calview.isa.terascale.resources import indexes_registers, needs

    is_open = indexes_registers(decode_program(gpu.family, spec["code"]))
    gprs, stack = needs(gpu.family, spec["code"], gpu.name)
    return {"gprs": None if is_open else max(gprs, preloaded), "stack": stack}


def _usual_threads(group_size: list[int] | None) -> int:
    return prod(group_size or [0]) or _DEFAULT_THREADS


def threads_in_group(spec: Values) -> int:
    threads: int = spec["threads"] or _usual_threads(spec["group_size"])
    if threads > _MOST_THREADS:
        raise SchemaError(("group_size",), f"comes to {threads} work-items, but the most is {_MOST_THREADS}.")
    return threads


def add_dispatch_keys(pairs: Pairs, spec: Values) -> None:
    """The loader keys that make up CAL's CALfuncInfo."""
    pairs.add("CS_MAX_SCRATCH_REGS", divide_up(spec["scratch"], TERASCALE_SCRATCH_UNIT))
    pairs.add("CS_NUM_SHARED_GPR_USER")
    pairs.add("CS_NUM_SHARED_GPR_TOTAL")
    pairs.add("NUM_THREAD_PER_GROUP", threads_in_group(spec))
    pairs.add_series("NUM_THREAD_PER_GROUP_X", three_axes(spec["group_size"] or [0, 0, 0]))
    pairs.add("TOTAL_NUM_THREAD_GROUP")
    pairs.add("NUM_WAVEFRONT_PER_SIMD", 1)
    pairs.add("IS_MAX_NUM_WAVE_PER_SIMD")
    pairs.add("SET_BUFFER_FOR_NUM_GROUP", spec["reads_group_counts"])


def add_usage_keys(pairs: Pairs, spec: Values, chip: Chip, lds_on_offer: int) -> None:
    pairs.add("WAVEFRONT_SIZE", chip.wave_size)
    pairs.add("NUM_GPR_AVAIL", chip.gprs_on_offer)
    pairs.add("NUM_GPR_USED", spec["gprs"])
    pairs.add("LDS_SIZE_AVAIL", lds_on_offer)
    pairs.add("LDS_SIZE_USED", divide_up(spec["lds"], 4))
    pairs.add("STACK_SIZE_AVAIL", chip.stack_entries)
    pairs.add("STACK_SIZE_USED", spec["stack"])


def program_variables(pairs: Pairs, register: str) -> Values:
    return {"gprs": pairs.get(register, "NUM_GPRS"), "stack": pairs.get(register, "STACK_SIZE")}


def dispatch_variables(pairs: Pairs) -> Values:
    axes, threads = pairs.series("NUM_THREAD_PER_GROUP_X", 3), pairs.get("NUM_THREAD_PER_GROUP")
    return {
        "scratch": TERASCALE_SCRATCH_UNIT * pairs.get("CS_MAX_SCRATCH_REGS"),
        "group_size": axes if any(axes) else None,
        "threads": None if threads == _usual_threads(axes) else threads,
        "reads_group_counts": bool(pairs.get("SET_BUFFER_FOR_NUM_GROUP")),
    }
