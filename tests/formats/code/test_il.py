import json

import pytest

import calview
from calview.cli.main import main
from calview.core.errors import EditError
from calview.core.walking import locate, walk
from calview.isa.il import assemble
from tests.formats.cal.images import GCN
from tests.support import corpus_file, corpus_files
from tests.trees import bytes_of, open_data

VECTOR_ADD = "cal-extracted-cypress-vectoradd.elf"


@pytest.fixture
def rows(capsys):
    def run(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return [row for row in json.loads(capsys.readouterr().out) if row["isa"] == "il"]

    return run


@pytest.fixture
def document():
    return calview.open(corpus_file(VECTOR_ADD))


@pytest.mark.parametrize("path", corpus_files("*cypress*vectoradd*", "*tahiti*vectoradd*", "*image2dcopy*"))
def test_disasm_lists_the_whole_stream(path, rows):
    listed = rows("disasm", path)
    assert all(row["known"] for row in listed)
    assert listed[-1]["text"] == "end"
    assert path.read_bytes()[listed[0]["offset"] :].startswith(bytes.fromhex("".join(row["bytes"] for row in listed)))


def test_every_token_unfolds_into_fields(document):
    code = document.node("encoding0/.text")
    assert not any(node.error for node in walk(code))
    assert locate(code, code.offset + 0x22).path.endswith("0x0020/OPCODE/CONTROL/ZEROOP")
    assert [row.depth for row in code.children[:6]] == [0, 1, 1, 1, 1, 0]


def test_a_declaration_can_be_edited_by_name(document):
    document.set("encoding0/.text/0x0008", "0x00000005006100010046007E")
    usage = document.node("encoding0/.text/dcl_input/USAGE")
    assert (usage.summary, len(usage.choices)) == ("generic", 25)
    for field, name in (("USAGE", "position"), ("INTERP", "linear_noperspective"), ("DST/TYPE", "vWinCoord")):
        document.set(f"encoding0/.text/dcl_input/{field}", name)
    declaration = document.node("encoding0/.text/0x0008")
    assert declaration.text == "dcl_input_usage(position)_interp(linear_noperspective) vWinCoord1.xy__"
    assert "position in the window" in {fact.label: fact.text for fact in declaration.facts()}["vWinCoord"]


def test_an_edit_that_changes_the_length_says_so(document):
    (edit,) = document.set("encoding0/.text/0x0008/SRC0/MODIFIER", 1)
    assert "takes 16 bytes, not 12" in edit.remark


def test_after_an_unknown_opcode_the_rest_is_raw_words(document):
    document.set("encoding0/.text/0x0008/CODE", 9999)
    code = document.node("encoding0/.text")
    first, error, *rest = code.children
    assert "Opcode 9999" in document.node(error.path).error
    assert first.size + 4 * len(rest) == code.size
    assert not any(row.known for row in rest)


@pytest.mark.parametrize(
    ("words", "texts"),
    [
        ("0046007E 00610001 5", ["dcl_input_usage(generic)_interp(linear) v1.xy__"]),
        ("3 40000 40001 40002 28", ["add r0, r1, r2", "end"]),
        ("0 10200 28", ["; language: generic", "il_ps_2_0", "end"]),
    ],
)
def test_decode_takes_tokens_with_or_without_a_header(rows, words, texts):
    assert [row["text"] for row in rows("decode", "--il", *words.split())] == texts


PROGRAM = "il_cs_2_0\nmov r0, r1\nif_logicalnz r0.x\niadd r0, r0, r0\nendif\nend\n"
IL_CODE = "encoding0/.text"


def image_with(text):
    return calview.build(GCN | {"il": {"code": text}})


@pytest.mark.parametrize(
    ("action", "row", "typed", "old", "new"),
    [
        ("set", "mov", "mad r0.xy, r1, cb0[r2.x+1], r3_abs", "mov r0, r1", "mad r0.xy, r1, cb0[r2.x+1], r3_abs"),
        ("set", "iadd", "nop", "iadd r0, r0, r0", "nop"),
        ("set", "if_logicalnz", "ifc_relop(lt) r0, r1", "if_logicalnz r0.x", "ifc_relop(lt) r0, r1"),
        ("insert", "iadd", "else", "endif", "else\nendif"),
        ("insert", "mov", "whileloop\nbreak\nendloop", "r1\n", "r1\nwhileloop\nbreak\nendloop\n"),
        ("insert", "mov", "; a note", "r1\n", "r1\n; a note\n"),
        ("remove", "mov", None, "mov r0, r1\n", ""),
        ("set", "", PROGRAM.replace("iadd", "ixor"), "iadd", "ixor"),
    ],
)
def test_an_edit_in_place_gives_the_image_that_the_edited_text_builds(action, row, typed, old, new):
    document = open_data(image_with(PROGRAM))
    (edit,) = getattr(document, action)(f"{IL_CODE}/{row}".rstrip("/"), *([] if typed is None else [typed]))
    assert bytes_of(document) == image_with(PROGRAM.replace(old, new))
    assert "changing IL does not change the machine code beside it" in edit.remark


def test_setting_a_field_says_too_that_the_machine_code_stays():
    (edit,) = open_data(image_with(PROGRAM)).set(f"{IL_CODE}/mov/SRC0/NUMBER", 4)
    assert edit.remark == "mov r0, r4; changing IL does not change the machine code beside it"


@pytest.mark.parametrize(("row", "reason"), [("endif", "has no endif"), ("end", "must finish with end")])
def test_an_edit_that_would_break_the_program_is_refused(row, reason):
    with pytest.raises(EditError, match=reason):
        open_data(image_with(PROGRAM)).remove(f"{IL_CODE}/{row}")


def test_a_stream_that_is_at_fault_can_be_mended_step_by_step():
    document = open_data(image_with(assemble(PROGRAM.replace("end\n", "endloop\nelse\nend\n"), is_checked=False)))
    document.remove(f"{IL_CODE}/endloop")
    document.remove(f"{IL_CODE}/else")
    assert bytes_of(document) == image_with(PROGRAM)


def test_any_line_but_those_of_the_structure_can_become_a_no_op():
    document = open_data(image_with(PROGRAM))
    document.set(node := document.node(f"{IL_CODE}/iadd"), node.nop_text())
    assert bytes_of(document) == image_with(PROGRAM.replace("iadd r0, r0, r0", "nop"))
    for name in ("endif", "end"):
        with pytest.raises(EditError, match="structure"):
            document.node(f"{IL_CODE}/{name}").nop_text()
