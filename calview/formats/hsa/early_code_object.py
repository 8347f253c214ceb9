"""An HSA code object V1 or V2."""

from calview.formats.hsa.amdgpu_elf import AmdGpuElf


class EarlyCodeObject(AmdGpuElf):
    about = "An HSA code object V1 or V2."
