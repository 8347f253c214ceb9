"""Inserting, removing, moving and retyping TeraScale instructions, in each kind of file that holds them."""

import random
from contextlib import suppress
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

import calview
from calview.core.errors import EditError
from calview.core.walking import find_all
from calview.formats.code.terascale import TeraScaleCode
from calview.formats.code.terascale_rows import TeraScaleInstructionNode
from calview.formats.model.code_object import kernel_of
from tests.isa.terascale.meaning import is_legal, results
from tests.isa.terascale.shaders import compile_shaders
from tests.support import corpus_file
from tests.trees import bytes_of, open_data

CONDITION = """ALU_PUSH_BEFORE:
    PRED_SETE_INT ____, R0.x, 0 UPDATE_EXEC_MASK UPDATE_PRED
JUMP POP_CNT(1)
ALU_POP_AFTER:
    MOV R0.x, 5"""


def program(source, gpu="cypress"):
    return open_data(calview.build({"gpu": gpu, "stage": "compute", "code": f"{source}\nEND_OF_PROGRAM\n"}))


def code_of(document, name=""):
    return next(code for code in find_all(document.root, TeraScaleCode) if name in code.path)


def row(document, text):
    return next(one for one in code_of(document).children if text in " ".join(one.text.split()))


def texts(document):
    """Of the ALU instructions, without the numbers of their bundles."""
    return [" ".join(one.text[5:].split()) for one in code_of(document).children if ": " in one.text[7:10]]


@pytest.fixture(params=["r700", "evergreen", "cayman", "AMD"])
def compiled(request, tmp_path):
    if request.param == "AMD":
        return calview.open(corpus_file("ocl12-cypress-32-drv923-vectoradd.bin"))
    return calview.open(compile_shaders(request.param, tmp_path)[0])


def sample(document, count):
    rows = [one for one in code_of(document).children if isinstance(one, TeraScaleInstructionNode)]
    return [one.path for one in random.Random(1).sample(rows, count)]


def computed(document):
    code = code_of(document)
    assert is_legal(code.family, code.data)
    return results(code.family, code.data, control_flow=False)


def test_an_insert_changes_what_no_other_instruction_computes(compiled):
    before, original, made = computed(compiled), bytes_of(compiled), 0
    for path in sample(compiled, 14):
        with suppress(EditError):
            compiled.insert(path, "CEIL R60.x, R61.y")
            after = computed(compiled)
            assert [result for result in after if result in before] == before and len(after) == len(before) + 1
            assert kernel_of(code_of(compiled)).usage.vgprs == 62
            made += 1
            compiled.undo()
        assert bytes_of(compiled) == original
    assert made > 10


@pytest.mark.parametrize("edit", ["remove", "no-op", "duplicate", "move", "retype"])
def test_every_edit_gives_legal_code_or_a_reason(compiled, edit):
    before, made = computed(compiled), 0
    for path in sample(compiled, 6):
        node = compiled.node(path)
        with suppress(EditError):
            if edit == "remove":
                compiled.remove(node)
                assert len(computed(compiled)) < len(before) or not node.decoded.slot
            elif edit == "no-op":
                compiled.set(node, node.nop_text())
                assert len(computed(compiled)) < len(before) or not node.decoded.slot
            elif edit == "duplicate":
                compiled.insert(node, node.statement)
                assert len(computed(compiled)) > len(before) or not node.decoded.slot
            elif edit == "move":
                compiled.set(node.listing, node.source_after_move(-1))
                assert len(computed(compiled)) == len(before)
            else:
                compiled.set(node, f"{node.text} ; the same")
                assert not compiled.modified
            made += 1
            compiled.undo()
    assert made or edit == "move"


def test_a_reader_of_pv_is_given_the_register_that_holds_the_result():
    document = program("ALU:\nMOV R1.y, R0.x\nADD R2.x, PV.y, R0.y")
    (edit,) = document.insert(row(document, "MOV"), "MOV R0.z, 0")
    assert texts(document)[2] == "x: ADD R2.x, R1.y, R0.y"
    assert edit.remark == "bundle 1 now reads R1.y in place of PV.y"


def test_a_result_that_was_only_forwarded_gets_a_register():
    document = program("ALU:\nSIN ____, R0.x\nADD R1.x, PS, R0.y")
    document.insert(row(document, "SIN"), "MOV R0.z, 0")
    assert texts(document) == ["t: SIN R2.x, R0.x", "z: MOV R0.z, 0.0f", "x: ADD R1.x, R2.x, R0.y"]
    assert document.get("kernel/gprs") == 3


def test_with_no_read_port_left_the_result_is_handed_on():
    document = program("ALU:\nMOV R4.x, R0.x\n* MULADD R5.x, R1.x, R2.x, R3.x\nMOV R5.y, PV.x")
    document.insert(row(document, "MOV R4"), "MOV R6.x, 0")
    assert texts(document)[1:3] == ["x: MOV R6.x, 0.0f", "y: MOV ____, PV.x"]
    assert texts(document)[4] == "y: MOV R5.y, PV.y"


