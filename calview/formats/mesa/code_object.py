"""A code object for Mesa."""

from calview.formats.hsa.amdgpu_elf import AmdGpuElf


class MesaCodeObject(AmdGpuElf):
    about = "A code object for Mesa."
