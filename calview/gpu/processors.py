"""The GPUs that calview knows, by name, by ELF machine number and by ISA version."""

import re
from functools import cache
from typing import NamedTuple

from calview.core.errors import CalviewError
from calview.core.tables import read_rows, split_list
from calview.core.text import did_you_mean, printable, shorten

_SEPARATORS = str.maketrans("", "", " \t-_")
_SUBARCH = re.compile(r"(?<![^-])amdgpu(\d+(?:\.[0-9a-f]+)?)(?![^-])")


# Not a dataclass: every command needs it, and importing dataclasses takes a twentieth of a short command's time.
class Gpu(NamedTuple):
    """A processor, or a stand-in for a whole family. Two names for one processor give equal values."""

    name: str
    family: str
    """Chooses the register table."""
    generation: int
    """6 and up for GCN and later, 0 for TeraScale."""
    mach: int | None = None
    """The low byte of `e_flags`."""
    aliases: tuple[str, ...] = ()
    features: frozenset[str] = frozenset()
    """The words are explained in `data/processors.tsv`."""
    chip: str = ""
    """The name it was asked by or is known by, spelt for people."""
    remark: str = ""
    generic: str = ""
    """The generic processor whose code this one also runs, if there is one."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Gpu) and (self.name, self.family) == (other.name, other.family)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        """It is a key of the caches that a library's every kernel goes through."""
        return hash(self.name)

    @property
    def is_terascale(self) -> bool:
        return self.generation == 0

    @property
    def family_label(self) -> str:
        return _families()[self.family].label

    @property
    def label(self) -> str:
        chip = self.chip or self.name
        detail = self.family_label if self.is_terascale else self.name
        return chip if chip == detail else f"{chip} ({detail})"


class IsaVersion(NamedTuple):
    """What the version in an ISA note stands for. `xnack` is None where the version does not settle it."""

    gpu: Gpu
    xnack: bool | None
    remark: str


class _Family(NamedTuple):
    label: str
    generation: int
    other_names: tuple[str, ...]
    remark: str


@cache
def _families() -> dict[str, _Family]:
    return {
        name: _Family(label, int(generation), split_list(other_names), remark)
        for name, label, generation, other_names, remark in read_rows("gpu/data/families", 5)
    }


@cache
def _spellings() -> dict[Gpu, tuple[str, ...]]:
    """Every processor, with its other names as people write them."""
    spellings = {}
    for mach, name, family, features, generic, chip, others, remark in read_rows("gpu/data/processors", 8):
        names = split_list(chip) + split_list(others)
        gpu = Gpu(
            name=name,
            family=family,
            generation=_families()[family].generation,
            mach=None if mach == "-" else int(mach, 16),
            aliases=tuple(_fold(other) for other in names if _fold(other) != name),
            features=frozenset(split_list(features)),
            chip=chip or name,
            remark=remark,
            generic=generic,
        )
        spellings[gpu] = names
    return spellings


def all_gpus() -> tuple[Gpu, ...]:
    """Every processor, oldest family first."""
    return tuple(_spellings())


@cache
def family_gpus() -> tuple[Gpu, ...]:
    """One GPU for each register family, oldest first."""
    return tuple(_stand_in(name, family) for name, family in _families().items())


def _stand_in(name: str, family: _Family) -> Gpu:
    members = [gpu for gpu in all_gpus() if gpu.family == name]
    shared = frozenset.intersection(*(gpu.features for gpu in members))
    aliases = tuple(map(_fold, family.other_names))
    stand_in = Gpu(name, name, family.generation, None, aliases, shared, family.label, family.remark)
    # R600 and Cayman are chips as well as families, and a name must lead to one GPU.
    return next((gpu for gpu in members if gpu.name == name), stand_in)


def _fold(name: str) -> str:
    return name.lower().translate(_SEPARATORS)


@cache
def _by_name() -> dict[str, tuple[Gpu, str]]:
    """From a folded name to the GPU and the name's proper spelling."""
    names: dict[str, tuple[Gpu, str]] = {}
    for gpu in family_gpus():
        names |= {_fold(name): (gpu, name) for name in _families()[gpu.family].other_names}
        names[_fold(gpu.name)] = gpu, gpu.chip
    for gpu, others in _spellings().items():
        names[_fold(gpu.name)] = gpu, gpu.name
        names |= {_fold(name): (gpu, name) for name in others}
    return names


