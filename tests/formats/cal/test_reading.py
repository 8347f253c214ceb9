import csv
import json
from functools import cache

import pytest

import calview
from calview import NoteType
from calview.api import notice_of
from calview.cli.main import main
from calview.core.walking import walk
from calview.gpu.processors import find_gpu
from tests.formats.cal.images import ALL_FILES, EVERGREEN, GCN, WITH_IL, built, encodings
from tests.support import shared_file
from tests.trees import open_data

EVERY_NOTE = EVERGREEN | {
    "inputs": [3, 1],
    "outputs": [2],
    "conditional_output": 1,
    "early_exit": 1,
    "float_constants": [{"register": 255, "value": [1.5, -2, 0, 0.25]}],
    "int_constants": [{"register": 31, "value": [-1, 0, 7, 0]}],
    "bool_constants": [{"register": 5, "value": [1]}],
    "global_buffers": [4],
    "constant_buffers": [{"number": 1, "size": 15}],
    "samplers": [{"input": 3, "sampler": 6}],
    "persistent_buffers": [8],
    "scratch": 48,
    "sub_constant_buffers": [{"number": 2, "size": 32, "offset": 64}],
    "uav_mailbox_size": 9,
    "uavs": [{"number": 10, "type": "raw"}, 11],
    "symbols": True,
}


@cache
def expected_pairs():
    lines = shared_file("corpus/expected-pairs.tsv").read_text().splitlines()
    return [row for row in csv.DictReader((x for x in lines if x[0] != "#"), delimiter="\t") if row["key"] != "-"]


@pytest.mark.parametrize("path", ALL_FILES)
def test_regs_gives_every_pair_with_its_offset_and_a_name(path, capsys):
    expected = [
        (row["kernel"], int(row["key"], 16), int(row["value"], 16), int(row["file_offset"]) + 4)
        for row in expected_pairs()
        if row["file"] == path.name
    ]
    assert main(["regs", str(path), "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [(row["kernel"] or "-", row["key"], row["value"], row["offset"]) for row in rows] == sorted(
        expected, key=lambda pair: pair[3]
    )
    assert rows and all(row["name"] for row in rows)


@pytest.mark.parametrize("owner", [b"ATI CAL", b"AMD CAL"])
def test_all_seventeen_notes_show_their_payloads_under_either_owner(owner):
    document = open_data(calview.build(EVERY_NOTE).replace(b"ATI CAL", owner))
    assert {note.name for note in document.node("notes").children if note.payload} == set(NoteType.__members__)
    expected = {
        "PROGINFO/NUM_GPR_USED": 5,
        "INPUTS/1": 1,
        "OUTPUTS/0": 2,
        "CONDOUT/0": 1,
        "FLOAT32CONSTS/0/register": 255,
        "INT32CONSTS/0/register": 31,
        "BOOL32CONSTS/0/register": 5,
        "EARLYEXIT/0": 1,
        "GLOBAL_BUFFERS/0": 4,
        "CONSTANT_BUFFERS/0/size": 15,
        "INPUT_SAMPLERS/0/sampler": 6,
        "PERSISTENT_BUFFERS/0": 8,
        "SCRATCH_BUFFERS/0": 3,
        "SUB_CONSTANT_BUFFERS/0/offset": 64,
        "UAV_MAILBOX_SIZE/0": 9,
        "UAV/1/number": 11,
        "UAV_OP_MASK/0": 0xC00,
    }
    assert {path: document.get(f"notes/{path}") for path in expected} == expected
    assert document.node("UAV/0").summary == "uav10: raw, buffer, typeless"
    assert not any(node.error for node in walk(document.root))


def test_constants_are_read_and_set_by_register():
    document = built(EVERY_NOTE)
    paths = ("float_constants/c255/x", "int_constants/i31/x", "bool_constants/b5")
    assert [document.get(path) for path in paths] == [1.5, -1, 1]
    document.set("float_constants/c255/y", 0.5)
    assert document.node(".data").data[4084:4088].hex() == "0000003f"
    assert calview.spec_of(document)["float_constants"] == [{"register": 255, "value": [1.5, 0.5, 0, 0.25]}]


def test_symbols_lead_to_entries_of_notes():
    symbols = built(EVERY_NOTE).node("encoding0/.symtab").children[1:]
    assert [symbol.leads_to.path.removeprefix("encoding0/notes/") for symbol in symbols] == [
        *("INPUTS/0", "INPUTS/1", "INPUT_SAMPLERS/0", "UAV/0", "UAV/1", "CONSTANT_BUFFERS/0")
    ]


def test_a_payload_that_ends_inside_an_entry_is_an_error_in_that_note_only():
    data = calview.build(EVERY_NOTE)
    note = open_data(data).node("notes/OUTPUTS")
    document = open_data(data[: note.offset + 8] + bytes([NoteType.UAV]) + data[note.offset + 9 :])
    (problem,) = (node for node in walk(document.root) if node.error)
    assert problem.parent.offset == note.offset and "only 4 of its 16 bytes" in problem.error
    assert document.get("kernel/vgprs") == 5


def test_each_encoding_has_its_own_sections_and_the_il_has_no_pairs():
    il, code = encodings(built(GCN | WITH_IL))
    assert (il.is_il, il.proginfo.summary, il.child(".text").size) == (True, "empty", 12)
    assert (code.is_il, code.proginfo.summary, code.child(".text").size) == (False, "50 pairs", 4)


def test_an_unknown_d_machine_leaves_registers_unnamed_until_a_gpu_is_chosen():
    data = calview.build(EVERGREEN | {"machine": 31})
    document = open_data(data)
    assert "does not settle the GPU" in notice_of(document)
    assert document.node("0xA235").is_unnamed and document.get("NUM_GPR_USED") == 5
    assert open_data(data, gpu=find_gpu("juniper")).node("0xA235").name == "SQ_PGM_RESOURCES_LS"
    document.set("d_machine", "Cypress")
    assert document.get("SQ_PGM_RESOURCES_LS/NUM_GPRS") == 5


def test_an_image_with_a_damaged_header_still_has_a_notice():
    data = bytearray(calview.open("demo:cal").root.data)
    data[5] = 24
    assert "does not settle the GPU" in open_data(data).root.notice
