"""The built-in names of registers and of the keys that stand among them. Look them up through `Names`."""

from collections.abc import Container
from functools import cache, lru_cache
from typing import NamedTuple, cast

from calview.core.bitfields import BitField, Confidence, Origin
from calview.core.codecs import HEX, Codec
from calview.core.tables import read_lines, split_row
from calview.gpu.descriptions import Description, describe_register, described_field, parts_of
from calview.gpu.meanings import named_codec, parse_enum
from calview.gpu.processors import Gpu
from calview.gpu.register_tables import FieldRow, register_table

FIRST_PAL_KEY = 0x1000_0000
FIRST_LOADER_KEY = 0x8000_0000
LOADER_PREFIX = "AMU_ABI_"
SPILL_KEYS = (4, 8)
"""The keys of `.AMDGPU.config` that count spilled registers."""

_ORIGINS = {
    "xf86-video-ati": Origin("xf86-video-ati"),
    "mesa": Origin("Mesa"),
    "linux": Origin("Linux's amdgpu headers"),
    "linux-gc9": Origin("Linux's GC 9.0 header, taken to cover this chip", "inferred"),
    "inferred": Origin("AMD's runtime, test programs and real files", "inferred"),
}
_EVERY_KEY = range(FIRST_PAL_KEY)


class Register(NamedTuple):
    """A named key: a register by its dword address, a loader key or a pseudo-key."""

    key: int
    name: str
    about: str
    fields: tuple[BitField, ...] = ()
    codec: Codec = HEX
    origin: Origin = Origin("", "user")
    remark: str = ""
    aliases: tuple[str, ...] = ()

    @property
    def byte_address(self) -> int | None:
        """The address as AMD's manuals give it. Keys that are no registers have none."""
        return None if self.key >= FIRST_PAL_KEY or self.key in SPILL_KEYS else self.key * 4


class _Layer(NamedTuple):
    """A table, or part of one, that holds registers of some GPU."""

    table: str
    keys: Container[int] = _EVERY_KEY
    remark: str = ""
    assumed: bool = False


def _borrowed(table: str) -> tuple[_Layer, ...]:
    return (_Layer(table, remark=f"{table}'s name and fields: calview has no table for this family.", assumed=True),)


# By processor, or else by family. The first layer that has a key names it.
_LAYERS = {
    "evergreen": (
        _Layer("evergreen"),
        _Layer("cayman", (0xA1BE, 0xA1C1, 0xA1C2), "Cayman's name: AMD's compiler also writes it for Evergreen."),
    ),
    # gfx9.4 rearranged the compute registers, so gfx9 fills in only the context and user-config ranges.
    "gfx9.4": (_Layer("gfx9.4"), _Layer("gfx9", range(0xA000, 0x10000), "gfx9's name: the gfx9.4 table lacks it.")),
    "gfx11.7": _borrowed("gfx11.5"),
    "gfx12.5": _borrowed("gfx12"),
    "gfx13": _borrowed("gfx12"),
}
_CHIPS_WITH_EXCEPTIONS = ("gfx908", "gfx90a")


def _layers(gpu: Gpu) -> tuple[_Layer, ...]:
    exceptions = (_Layer(gpu.name),) if gpu.name in _CHIPS_WITH_EXCEPTIONS else ()
    return exceptions + _LAYERS.get(gpu.family, (_Layer(gpu.family),))


def has_own_table(gpu: Gpu) -> bool:
    return not any(layer.assumed for layer in _layers(gpu))


@lru_cache(maxsize=4096)
def hardware_register(gpu: Gpu, key: int) -> Register | None:
    for layer in _layers(gpu):
        if key in layer.keys and (row := register_table(layer.table).row(key)):
            plain = Description(f"Register {row.name} of {gpu.family_label}.")
            about, codec = describe_register(row.name, terascale=gpu.is_terascale) or plain
            fields = tuple(_field(row.name, field, gpu) for field in row.fields)
            origin = _ORIGINS[row.source]
            if layer.assumed:
                origin = origin._replace(confidence="inferred")
            return Register(key, row.name, about, fields, named_codec(codec or "hex", gpu), origin, layer.remark)
    return None


def _field(register: str, row: FieldRow, gpu: Gpu) -> BitField:
    field = described_field(register, row.name, row.low, row.high, gpu)
    return field._replace(codec=parse_enum(row.values) if row.values else field.codec, origin=_ORIGINS.get(row.source))


@cache
def hardware_names(gpu: Gpu) -> dict[int, str]:
    """Every register's name by key, at less cost than the registers themselves."""
    names: dict[int, str] = {}
    for layer in reversed(_layers(gpu)):
        names |= {key: name for key, name in register_table(layer.table).names().items() if key in layer.keys}
    return names


@cache
def _key_rows(table: str) -> dict[int, str]:
    return {int(key, 16): rest for key, _, rest in (line.partition("\t") for line in read_lines(f"gpu/data/{table}"))}


@lru_cache(maxsize=1024)
def _listed_key(table: str, key: int) -> Register | None:
    if key not in _key_rows(table):
        return None
    name, codec, source, confidence, about, remark = split_row(_key_rows(table)[key], 6)
    origin = Origin(source, cast(Confidence, confidence))
    aliases = (name.removeprefix(LOADER_PREFIX),) if name.startswith(LOADER_PREFIX) else ()
    return Register(key, name, about, parts_of(codec, 0, 31), named_codec(codec), origin, remark, aliases)


def software_key(key: int) -> Register | None:
    """One of CAL's loader keys or PAL's pseudo-keys. They mean the same on every GPU."""
    return _listed_key("loader-keys" if key >= FIRST_LOADER_KEY else "pal-keys", key)


@cache
def software_names() -> dict[int, str]:
    rows = _key_rows("pal-keys") | _key_rows("loader-keys")
    return {key: row.partition("\t")[0] for key, row in rows.items()}


def spill_key(key: int) -> Register | None:
    return _listed_key("config-keys", key)
