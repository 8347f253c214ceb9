"""The programinfo of an Evergreen or Cayman compute kernel, with the figures of ROCclr's gpuscr800.cpp.

Only Cypress was checked against real files.
"""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from calview.core.schema import FLAG, Integer, Key, ListOf, SchemaError, Values
from calview.formats.cal.layout import TERASCALE_GPRS, TERASCALE_SCRATCH_UNIT
from calview.formats.cal.spec.model import GROUP_SIZE, LDS_ON_OFFER, WAVE_SIZE, Model, Pairs, three_axes
from calview.formats.cal.spec.resources import mask_words, numbers_in_mask, used_uavs
from calview.gpu.granules import divide_up
from calview.gpu.processors import Gpu, find_gpu

_UAVS = 12
_DEFAULT_THREADS, _MOST_THREADS = 256, 1024
_DOUBLE_DENORMALS = 0xC0
_UAV_LIST = ListOf(Integer(0, _UAVS - 1))

# The loader's fixed tables, in the order of the note, by the first key of each.
_TABLES = {
    "OFFSET_TO_UAV0": range(_UAVS),
    "UNCACHED_FETCH_CONST_UAV0": (*range(154, 165), 173),
    "CACHED_FETCH_CONST_UAV0": (144, 145, 146, 148, 149, 150, 151, 152, 0, 0, 0, 153),
    "GLOBAL_RETURN_FETCH_CONST0": range(165, 173),
    "GLOBAL_RETURN_BUFFER_TYPE0": (5, 4, 1, 0, 3, 2, 6, 7),
    "CACHED_FETCH_CONST64_UAV0": (*[0] * (_UAVS - 1), 174),
    "CACHED_FETCH_CONST128_UAV0": (*[0] * (_UAVS - 1), 175),
}


class _Chip(NamedTuple):
    clause_temporaries: int = 4
    stack_entries: int = 512
    waves: int = 248
    wave_size: int = WAVE_SIZE


_SMALL = _Chip(stack_entries=256)
_SMALLER = _SMALL._replace(waves=192)
# By chip, or else by processor.
_CHIPS = {
    "cayman": _Chip(clause_temporaries=0),
    "kauai": _Chip(clause_temporaries=0),
    "redwood": _SMALL,
    "turks": _SMALL,
    "supersumo": _SMALL,
    "sumo2": _SMALL,
    "sumo": _SMALLER,
    "caicos": _SMALLER,
    "cedar": _SMALLER._replace(wave_size=32),
}


def _keys(gpu: Gpu) -> Mapping[str, Key]:
    return {
        "gprs": Key(Integer(0, TERASCALE_GPRS)),
        "stack": Key(Integer(0, 255), 0),
        "lds": Key(Integer(0, LDS_ON_OFFER), 0),
        "scratch": Key(Integer(), 0),
        "group_size": GROUP_SIZE,
        "threads": Key(Integer(1, _MOST_THREADS), None),
        "float_mode": Key(Integer(0, 0xFF, is_hex=True), _DOUBLE_DENORMALS),
        "reads_group_counts": Key(FLAG, True),
        "used_uavs": Key(_UAV_LIST, None),
        "atomic_uavs": Key(_UAV_LIST, []),
        "return_buffers": Key(ListOf(Integer(), least=3, most=3), [0, 0, 0]),
    }


def _usual_threads(group_size: list[int] | None) -> int:
    return prod(group_size or [0]) or _DEFAULT_THREADS


