"""ELF's numbers and their names, from the System V gABI and LLVM's ELF.h."""

from calview.core.bitfields import BitField, bits
from calview.core.codecs import Enum

ET_REL = 1
PT_LOAD, PT_DYNAMIC, PT_NOTE = 1, 2, 4
SHT_NULL, SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_DYNAMIC = 0, 1, 2, 3, 4, 6
SHT_NOTE, SHT_NOBITS, SHT_REL, SHT_DYNSYM = 7, 8, 9, 11
SHF_ALLOC, SHF_EXECINSTR, SHF_COMPRESSED = 2, 4, 0x800
SHN_LORESERVE, SHN_XINDEX = 0xFF00, 0xFFFF
PN_XNUM = 0xFFFF
STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_SECTION, STT_AMDGPU_HSA_KERNEL = 0, 1, 2, 3, 10
DT_HASH, DT_STRTAB, DT_SYMTAB, DT_STRSZ = 4, 5, 6, 10
EM_AMDGPU = 224


def numbered(prefix: str, names: str, first: int = 0) -> dict[int, str]:
    """Names for consecutive numbers. `-` skips one."""
    return {number: prefix + name for number, name in enumerate(names.split(), first) if name != "-"}


CLASS = Enum(numbered("ELFCLASS", "NONE 32 64"))
DATA = Enum(numbered("ELFDATA", "NONE 2LSB 2MSB"))
OSABI = Enum(
    numbered("ELFOSABI_", "NONE HPUX NETBSD GNU - - SOLARIS AIX IRIX FREEBSD TRU64 MODESTO OPENBSD")
    | numbered("ELFOSABI_", "AMDGPU_HSA AMDGPU_PAL AMDGPU_MESA3D", 64)
    | {100: "ELFOSABI_CALIMAGE", 255: "ELFOSABI_STANDALONE"}
)
FILE_TYPE = Enum(numbered("ET_", "NONE REL EXEC DYN CORE"))
MACHINES = {
    0: "EM_NONE",
    2: "EM_SPARC",
    3: "EM_386",
    8: "EM_MIPS",
    20: "EM_PPC",
    21: "EM_PPC64",
    22: "EM_S390",
    40: "EM_ARM",
    43: "EM_SPARCV9",
    62: "EM_X86_64",
    125: "EM_ATI_CALIMAGE_BINARY",
    183: "EM_AARCH64",
    190: "EM_CUDA",
    EM_AMDGPU: "EM_AMDGPU",
    243: "EM_RISCV",
    247: "EM_BPF",
    258: "EM_LOONGARCH",
}
SEGMENT_TYPES = numbered("PT_", "NULL LOAD DYNAMIC INTERP NOTE SHLIB PHDR TLS") | numbered(
    "PT_GNU_", "EH_FRAME STACK RELRO PROPERTY", 0x6474E550
)
SEGMENT_FLAGS = (
    BitField("PF_X", bits(0), "The segment may be executed."),
    BitField("PF_W", bits(1), "The segment may be written."),
    BitField("PF_R", bits(2), "The segment may be read."),
)
SECTION_TYPE = Enum(
    numbered("SHT_", "NULL PROGBITS SYMTAB STRTAB RELA HASH DYNAMIC NOTE NOBITS REL SHLIB DYNSYM")
    | numbered("SHT_", "INIT_ARRAY FINI_ARRAY PREINIT_ARRAY GROUP SYMTAB_SHNDX RELR", 14)
    | numbered("SHT_GNU_", "ATTRIBUTES HASH", 0x6FFFFFF5)
    | numbered("SHT_GNU_", "verdef verneed versym", 0x6FFFFFFD)
    | {0x6FFF4C03: "SHT_LLVM_ADDRSIG", 0x6FFF4C0B: "SHT_LLVM_OFFLOADING"}
)
SECTION_FLAGS = (
    BitField("SHF_WRITE", bits(0), "The section may be written at run time."),
    BitField("SHF_ALLOC", bits(1), "The section is loaded into memory."),
    BitField("SHF_EXECINSTR", bits(2), "The section holds machine code."),
    BitField("SHF_MERGE", bits(4), "The linker may merge equal entries."),
    BitField("SHF_STRINGS", bits(5), "The entries are strings that end in NUL."),
    BitField("SHF_INFO_LINK", bits(6), "sh_info is a section's index."),
    BitField("SHF_LINK_ORDER", bits(7), "The linker keeps the order of the sections that sh_link names."),
    BitField("SHF_GROUP", bits(9), "The section belongs to a section group."),
    BitField("SHF_TLS", bits(10), "The section holds thread-local data."),
    BitField("SHF_COMPRESSED", bits(11), "The section's data is compressed."),
)
SYMBOL_TYPE = Enum(numbered("STT_", "NOTYPE OBJECT FUNC SECTION FILE COMMON TLS"))
SYMBOL_BINDING = Enum(numbered("STB_", "LOCAL GLOBAL WEAK") | {10: "STB_GNU_UNIQUE"})
SYMBOL_VISIBILITY = Enum(numbered("STV_", "DEFAULT INTERNAL HIDDEN PROTECTED"))
SPECIAL_SECTIONS = {0: "SHN_UNDEF", 0xFFF1: "SHN_ABS", 0xFFF2: "SHN_COMMON", SHN_XINDEX: "SHN_XINDEX"}
DYNAMIC_TAG = Enum(
    numbered(
        "DT_",
        "NULL NEEDED PLTRELSZ PLTGOT HASH STRTAB SYMTAB RELA RELASZ RELAENT STRSZ SYMENT INIT FINI SONAME RPATH "
        "SYMBOLIC REL RELSZ RELENT PLTREL DEBUG TEXTREL JMPREL BIND_NOW INIT_ARRAY FINI_ARRAY INIT_ARRAYSZ "
        "FINI_ARRAYSZ RUNPATH FLAGS",
    )
    | numbered("DT_", "RELACOUNT RELCOUNT FLAGS_1 VERDEF VERDEFNUM VERNEED VERNEEDNUM", 0x6FFFFFF9)
    | {0x6FFFFEF5: "DT_GNU_HASH", 0x6FFFFFF0: "DT_VERSYM"}
)

