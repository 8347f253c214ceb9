"""Laying out a whole CAL image, byte for byte as AMD's drivers do, or as Multi2Sim's compiler does."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from construct import Array, Bytes, GreedyRange, Int32ul, Rebuild, Struct, len_, this

from calview.formats.cal.layout import DICTIONARY_ENTRY, EM_CAL_IMAGE, OWNERS, PT_ENCODING_DICTIONARY, NoteType
from calview.formats.elf import constants
from calview.formats.elf.layout import layout_for

_LAYOUT = layout_for(False, False, EM_CAL_IMAGE)
_HEADER = {"EI_CLASS": 1, "EI_DATA": 1, "EI_VERSION": 1, "EI_OSABI": 100, "EI_ABIVERSION": 1}
_NOTE_ORDER = tuple(map(NoteType, (2, 3, 16, 4, 5, 6, 7, 8, 9, 10, 11, 13, 12, 1, 14, 15, 17)))
_SECTION_NAMES = b"\0.shstrtab\0.text\0.data\0.symtab\0.strtab\0"
_SECTIONS_PER_ENCODING = 4
_AMD_ORDER = ("headers", "dictionary", "names", "sections", "bodies")
_MULTI2C_ORDER = ("headers", "names", "dictionary", "bodies", "sections")
_OWNER = OWNERS[0].encode() + b"\0"


class NoteSymbol(NamedTuple):
    name: str
    note: NoteType
    entry: int


class EncodingParts(NamedTuple):
    machine: int
    stage: int
    notes: Mapping[NoteType, Sequence[int]]
    """Each note's words. A note that is left out is written empty."""
    code: bytes
    constants: bytes
    symbols: Sequence[NoteSymbol]


_WORDS = GreedyRange(Int32ul)
# Unlike ELF's, these notes are not padded.
_NOTES = GreedyRange(
    Struct(
        "namesz" / Rebuild(Int32ul, len_(this.owner)),
        "descsz" / Rebuild(Int32ul, Int32ul.sizeof() * len_(this.words)),
        "type" / Int32ul,
        "owner" / Bytes(this.namesz),
        "words" / Array(this.descsz // Int32ul.sizeof(), Int32ul),
    )
)


def pack_words(words: Sequence[int]) -> bytes:
    return bytes(_WORDS.build(words))


def unpack_words(data: bytes) -> list[int]:
    return list(struct.unpack_from(f"<{len(data) // 4}I", data))


def write_image(encodings: Sequence[EncodingParts], *, as_amd: bool = True) -> bytes:
    """AMD ends each string table with a second NUL. Multi2C does not, and puts the section headers last."""
    count = len(encodings)
    names = _SECTION_NAMES + b"\0" if as_amd else _SECTION_NAMES
    sizes = {
        "headers": _LAYOUT.header.size + (1 + 2 * count) * _LAYOUT.segment.size,
        "dictionary": count * DICTIONARY_ENTRY.size,
        "names": len(names),
        "sections": (2 + _SECTIONS_PER_ENCODING * count) * _LAYOUT.section.size,
    }
    order = _AMD_ORDER if as_amd else _MULTI2C_ORDER
    starts = dict(zip(order, accumulate((sizes.get(part, 0) for part in order), initial=0), strict=False))

    segments = [_segment(PT_ENCODING_DICTIONARY, starts["dictionary"], sizes["dictionary"])]
    sections = [_LAYOUT.section.build(), _section(".shstrtab", constants.SHT_STRTAB, starts["names"], names)]
    dictionary, bodies, offset = [], [], starts["bodies"]
    for encoding in encodings:
        notes = _NOTES.build(
            {"type": kind, "owner": _OWNER, "words": encoding.notes.get(kind, ())} for kind in _NOTE_ORDER
        )
        headers, loaded = _sections(encoding, offset + len(notes), len(sections), as_amd)
        segments.append(_segment(constants.PT_NOTE, offset, len(notes)))
        segments.append(_segment(constants.PT_LOAD, offset + len(notes), len(loaded), p_memsz=len(loaded)))
        sections += headers
        bodies.append(body := notes + loaded)
        dictionary.append(
            DICTIONARY_ENTRY.build(d_machine=encoding.machine, d_type=encoding.stage, d_offset=offset, d_size=len(body))
        )
        offset += len(body)
    header = _header(len(segments), starts["sections"] if as_amd else offset, len(sections), int(as_amd))
    parts = {"headers": [header, *segments], "dictionary": dictionary, "names": [names], "sections": sections}
    return b"".join(piece for part in order for piece in parts.get(part, bodies))


def _header(segment_count: int, sections_at: int, section_count: int, flags: int) -> bytes:
    return _LAYOUT.header.build(
        EI_MAG=b"\x7fELF",
        **_HEADER,
        e_type=2,
        e_machine=_LAYOUT.machine,
        e_version=1,
        e_phoff=_LAYOUT.header.size,
        e_shoff=sections_at,
        e_flags=flags,
        e_ehsize=_LAYOUT.header.size,
        e_phentsize=_LAYOUT.segment.size,
        e_phnum=segment_count,
        e_shentsize=_LAYOUT.section.size,
        e_shnum=section_count,
        e_shstrndx=1,
    )


def _segment(kind: int, offset: int, size: int, **more: int) -> bytes:
    return _LAYOUT.segment.build(p_type=kind, p_offset=offset, p_filesz=size, **more)


def _section(name: str, kind: int, offset: int, data: bytes, **more: int) -> bytes:
    name_at = _SECTION_NAMES.index(name.encode())
    return _LAYOUT.section.build(sh_name=name_at, sh_type=kind, sh_offset=offset, sh_size=len(data), **more)


def _sections(encoding: EncodingParts, offset: int, first_index: int, as_amd: bool) -> tuple[list[bytes], bytes]:
    """The headers of an encoding's four sections, and their contents."""
    symbols, strings = _symbol_table(encoding.symbols if as_amd else sorted(encoding.symbols, key=_uavs_first))
    table_fields = {"sh_link": first_index + 3, "sh_info": int(as_amd), "sh_entsize": _LAYOUT.symbol.size}
    headers, loaded = [], b""
    for name, kind, data, more in (
        (".text", constants.SHT_PROGBITS, encoding.code, {}),
        (".data", constants.SHT_PROGBITS, encoding.constants, {"sh_entsize": len(encoding.constants) if as_amd else 0}),
        (".symtab", constants.SHT_SYMTAB, symbols, table_fields),
        (".strtab", constants.SHT_STRTAB, strings + b"\0" if as_amd else strings, {}),
    ):
        headers.append(_section(name, kind, offset + len(loaded), data, **more))
        loaded += data
    return headers, loaded


def _uavs_first(symbol: NoteSymbol) -> tuple[int, int, str]:
    """And those of one kind by their numbers."""
    return -symbol.note, len(symbol.name), symbol.name


def _symbol_table(symbols: Iterable[NoteSymbol]) -> tuple[bytes, bytes]:
    table, strings = bytes(_LAYOUT.symbol.size), b"\0"
    for name, note, entry in symbols:
        table += _LAYOUT.symbol.build(st_name=len(strings), st_value=entry, st_shndx=note)
        strings += name.encode() + b"\0"
    return table, strings
