"""The programinfo of an R700 compute kernel. All of it is inferred: no file or listing of one is known.

It is ROCclr's routine for Evergreen with the ES stage in place of LS, and without the UAVs that R700 lacks. That
routine's comments still speak of the ES stage's pool of registers, and R700 has no LS.
"""

from collections.abc import Mapping
from functools import partial

from calview.core.schema import Integer, Key, Values
from calview.formats.cal.layout import TERASCALE_SCRATCH_UNIT
from calview.formats.cal.spec import terascale
from calview.formats.cal.spec.model import Model, Pairs
from calview.gpu.processors import Gpu

_LDS_ON_OFFER = 16 * 1024


def _keys(gpu: Gpu) -> Mapping[str, Key]:
    return {**terascale.PROGRAM_KEYS, "lds": Key(Integer(0, _LDS_ON_OFFER), 0), **terascale.GROUP_KEYS}


def _pairs(gpu: Gpu, spec: Values) -> Pairs:
    chip, pairs = terascale.chip_of(gpu), Pairs(gpu)
    pairs.add("SQ_PGM_START_ES")
    pairs.add("SQ_PGM_RESOURCES_ES", NUM_GPRS=spec["gprs"], STACK_SIZE=spec["stack"], UNCACHED_FIRST_INST=1)
    pairs.add("SQ_PGM_CF_OFFSET_ES")
    pairs.add("SQ_DYN_GPR_CNTL_PS_FLUSH_REQ")
    pairs.add("SQ_GPR_RESOURCE_MGMT_1", NUM_CLAUSE_TEMP_GPRS=chip.clause_temporaries)
    pairs.add("SQ_GPR_RESOURCE_MGMT_2", NUM_ES_GPRS=chip.gprs_on_offer)
    pairs.add("SQ_THREAD_RESOURCE_MGMT", NUM_ES_THREADS=chip.waves)
    terascale.add_dispatch_keys(pairs, spec)
    terascale.add_usage_keys(pairs, spec, chip, _LDS_ON_OFFER)
    return pairs


def _variables(gpu: Gpu, pairs: Pairs) -> Values:
    program = terascale.program_variables(pairs, "SQ_PGM_RESOURCES_ES")
    return program | terascale.dispatch_variables(pairs) | {"lds": 4 * pairs.get("LDS_SIZE_USED")}


R700 = Model(
    "an R700 compute kernel",
    _keys,
    _pairs,
    _variables,
    TERASCALE_SCRATCH_UNIT,
    partial(terascale.program_needs, preloaded=1),
    "No source gives the pairs of an R700 compute kernel: they are inferred from Evergreen's.",
)
