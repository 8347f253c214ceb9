"""Kernels, blocks and instructions as objects. The commands' JSON is what they must agree with."""

import pytest

import calview
from tests.analysis.compiling import compiled
from tests.recipes import recipe


def kernel(name="block_sum"):
    (found,) = calview.open("demo:hsa").kernels(name)
    return found


@pytest.mark.parametrize("file", ["demo:hsa", "demo:cal", "demo:unknown"])
def test_the_objects_say_what_the_commands_say(cli, file):
    kernels = calview.open(file).kernels()
    for one, row in zip(kernels, cli("kernels", file, "--json").json, strict=True):
        assert {key: getattr(one, key) for key in row if key != "file"} == {k: v for k, v in row.items() if k != "file"}
        listed = cli("disasm", file, one.node.code.path, "--annotate", "--json").json
        rows = {row["address"]: row for row in listed}
        assert len(one.instructions) > len(listed) // 2
        for instruction in one.instructions:
            keys = ("text", "reads", "writes", "unit", "live_vgprs", "live_sgprs", "live_agprs")
            assert [getattr(instruction, key) for key in keys] == [rows[instruction.address][key] for key in keys]
            assert instruction.node.path == rows[instruction.address]["path"]
        keys = ("label", "address", "size", "successors", "loop", "depth", "live_in", "mix", "reachable")
        flow = cli("flow", file, one.node.code.path, "--json").json
        assert [[getattr(block, key) for key in keys] for block in one.blocks] == [[b[k] for k in keys] for b in flow]


def test_operands_are_text_with_a_meaning():
    (add,) = [one for one in kernel().instructions if "42" in one.operands]
    assert (add.mnemonic, add.operands) == ("v_add_u32_e32", ["v1", "42", "v1"])
    meanings = [(one.access, one.registers, one.value) for one in add.operands]
    assert meanings == [("write", ["v1"], None), ("read", [], 42), ("read", ["v1"], None)]
    assert [(one.name, one.offset) for one in kernel().args] == [("sums", 0), ("numbers", 8)]


def test_a_loop_holds_its_inner_loops():
    (nested,) = calview.open(compiled("gfx900")).kernels("nested")
    inner, outer = nested.loops[0], nested.loops[-1]
    assert inner.depth > outer.depth == 1 and set(inner.instructions) < set(outer.instructions)
    assert sum(outer.mix.values()) == len(outer.instructions)


def test_figures_follow_edits_and_undo():
    one = kernel()
    one.lds = 32768
    assert (one.lds, one.occupancy) == (32768, 2) and one.document.get("block_sum/.group_segment_fixed_size") == 32768
    one.document.undo()
    assert one.lds == 1024
    for name in ("occupancy", "ldz"):
        with pytest.raises(AttributeError):
            setattr(one, name, 1)


@pytest.mark.parametrize("order", [list, reversed])
def test_instructions_are_edited_in_any_order_while_the_code_shifts(order):
    one, expected = kernel(), []
    before = one.instructions
    for instruction in before:
        added = {"lds": [instruction.mnemonic, "s_nop"], "wait": [], "salu": ["s_mov_b32"]}
        expected += added.get(instruction.unit, [instruction.mnemonic])
    for instruction in order(before):
        if instruction.unit == "lds":
            instruction.insert("s_nop 1")
        elif instruction.unit == "wait":
            one.document.remove(instruction.node)
        elif instruction.unit == "salu":
            instruction.replace("s_mov_b32 s7, 0x12345")
    assert [instruction.mnemonic for instruction in one.instructions] == expected
    with pytest.raises(calview.EditError, match="has been removed"):
        next(instruction for instruction in before if instruction.unit == "wait").replace("s_nop 0")


def test_an_instruction_follows_its_kernel_to_another_section():
    one = kernel("saxpy")
    last = one.instructions[-1]
    one.assemble(one.source().replace("\ts_waitcnt vmcnt", ".fill 2000, 4, 0xBF800000\ns_waitcnt vmcnt"))
    assert last.node.path == f".text.moved/saxpy/{one.code_size - 4:#06x}" and one.code_size == 8116


