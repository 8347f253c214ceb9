"""ELF's records, for each class, byte order and machine."""

from functools import cached_property, lru_cache

from calview.core.bitfields import BitField, Origin, bits
from calview.core.codecs import HEX, OFFSET, SIGNED, Enum
from calview.core.field_types import U8, FieldType, raw_bytes
from calview.core.records import Field, Record
from calview.formats.elf import constants
from calview.formats.elf.rows import Dyn, Header, Nhdr, Phdr, Rela, Shdr, Sym

ELF = Origin("ELF", "standard")

IDENT = (
    Field("EI_MAG", raw_bytes(4), "Marks an ELF file: 7F, then the letters ELF."),
    Field("EI_CLASS", U8, "Whether offsets and addresses have 32 or 64 bits.", constants.CLASS),
    Field("EI_DATA", U8, "The byte order of every number that follows.", constants.DATA),
    Field("EI_VERSION", U8, "The version of ELF, which is always 1."),
    Field("EI_OSABI", U8, "The runtime that the file is meant for.", constants.OSABI),
    Field("EI_ABIVERSION", U8, "The version of that runtime's format."),
    Field("EI_PAD", raw_bytes(7), "Unused, and meant to be zero."),
)


class Layout:
    def __init__(self, is_64: bool, is_big_endian: bool, machine: int) -> None:
        self.is_64 = is_64
        self._order = ">" if is_big_endian else "<"
        self.machine = machine
        self.half, self.word = self._integer("H"), self._integer("L")
        self.address = self._integer("Q" if is_64 else "L")
        self.signed = self._integer("q" if is_64 else "l")

    def _integer(self, code: str) -> FieldType:
        return FieldType(self._order, code)

    @cached_property
    def header(self) -> Record[Header]:
        return Record(
            *IDENT,
            Field("e_type", self.half, "Whether the file is linked, and how.", constants.FILE_TYPE),
            Field("e_machine", self.half, "The kind of processor that the file is for.", Enum(constants.MACHINES)),
            Field("e_version", self.word, "The version of ELF, which is always 1."),
            Field("e_entry", self.address, "The address at which a program starts.", OFFSET),
            Field("e_phoff", self.address, "Where the program headers start, or 0 if there are none.", OFFSET),
            Field("e_shoff", self.address, "Where the section headers start, or 0 if there are none.", OFFSET),
            Field("e_flags", self.word, "Flags whose meaning depends on the processor.", HEX),
            Field("e_ehsize", self.half, "Bytes in this header."),
            Field("e_phentsize", self.half, "Bytes in one program header."),
            Field("e_phnum", self.half, "How many program headers there are."),
            Field("e_shentsize", self.half, "Bytes in one section header."),
            Field("e_shnum", self.half, "How many section headers there are."),
            Field("e_shstrndx", self.half, "The index of the section that holds the sections' names."),
            row=Header,
            origin=ELF,
        )

    @cached_property
    def segment(self) -> Record[Phdr]:
        types = Enum(constants.SEGMENT_TYPES | constants.MACHINE_SEGMENT_TYPES.get(self.machine, {}))
        flags = Field(
            "p_flags", self.word, "What may be done with the segment's memory.", OFFSET, constants.SEGMENT_FLAGS
        )
        return Record(
            Field("p_type", self.word, "What the segment is for.", types),
            *([flags] if self.is_64 else []),
            Field("p_offset", self.address, "Where the segment starts in the ELF file.", OFFSET),
            Field("p_vaddr", self.address, "The address at which it is loaded.", OFFSET),
            Field("p_paddr", self.address, "Its physical address, which loaders ignore.", OFFSET),
            Field("p_filesz", self.address, "Its size in the file, in bytes."),
            Field("p_memsz", self.address, "Its size in memory, in bytes."),
            *([] if self.is_64 else [flags]),
            Field("p_align", self.address, "The alignment of its address and offset."),
            row=Phdr,
            origin=ELF,
        )

    @cached_property
    def section(self) -> Record[Shdr]:
        return Record(
            Field("sh_name", self.word, "Where the section's name starts in the table of names.", OFFSET),
            Field("sh_type", self.word, "What the section holds.", constants.SECTION_TYPE),
            Field("sh_flags", self.address, "How the section is linked and loaded.", OFFSET, constants.SECTION_FLAGS),
            Field("sh_addr", self.address, "The address at which it is loaded, or 0.", OFFSET),
            Field("sh_offset", self.address, "Where it starts in the ELF file.", OFFSET),
            Field("sh_size", self.address, "Its size in bytes."),
            Field("sh_link", self.word, "The index of a related section, such as a symbol table's strings."),
            Field("sh_info", self.word, "For symbols, the first that is not local; for relocations, their section."),
            Field("sh_addralign", self.address, "The alignment of its address; 0 and 1 mean none."),
            Field("sh_entsize", self.address, "Bytes in one entry, if it is a table."),
            row=Shdr,
            origin=ELF,
        )

    @cached_property
    def symbol_types(self) -> Enum:
        general = {choice.code: choice.name for choice in constants.SYMBOL_TYPE.choices(4)}
        return Enum(general | constants.MACHINE_SYMBOL_TYPES.get(self.machine, {}))

    @cached_property
    def symbol(self) -> Record[Sym]:
        info = (
            BitField("type", bits(0, 3), "What the symbol stands for.", self.symbol_types),
            BitField("binding", bits(4, 7), "Whether other files can refer to it.", constants.SYMBOL_BINDING),
        )
        other = (BitField("visibility", bits(0, 1), "Who sees it after linking.", constants.SYMBOL_VISIBILITY),)
        place = (
            Field("st_value", self.address, "Its address, or in an unlinked file its offset in its section.", OFFSET),
            Field("st_size", self.address, "The size in bytes of what it stands for, or 0 if that is not stated."),
        )
        kind = (
            Field("st_info", U8, "The symbol's type and binding.", HEX, info),
            Field("st_other", U8, "The symbol's visibility.", HEX, other),
            Field("st_shndx", self.half, "The index of its section.", Enum(constants.SPECIAL_SECTIONS)),
        )
        name = Field("st_name", self.word, "Where the symbol's name starts in the string table.", OFFSET)
        return Record(name, *(kind + place if self.is_64 else place + kind), row=Sym, origin=ELF)

    @cached_property
    def relocation_fields(self) -> tuple[BitField, BitField]:
        split, top = (32, 63) if self.is_64 else (8, 31)
        types = Enum(constants.RELOCATION_TYPES.get(self.machine, {}))
        return (
            BitField("type", bits(0, split - 1), "How the value to write is worked out.", types),
            BitField("symbol", bits(split, top), "The index of the symbol that the value comes from."),
        )

    @cached_property
    def rel(self) -> Record[Rela]:
        return Record(
            Field("r_offset", self.address, "The place to patch: an address, or an offset in its section.", OFFSET),
            Field("r_info", self.address, "The relocation's type and symbol.", HEX, self.relocation_fields),
            row=Rela,
            origin=ELF,
        )

    @cached_property
    def rela(self) -> Record[Rela]:
        addend = Field("r_addend", self.signed, "Added to the value.", SIGNED)
        return Record(*self.rel.fields, addend, row=Rela, origin=ELF)

    @cached_property
    def dynamic(self) -> Record[Dyn]:
        return Record(
            Field("d_tag", self.address, "What this entry tells the loader.", constants.DYNAMIC_TAG),
            Field("d_val", self.address, "An address, a size or flags, as the tag says.", OFFSET),
            row=Dyn,
            origin=ELF,
        )

    @cached_property
    def note(self) -> Record[Nhdr]:
        return Record(
            Field("namesz", self.word, "Bytes in the owner's name, with its NUL."),
            Field("descsz", self.word, "Bytes in the payload."),
            Field("type", self.word, "The kind of note. Its meaning depends on the owner."),
            row=Nhdr,
            origin=ELF,
        )


layout_for = lru_cache(maxsize=32)(Layout)
