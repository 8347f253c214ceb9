"""The programinfo of an Evergreen or Cayman pixel shader. No file or listing of one is known.

The order is inferred from the listing of an RV770 shader, and the values from what Mesa's r600 driver writes.
"""

from collections.abc import Mapping

from calview.core.schema import Key, Values
from calview.formats.cal.layout import TERASCALE_SCRATCH_UNIT
from calview.formats.cal.spec import pixel, terascale
from calview.formats.cal.spec.model import Model, Pairs
from calview.gpu.processors import Gpu, find_gpu

_ONE_COLOUR = 2


def _keys(gpu: Gpu) -> Mapping[str, Key]:
    return {**terascale.PROGRAM_KEYS, "float_mode": terascale.FLOAT_MODE, **pixel.KEYS}


def _pairs(gpu: Gpu, spec: Values) -> Pairs:
    chip = terascale.chip_of(gpu)
    # Cayman has these registers in the same places, and only Evergreen's table has all their fields.
    pairs = Pairs(find_gpu("evergreen"))
    pairs.add("SQ_PGM_START_PS")
    pairs.add("SQ_PGM_RESOURCES_PS", NUM_GPRS=spec["gprs"], STACK_SIZE=spec["stack"], UNCACHED_FIRST_INST=1)
    pairs.add("SQ_PGM_RESOURCES_2_PS", spec["float_mode"])
    # The hardware expects at least one export, and at least one kind of barycentric coordinates.
    pairs.add("SQ_PGM_EXPORTS_PS", pixel.export_mode(spec) or _ONE_COLOUR)
    pairs.add("SPI_PS_IN_CONTROL_0", PERSP_GRADIENT_ENA=1, **pixel.input_fields(spec))
    pairs.add("SPI_PS_IN_CONTROL_1")
    pairs.add("SPI_PS_IN_CONTROL_2")
    pairs.add("SPI_BARYC_CNTL", PERSP_CENTER_ENA=1)
    pixel.add_inputs_and_outputs(pairs, spec)
    pairs.add("SQ_GPR_RESOURCE_MGMT_1", NUM_PS_GPRS=pixel.GPRS_ON_OFFER, NUM_CLAUSE_TEMP_GPRS=chip.clause_temporaries)
    return pairs


def _variables(gpu: Gpu, pairs: Pairs) -> Values:
    return pixel.common_variables(pairs) | {"float_mode": pairs.get("SQ_PGM_RESOURCES_2_PS") & 0xFF}


def _needs(gpu: Gpu, spec: Values) -> Mapping[str, int | None]:
    """R0 holds the barycentric coordinates. The shader interpolates by itself, so its inputs take no registers."""
    return terascale.program_needs(gpu, spec, (spec["position_gpr"] or 0) + 1)


EVERGREEN_PIXEL = Model(
    "an Evergreen or Cayman pixel shader",
    _keys,
    _pairs,
    _variables,
    TERASCALE_SCRATCH_UNIT,
    _needs,
    "No source gives the pairs of an Evergreen or Cayman pixel shader: they are inferred from RV770's and from Mesa.",
)