def test_text_without_a_name_is_the_kernel_s_code():
    one = kernel()
    one.assemble("v_mov_b32 v20, 0\ns_endpgm")
    assert ([instruction.text for instruction in one.instructions], one.vgprs) == (
        ["v_mov_b32_e32 v20, 0", "s_endpgm"],
        21,
    )
    with pytest.raises(calview.EditError, match=r"(?i)line 2"):
        one.assemble("s_nop 0\ns_bogus")


def test_kernels_are_chosen_by_name_and_target():
    document = calview.open(recipe("libhip.so"))
    every = document.kernels()
    assert len({one.gpu for one in every}) > 1
    chosen = document.kernels(every[0].name, target=every[0].target)
    assert chosen and all((one.name, one.gpu) == (every[0].name, every[0].gpu) for one in chosen)
    assert document.kernels("no such thing") == []


def test_bytes_are_opened_and_need_a_name_to_be_saved(code_object, tmp_path):
    document = calview.open(bytearray(code_object.read_bytes()))
    assert isinstance(document, calview.Document) and [one.name for one in document.kernels()] == ["saxpy", "block_sum"]
    with pytest.raises(calview.SaveError, match="needs a file name"):
        document.save()
    assert document.save(tmp_path / "copy").read_bytes() == code_object.read_bytes()


def test_damage_is_never_a_shorter_list(code_object):
    with pytest.raises(calview.CalviewError, match="Not all the kernels"):
        calview.open(code_object.read_bytes()[:200]).kernels()


def test_check_finds_what_the_command_finds(cli, tmp_path):
    one = kernel("saxpy")
    assert one.document.check() == []
    next(each for each in one.instructions if "vmcnt" in each.text).remove()
    found = one.document.check()
    told = cli("check", one.document.save(tmp_path / "racy.hsaco"), "--json").json
    assert [(each.rule, each.path, each.message) for each in found] == [
        (f["rule"], f["path"], f["message"]) for f in told
    ]
    one.document.set_many(found[0].mend)
    assert found[0].rule == "missing-wait" and one.document.check() == []


def test_live_figures_and_source_lines_are_the_commands(cli):
    path = compiled("gfx942", clang=("-g",))
    (one,), (row,) = calview.open(path).kernels("arms"), cli("kernels", path, "--live", "--json", "--name", "arms").json
    assert {key: getattr(one, key) for key in row if key != "file"} == {k: v for k, v in row.items() if k != "file"}
    listed = cli("disasm", path, one.node.code.path, "--annotate", "--json").json
    assert [each.source for each in one.instructions] == [r["source"] and tuple(r["source"].values()) for r in listed]
    assert one.spills == 0 and any(each.source for each in one.instructions)
    one.instructions[0].insert("v_mov_b32 v99, 0")
    assert one.highest_vgpr == 99


def test_code_goes_before_an_instruction_which_is_still_followed():
    one = kernel()
    first, head = one.instructions[0], one.loops[0].instructions[0]
    first.insert_before("s_setprio 3")
    head.insert_before("s_nop 7")
    assert (first.node.text, head.node.text) == (first.text, head.text)
    assert one.instructions[0].text == "s_setprio 3" and "s_nop 7" in [each.text for each in one.loops[0].instructions]


def test_an_instruction_is_a_target_and_other_things_are_refused_in_words():
    one = kernel()
    one.document.insert(one.instructions[0], "s_nop 7")
    assert one.instructions[1].text == "s_nop 7" and one.document.node(one) is one.node
    with pytest.raises(calview.EditError, match="one text"):
        one.instructions[0].insert(["s_nop 0"])
    with pytest.raises(calview.SelectorError, match="A target is"):
        one.document.remove(one.loops[0])
