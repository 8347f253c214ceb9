"""The code in the corpus's CAL images, cut out with pyelftools so that calview's own formats play no part."""

import io
import re
import struct

from elftools.elf.elffile import ELFFile

CYPRESS = {9}
IL = {10, 25}
_IMAGE = re.compile(re.escape(b"\x7fELF\x01\x01\x01\x64"))


def code_sections(path, machines):
    """The .text of every encoding for one of these values of d_machine."""
    data = path.read_bytes()
    for start in _IMAGE.finditer(data):
        image = ELFFile(io.BytesIO(data[start.start() :]))
        texts = [section for section in image.iter_sections("SHT_PROGBITS") if section.name == ".text"]
        for (machine, *_), text in zip(struct.iter_unpack("<5I", image.get_segment(0).data()), texts, strict=True):
            if machine in machines:
                yield text.data()


def words(*dwords):
    return struct.pack(f"<{len(dwords)}I", *dwords)
