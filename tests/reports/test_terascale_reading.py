"""Following values through TeraScale code, and naming what it is given."""

import random

import pytest

import calview
from calview.reports.check import check_document
from calview.reports.reading import reading_of
from tests.support import ROOT, corpus_file

SOURCE = """ALU:
    ADD ____, R0.x, 3.0
  * MUL T0.x, PV.x, R0.y
    MOV R0.y, CB2[20].z
    MOV R2.z, R0.y
    SIN R2.w, R0.z
  * ADD R2.x, T0.x, PS
    MOV R2.y, R0.y
MEM_RAT_CACHELESS_STORE_RAW: RAT(11)[R2].xy__, R2
END_OF_PROGRAM
"""


def read(file):
    return reading_of(calview.open(file).kernels()[0].node.child("code").owner).studied()


class Rows:
    def __init__(self):
        self.reading = read(calview.build({"gpu": "cypress", "stage": "compute", "code": SOURCE}))
        self.texts = [" ".join(self.reading.text(index).split()) for index in range(len(self.reading))]

    def __getitem__(self, words):
        (index,) = [index for index, text in enumerate(self.texts) if words in text]
        return index

    def mentions(self, words):
        text = self.reading.text(self[words])
        return [(text[one.start : one.end], one.registers) for one in self.reading.mentions(self[words])]

    def written_at(self, words, operand):
        return self.reading.definitions(self[words], dict(self.mentions(words))[operand])

    def read_at(self, words, operand):
        return self.reading.next_uses(self[words], dict(self.mentions(words))[operand])


def test_pv_and_ps_lead_to_their_results_and_back():
    rows = Rows()
    assert rows.written_at("MUL", "PV.x") == [rows["ADD ____"]]
    assert rows.read_at("ADD ____", "____") == [rows["MUL"]]
    assert rows.written_at("ADD R2.x", "PS") == [rows["SIN"]]


def test_channels_are_followed_apart_and_a_bundle_reads_before_it_writes():
    rows = Rows()
    assert rows.written_at("MOV R2.z", "R0.y") == []
    assert rows.written_at("MOV R2.y", "R0.y") == [rows["MOV R0.y"]]
    assert rows.read_at("MOV R0.y", "R0.y") == [rows["MOV R2.y"]]
    assert rows.read_at("SIN", "R2.w") == []


def test_registers_are_spelt_as_in_the_listing():
    rows = Rows()
    assert [str(run) for _, run in rows.mentions("ADD R2.x")] == ["R2.x", "T0.x", "PS1"]
    assert [str(run) for _, run in rows.mentions("MEM_RAT")] == ["R2.x", "R2.xy"]
    assert rows.reading.notes[rows["MOV R0.y"]] == ["KC0[4].z = CB2[20].z"]


def test_arguments_and_ids_have_their_names():
    reading = read(corpus_file("ocl12-cypress-32-drv923-vectoradd.bin"))
    names = [note.partition(" = ")[2] for _, notes in sorted(reading.notes.items()) for note in notes]
    assert names == ["workgroup_id_x", "local_size_x", "workitem_id_x", "global_offset_x", "src1", "src2", "dst"]


@pytest.mark.parametrize("gpu", ["cypress", "cayman"])
def test_damaged_code_is_still_read_and_checked(gpu):
    chance, spec = random.Random(gpu), {"gpu": gpu, "stage": "compute", "gprs": 9, "stack": 1}
    sound = calview.open(calview.build(ROOT / "examples" / f"{gpu}.toml")).node("kernel/code").owner.data
    for _ in range(20):
        code = bytearray(sound)
        for _ in range(3):
            code[chance.randrange(len(code))] ^= 1 << chance.randrange(8)
        reading = read(image := calview.build(spec | {"code": bytes(code)}))
        for index in range(len(reading)):
            for mention in reading.mentions(index):
                assert all(
                    reading.touches(row, mention.registers)[1] for row in reading.definitions(index, mention.registers)
                )
        assert not [one for one in check_document(calview.open(image).root) if one and one.rule == "internal"]
