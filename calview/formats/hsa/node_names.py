"""Tells, without making a node, that nothing in an HSA code object has some name.

A selector with a typing mistake would otherwise decode all of a library. A test holds the words here complete.
"""

import re
from functools import lru_cache

from calview.core.text import may_be_spelt
from calview.formats.elf import constants
from calview.formats.elf.notes import GNU_NOTES
from calview.formats.hsa.amdgpu_elf import METADATA, AmdGpuElf
from calview.formats.hsa.descriptor import record_for
from calview.formats.model.demangling import plain_name
from calview.gpu.processors import Gpu

_STRUCTURE = """
    kernels vgprs gprs sgprs lds scratch descriptor metadata code between header program_headers section_headers
    contents notes note_header owner payload marker bytes gap error symbol section note bit bits_ none true false
"""
_NUMBERED = re.compile(r"(?:symbol|section|note|bits?_?)\d[\d_]*")
_OFFSET = re.compile("0x[0-9a-f]+")
# What a demangler writes that the mangled name does not spell out.
_DEMANGLED = """
    void bool char wchar signed unsigned short int long float double half bfloat decimal complex imaginary fract accum
    sat bitint const volatile restrict auto decltype nullptr vector pixel true false null ull anonymous namespace
    unnamed lambda type operator new delete sizeof alignof typeid noexcept throw static dynamic reinterpret cast this
    std allocator basic string traits istream ostream iostream abi clone template typename requires friend enable if
    struct class union enum literal block invocation function for in default arg thunk virtual non to guard variable
"""
_PLAIN = re.compile(r"[\w.$]+")
_FIXSTR, _LONGEST_FIXSTR = 0xA0, 31
# MessagePack's markers for a list, with its length after them. After CC or D9 such a byte is a number or a length.
_LONG_LIST = re.compile(rb"\xdc(?<![\xcc\xd9].)(?=(..))|\xdd(?<![\xcc\xd9].)(?=(....))", re.DOTALL)
_INTEGERS = {b"\xcd": 2, b"\xce": 4, b"\xcf": 8, b"\xd1": 2, b"\xd2": 4, b"\xd3": 8}
_SMALL_NUMBERS, _MOST_DIGITS, _SMALLEST_ROW = 256, 20, 8
_DESCRIPTOR_SUFFIX = ".kd"


def may_be_named(elf: AmdGpuElf, name: str, *, is_whole: bool) -> bool:
    """False only if the lower-case `name` is no node's name, or without `is_whole` no part of one."""
    kinds = [elf.note_kind(note.owner, note.type) for note in elf.notes]
    is_usual = all(kind is None or kind is METADATA or kind in GNU_NOTES.values() for kind in kinds)
    if not (is_usual and name.isascii() and elf.gpu and not elf.gpu.is_terascale and elf.envelope is None):
        return True
    layout = elf.layout
    records = (layout.segment, layout.section, layout.symbol, layout.rela, layout.dynamic, layout.note)
    own = _own_names(elf.gpu, *(record.vocabulary for record in (elf.header_record(), *records)))
    strings, payloads = _strings_of(elf), [payload.lower() for payload in elf.payloads(METADATA)]
    if not (is_whole and _PLAIN.fullmatch(name)):
        is_in_metadata = any(name.encode() in payload for payload in payloads)
        return is_in_metadata or may_be_spelt(name, own + _DEMANGLED + strings)
    if f"\n{name}\n" in own or _NUMBERED.fullmatch(name) or (_OFFSET.fullmatch(name) and int(name, 16) < elf.size):
        return True
    if name.isdigit() and len(name) <= _MOST_DIGITS and _may_be_an_index(elf, int(name)):
        return True
    endings = (f"{name}\0", f"{name}{_DESCRIPTOR_SUFFIX}\0", f"{len(name)}{name}")
    if name in strings and any(ending in strings for ending in endings) and name in _spellings_in(elf):
        return True
    holding = [payload for payload in payloads if name.encode() in payload]
    return any(_has_string(payload, text) for payload in holding for text in (name, name + _DESCRIPTOR_SUFFIX))


def _may_be_an_index(elf: AmdGpuElf, number: int) -> bool:
    """Of a row in a table or an item in a list of the metadata, or a key there."""
    tables = elf.tables.sections_of_type(constants.SHT_REL, constants.SHT_RELA, constants.SHT_DYNAMIC)
    if number < max(_SMALL_NUMBERS, len(elf.tables.segments), *(table.size // _SMALLEST_ROW for table in tables)):
        return True
    stored = [marker + number.to_bytes(size) for marker, size in _INTEGERS.items() if not number >> 8 * size]
    for payload in elf.payloads(METADATA):
        lengths = (int.from_bytes(marker[1] or marker[2]) for marker in _LONG_LIST.finditer(payload))
        if any(form in payload for form in stored) or any(length > number for length in lengths):
            return True
    return False


def _strings_of(elf: AmdGpuElf) -> str:
    """The names of all sections and symbols, each followed by NUL."""
    tables = elf.tables
    links = {table.header.sh_link for table in tables.sections_of_type(constants.SHT_SYMTAB, constants.SHT_DYNSYM)}
    parts = [tables.read(strings.offset, strings.size) for strings in filter(None, map(tables.section, links))]
    parts += (section.name.encode(errors="replace") for section in tables.sections)
    return b"\0".join([*parts, b""]).lower().decode("latin-1")


def _spellings_in(elf: AmdGpuElf) -> set[str]:
    tables = elf.tables
    lists = map(tables.symbols_of, tables.sections_of_type(constants.SHT_SYMTAB, constants.SHT_DYNSYM))
    names = {section.name for section in tables.sections} | {symbol.name for symbols in lists for symbol in symbols}
    stems = {name.removesuffix(_DESCRIPTOR_SUFFIX) for name in names}
    return {name.lower() for name in (*names, *stems, *map(plain_name, stems))}


def _has_string(payload: bytes, text: str) -> bool:
    """In MessagePack, the byte before a string gives its length."""
    lengths = [len(text) & 0xFF, *([_FIXSTR | len(text)] if len(text) <= _LONGEST_FIXSTR else [])]
    return any(bytes([length]).lower() + text.encode() in payload for length in lengths)


@lru_cache(maxsize=64)
def _own_names(gpu: Gpu, *vocabularies: str) -> str:
    """Those that calview gives, each between two line breaks."""
    from calview.isa.gcn import has_table, instruction_set
    from calview.isa.gcn.fields import field_names

    descriptors = (record_for(gpu, wave32).vocabulary for wave32 in (False, True))
    mnemonics = instruction_set(gpu.name).opcodes.by_mnemonic if has_table(gpu.name) else ()
    notes = (kind.name for kind in (METADATA, *GNU_NOTES.values()))
    names = " ".join((_STRUCTURE, field_names(), *vocabularies, *descriptors, *mnemonics, *notes))
    return "\n".join(("", *names.lower().split(), ""))
