"""CAL images for tests: made from specs, found in the corpus, and read by pyelftools."""

import io
import struct

from elftools.elf.elffile import ELFFile

import calview
from calview.core.walking import find_all
from calview.formats.cal.encoding import Encoding
from tests.support import corpus_files
from tests.trees import open_data

END_PROGRAM = 0xBF810000
GCN = {"gpu": "tahiti", "stage": "compute", "vgprs": 5, "sgprs": 12, "code": [END_PROGRAM]}
EVERGREEN = {"gpu": "cypress", "stage": "compute", "gprs": 5, "code": [0, 0x00200000]}
PIXEL = {"gpu": "rv770", "stage": "pixel", "gprs": 5, "outputs": [0], "code": [0, 0x00200000]}
WITH_IL = {"il": {"code": [0, 0x00030200, 0x28]}, "uavs": [11], "symbols": True}

_AMD_CONTAINERS = "ocl12-*-drv*"
CONTAINERS = (_AMD_CONTAINERS, "tool-*-ocl12-*")
AMD_FILES = corpus_files("cal-*", _AMD_CONTAINERS)
ALL_FILES = corpus_files("cal-*", *CONTAINERS)


def built(spec, **changes):
    return open_data(calview.build(spec | changes))


def encodings(document):
    return list(find_all(document.root, Encoding))


def images_by_pyelftools(data):
    """The bytes of each CAL image, in a container or bare."""
    elf = ELFFile(io.BytesIO(data))
    if elf.num_segments():
        return [data]
    symbols = [
        symbol for symbol in elf.get_section_by_name(".symtab").iter_symbols() if symbol.name.endswith("_kernel")
    ]
    text = elf.get_section_by_name(".text").data()
    return [text[symbol["st_value"] :][: symbol["st_size"]] for symbol in sorted(symbols, key=lambda s: s["st_value"])]


def programs_by_pyelftools(data):
    """The pairs and the code of every encoding, after checking that the dictionary agrees with the segments."""
    programs = []
    for image in images_by_pyelftools(data):
        elf = ELFFile(io.BytesIO(image))
        dictionary, *segments = elf.iter_segments()
        texts = [section for section in elf.iter_sections() if section.name == ".text"]
        entries = struct.iter_unpack("<5I", dictionary.data())
        for entry, notes, loaded, text in zip(entries, segments[::2], segments[1::2], texts, strict=True):
            assert entry[2:4] == (notes["p_offset"], notes["p_filesz"] + loaded["p_filesz"])
            assert text["sh_offset"] == loaded["p_offset"] == notes["p_offset"] + notes["p_filesz"]
            assert loaded["p_offset"] + loaded["p_filesz"] <= len(image)
            programs.append((_proginfo(image, notes), text.data()))
    return programs


def _proginfo(image, segment):
    """pyelftools gives note types GNU's names, so the number is read at the offset that it found."""
    for note in segment.iter_notes():
        if struct.unpack_from("<I", image, note["n_offset"] + 8) == (1,):
            return list(struct.iter_unpack("<II", note["n_descdata"]))
    return None
