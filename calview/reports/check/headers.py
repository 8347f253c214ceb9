"""What the ROCm runtime's loader refuses in an ELF header, after ROCr's amd_hsa_code.cpp and executable.cpp."""

from collections.abc import Iterator

from calview.core.selectors import resolve
from calview.formats.elf import constants
from calview.formats.hsa import flags, notes
from calview.formats.hsa.amdgpu_elf import METADATA_NOTE, AmdGpuElf
from calview.formats.hsa.code_object import HsaCodeObject
from calview.formats.hsa.early_code_object import EarlyCodeObject
from calview.formats.metadata import packing
from calview.gpu.targets import is_in_v2
from calview.reports.check.findings import Finding, Severity

_REFUSED = "The loader will refuse the file."
_V3, _V4, _V5, _V6 = 1, 2, 3, 4
# By the minor number of amdhsa.version, the first ABI version that has it.
_FIRST_WITH_METADATA = {0: _V3, 1: _V4, 2: _V5}
_FEATURE_BITS_OF_V4 = 0xC00


def check_header(elf: AmdGpuElf) -> Iterator[Finding]:
    if mismatches := list(_check_os_abi(elf)):
        yield from mismatches
    elif elf.is_for_hsa:
        yield from _check_version(elf) if isinstance(elf, HsaCodeObject) else _check_early_version(elf)
        yield from _check_flags(elf)


def _finding(
    elf: AmdGpuElf, field: str, message: str, right: int | None = None, severity: Severity = "error"
) -> Finding:
    path = (resolve(elf, f"header/{field}") or elf).path
    return Finding(path, severity, message, () if right is None else ((path, str(right)),), "header")


def _root_keys(elf: AmdGpuElf) -> set[str]:
    """Of the MessagePack metadata, whichever runtime the header says that it is for."""
    if isinstance(elf, HsaCodeObject):
        documents = elf.metadata
    else:
        found = (note for note in elf.notes if (note.owner, note.type) == METADATA_NOTE)
        documents = [packing.load(elf.tables.read(note.payload_offset, note.payload_size)) for note in found]
    return {str(key) for document in documents if isinstance(document, dict) for key in document}


def _check_os_abi(elf: AmdGpuElf) -> Iterator[Finding]:
    header, keys = elf.tables.header, _root_keys(elf)
    osabi = header.EI_OSABI
    if "amdhsa.kernels" in keys and osabi != flags.OSABI_HSA:
        message = f"EI_OSABI is {osabi}, but the metadata is for HSA, which is {flags.OSABI_HSA}. {_REFUSED}"
        yield _finding(elf, "EI_OSABI", message, flags.OSABI_HSA)
    elif "amdpal.pipelines" in keys and "amdhsa.kernels" not in keys and osabi != flags.OSABI_PAL:
        message = f"EI_OSABI is {osabi}, but the metadata is for PAL, which is {flags.OSABI_PAL}. {_REFUSED}"
        yield _finding(elf, "EI_OSABI", message, flags.OSABI_PAL)
    elif osabi not in (0, flags.OSABI_HSA, flags.OSABI_PAL, flags.OSABI_MESA):
        yield _finding(elf, "EI_OSABI", f"EI_OSABI is {osabi}, which is none of HSA, PAL and Mesa. {_REFUSED}")
    elif (
        osabi != flags.OSABI_HSA
        and header.e_type != constants.ET_REL
        and elf.payloads(notes.HSA_NOTES[notes.VERSION_NOTE])
    ):
        message = f"EI_OSABI is {osabi}, but the notes are for HSA, which is {flags.OSABI_HSA}. {_REFUSED}"
        yield _finding(elf, "EI_OSABI", message, flags.OSABI_HSA)
    elif "amdhsa.kernels" in keys and not header.EI_ABIVERSION:
        message = f"EI_ABIVERSION is 0, which is V2, but the metadata is that of V3 or later. {_REFUSED}"
        yield _finding(elf, "EI_ABIVERSION", message)


