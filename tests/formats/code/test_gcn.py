import json

import pytest

import calview
from calview.cli.main import main
from calview.core.search import Query
from calview.core.walking import find_all, walk
from calview.formats.code.gcn import GcnCode
from calview.formats.model.listing import Code
from tests.support import corpus_files, run

SOURCE = """
.type loop,@function
loop:
  v_mov_b32 v1, 0x63
again:
  v_add_f32 v1, 1.0, v1
  s_cbranch_scc0 again
  s_cbranch_execz 1
  s_waitcnt vmcnt(0)
  s_branch other
.size loop, .-loop
.type other,@function
other:
  s_endpgm
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("gcn") / "loop.o"
    run("llvm-mc-22", "--triple=amdgcn-amd-amdhsa", "--mcpu=gfx900", "--filetype=obj", "-o", path, input=SOURCE)
    return path


@pytest.fixture
def document(path):
    return calview.open(path)


def texts(document):
    return [row.text for row in document.node(".text/loop").children]


def test_rows_and_the_fast_path_agree(document):
    code = document.node(".text/loop")
    assert [line._replace(target_label="", refers_to="") for line in code.lines()] == list(Code.lines(code))
    assert [(line.mark, line.text) for line in code.lines()][1:5] == [
        ("again", "v_add_f32_e32 v1, 1.0, v1"),
        ("", "s_cbranch_scc0 again"),
        ("", "s_cbranch_execz 1"),
        ("", "s_waitcnt vmcnt(0)"),
    ]


def test_a_branch_leads_to_its_target(document):
    assert document.node(".text/loop/0x000c").leads_to.name == "0x0008"
    assert document.node(".text/loop/0x0010").summary == "→ label_0018"
    assert document.node(".text/loop/0x0018").leads_to.path == ".text/other/0x0000"


def test_a_branch_is_aimed_by_label(document):
    document.set(".text/loop/0x0010/SIMM16", "again")
    document.set(".text/loop/0x000c", "s_cbranch_scc1 again")
    assert texts(document)[2:4] == ["s_cbranch_scc1 again", "s_cbranch_execz again"]


def test_a_field_edit_changes_one_byte(document, path, tmp_path):
    (edit,) = document.set(".text/loop/v_add_f32/SRC0", 42)
    assert (edit.old, edit.new) == ("1.0", "42")
    saved = document.save(tmp_path / "out.o")
    assert sum(old != new for old, new in zip(path.read_bytes(), saved.read_bytes(), strict=True)) == 1
    assert "v_add_f32_e32 v1, 42, v1" in run("llvm-objdump-22", "-d", saved)


def test_a_shorter_instruction_is_padded(document):
    document.set(".text/loop/0x0000/SRC0", "v2")
    assert texts(document)[:3] == ["v_mov_b32_e32 v1, v2", "s_nop 0", "v_add_f32_e32 v1, 1.0, v1"]


def test_a_longer_one_is_refused(document):
    with pytest.raises(calview.EditError, match="65 needs a literal dword"):
        document.set(".text/loop/0x0008/SRC0", 65)
    assert not document.modified


def test_an_instruction_becomes_nops(document):
    row = document.node(".text/loop/0x0000")
    document.set(row, row.nop_text())
    assert texts(document)[:2] == ["s_nop 0", "s_nop 0"]


def test_a_wait_count_is_a_field(document):
    document.set(".text/loop/s_waitcnt/LGKM_CNT", 2)
    assert texts(document)[4] == "s_waitcnt vmcnt(0) lgkmcnt(2)"


@pytest.mark.parametrize(("text", "names"), [("v_add_f32 1.0", ["0x0008"]), ("vsrc1", ["VSRC1"]), ("v_mul", [])])
def test_search_stops_once_at_each_match(document, text, names):
    query = Query(text)
    assert [node.name for node in walk(document.node(".text/loop"), query.may_be_in) if query.matches(node)] == names


def test_a_processor_without_a_table_gets_raw_words(path):
    code = calview.open(path, gpu="gfx1310").node(".text/loop")
    assert "no instruction table for gfx1310" in code.notice
    assert [line.known for line in code.lines()] == [False] * 7


def test_decode_prints_text_and_fields(capsys):
    assert main(["decode", "--gpu", "tahiti", "4A000000", "4A0202BF", "4A0202FF", "00000063", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [(row["text"].split(", ")[2], row["fields"]["SRC0"]) for row in rows] == [
        ("s0", 0),
        ("63", 191),
        ("0x63", 255),
    ]


@pytest.mark.parametrize("path", corpus_files("cal-*", "ocl12-[bhopt]*", "ocl12-cape*", "*gfx700*"))
def test_real_code_has_no_unknown_word_and_its_branches_land(path):
    for code in find_all(calview.open(path).root, Code):
        if isinstance(code, GcnCode) and not code.is_minor:
            lines = list(code.lines())
            assert all(line.known for line in lines)
            assert {line.mark for line in lines} >= set(code.marks.values())
