"""What a number comes to, such as "40 VGPRs". The data files choose these codecs by name."""

from collections.abc import Callable
from functools import cache

from calview.core.bitfields import runs_of
from calview.core.codecs import FLOAT, HEX, UNSIGNED, Choice, Codec, Enum, Hex
from calview.core.tables import read_rows
from calview.core.text import counted
from calview.gpu import granules
from calview.gpu.processors import Gpu


def parse_enum(values: str) -> Enum:
    """From `0=LATE_Z 1=EARLY_Z_THEN_LATE_Z`."""
    pairs = (value.split("=") for value in values.split())
    return Enum(Choice(int(code, 0), name) for code, name in pairs)


def vgpr_codec(gpu: Gpu, wave32: bool) -> Codec:
    return Codec(lambda code: counted(granules.vgprs_allocated(gpu, wave32, code), "VGPR"))


def _vgprs(gpu: Gpu, code: int) -> str:
    """A register alone does not say which wave size its shader runs in."""
    wave64, wave32 = (granules.vgprs_allocated(gpu, narrow, code) for narrow in (False, True))
    return f"{wave64} VGPRs" if wave64 == wave32 else f"{wave32} VGPRs in wave32, {wave64} in wave64"


def _sgprs(gpu: Gpu, code: int) -> str:
    return f"{granules.sgprs_allocated(gpu, code)} SGPRs" if granules.has_sgpr_field(gpu) else "ignored"


def _wave_scratch(gpu: Gpu, code: int) -> str:
    return counted(code * (256 if gpu.generation >= 11 else 1024), "byte") + " per wave"


def _uavs(first: int, mask: int) -> str:
    runs = [range(first + low, first + low + width) for low, width in runs_of(mask)]
    words = [f"{run[0]}-{run[-1]}" if len(run) > 3 else ", ".join(map(str, run)) for run in runs]
    noun = "UAV" if mask.bit_count() == 1 else "UAVs"
    return f"{noun} {', '.join(words)}" if mask else "no UAVs"


def _channels(mask: int) -> str:
    return "".join(letter for bit, letter in enumerate("RGBA") if mask >> bit & 1) or "none"


def _exports(code: int) -> str:
    return f"{counted(code >> 1, 'colour')}, {'depth' if code & 1 else 'no depth'}"


def _default_input(code: int) -> str:
    return "({0}, {0}, {0}, {1})".format(code >> 1, code & 1)


_PLAIN: dict[str, Codec] = {
    "count": UNSIGNED,
    "hex": HEX,
    "float": FLOAT,
    "float-mode": HEX,
    "address-256": Hex(lambda code: f"byte address 0x{code << 8:X}"),
    "accum-offset": Codec(lambda code: f"AGPRs start at VGPR {(code + 1) * 4}"),
    "channels": Codec(_channels),
    "default-input": Codec(_default_input),
    "exports": Codec(_exports),
    "element-size": Codec(lambda code: f"{2 << code} bytes"),
    "shared-vgprs": Codec(lambda code: counted(code * 8, "VGPR")),
    "plus-one": Codec(lambda code: f"{code + 1} in all"),
}
_WITH_NUMBER: dict[str, Callable[[int], Codec]] = {
    "uavs": lambda first: Hex(lambda mask: _uavs(first, mask)),
    "bytes": lambda unit: Codec(lambda code: counted(code * unit, "byte")),
}
_WITH_GPU: dict[str, Callable[[Gpu, int], str]] = {
    "vgprs": _vgprs,
    "sgprs": _sgprs,
    "lds": lambda gpu, code: counted(granules.lds_allocated(gpu, code), "byte"),
    "wave-scratch": _wave_scratch,
}


@cache
def _enums() -> dict[str, str]:
    return {row[0]: row[1] for row in read_rows("gpu/data/enums", 2)}


@cache
def named_codec(name: str, gpu: Gpu | None = None) -> Codec:
    """`name` is a key of the tables above, with `:number` where it takes one, or a row of `data/enums.tsv`."""
    kind, _, number = name.partition(":")
    if number:
        return _WITH_NUMBER[kind](int(number))
    if name in _WITH_GPU:
        return Codec(lambda code: _WITH_GPU[name](gpu, code)) if gpu else UNSIGNED
    return _PLAIN.get(name) or parse_enum(_enums()[name])
