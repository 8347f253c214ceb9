"""The amdcl2 container."""

from calview.formats.elf.file import ElfFile


class Amdcl2Container(ElfFile):
    about = "An OpenCL 2.0 program."
