"""Target IDs, such as gfx90a:xnack-, and which code a device can load."""

import re
from typing import Literal, NamedTuple

from calview.core.errors import CalviewError
from calview.core.text import printable, shorten
from calview.gpu.processors import Gpu, find_gpu, split_target_id

Setting = Literal["unsupported", "any", "off", "on"]

SETTINGS: tuple[Setting, ...] = ("unsupported", "any", "off", "on")
"""In the order of their two-bit codes in `e_flags`."""

_SIGNS: dict[Setting, str] = {"on": "+", "off": "-"}
_SETTING_OF_SIGN = {sign: setting for setting, sign in _SIGNS.items()}

# LLVM gives the processors of each group the same instructions. They differ in speed, bugs or register file size.
_SAME_INSTRUCTIONS = (
    {"gfx600", "gfx601", "gfx602"},
    {"gfx700", "gfx701", "gfx702", "gfx703", "gfx704", "gfx705"},
    {"gfx800", "gfx801", "gfx802", "gfx803", "gfx805"},
    {"gfx900", "gfx902", "gfx909", "gfx90c"},
    {"gfx940", "gfx941", "gfx942"},
    {"gfx1011", "gfx1012"},
    {"gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036", "gfx10-3-generic"},
    {"gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx11-generic"},
    {"gfx1150", "gfx1151", "gfx1152", "gfx1153"},
    {"gfx1200", "gfx1201", "gfx12-generic"},
)
# The processors for which the ROCm runtime knows an ISA version, which is all that a code object V1 or V2 has.
_IN_V2 = re.compile("gfx(60[0-2]|70[0-5]|80[1235]|810|90[0246c])")


class Target(NamedTuple):
    gpu: Gpu
    xnack: Setting = "unsupported"
    sramecc: Setting = "unsupported"

    def __str__(self) -> str:
        features = (("sramecc", self.sramecc), ("xnack", self.xnack))
        return self.gpu.name + "".join(f":{name}{_SIGNS[setting]}" for name, setting in features if setting in _SIGNS)


def parse_target(text: str) -> Target:
    """A target ID, bare or after a triple or a bundle entry's prefix. A feature that is left out is "any"."""
    gpu = find_gpu(text)
    given: dict[str, Setting] = {}
    for word in split_target_id(text)[1]:
        feature, setting = word[:-1].replace("sram-ecc", "sramecc"), _SETTING_OF_SIGN.get(word[-1:])
        if setting is None or feature not in ("xnack", "sramecc"):
            shown = printable(shorten(word, 40))
            raise CalviewError(f"'{shown}' is not a target feature; they are xnack+, xnack-, sramecc+ and sramecc-.")
        if feature not in gpu.features:
            raise CalviewError(f"{gpu.name} has no {feature} setting.")
        if given.setdefault(feature, setting) != setting:
            raise CalviewError(f"{feature} cannot be both on and off.")

    def setting_of(feature: str) -> Setting:
        return given.get(feature, "any" if feature in gpu.features else "unsupported")

    return Target(gpu, setting_of("xnack"), setting_of("sramecc"))


def can_load(code: Target, device: Target) -> bool:
    """Whether the ROCm runtime accepts `code` for `device`. A device's feature left at "any" may be in either mode."""
    if code.gpu != device.gpu and code.gpu.name != device.gpu.generic:
        return False
    return {code.xnack, device.xnack} != {"on", "off"} and {code.sramecc, device.sramecc} != {"on", "off"}


def same_instruction_set(a: Gpu | Target, b: Gpu | Target) -> bool:
    """Whether the two have the same instructions, encoded alike. Workarounds for hardware bugs may still differ."""
    names = {(side.gpu if isinstance(side, Target) else side).name for side in (a, b)}
    return len(names) == 1 or any(names <= group for group in _SAME_INSTRUCTIONS)


def runs_code_of(device: Gpu, code: Gpu) -> bool:
    """As far as the instructions go. Code for a generic processor is made to run on each that it stands for."""
    if device.family == code.family and (code.is_terascale or device.mach is None or code.mach is None):
        return True
    return device.generic == code.name or same_instruction_set(device, code)


def is_in_v2(gpu: Gpu) -> bool:
    return bool(_IN_V2.fullmatch(gpu.name))
