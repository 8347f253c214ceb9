"""A PAL code object."""

from calview.formats.hsa.amdgpu_elf import AmdGpuElf


class PalCodeObject(AmdGpuElf):
    about = "A PAL code object."
