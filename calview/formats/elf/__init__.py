"""ELF as such. The AMD formats are subclasses of `ElfFile` that know more about some parts."""
