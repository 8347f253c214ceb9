"""What a linked file's code means, by llvm-objdump and pyelftools alone: no address, and no distance."""

import re
import subprocess
from bisect import bisect_right

from elftools.elf.elffile import ELFFile

import calview
from calview.core.walking import find_all
from calview.formats.code.gcn import GcnCode
from calview.reports.check import check_document
from tests.analysis.compiling import linked, new_file
from tests.support import run, tool

_ROW = re.compile(r"^\t(\S.*?) *// ([0-9A-F]{12}):((?: [0-9A-F]{8})+)", re.M)


class Meaning:
    def __init__(self, path):
        with open(path, "rb") as file:
            elf = ELFFile(file)
            symbols = [one for one in elf.get_section_by_name(".symtab").iter_symbols() if one["st_size"]]
            self.symbols = sorted((one["st_value"], one["st_size"], one.name) for one in symbols)
            names = [one.name for one in symbols if one["st_info"]["type"] == "STT_FUNC"]
            dynamic = elf.get_section_by_name(".dynsym")
            assert {
                (one["st_value"], one["st_size"], one.name) for one in dynamic.iter_symbols() if one["st_size"]
            } <= {*self.symbols}
            table = elf.get_section_by_name(".rela.dyn")
            relocations = list(table.iter_relocations()) if table else []
            self.slots = {
                one["r_offset"]: dynamic.get_symbol(one["r_info_sym"]).name or one["r_addend"] for one in relocations
            }
            descriptors = {
                name: (start, self._loaded(elf, start + 16, 8))
                for start, _, name in self.symbols
                if name.endswith(".kd")
            }
            rows = [
                (int(at, 16), text, words.split())
                for text, at, words in _ROW.findall(run("llvm-objdump-22", "-d", path))
            ]
            for at, _, words in rows:
                assert self._loaded(elf, at, 4) == bytes.fromhex(words[0])[::-1]
        extents = {name: range(start, start + size) for start, size, name in self.symbols if name in names}
        self.rows = {name: [row for row in rows if row[0] in extent] for name, extent in extents.items()}
        self.places = {row[0]: (name, index) for name, own in self.rows.items() for index, row in enumerate(own)}
        self.code = {name: list(self._read(own)) for name, own in self.rows.items()}
        entries = {
            name: start + int.from_bytes(data, "little", signed=True) for name, (start, data) in descriptors.items()
        }
        assert all(entry % 256 == 0 for entry in entries.values())
        self.entries = {name: self.place(entry) for name, entry in entries.items()}
        self.pointers = sorted(str(self.place(slot)) for slot in self.slots)

    @staticmethod
    def _loaded(elf, address, size):
        """Through the segments, as a loader sees it."""
        elf.stream.seek(next(elf.address_offsets(address, size)))
        return elf.stream.read(size)

    def place(self, address):
        if held := self.slots.get(address):
            return "slot of", held if isinstance(held, str) else self.place(held)
        start, size, name = self.symbols[bisect_right(self.symbols, (address + 1,)) - 1]
        return self.places.get(address) or ((name, address - start) if address < start + size else None)

    def _read(self, rows):
        base = distance = None
        for at, text, words in rows:
            stem = text.rpartition(" ")[0]
            if text.startswith(("s_branch", "s_cbranch")):
                yield stem, self.place(at + 4 + 4 * ((int(words[0][4:], 16) ^ 0x8000) - 0x8000))
            elif len(words) == 3 and text.startswith(("s_add_pc_i64", "s_add_nc_u64") if base else "s_add_pc_i64"):
                distance = int.from_bytes(bytes.fromhex(words[2] + words[1]), signed=True)
                yield stem, self.place((at + 12 if "_pc_" in stem else base) + distance)
                base = None
            elif base and len(words) == 2 and text.startswith(("s_add_u32", "s_add_co_u32")):
                distance = (int(words[1], 16) ^ 1 << 31) - (1 << 31)
                yield stem, self.place(base + distance)
            elif base and text.startswith(("s_addc_u32", "s_add_co_ci_u32")):
                yield stem, int(words[1], 16) == distance >> 32 & 0xFFFFFFFF
                base = None
            else:
                base = at + 4 if text.startswith(("s_getpc", "s_get_pc")) else base
                yield text, None


def listings(document):
    return [code for code in find_all(document.root, GcnCode) if code.instruction_set and not code.is_minor]


def saved(document, *, link=False):
    path = document.save(new_file(".o" if link else ".hsaco"))
    readelf = subprocess.run([tool("llvm-readelf-22"), "--all", path], capture_output=True, text=True, errors="replace")
    assert (readelf.returncode, readelf.stderr) == (0, "")
    return linked(path) if link else path


def complaints(path):
    findings = check_document(calview.open(path).root)
    return {(finding.rule, finding.severity) for finding in findings if finding and finding.severity != "note"}
