"""A CAL image's dictionary of encodings as plain values, beside the tables that any ELF file has."""

from functools import cached_property

from calview.formats.cal.layout import DICTIONARY_ENTRY, PT_ENCODING_DICTIONARY, DictionaryEntry
from calview.formats.elf.rows import Segment
from calview.formats.elf.tables import ElfTables
from calview.gpu.cal_machines import cal_machine
from calview.gpu.processors import Gpu

MOST_ENCODINGS = 256


class CalTables(ElfTables):
    @cached_property
    def dictionary_segment(self) -> Segment | None:
        return next((one for one in self.segments if one.header.p_type == PT_ENCODING_DICTIONARY), None)

    @cached_property
    def dictionary(self) -> list[DictionaryEntry]:
        segment = self.dictionary_segment
        data = self.read(segment.offset, segment.size) if segment else b""
        return DICTIONARY_ENTRY.unpack_all(data[: MOST_ENCODINGS * DICTIONARY_ENTRY.size])

    def known_gpus(self, *, il: bool = False, presumed: bool = False) -> list[Gpu]:
        """What the dictionary names. IL names at most a family. Numbers that are only presumed count apart."""
        machines = filter(None, (cal_machine(entry.d_machine) for entry in self.dictionary))
        fitting = (one for one in machines if (one.kind != "code", one.is_presumed) == (il, presumed))
        return [machine.gpu for machine in fitting if machine.gpu]
