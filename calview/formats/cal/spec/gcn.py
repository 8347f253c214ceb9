"""The programinfo of a GCN compute kernel, as AMD's drivers 923.1 to 2527.8 and ROCclr's gpuscsi.cpp write it."""

from collections.abc import Mapping
from functools import reduce
from math import prod
from operator import or_

from calview.core.schema import FLAG, WORD, Integer, Key, ListOf, OneOf, SchemaError, TableOf, Values
from calview.formats.cal.layout import GCN_LDS_KEY_UNIT, GCN_SCRATCH_UNIT
from calview.formats.cal.spec.model import GROUP_SIZE, LDS_ON_OFFER, WAVE_SIZE, Model, Pairs, three_axes
from calview.formats.cal.spec.resources import MASK_WORDS, UAV_NUMBERS, mask_words, numbers_in_mask, used_uavs
from calview.gpu import granules
from calview.gpu.meanings import named_codec
from calview.gpu.processors import Gpu
from calview.gpu.wave_start import initial_sgprs

_RSRC2 = "COMPUTE_PGM_RSRC2"
_ELEMENTS, _USER_SGPRS, _MOST_THREADS = 16, 16, 1024
_SGPRS_ON_OFFER, _VGPRS_ON_OFFER = 102, 256
_VCC_SGPRS = 2
# gfx800 is built as Iceland.
_WITH_INIT_BUG = (*granules.WITH_INIT_BUG, "gfx800")
_ANY_GROUP_SIZE = [256, 0, 0]
_DOUBLE_DENORMALS = 0xC0
_SHORT, _LONG = 0, 1
_ELEMENT_FIELDS = ("kind", "slot", "first_sgpr", "sgprs")
_GROUP_IDS = {mask: "".join(axis for bit, axis in enumerate("xyz") if mask >> bit & 1) or "none" for mask in range(8)}
_GROUP_ID_FIELDS = ("TGID_X_EN", "TGID_Y_EN", "TGID_Z_EN")
_INDEXING = {"indexed-source", "indexed-destination", "starts-indexing"}


def _keys(gpu: Gpu) -> Mapping[str, Key]:
    kinds = {choice.code: choice.name for choice in named_codec("user-data-kind").choices(32)}
    element = {
        "kind": Key(OneOf(kinds, is_open=True)),
        "slot": Key(WORD, 0),
        "first_sgpr": Key(Integer(0, 255)),
        "sgprs": Key(Integer(0, _USER_SGPRS)),
    }
    return {
        "layout": Key(OneOf({_SHORT: "short", _LONG: "long"}), _SHORT),
        "vgprs": Key(Integer(0, granules.max_vgprs(gpu)), None),
        "sgprs": Key(Integer(0, granules.max_sgprs(gpu)), None),
        "lds": Key(Integer(0, granules.max_lds(gpu)), 0),
        "scratch": Key(Integer(), 0),
        "group_size": GROUP_SIZE,
        "group_ids": Key(OneOf(_GROUP_IDS), 1),
        "item_ids": Key(OneOf({0: "x", 1: "xy", 2: "xyz"}), 0),
        "reads_group_info": Key(FLAG, False),
        "float_mode": Key(Integer(0, 0xFF, is_hex=True), _DOUBLE_DENORMALS),
        "ieee_mode": Key(FLAG, False),
        "exceptions": Key(Integer(0, 0x7F, is_hex=True), 0),
        "ordered_append": Key(FLAG, False),
        "user_data": Key(ListOf(TableOf(element), most=_ELEMENTS), []),
        "user_sgprs": Key(Integer(0, _USER_SGPRS), None),
        "used_uavs": UAV_NUMBERS,
    }


def _usual_user_sgprs(elements: list[Values]) -> int:
    """Elements beyond the sixteenth SGPR are reached through PTR_EXTENDED_USER_DATA instead."""
    ends = (element["first_sgpr"] + element["sgprs"] for element in elements)
    return max((end for end in ends if end <= _USER_SGPRS), default=2)


