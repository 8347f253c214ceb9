"""Triton's cache. Its kernels ask for all their LDS at launch, and NAME.json beside NAME.hsaco says how much."""

from typing import Any

from calview.core.errors import DecodeError
from calview.core.text import decode_user_text, printable
from calview.formats.model.code_object import CodeObject
from calview.formats.model.launch import Launch
from calview.formats.neighbours import location_of

_SUFFIX = ".hsaco"
_LARGEST_DESCRIPTION = 1 << 20
_LARGEST_COUNT = 1 << 32


def launch_of(code_object: CodeObject) -> Launch | None:
    """None unless the JSON is plainly about this very kernel, on this GPU."""
    location = location_of(code_object)
    if location is None or not location.name.endswith(_SUFFIX):
        return None
    beside = location.beside(location.name.removesuffix(_SUFFIX) + ".json")
    if not beside.exists:
        return None
    import json

    try:
        text = decode_user_text(beside.content().read(0, _LARGEST_DESCRIPTION), "replace")
        stated, usages = json.loads(text), code_object.usages()
    except (DecodeError, ValueError, RecursionError):
        return None
    if len(usages) != 1 or _value(stated, "name") != usages[0].name:
        return None
    target, gpu = _value(stated, "target"), code_object.gpu
    if isinstance(arch := _value(target, "arch"), str) and gpu and arch.partition(":")[0] != gpu.name:
        return None
    wave_size = _value(stated, "warp_size") or _value(target, "warp_size") or usages[0].wave_size
    counts = lds, waves, wave_size = _value(stated, "shared"), _value(stated, "num_warps"), wave_size
    if not all(type(count) is int and 0 <= count < _LARGEST_COUNT for count in counts) or not waves * wave_size:
        return None
    return Launch(lds, waves * wave_size, f"Triton's {printable(beside.name)}")


def _value(holder: object, key: str) -> Any:
    return holder.get(key) if isinstance(holder, dict) else None
