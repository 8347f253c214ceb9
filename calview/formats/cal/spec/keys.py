"""Which keys a spec has. That depends on its GPU and its stage."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from calview.core.schema import (
    ANY_TABLE,
    TEXT,
    WORD,
    Integer,
    Key,
    KeyPath,
    Kind,
    ListOf,
    OneOf,
    TableOf,
    complaints_about,
)
from calview.formats.cal.layout import STAGES
from calview.formats.cal.spec.code import CodeKind
from calview.formats.cal.spec.model import Model
from calview.formats.cal.spec.resources import CONSTANT_KEYS, SHARED_KEYS, UAV_NUMBERS
from calview.gpu.cal_machines import cal_machine
from calview.gpu.processors import Gpu, find_gpu

VERSION, WORDS_VERSION = 2, 1
"""Version 2 came with source text. A spec whose code is words is still written as version 1, for older readers."""
HEX_WORD = Integer(is_hex=True)
STAGE = Key(OneOf(STAGES, is_open=True))
AS_AMD, AS_MULTI2C = 0, 1
"""Whose arrangement of the ELF file is followed."""
_LAST_GCN_GENERATION = 8


class _GpuName(Kind):
    def read(self, value: Any, path: KeyPath) -> Gpu:
        name = TEXT.read(value, path)
        with complaints_about(path):
            return find_gpu(name)

    def write(self, value: Gpu) -> str:
        return value.chip or value.name


GPU = Key(_GpuName(), None)


def model_for(gpu: Gpu | None, stage: int) -> Model | None:
    """Imports only the one that is needed, since `demo:cal` is built at start-up."""
    family, kind = gpu.family if gpu else "", STAGES.get(stage)
    if kind == "pixel" and family in ("r600", "r700"):
        from calview.formats.cal.spec.pixel import PIXEL

        return PIXEL
    if kind == "pixel" and family in ("evergreen", "cayman"):
        from calview.formats.cal.spec.evergreen_pixel import EVERGREEN_PIXEL

        return EVERGREEN_PIXEL
    if kind == "compute" and family == "r700":
        from calview.formats.cal.spec.r700 import R700

        return R700
    if kind == "compute" and family in ("evergreen", "cayman"):
        from calview.formats.cal.spec.evergreen import EVERGREEN

        return EVERGREEN
    if kind == "compute" and gpu and 0 < gpu.generation <= _LAST_GCN_GENERATION:
        from calview.formats.cal.spec.gcn import GCN

        return GCN
    return None


def _kind_of_machine(table: Any, otherwise: str) -> str:
    number = table.get("machine") if isinstance(table, Mapping) else None
    machine = cal_machine(number) if isinstance(number, int) else None
    return machine.kind if machine else otherwise


def spec_schema(gpu: Gpu | None, model: Model | None, folder: Path = Path(), table: Any = None) -> TableOf:
    """Without a model, the spec lists its pairs itself. `table` is the spec that will be read, if any."""
    code = Key(CodeKind(folder, gpu, _kind_of_machine(table, "code")))
    il_code = Key(CodeKind(folder, gpu, _kind_of_machine(table and table.get("il"), "il")))
    inherited = {name: key._replace(default=None) for name, key in SHARED_KEYS.items()}
    scratch_note = {"scratch_buffers": Key(ListOf(WORD), None)}
    il = {"machine": Key(WORD, None), **inherited, **scratch_note, **CONSTANT_KEYS, "code": il_code}
    own: Mapping[str, Key] = model.keys(gpu) if model and gpu else {}
    keys = {"version": Key(WORD), "gpu": GPU, "machine": Key(WORD, None), "stage": STAGE, **own}
    keys |= {name: key for name, key in SHARED_KEYS.items() if name not in own}
    keys |= {"uav_mask": UAV_NUMBERS, **scratch_note, **CONSTANT_KEYS}
    keys["elf_layout"] = Key(OneOf({AS_AMD: "amd", AS_MULTI2C: "multi2c"}), AS_AMD)
    if model is None:
        keys["pairs"] = Key(ListOf(ListOf(HEX_WORD, 2, 2)))
    keys |= {"code": code, "override": Key(ANY_TABLE, {}), "il": Key(TableOf(il, where="of [il]"), None)}
    return TableOf(keys, where=f"for {model.label}" if model else "for a spec that lists its pairs")
