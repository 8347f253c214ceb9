"""The rows of ELF's tables, as plain values."""

from typing import NamedTuple


class Header(NamedTuple):
    EI_CLASS: int
    EI_DATA: int
    EI_VERSION: int
    EI_OSABI: int
    EI_ABIVERSION: int
    e_type: int
    e_machine: int
    e_version: int
    e_entry: int
    e_phoff: int
    e_shoff: int
    e_flags: int
    e_ehsize: int
    e_phentsize: int
    e_phnum: int
    e_shentsize: int
    e_shnum: int
    e_shstrndx: int


class Phdr(NamedTuple):
    p_type: int
    p_flags: int
    p_offset: int
    p_vaddr: int
    p_paddr: int
    p_filesz: int
    p_memsz: int
    p_align: int


class Shdr(NamedTuple):
    sh_name: int = 0
    sh_type: int = 0
    sh_flags: int = 0
    sh_addr: int = 0
    sh_offset: int = 0
    sh_size: int = 0
    sh_link: int = 0
    sh_info: int = 0
    sh_addralign: int = 0
    sh_entsize: int = 0


class Sym(NamedTuple):
    st_name: int
    st_info: int
    st_other: int
    st_shndx: int
    st_value: int
    st_size: int


class Rela(NamedTuple):
    r_offset: int
    r_info: int
    r_addend: int = 0


class Dyn(NamedTuple):
    d_tag: int
    d_val: int


class Nhdr(NamedTuple):
    namesz: int
    descsz: int
    type: int


class Section(NamedTuple):
    number: int
    name: str
    offset: int
    """In the source, not in the ELF file."""
    size: int
    """Bytes in the file: none for SHT_NOBITS."""
    header: Shdr
    header_offset: int | None
    """None for a section that was inferred from the segments."""

    @property
    def end(self) -> int:
        return self.offset + self.size


class Segment(NamedTuple):
    number: int
    offset: int
    size: int
    header: Phdr
    header_offset: int


class Symbol(NamedTuple):
    name: str
    entry: Sym
    entry_offset: int

    @property
    def type(self) -> int:
        return self.entry.st_info & 15


class Placed(NamedTuple):
    """A symbol, and where its bytes start in the source."""

    offset: int
    symbol: Symbol
    section: Section


class Extent(NamedTuple):
    """Where a table of headers lies, by the ELF header's account."""

    offset: int
    rows: int
