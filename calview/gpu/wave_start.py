"""The registers that the hardware fills in before a compute wave starts, after LLVM's AMDGPU user guide."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from calview.core.bitfields import field_codes
from calview.gpu.descriptor_fields import USER_SGPRS, rsrc2_fields
from calview.gpu.processors import Gpu

KERNARG_POINTER, PRELOADED = "kernarg_segment_ptr", "kernarg"
_GROUP_IDS = ("TGID_X_EN", "TGID_Y_EN", "TGID_Z_EN")
_GRID_COUNTS = {f"GRID_WORKGROUP_COUNT_{axis}": 1 for axis in "XYZ"}


class Preset(NamedTuple):
    """Registers that hold something as a wave starts."""

    file: str
    first: int
    count: int  # type: ignore[assignment]
    name: str
    offset: int = 0
    """For `PRELOADED`, where among the arguments they come from."""


def has_architected_flat_scratch(gpu: Gpu) -> bool:
    """The hardware then sets up scratch itself, and hands a wave no offset to it."""
    return gpu.generation >= 11 or (gpu.family == "gfx9.4" and gpu.name != "gfx90a")


def initial_sgprs(gpu: Gpu, rsrc2: int) -> int:
    """How many, by COMPUTE_PGM_RSRC2: the user SGPRs, and after them the system's."""
    codes = field_codes(rsrc2_fields(gpu), rsrc2)
    scratch_offset = 0 if has_architected_flat_scratch(gpu) else codes["SCRATCH_EN"]
    return codes["USER_SGPR"] + sum(codes[name] for name in (*_GROUP_IDS, "TG_SIZE_EN")) + scratch_offset


@lru_cache(maxsize=256)
def hsa_presets(gpu: Gpu, rsrc2: int, properties: int, preload: int = 0) -> tuple[Preset, ...]:
    """The user SGPRs come in the order of the bits of `kernel_code_properties`, and then preloaded arguments."""
    presets, first = [], 0
    for bit, (name, count) in enumerate((USER_SGPRS | _GRID_COUNTS).items()):
        if properties >> bit & 1:
            presets.append(Preset("s", first, count, name.removeprefix("ENABLE_SGPR_").lower()))
            first += count
    if length := preload & 0x7F:
        presets.append(Preset("s", first, length, PRELOADED, 4 * (preload >> 7)))
    return *presets, *system_presets(gpu, rsrc2)


def system_presets(gpu: Gpu, rsrc2: int) -> Iterator[Preset]:
    """They start at USER_SGPR, which may be more than the user SGPRs that are in use."""
    codes = field_codes(rsrc2_fields(gpu), rsrc2)
    names = [f"workgroup_id_{axis}" for axis, name in zip("xyz", _GROUP_IDS, strict=True) if codes[name]]
    if gpu.generation >= 12:
        yield Preset("ttmp", 9, 1, "workgroup_id_x")
        if codes["TGID_Y_EN"] or codes["TGID_Z_EN"]:
            yield Preset("ttmp", 7, 1, "workgroup_id_y and z, 16 bits each")
        names = []
    if codes["TG_SIZE_EN"]:
        names.append("workgroup_info")
    if codes["SCRATCH_EN"] and not has_architected_flat_scratch(gpu):
        names.append("private_segment_wave_offset")
    yield from (Preset("s", number, 1, name) for number, name in enumerate(names, codes["USER_SGPR"]))
    axes = "xyz"[: codes["TIDIG_COMP_CNT"] + 1]
    if len(axes) > 1 and (gpu.generation >= 11 or "unified-vgpr" in gpu.features):
        yield Preset("v", 0, 1, f"workitem_id_{', '.join(axes)}, 10 bits each")
    else:
        yield from (Preset("v", number, 1, f"workitem_id_{axis}") for number, axis in enumerate(axes))