# What a number means on one machine only.
MACHINE_SYMBOL_TYPES = {EM_AMDGPU: {STT_AMDGPU_HSA_KERNEL: "STT_AMDGPU_HSA_KERNEL"}}
MACHINE_SEGMENT_TYPES = {
    125: {0x70000002: "PT_ENCODING_DICTIONARY"},
    EM_AMDGPU: numbered("PT_AMDGPU_HSA_LOAD_", "GLOBAL_PROGRAM GLOBAL_AGENT READONLY_AGENT CODE_AGENT", 0x60000000),
}
R_AMDGPU_ABS32_LO, R_AMDGPU_ABS32_HI, R_AMDGPU_ABS64, R_AMDGPU_REL32, R_AMDGPU_REL64, R_AMDGPU_ABS32 = range(1, 7)
R_AMDGPU_GOTPCREL, R_AMDGPU_RELATIVE64, R_AMDGPU_REL16 = 7, 13, 14
R_AMDGPU_GOTPCREL32_LO, R_AMDGPU_GOTPCREL32_HI, R_AMDGPU_REL32_LO, R_AMDGPU_REL32_HI = range(8, 12)
RELOCATION_TYPES = {
    62: numbered("R_X86_64_", "NONE 64 PC32 GOT32 PLT32 COPY GLOB_DAT JUMP_SLOT RELATIVE GOTPCREL 32 32S"),
    EM_AMDGPU: numbered(
        "R_AMDGPU_",
        "NONE ABS32_LO ABS32_HI ABS64 REL32 REL64 ABS32 GOTPCREL GOTPCREL32_LO GOTPCREL32_HI REL32_LO REL32_HI - "
        "RELATIVE64 REL16",
    ),
}