def _check_version(elf: HsaCodeObject) -> Iterator[Finding]:
    version = elf.tables.header.EI_ABIVERSION
    said = f"EI_ABIVERSION is {version}, which is V{version + 2}"
    if version > flags.NEWEST_ABI_VERSION:
        message = (
            f"EI_ABIVERSION is {version}, but the newest that the ROCm runtime knows is 4, which is V6. {_REFUSED}"
        )
        yield _finding(elf, "EI_ABIVERSION", message)
        return
    kernels = (placed.symbol.type == constants.STT_AMDGPU_HSA_KERNEL for placed in elf.tables.placed_symbols)
    if not elf.descriptors and any(kernels):
        yield _finding(elf, "EI_ABIVERSION", f"{said}, but the kernels are those of V2. The loader will find none.", 0)
    if version == _V3 and elf.tables.header.e_flags & _FEATURE_BITS_OF_V4:
        message = f"{said}, but e_flags has the feature bits of V4 and later, which the loader will misread."
        yield _finding(elf, "EI_ABIVERSION", message)
    for document in elf.metadata[:1]:
        stated = document.get("amdhsa.version") if isinstance(document, dict) else None
        if isinstance(stated, list) and len(stated) == 2 and all(type(number) is int for number in stated):
            yield from _check_metadata_version(elf, said, version, *stated)


def _check_metadata_version(elf: HsaCodeObject, said: str, version: int, major: int, minor: int) -> Iterator[Finding]:
    """Assembly often keeps an older number than its header's, which no runtime minds."""
    first = _FIRST_WITH_METADATA.get(minor) if major == 1 else None
    if first is None:
        message = (
            f"amdhsa.version is {major}.{minor}, which no code object up to V6 has. A runtime may misread the rest."
        )
        yield _finding(elf, "EI_ABIVERSION", message, severity="warning")
    elif version < first:
        message = (
            f"{said}, but amdhsa.version is {major}.{minor}, which came with V{first + 2}. "
            "A runtime that goes by the header will lay out the hidden arguments wrongly."
        )
        yield _finding(elf, "EI_ABIVERSION", message, first, "warning")


def _check_early_version(elf: AmdGpuElf) -> Iterator[Finding]:
    if not isinstance(elf, EarlyCodeObject) or any(part.error for part in elf.children):
        return
    stated = elf.payloads(notes.HSA_NOTES[notes.VERSION_NOTE])
    if not stated or int.from_bytes(stated[0][:4], "little") > 2:
        message = f"EI_ABIVERSION is 0, which is V1 or V2, but no note says which of the two. {_REFUSED}"
        yield _finding(elf, "EI_ABIVERSION", message)
    elif not elf.payloads(notes.ISA):
        yield _finding(
            elf, "EI_ABIVERSION", f"{elf.format} names its GPU in an ISA note, but there is none. {_REFUSED}"
        )
    elif elf.isa_version is None or not is_in_v2(elf.isa_version.gpu):
        what = (
            f"is that of {elf.isa_version.gpu.name}, which needs V3" if elf.isa_version else "is that of no known GPU"
        )
        yield _finding(elf, "EI_ABIVERSION", f"The version in the ISA note {what}. {_REFUSED}")


def _check_flags(elf: AmdGpuElf) -> Iterator[Finding]:
    header = elf.tables.header
    gpu = flags.stated_processor(header)
    if gpu is None or not header.EI_ABIVERSION:
        return
    if not elf.layout.is_64:
        yield _finding(elf, "EI_CLASS", f"EI_CLASS is 1, but from V3 on a code object has 64 bits. {_REFUSED}")
    if gpu.name == "gfx800":
        message = f"The number of gfx800 is reserved: Iceland and Tonga are gfx802. {_REFUSED}"
        yield _finding(elf, "e_flags/processor", message)
    for feature in sorted({"xnack", "sramecc"} - gpu.features):
        field = resolve(elf, f"header/e_flags/{feature}")
        if field and field.value and field.summary in ("on", "off"):
            message = f"e_flags has {feature} {field.summary}, but {gpu.name} has no such setting. {_REFUSED}"
            yield _finding(elf, f"e_flags/{feature}", message, 0)
    if "generic" in gpu.features and header.EI_ABIVERSION < _V6:
        message = f"{gpu.name} needs code object V6, and this is V{header.EI_ABIVERSION + 2}. {_REFUSED}"
        yield _finding(elf, "EI_ABIVERSION", message, _V6 if header.EI_ABIVERSION == _V5 else None)
    elif "generic" in gpu.features and not header.e_flags >> 24:
        message = f"generic_version is 0, but the versions of {gpu.name} count from 1. {_REFUSED}"
        yield _finding(elf, "e_flags/generic_version", message, 1)
