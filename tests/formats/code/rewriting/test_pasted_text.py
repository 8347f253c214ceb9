"""Whole listings and compilers' files, given back as they come or with a few lines added."""

import re

import pytest

import calview
from calview.core.errors import EditError
from calview.reports.source_text import assemble_into
from tests.analysis.compiling import compiled, from_assembly, llc
from tests.formats.code.rewriting.judging import Meaning, complaints, listings, saved
from tests.support import run


def assembled(path, text):
    document = calview.open(path)
    return document, assemble_into(document, text, listings(document))


@pytest.mark.parametrize("gpu", ["gfx900", "gfx942", "gfx1100", "gfx1250"])
@pytest.mark.parametrize("lister", ["objdump", "disasm", "annotated"])
def test_a_file_s_own_listing_changes_nothing(cli, gpu, lister):
    path = compiled(gpu, clang=("-g",))
    if lister == "objdump":
        text = run("llvm-objdump-22", "-d", path)
    else:
        text = cli("disasm", path, *(["--annotate"] if lister == "annotated" else [])).out
    assert "can run past" not in text
    document, edits = assembled(path, text)
    assert not edits and not document.modified


@pytest.mark.parametrize("gpu", ["gfx900", "gfx1250"])
@pytest.mark.parametrize("lister", ["objdump", "disasm"])
def test_calls_follow_when_every_function_of_a_listing_moves(cli, gpu, lister):
    path, added = compiled(gpu), "\ts_nop 5\n" * 80
    if lister == "objdump":
        text = re.sub(r"(>:\n)", rf"\1{added}", run("llvm-objdump-22", "-d", path))
    else:
        text = re.sub(r"^(; \.text/(?!between|padding).*\n)", rf"\1{added}", cli("disasm", path).out, flags=re.M)
    result = saved(assembled(path, text)[0])

    def leading_out(file):
        code = Meaning(file).code
        return [
            (name, to[0]) for name in sorted(code) for _, to in code[name] if isinstance(to, tuple) and to[0] != name
        ]

    assert leading_out(result) == leading_out(path) != []
    assert all(rows[0][0] == "s_nop 5" for rows in Meaning(result).code.values())
    assert not {rule for rule, severity in complaints(result) if severity == "error"}


def test_a_retyped_distance_is_told_and_may_not_shift():
    path = compiled("gfx900")
    text = run("llvm-objdump-22", "-d", "--disassemble-symbols=nested", path)
    text = re.sub(r"(s_getpc.*\n\ts_add_u32 \w+, \w+, )(\w+)", lambda m: f"{m[1]}{int(m[2], 0) + 4:#x}", text, count=1)
    assert "gives an address as a number, which leads to" in assembled(path, text)[1][0].remark
    with pytest.raises(EditError, match="needs a symbol"):
        assembled(path, text.replace(">:\n", ">:\n\ts_nop 1\n"))


def test_the_distances_of_another_build_are_refused():
    text = run("llvm-objdump-22", "-d", "--disassemble-symbols=calls", compiled("gfx900", clang=("-g",)))
    with pytest.raises(EditError, match="another build"):
        assembled(compiled("gfx900", "-O1", "-enable-misched=0"), text)


def with_directives(source, **values):
    for name, value in values.items():
        source = re.sub(rf"(\.amdhsa_{name}) .*", rf"\1 {value}", source)
    return source


@pytest.mark.parametrize("gpu", ["gfx900", "gfx942", "gfx1200"])
def test_the_descriptor_follows_the_directives_as_with_llvm(gpu):
    changes = {"group_segment_fixed_size": 32768, "system_sgpr_workgroup_id_z": 1, "system_vgpr_workitem_id": 2}
    source = with_directives(llc(gpu), **changes, float_denorm_mode_32=1, float_round_mode_16_64=2, fp16_overflow=1)
    document, _ = assembled(from_assembly(gpu, llc(gpu)), source)
    theirs = calview.open(from_assembly(gpu, source))
    for kernel in document.kernels():
        assert document.node(f".rodata/{kernel.name}.kd").data == theirs.node(f".rodata/{kernel.name}.kd").data
        assert document.get(f"amdhsa.kernels/{kernel.name}/.group_segment_fixed_size") == 32768
    assert document.undo() and not document.modified


@pytest.mark.parametrize("change", [{"kernarg_size": 4000}, {"wavefront_size32": 0}])
def test_code_for_another_launch_is_refused(change):
    with pytest.raises(EditError, match="launched in another way"):
        assembled(compiled("gfx1200"), with_directives(llc("gfx1200"), **change))


@pytest.mark.parametrize(
    ("after", "text", "lost"),
    [
        ("s_cmp_eq_u32", "s_add_u32 s9, 1, 2", "scc"),
        ("s_barrier", "v_mov_b32 v1, 0", "v1"),
        ("s_barrier", "v_add_u32 v1, 4, v1", None),
        ("s_barrier", "v_mov_b32 v9, v1\nv_mov_b32 v1, 0\nv_mov_b32 v1, v9", None),
        ("s_barrier", "v_mov_b32 v3, 0", None),
    ],
)
def test_overwriting_a_live_register_is_remarked_on(after, text, lost):
    (edit,) = calview.open("demo:hsa").insert(f"block_sum/code/{after}", text)
    assert (re.findall(r"overwrites (\w+)", edit.remark) or [None]) == [lost]


def test_a_kernel_that_has_moved_keeps_the_names_of_its_arguments():
    (kernel,) = calview.open(compiled("gfx900", clang=("-g",))).kernels("arms")
    names = [argument.name for argument in kernel.args]
    assert "moved" in kernel.instructions[0].insert(".fill 300, 4, 0xBF800001")[0].remark
    assert [argument.name for argument in kernel.args] == names and names[0]