def gpu_by_name(name: str) -> Gpu | None:
    """A processor or family by any of its names, with case, spaces, hyphens and underscores forgiven."""
    gpu, spelling = _by_name().get(_fold(name), (None, ""))
    if gpu is None or spelling == gpu.name:
        return gpu
    return gpu._replace(chip=spelling)


def split_target_id(text: str) -> tuple[str, list[str]]:
    """The processor and the feature settings (`xnack-`) of a target ID, after any triple or bundle prefix."""
    processor, *settings = text.strip().lower().split(":")
    # V3 wrote the features that are on as "+xnack+sram-ecc".
    processor, *switched_on = processor.split("+")
    words = processor.split("-")
    subarch = subarch_in(processor)
    if subarch and "-gfx" not in processor:
        processor = gpu.name if (gpu := gpu_by_subarch(subarch)) else f"amdgpu{subarch}"
    elif subarch or "amdgcn" in words[:2] or "r600" in words[:2]:
        # The number of hyphens in the triple varies, and a generic processor's name has hyphens of its own.
        _, marker, rest = processor.rpartition("-gfx")
        processor = f"gfx{rest}" if marker else words[-1]
    return processor, [f"{feature}+" for feature in switched_on] + settings


def subarch_in(text: str) -> str:
    """LLVM after 22 names the processor in the triple too: this is the 12.01 of `amdgpu12.01-amd-amdhsa`."""
    match = _SUBARCH.search(text)
    return match[1] if match else ""


def subarch_of(name: str) -> str:
    """9.0a for gfx90a, and 10.3 for gfx10-3-generic."""
    number = name.removeprefix("gfx")
    if number.endswith("-generic"):
        return number.removesuffix("-generic").replace("-", ".")
    return f"{number[:-2]}.{number[-2:]}"


def gpu_by_subarch(subarch: str) -> Gpu | None:
    return next((gpu for gpu in all_gpus() if not gpu.is_terascale and subarch_of(gpu.name) == subarch), None)


def subarch_suits(subarch: str, gpu: Gpu) -> bool:
    """A triple may also name the whole family of the processor that follows it."""
    return subarch in (subarch_of(gpu.name), gpu.generic and subarch_of(gpu.generic), str(gpu.generation))


def _by_product(name: str) -> Gpu | None:
    """Such as "AMD Radeon RX 7900 XTX", as rocminfo has it, or only "7900xtx"."""

    def model_of(product: str) -> str:
        return re.sub(r"^(?:amd|radeon|instinct|pro|rx)+", "", _fold(product))

    model, rows = model_of(name), read_rows("gpu/data/products", 2)
    sold = (processor for processor, products in rows if model in map(model_of, split_list(products)))
    return gpu_by_name(next(sold, model))


def find_gpu(text: str) -> Gpu:
    """The GPU that a user means: a processor, a chip, a family or a target ID."""
    name = split_target_id(text)[0]
    if gpu := gpu_by_name(name):
        if (subarch := subarch_in(text.strip().lower())) and not subarch_suits(subarch, gpu):
            raise CalviewError(f"The triple is for amdgpu{subarch}, but the processor after it is {gpu.name}.")
        return gpu
    if gpu := _by_product(name):
        return gpu
    hint = did_you_mean(name, (spelling for _, spelling in _by_name().values()))
    hint = hint or " Give a processor (gfx1030), a chip (RV770, Bonaire) or a family (evergreen, gfx9)."
    raise CalviewError(f"'{printable(shorten(text.strip(), 60))}' is not a GPU that calview knows.{hint}")


@cache
def _by_mach() -> dict[int | None, Gpu]:
    return {gpu.mach: gpu for gpu in all_gpus() if gpu.mach is not None}


def gpu_by_mach(mach: int) -> Gpu | None:
    return _by_mach().get(mach)


@cache
def _irregular_versions() -> dict[str, IsaVersion]:
    xnack_words = {"on": True, "off": False}
    return {
        version: IsaVersion(find_gpu(name), xnack_words.get(xnack), remark)
        for version, name, xnack, remark in read_rows("gpu/data/isa-versions", 4)
    }


def gpu_by_isa_version(major: int, minor: int, stepping: int) -> IsaVersion | None:
    """The GPU of an ISA note or an `amd_kernel_code_t`. The version spells the name, with some exceptions."""
    if irregular := _irregular_versions().get(f"{major}.{minor}.{stepping}"):
        return irregular
    gpu = gpu_by_name(f"gfx{major}{minor}{stepping:x}")
    if gpu is None or gpu.mach is None or gpu.generation != major or stepping > 0xF:
        return None
    return IsaVersion(gpu, None, "")
