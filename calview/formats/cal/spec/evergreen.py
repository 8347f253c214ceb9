"""The programinfo of an Evergreen or Cayman compute kernel, with the figures of ROCclr's gpuscr800.cpp.

Only Cypress was checked against real files.
"""

from collections.abc import Mapping
from functools import partial

from calview.core.schema import Integer, Key, ListOf, SchemaError, Values
from calview.formats.cal.layout import TERASCALE_SCRATCH_UNIT
from calview.formats.cal.spec import terascale
from calview.formats.cal.spec.model import LDS_ON_OFFER, Model, Pairs
from calview.formats.cal.spec.resources import mask_words, numbers_in_mask, used_uavs
from calview.gpu.granules import divide_up
from calview.gpu.processors import Gpu, find_gpu

_UAVS = 12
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


def _keys(gpu: Gpu) -> Mapping[str, Key]:
    return {
        **terascale.PROGRAM_KEYS,
        "lds": Key(Integer(0, LDS_ON_OFFER), 0),
        **terascale.GROUP_KEYS,
        "float_mode": terascale.FLOAT_MODE,
        "used_uavs": Key(_UAV_LIST, None),
        "atomic_uavs": Key(_UAV_LIST, []),
        "return_buffers": Key(ListOf(Integer(), least=3, most=3), [0, 0, 0]),
    }


def _pairs(gpu: Gpu, spec: Values) -> Pairs:
    chip, threads = terascale.chip_of(gpu), terascale.threads_in_group(spec)
    for index, uav in enumerate(spec["uavs"]):
        if uav["number"] >= _UAVS:
            raise SchemaError(("uavs", index), f"is UAV {uav['number']}, but this family's are 0 to {_UAVS - 1}.")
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
    pairs.add("SQ_GPR_RESOURCE_MGMT_3", NUM_LS_GPRS=chip.gprs_on_offer)
    pairs.add("SPI_GPR_MGMT", NUM_LS_GPRS=chip.gprs_on_offer // 8)
    pairs.add("SPI_WAVE_MGMT_1")
    pairs.add("SPI_WAVE_MGMT_2", NUM_CS_WAVES_ONE_RING=chip.waves // 8)
    pairs.add("SQ_THREAD_RESOURCE_MGMT")
    pairs.add("SQ_THREAD_RESOURCE_MGMT_2", NUM_LS_THREADS=chip.waves)
    pairs.add("SPI_COMPUTE_INPUT_CNTL", TID_IN_GROUP_ENA=1, TGID_ENA=1, DISABLE_INDEX_PACK=1)
    pairs.add("SQ_LDS_ALLOC", SIZE=divide_up(spec["lds"], 4), NUM_WAVES=divide_up(threads, chip.wave_size))
    terascale.add_dispatch_keys(pairs, spec)
    pairs.add("RAT_OP_IS_USED", mask_words(used_uavs(spec))[0])
    pairs.add("RAT_ATOMIC_OP_IS_USED", mask_words(spec["atomic_uavs"])[0])
    terascale.add_usage_keys(pairs, spec, chip, LDS_ON_OFFER)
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
    return {
        **terascale.program_variables(pairs, "SQ_PGM_RESOURCES_LS"),
        **terascale.dispatch_variables(pairs),
        "lds": 4 * pairs.get("SQ_LDS_ALLOC", "SIZE"),
        "float_mode": pairs.get("SQ_PGM_RESOURCES_2_LS") & 0xFF,
        "used_uavs": numbers_in_mask([pairs.get("RAT_OP_IS_USED")]),
        "atomic_uavs": numbers_in_mask([pairs.get("RAT_ATOMIC_OP_IS_USED")]),
        "return_buffers": pairs.series("GLOBAL_RETURN_BUFFER_SIZE", 3),
    }


# R0 has the work-item's place in its group, and R1 the group's place.
_NEEDS = partial(terascale.program_needs, preloaded=2)
EVERGREEN = Model("an Evergreen or Cayman compute kernel", _keys, _pairs, _variables, TERASCALE_SCRATCH_UNIT, _NEEDS)