def test_an_edit_that_would_change_what_pv_means_is_refused():
    document = program("ALU:\nMOV R1.y, R0.x\nADD ____, PV.y, R0.y\nMOV R2.x, PV.x")
    with pytest.raises(EditError, match="would overwrite"):
        document.insert(row(document, "MOV R1"), "MOV R1.y, 0")
    with pytest.raises(EditError, match=r"Bundle 2 reads PV.x, the result of this ADD"):
        document.remove(row(document, "ADD _"))
    with pytest.raises(EditError, match="must come after"):
        row(document, "ADD _").source_after_move(-1)
    assert not document.modified


def test_a_slot_joins_the_bundle_and_a_constant_gets_its_lock():
    document = program("ALU:\nMOV R1.x, R0.x")
    document.insert(row(document, "MOV"), "y: MOV R1.y, CB3[20].x")
    assert texts(document) == ["x: MOV R1.x, R0.x", "y: MOV R1.y, KC0[4].x"]
    assert row(document, "ALU:").text.endswith("CNT(2) KCACHE0(CB3:16-31)")
    assert row(document, "R1.x").decoded.codes["LAST"] == 0


def test_an_insert_after_the_literals_comes_after_their_bundle():
    document = program("ALU:\nMOV R1.x, 2.0\nMOV R1.y, R0.x")
    document.insert(row(document, "literals"), "MOV R1.z, R0.x")
    assert texts(document)[1:] == ["z: MOV R1.z, R0.x", "y: MOV R1.y, R0.x"]


def test_jumps_and_the_stack_size_follow():
    document = program("LOOP_DX10\nALU:\nMOV R1.x, R0.x\nENDLOOP")
    (edit,) = document.insert(row(document, "MOV"), CONDITION)
    assert "ADDR(6)" in row(document, "LOOP_DX10").text and "ADDR(1)" in row(document, "ENDLOOP").text
    assert (document.get("STACK_SIZE"), document.get("STACK_SIZE_USED"), edit.remark) == (2, 2, "")
    (edit,) = document.remove(row(document, "ALU_POP_AFTER"))
    assert edit.remark == "pushes and pops no longer match"
    assert document.get("STACK_SIZE") == 2


def test_a_result_left_in_the_lds_queue_is_told():
    document = program("ALU:\nLDS_READ_RET QA, R0.x\nMOV R1.x, QA.pop")
    (edit,) = document.remove(row(document, "MOV"))
    assert "QA.pop no longer match" in edit.remark


def test_check_finds_the_bundle_that_a_field_has_broken(cli, tmp_path):
    document = program("ALU:\nMOV R1.x, R0.x")
    document.set(f"{row(document, 'MOV').path}/SRC0_SEL", "PV")
    status, out, _ = cli("check", "--strict", document.save(tmp_path / "broken.elf"))
    assert status == 1 and "breaks a rule. PV.x is a result of the bundle before" in " ".join(out.split())


def test_an_opcode_that_becomes_nop_by_name_is_warned_of_if_its_result_is_read(cli):
    outcome = cli("set", "demo:cal", "INT_TO_FLT=NOP", "--dry-run")
    assert outcome.status == 0 and "PS is a result of the bundle before, which has no result in slot t" in outcome.err


def functions(path):
    with Path(path).open("rb") as file:
        elf = ELFFile(file)
        text, symbols = elf.get_section_by_name(".text").data(), elf.get_section_by_name(".symtab").iter_symbols()
        named = [one for one in symbols if one["st_info"]["type"] == "STT_FUNC"]
        assert all(one["st_value"] % 256 == 0 for one in named)
        return {one.name: text[one["st_value"] :][: one["st_size"]] for one in named}


def test_a_function_in_llvms_object_grows_and_the_others_move_whole(cli, tmp_path):
    original, grown = compile_shaders("evergreen", tmp_path)[0], tmp_path / "grown.o"
    text = "\n".join([CONDITION, *["MOV R9.x, R0.x"] * 40])
    assert cli("set", original, "--insert", "mix/0x0000", text, "-o", grown).status == 0
    before, after = functions(original), functions(grown)
    assert len(after["mix"]) > len(before["mix"]) + 256 and after | {"mix": before["mix"]} == before
    assert (calview.open(grown).get("mix/NUM_GPRS"), calview.open(grown).get("mix/STACK_SIZE")) == (10, 1)
    assert cli("check", grown).status == 0


def test_source_and_patches_repeat_an_edit(compiled, cli, tmp_path):
    original, edited, again = compiled.path, tmp_path / "edited", tmp_path / "again"
    path = code_of(compiled).children[1].path
    assert cli("set", original, "--insert", path, "CEIL R60.x, 2.5", "-o", edited).status == 0
    for command, text in (("asm", cli("disasm", edited, "--asm")), ("apply", cli("diff", original, edited, "--patch"))):
        (tmp_path / "text").write_text(text.out)
        assert cli(command, original, tmp_path / "text", "-o", again.with_suffix(f".{command}")).status == 0
        assert again.with_suffix(f".{command}").read_bytes() == edited.read_bytes()