def _pairs(gpu: Gpu, spec: Values) -> Pairs:
    if (threads := prod(spec["group_size"] or ())) > _MOST_THREADS:
        raise SchemaError(("group_size",), f"comes to {threads} work-items, but the most is {_MOST_THREADS}.")
    elements, mask = spec["user_data"], mask_words(used_uavs(spec))
    lds_blocks = granules.lds_field(gpu, spec["lds"])
    pairs = Pairs(gpu)
    pairs.add("USER_ELEMENT_COUNT", len(elements))
    words = [element[field] for element in elements for field in _ELEMENT_FIELDS]
    idle = _ELEMENTS - len(elements) if spec["layout"] == _LONG else 0
    pairs.add_series("USER_ELEMENTS_0_DWORD0", words + [0] * len(_ELEMENT_FIELDS) * idle)
    pairs.add("SI_NUM_VGPRS", spec["vgprs"])
    pairs.add("SI_NUM_SGPRS", spec["sgprs"])
    pairs.add("SI_NUM_SGPRS_AVAIL", _SGPRS_ON_OFFER)
    pairs.add("SI_NUM_VGPRS_AVAIL", _VGPRS_ON_OFFER)
    pairs.add("SI_FLOAT_MODE", spec["float_mode"])
    pairs.add("SI_IEEE_MODE", spec["ieee_mode"])
    pairs.add("SI_SCRATCH_SIZE", granules.divide_up(spec["scratch"], GCN_SCRATCH_UNIT))
    pairs.add(
        _RSRC2,
        SCRATCH_EN=spec["scratch"] > 0,
        USER_SGPR=_usual_user_sgprs(elements) if spec["user_sgprs"] is None else spec["user_sgprs"],
        **{field: spec["group_ids"] >> bit & 1 for bit, field in enumerate(_GROUP_ID_FIELDS)},
        TG_SIZE_EN=spec["reads_group_info"],
        TIDIG_COMP_CNT=spec["item_ids"],
        LDS_SIZE=lds_blocks,
        EXCP_EN=spec["exceptions"],
    )
    pairs.add_series("NUM_THREAD_PER_GROUP_X", three_axes(spec["group_size"] or _ANY_GROUP_SIZE))
    pairs.add("ORDERED_APPEND_ENABLE", spec["ordered_append"])
    pairs.add("RAT_OP_IS_USED", mask[0])
    pairs.add_series("UAV_RESOURCE_MASK_0", mask)
    pairs.add("NUM_WAVEFRONT_PER_SIMD", 1)
    pairs.add("WAVEFRONT_SIZE", WAVE_SIZE)
    pairs.add("LDS_SIZE_AVAIL", LDS_ON_OFFER)
    pairs.add("LDS_SIZE_USED", GCN_LDS_KEY_UNIT * lds_blocks)
    return pairs


def _variables(gpu: Gpu, pairs: Pairs) -> Values:
    count, size = min(pairs.get("USER_ELEMENT_COUNT"), _ELEMENTS), len(_ELEMENT_FIELDS)
    words = pairs.series("USER_ELEMENTS_0_DWORD0", count * size)
    elements = [dict(zip(_ELEMENT_FIELDS, words[size * index :], strict=False)) for index in range(count)]
    axes, user_sgprs = pairs.series("NUM_THREAD_PER_GROUP_X", 3), pairs.get(_RSRC2, "USER_SGPR")
    return {
        "layout": _LONG if pairs.has(f"USER_ELEMENTS_{_ELEMENTS - 1}_DWORD0") else _SHORT,
        "vgprs": pairs.get("SI_NUM_VGPRS"),
        "sgprs": pairs.get("SI_NUM_SGPRS"),
        "lds": granules.lds_allocated(gpu, pairs.get(_RSRC2, "LDS_SIZE")),
        "scratch": GCN_SCRATCH_UNIT * pairs.get("SI_SCRATCH_SIZE"),
        "group_size": None if axes == _ANY_GROUP_SIZE else axes,
        "group_ids": sum(pairs.get(_RSRC2, field) << bit for bit, field in enumerate(_GROUP_ID_FIELDS)),
        "item_ids": min(pairs.get(_RSRC2, "TIDIG_COMP_CNT"), 2),
        "reads_group_info": bool(pairs.get(_RSRC2, "TG_SIZE_EN")),
        "float_mode": pairs.get("SI_FLOAT_MODE") & 0xFF,
        "ieee_mode": bool(pairs.get("SI_IEEE_MODE")),
        "exceptions": pairs.get(_RSRC2, "EXCP_EN"),
        "ordered_append": bool(pairs.get("ORDERED_APPEND_ENABLE")),
        "user_data": elements,
        "user_sgprs": None if user_sgprs == _usual_user_sgprs(elements) else user_sgprs,
        "used_uavs": numbers_in_mask(pairs.series("UAV_RESOURCE_MASK_0", MASK_WORDS)),
    }


def _needs(gpu: Gpu, spec: Values) -> Mapping[str, int | None]:
    """The registers that the code names, or that the hardware fills in. As in AMD's files, VCC is not counted."""
    from calview.isa.gcn import instruction_set
    from calview.isa.gcn.effects import effects_reader
    from calview.isa.gcn.register_sets import highest_in

    preloaded = initial_sgprs(gpu, _pairs(gpu, spec | {"vgprs": 0, "sgprs": 0}).get(_RSRC2))
    fixed = granules.INIT_BUG_SGPRS - _VCC_SGPRS if gpu.name in _WITH_INIT_BUG else 0
    counts: dict[str, int | None] = {}
    _, instructions = effects_reader(instruction_set(gpu.name)).read(spec["code"])
    named = reduce(or_, (one.reads | one.writes for one in instructions), 0)
    counts["vgprs"] = max(highest_in(named, "v"), spec["item_ids"]) + 1
    counts["sgprs"] = max(highest_in(named, "s") + 1, preloaded, fixed)
    for behaviour in {one.behaviour for one in instructions}:
        if not behaviour.name:
            return dict.fromkeys(counts)
        if behaviour.traits & _INDEXING:
            is_scalar = behaviour.name.startswith("s_movrel")
            counts["sgprs" if is_scalar else "vgprs"] = None
    return counts


GCN = Model("a GCN compute kernel", _keys, _pairs, _variables, GCN_SCRATCH_UNIT, _needs)
