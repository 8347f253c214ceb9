"""Random instructions for the tests of this folder."""

import random

from calview.isa.gcn.dialects import models
from calview.isa.gcn.forms import row_encodings

MODELS = [dialect.model for dialect in models()]
KNOWN_TO_LLVM = [dialect for dialect in models() if dialect.model != "gfx1170"]
ONE_OF_EACH_TABLE = list({dialect.table: dialect.model for dialect in KNOWN_TO_LLVM}.values())


def dwords(*words):
    return b"".join(word.to_bytes(4, "little") for word in words)


def _plausible_code(field, generator):
    """Mostly what a compiler would write: aligned registers, small numbers and few flags."""
    if field.name.endswith("_SEL") or field.name == "DST_UNUSED":
        return generator.randrange(3)
    if field.name in ("SADDR", "SOFFSET"):
        return generator.choice([4, 8, 124, 125, 127])
    if field.width == 9 and "SRC" in field.name[:-1]:
        return generator.choice([256 + 4 * generator.randrange(25)] * 4 + [8, 106, 129, 200, 242, 255])
    if 6 <= field.width <= 9:
        return 4 * generator.randrange(12)
    return generator.choice([0, generator.getrandbits(field.width)])


def plausible_instructions(isa, seed=0, step=1):
    """An instruction for every `step`th opcode, with random values in the fields that its text shows."""
    generator = random.Random(seed)
    for layout in isa.layouts.values():
        tables = [list(isa.opcodes.rows(name).values()) for name in row_encodings(layout)]
        for last in tables[-1][::step]:
            rows = (*map(generator.choice, tables[:-1]), last)
            word, free = layout.blank, isa.form(layout, rows).shown & ~layout.selector
            for field, row in zip(layout.opcode_fields, rows, strict=True):
                word = field.insert(word, row.opcode)
            for field in layout.fields.values():
                word |= field.insert(0, _plausible_code(field, generator)) & free
            for name, code in (need.split("=") for need in last.needs.split()):
                word = layout.fields[name].insert(word, int(code))
            yield isa.decode_word(word)
