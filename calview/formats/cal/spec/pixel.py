"""The programinfo of an R600 or R700 pixel shader.

No real file is known. The order and the constants come from one published listing of an RV770 shader, and the
variables from what AMD's register manuals say that the fields mean.
"""

from collections.abc import Mapping

from calview.core.schema import FLAG, Integer, Key, ListOf, Values
from calview.formats.cal.layout import TERASCALE_SCRATCH_UNIT
from calview.formats.cal.spec import terascale
from calview.formats.cal.spec.model import Model, Pairs
from calview.gpu.processors import Gpu

_INTERPOLANTS, _RENDER_TARGETS = 32, 8
_EARLY_Z_THEN_LATE_Z = 1
_CACHING = {"FETCH_CACHE_LINES": 2, "UNCACHED_FIRST_INST": 1, "PRIME_CACHE_ENABLE": 1, "PRIME_CACHE_ON_CONST": 1}


GPRS_ON_OFFER = 240
KEYS = {
    "interpolants": Key(Integer(0, _INTERPOLANTS), 1),
    "position_gpr": Key(Integer(0, 31), None),
    "writes_depth": Key(FLAG, False),
    "kills": Key(FLAG, False),
    "outputs": Key(ListOf(Integer(0, _RENDER_TARGETS - 1), most=_RENDER_TARGETS), []),
}
"""Those that Evergreen has too."""


def export_mode(spec: Values) -> int:
    return len(set(spec["outputs"])) << 1 | int(spec["writes_depth"])


def input_fields(spec: Values) -> dict[str, int]:
    position = spec["position_gpr"]
    return {"NUM_INTERP": spec["interpolants"], "POSITION_ENA": position is not None, "POSITION_ADDR": position or 0}


def add_inputs_and_outputs(pairs: Pairs, spec: Values) -> None:
    pairs.add("SPI_INPUT_Z")
    pairs.add("PS_INPUT_COUNT", spec["interpolants"])
    pairs.add("PS_INPUT_SPARSE")
    pairs.add_series("SPI_PS_INPUT_CNTL_0", [0] * _INTERPOLANTS)
    pairs.add("CB_SHADER_MASK", sum(0xF << 4 * output for output in set(spec["outputs"])))
    pairs.add(
        "DB_SHADER_CONTROL",
        Z_EXPORT_ENABLE=spec["writes_depth"],
        Z_ORDER=_EARLY_Z_THEN_LATE_Z,
        KILL_ENABLE=spec["kills"],
        DUAL_EXPORT_ENABLE=not spec["writes_depth"],  # As in Mesa's r600 driver.
    )


def common_variables(pairs: Pairs) -> Values:
    return terascale.program_variables(pairs, "SQ_PGM_RESOURCES_PS") | {
        "interpolants": pairs.get("SPI_PS_IN_CONTROL_0", "NUM_INTERP"),
        "position_gpr": _gpr(pairs, "SPI_PS_IN_CONTROL_0", "POSITION_ENA", "POSITION_ADDR"),
        "writes_depth": bool(pairs.get("DB_SHADER_CONTROL", "Z_EXPORT_ENABLE")),
        "kills": bool(pairs.get("DB_SHADER_CONTROL", "KILL_ENABLE")),
    }


def _gpr(pairs: Pairs, register: str, enable: str, address: str) -> int | None:
    return pairs.get(register, address) if pairs.get(register, enable) else None


def _keys(gpu: Gpu) -> Mapping[str, Key]:
    inputs = {name: KEYS[name] for name in ("interpolants", "position_gpr")}
    return {**terascale.PROGRAM_KEYS, **inputs, "pixel_index_gpr": Key(Integer(0, 127), None), **KEYS}


def _pairs(gpu: Gpu, spec: Values) -> Pairs:
    index, pairs = spec["pixel_index_gpr"], Pairs(gpu)
    pairs.add_series("SQ_PGM_START_PS", [0] * 4)
    pairs.add("SQ_PGM_RESOURCES_PS", NUM_GPRS=spec["gprs"], STACK_SIZE=spec["stack"], **_CACHING)
    pairs.add("SQ_PGM_EXPORTS_PS", export_mode(spec))
    pairs.add("SQ_PGM_CF_OFFSET_PS")
    pairs.add("SPI_PS_IN_CONTROL_0", **input_fields(spec))
    pairs.add("SPI_PS_IN_CONTROL_1", GEN_INDEX_PIX=index is not None, GEN_INDEX_PIX_ADDR=index or 0)
    add_inputs_and_outputs(pairs, spec)
    if gpu.family != "r600":
        pairs.add("CB_SHADER_CONTROL", sum(1 << output for output in set(spec["outputs"])))
    pairs.add("SQ_GPR_RESOURCE_MGMT_1", NUM_PS_GPRS=GPRS_ON_OFFER, NUM_CLAUSE_TEMP_GPRS=4)
    pairs.add("SQ_GPR_RESOURCE_MGMT_2")
    pairs.add("SQ_CONFIG", ALU_INST_PREFER_VECTOR=1)
    return pairs


def _variables(gpu: Gpu, pairs: Pairs) -> Values:
    index = _gpr(pairs, "SPI_PS_IN_CONTROL_1", "GEN_INDEX_PIX", "GEN_INDEX_PIX_ADDR")
    return common_variables(pairs) | {"pixel_index_gpr": index}


def _needs(gpu: Gpu, spec: Values) -> Mapping[str, int | None]:
    """Each interpolated input arrives in a register, from R0 up."""
    placed = [spec[name] + 1 for name in ("position_gpr", "pixel_index_gpr") if spec[name] is not None]
    return terascale.program_needs(gpu, spec, max([spec["interpolants"], *placed]))


PIXEL = Model("an R600 or R700 pixel shader", _keys, _pairs, _variables, TERASCALE_SCRATCH_UNIT, _needs)
