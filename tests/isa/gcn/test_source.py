import pytest

from calview.core.errors import SourceError
from calview.isa.gcn import instruction_set
from calview.isa.gcn.source import assemble
from tests.analysis.compiling import from_assembly
from tests.support import run

GFX900 = instruction_set("gfx900")
LOOP = "again:\n\tv_add_f32 v0, 1.5, v0\n\ts_cbranch_scc0 again\n\ts_endpgm\n"


@pytest.mark.parametrize(
    "text",
    [
        LOOP.replace("\n", "\r\n"),
        LOOP.upper(),
        "again: v_add_f32_e32 v0, 0x3fc00000, v0 ; a comment\n\n  s_cbranch_scc0 again // another\ns_endpgm",
        f".text\n.globl k\n.p2align 8\nk:\n.loc 1 2 3\n{LOOP}"
        ".section .rodata\n.long 7\n.amdhsa_kernel k\n.x 1\n.end_amdhsa_kernel",
        f"{LOOP}.Lfunc_end0:\n.p2alignl 6, 3212836864\n.fill 256, 4, 3212836864\n"
        ".amdgpu_metadata\n---\na: b\n.end_amdgpu_metadata",
        "k.o:\tfile format elf64-amdgpu\n\nDisassembly of section .text:\n\n0000000000000000 <k>:\n"
        "\tv_add_f32_e32 v0, 0x3fc00000, v0 // 000000000000: 020000FF 3FC00000\n"
        "\ts_cbranch_scc0 65533 // 000000000008: BF84FFFD <k>\n\ts_endpgm // 00000000000C: BF810000\n",
        "label_0000:\n  001600  020000FF 3FC00000           v_add_f32_e32 v0, 0x3fc00000, v0\n"
        "  001608  BF84FFFD                    s_cbranch_scc0 label_0000\n"
        "  00160c  BF810000                    s_endpgm\n",
        ".long 0x020000ff, 0x3FC00000\n.byte 0xfd, 0xff, 0x84, 0xbf\ns_endpgm",
    ],
)
def test_what_people_paste(text):
    assert assemble(GFX900, text).hex(" ", 4) == "ff000002 0000c03f fdff84bf 000081bf"


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ("s_nop 0\n  v_add_f32 v0, v1, v999", 2, 21, "v999"),
        ("again:\n\ts_branch agian", 2, 11, "Did you mean again"),
        ("a:\ns_nop 0\na:", 3, 1, "line 1 already"),
        ("s_nop 0\n.rept 4", 2, 1, "no macros"),
        (".long 0x100000000", 1, 1, "32 bits"),
        (".fill 1000000000, 4, 0\ns_endpgm", 1, 1, "at most"),
        ("s_branch far\n.fill 40000, 4, 0\nfar: s_endpgm", 1, 0, "reach"),
        ("s_nop 0\n.byte 1", 0, 0, "whole dwords"),
        ("s_nop 0\n.amdhsa_kernel k", 0, 0, "ends before"),
    ],
)
def test_an_error_gives_its_place(text, line, column, cause):
    with pytest.raises(SourceError, match=cause) as caught:
        assemble(GFX900, text)
    assert (caught.value.line, caught.value.column) == (line, column)


def test_unlisted_bits_count_only_while_the_text_still_has_them():
    assert assemble(GFX900, "s_waitcnt lgkmcnt(0) ; unlisted bits 0x80").hex() == "ffc08cbf"
    assert assemble(GFX900, "s_nop 0 ; unlisted bits 0x80").hex() == "000080bf"


@pytest.mark.parametrize("gpu", ["gfx1010", "gfx1030"])
def test_alignment_and_the_faulty_branch_distance_as_llvm_has_them(gpu, tmp_path):
    text = "s_cbranch_scc0 far\n" + "s_nop 1\n" * 63 + "far:\ns_nop 2\n.p2align 6\ns_endpgm\n"
    run("llvm-objcopy-22", "-O", "binary", "-j", ".text", from_assembly(gpu, text, link=False), tmp_path / "code")
    assert assemble(instruction_set(gpu), text) == (tmp_path / "code").read_bytes()
