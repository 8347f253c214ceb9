"""TeraScale and IL as the same data that GCN is."""

import struct

import calview
from calview.core.walking import find_all
from calview.formats.model.listing import Code
from calview.isa.il.effects import decoded_stream
from calview.isa.il.stream import decode_stream
from calview.reports.reading import reading_of
from tests.support import corpus_file


def listings(file):
    return {code.isa: code for code in find_all(calview.open(file).root, Code)}


def test_every_instruction_set_gives_its_instructions_as_data():
    for code in (*listings("demo:cal").values(), *listings("demo:hsa").values()):
        rows = {row.offset - code.offset: row for row in code.children}
        for instruction in code.instructions():
            assert instruction.mnemonic.lower() in " ".join(rows[instruction.offset].aliases).lower()
            assert instruction.size == rows[instruction.offset].size


def test_terascale_registers_are_those_that_the_text_shows():
    code = listings(corpus_file("cal-extracted-cypress-matmul-local.elf"))["terascale"]
    for instruction in code.instructions():
        text = code.child_at(code.offset + instruction.offset).text
        for run in (*instruction.reads, *instruction.writes):
            assert str(run if instruction.unit in ("valu", "lds") else run._replace(channels="")) in text
    branches = [one for one in code.instructions() if one.flow == "branch"]
    assert {one.mnemonic for one in branches} >= {"ENDLOOP", "LOOP_DX10"}
    assert all(one.target < one.offset for one in branches if one.mnemonic == "ENDLOOP")


def test_il_blocks_lead_to_where_they_end():
    instructions = list(listings(corpus_file("cal-extracted-cypress-matmul-local.elf"))["il"].instructions())
    at = {one.offset: one for one in instructions}
    ending_at = {one.offset + one.size: one for one in instructions}
    assert {at[one.target].mnemonic for one in instructions if one.mnemonic == "endloop"} == {"whileloop"}
    assert {ending_at[one.target].mnemonic for one in instructions if one.mnemonic.startswith("if")} <= {
        "else",
        "endif",
    }
    moves = [one for one in instructions if one.mnemonic == "mov"]
    assert moves and all(len(one.writes) == 1 and one.reads for one in moves)


def test_il_calls_lead_to_the_kernels_body_and_its_loops():
    reading = reading_of(listings(corpus_file("cal-extracted-cypress-matmul-local.elf"))["il"])
    loops = [one for one in reading.code.instructions() if one.mnemonic == "whileloop"]
    assert len(reading.loops.inner_first) == len(loops) > 0
    assert {"valu", "vmem", "lds", "wait", "branch"} <= set(reading.mix(reading.graph.blocks))


def test_every_case_of_an_il_switch_can_be_reached():
    switch, case, leave, default, end_switch, end = 114, 105, 6, 108, 109, 40
    words = [0, 0x20000, switch, 0x40000, case, 1, leave, case, 2, leave, default, leave, end_switch, end]
    instructions = decoded_stream(decode_stream(struct.pack(f"<{len(words)}I", *words)).instructions)
    at = {one.offset: one.mnemonic for one in instructions}
    assert [at[one.target] for one in instructions if one.mnemonic == "case"] == ["case", "default"]
