"""`e_flags` of an AMDGPU ELF file. What the bits mean depends on the OS ABI and its version."""

from functools import cache
from typing import Literal

from calview.core.bitfields import BitField, Origin, bits
from calview.core.codecs import Choice, Enum
from calview.core.errors import CalviewError, EditError
from calview.core.records import Record
from calview.formats.elf.layout import Layout
from calview.formats.elf.rows import Header
from calview.gpu.processors import Gpu, all_gpus, find_gpu, gpu_by_mach
from calview.gpu.targets import SETTINGS, Setting, Target

LLVM = Origin("LLVM's AMDGPU user guide")
OSABI_HSA, OSABI_PAL, OSABI_MESA = 64, 65, 66
FlagsForm = Literal["v2", "v3", "v4", "v6"]

FINALIZER_XNACK = 1
_FIRST_GCN_MACH = 0x20
NEWEST_ABI_VERSION = 4
_HSA_VERSIONS = Enum({number: f"V{number + 2}" for number in range(NEWEST_ABI_VERSION + 1)})


class _Processors(Enum):
    """Takes any of a processor's names."""

    def __init__(self, first: int) -> None:
        gpus = ((gpu.mach, gpu) for gpu in all_gpus() if gpu.mach is not None and gpu.mach >= first)
        choices = (Choice(mach, gpu.name, ", ".join(gpu.aliases)) for mach, gpu in gpus)
        super().__init__(choices, hexadecimal=True)

    def parse(self, text: str, width: int) -> int:
        try:
            return super().parse(text, width)
        except EditError as refusal:
            try:
                mach = find_gpu(text).mach
            except CalviewError:
                mach = None
            if mach is None or ":" in text:
                raise refusal from None
            return mach


def flags_form(header: Header) -> FlagsForm:
    if header.EI_OSABI != OSABI_HSA:
        # AMD's PAL files have had the two-bit form since 2020, while LLVM writes the one-bit form under the same ABI.
        return "v4" if header.e_flags & 0xC00 else "v3"
    forms: tuple[FlagsForm, ...] = ("v2", "v3", "v4", "v4", "v6")
    return forms[min(header.EI_ABIVERSION, len(forms) - 1)]


def is_before_2018(header: Header) -> bool:
    """Until then, the low byte of a 64-bit file held flags or an architecture, never a processor."""
    return bool(header.EI_CLASS == 2 and header.e_flags & 0xFF < _FIRST_GCN_MACH)


def stated_processor(header: Header) -> Gpu | None:
    return None if is_before_2018(header) else gpu_by_mach(header.e_flags & 0xFF)


def target_of(header: Header, gpu: Gpu) -> Target:
    flags = header.e_flags
    if flags_form(header) in ("v4", "v6"):
        stated = {"xnack": SETTINGS[flags >> 8 & 3], "sramecc": SETTINGS[flags >> 10 & 3]}
        if header.EI_OSABI == OSABI_PAL:
            # PAL writes "off" for a feature that the GPU does not have.
            stated |= {name: "unsupported" for name in stated.keys() - gpu.features if stated[name] == "off"}
        return Target(gpu, stated["xnack"], stated["sramecc"])

    def setting(feature: str, bit: int) -> Setting:
        if feature not in gpu.features:
            return "unsupported"
        return "on" if flags >> bit & 1 else "off"

    return Target(gpu, setting("xnack", 8), setting("sramecc", 9))


def _setting(name: str, low: int, wide: bool, about: str) -> BitField:
    codec = Enum(dict(enumerate(SETTINGS if wide else ("off", "on"))))
    return BitField(name, bits(low, low + wide), about, codec, LLVM, (f"EF_AMDGPU_FEATURE_{name.upper()}",))


@cache
def header_record(layout: Layout, form: FlagsForm, before_2018: bool, osabi: int) -> Record[Header]:
    wide = form in ("v4", "v6")
    about = "The processor that the code is for."
    fields = [
        BitField(
            "processor",
            bits(0, 7),
            about,
            _Processors(_FIRST_GCN_MACH * layout.is_64),
            LLVM,
            ("EF_AMDGPU_MACH", "mach"),
        ),
        _setting("xnack", 8, wide, "Whether the code needs, forbids or tolerates retries after a page fault."),
        _setting("sramecc", 9 + wide, wide, "Whether the code needs, forbids or tolerates ECC on the SRAM."),
    ]
    if form == "v6":
        about = "For a generic processor, which revision of it is meant. Otherwise 0."
        fields.append(
            BitField("generic_version", bits(24, 31), about, origin=LLVM, aliases=("EF_AMDGPU_GENERIC_VERSION",))
        )
    if before_2018:
        about = (
            "No processor. The HSAIL finalizer put xnack (1) and a trap handler (2) here, and LLVM before 2018 "
            "wrote 0, or 2 for GCN. The ISA note names the GPU."
        )
        fields[0] = fields[0]._replace(about=about)
    record = layout.header.replacing(e_flags={"bits": tuple(fields), "about": "The target that the code is for."})
    return record.replacing(EI_ABIVERSION={"codec": _HSA_VERSIONS}) if osabi == OSABI_HSA else record