def _pairs(gpu: Gpu, spec: Values) -> Pairs:
    chip = _CHIPS.get(gpu.chip.lower()) or _CHIPS.get(gpu.name, _Chip())
    gprs_on_offer = 256 - 2 * chip.clause_temporaries
    threads = spec["threads"] or _usual_threads(spec["group_size"])
    if threads > _MOST_THREADS:
        raise SchemaError(("group_size",), f"comes to {threads} work-items, but the most is {_MOST_THREADS}.")
    for index, uav in enumerate(spec["uavs"]):
        if uav["number"] >= _UAVS:
            raise SchemaError(("uavs", index), f"is UAV {uav['number']}, but this family's are 0 to {_UAVS - 1}.")
    lds_dwords = divide_up(spec["lds"], 4)
    # AMD's one routine writes the registers of both families, and Evergreen's table has them all.
    pairs = Pairs(find_gpu("evergreen"))
    pairs.add("SQ_PGM_START_LS")
    pairs.add(
        "SQ_PGM_RESOURCES_LS",
        NUM_GPRS=spec["gprs"],
        STACK_SIZE=spec["stack"],
        UNCACHED_FIRST_INST=1,
        PRIME_CACHE_ENABLE=1,
    )
    pairs.add("SQ_PGM_RESOURCES_2_LS", spec["float_mode"])
    pairs.add("SPI_THREAD_GROUPING")
    pairs.add("SQ_DYN_GPR_CNTL_PS_FLUSH_REQ")
    pairs.add("SQ_GPR_RESOURCE_MGMT_1", NUM_CLAUSE_TEMP_GPRS=chip.clause_temporaries)
    pairs.add("SQ_GPR_RESOURCE_MGMT_3", NUM_LS_GPRS=gprs_on_offer)
    pairs.add("SPI_GPR_MGMT", NUM_LS_GPRS=gprs_on_offer // 8)
    pairs.add("SPI_WAVE_MGMT_1")
    pairs.add("SPI_WAVE_MGMT_2", NUM_CS_WAVES_ONE_RING=chip.waves // 8)
    pairs.add("SQ_THREAD_RESOURCE_MGMT")
    pairs.add("SQ_THREAD_RESOURCE_MGMT_2", NUM_LS_THREADS=chip.waves)
    pairs.add("SPI_COMPUTE_INPUT_CNTL", TID_IN_GROUP_ENA=1, TGID_ENA=1, DISABLE_INDEX_PACK=1)
    pairs.add("SQ_LDS_ALLOC", SIZE=lds_dwords, NUM_WAVES=divide_up(threads, chip.wave_size))
    pairs.add("CS_MAX_SCRATCH_REGS", divide_up(spec["scratch"], TERASCALE_SCRATCH_UNIT))
    pairs.add("CS_NUM_SHARED_GPR_USER")
    pairs.add("CS_NUM_SHARED_GPR_TOTAL")
    pairs.add("NUM_THREAD_PER_GROUP", threads)
    pairs.add_series("NUM_THREAD_PER_GROUP_X", three_axes(spec["group_size"] or [0, 0, 0]))
    pairs.add("TOTAL_NUM_THREAD_GROUP")
    pairs.add("NUM_WAVEFRONT_PER_SIMD", 1)
    pairs.add("IS_MAX_NUM_WAVE_PER_SIMD")
    pairs.add("SET_BUFFER_FOR_NUM_GROUP", spec["reads_group_counts"])
    pairs.add("RAT_OP_IS_USED", mask_words(used_uavs(spec))[0])
    pairs.add("RAT_ATOMIC_OP_IS_USED", mask_words(spec["atomic_uavs"])[0])
    pairs.add("WAVEFRONT_SIZE", chip.wave_size)
    pairs.add("NUM_GPR_AVAIL", gprs_on_offer)
    pairs.add("NUM_GPR_USED", spec["gprs"])
    pairs.add("LDS_SIZE_AVAIL", LDS_ON_OFFER)
    pairs.add("LDS_SIZE_USED", lds_dwords)
    pairs.add("STACK_SIZE_AVAIL", chip.stack_entries)
    pairs.add("STACK_SIZE_USED", spec["stack"])
    pairs.add_series("SET_BUFFER_FOR_UAV_RET_BUFFER0", [0] * _UAVS)
    pairs.add("GLOBAL_RETURN_BUFFER", 1)
    pairs.add("EXTENDED_CACHING", 1)
    pairs.add("NUM_GLOBAL_UAV", _UAVS)
    pairs.add("NUM_GLOBAL_RETURN_BUFFER", len(_TABLES["GLOBAL_RETURN_BUFFER_TYPE0"]))
    pairs.add_series("GLOBAL_RETURN_BUFFER_SIZE", spec["return_buffers"])
    for first, values in _TABLES.items():
        pairs.add_series(first, values)
    return pairs


def _variables(gpu: Gpu, pairs: Pairs) -> Values:
    axes, threads = pairs.series("NUM_THREAD_PER_GROUP_X", 3), pairs.get("NUM_THREAD_PER_GROUP")
    return {
        "gprs": pairs.get("SQ_PGM_RESOURCES_LS", "NUM_GPRS"),
        "stack": pairs.get("SQ_PGM_RESOURCES_LS", "STACK_SIZE"),
        "lds": 4 * pairs.get("SQ_LDS_ALLOC", "SIZE"),
        "scratch": TERASCALE_SCRATCH_UNIT * pairs.get("CS_MAX_SCRATCH_REGS"),
        "group_size": axes if any(axes) else None,
        "threads": None if threads == _usual_threads(axes) else threads,
        "float_mode": pairs.get("SQ_PGM_RESOURCES_2_LS") & 0xFF,
        "reads_group_counts": bool(pairs.get("SET_BUFFER_FOR_NUM_GROUP")),
        "used_uavs": numbers_in_mask([pairs.get("RAT_OP_IS_USED")]),
        "atomic_uavs": numbers_in_mask([pairs.get("RAT_ATOMIC_OP_IS_USED")]),
        "return_buffers": pairs.series("GLOBAL_RETURN_BUFFER_SIZE", 3),
    }


EVERGREEN = Model("an Evergreen or Cayman compute kernel", _keys, _pairs, _variables, TERASCALE_SCRATCH_UNIT)
