"""The rules that read a kernel's code."""

import pytest

import calview
from calview.reports.check import check_document
from tests.recipes import assembled
from tests.reports.planting import edited, findings
from tests.support import system_library


def found(folder, code, gpu="gfx900", **descriptor):
    return findings(calview.open(assembled(folder, gpu, code, descriptor)))


@pytest.mark.parametrize(
    ("code", "rule", "offset", "words"),
    [
        ("s_cbranch_scc0 1\nv_mov_b32 v0, 1000\ns_endpgm", "branch", 0, "middle of an instruction"),
        ("s_cbranch_scc0 4000\ns_endpgm", "branch", 0, "outside the code"),
        ("s_cbranch_scc0 on\ns_endpgm\non: v_mov_b32 v0, 1", "no-end", 8, "without s_endpgm"),
        (".long 0xffffffff\ns_endpgm", "instruction", 0, "no instruction"),
        ("ds_read_b32 v1, v0\nv_mov_b32 v2, v1\ns_endpgm", "missing-wait", 8, "s_waitcnt lgkmcnt(0)"),
        ("v_readfirstlane_b32 s0, v0\ns_nop 1\nv_readlane_b32 s1, v0, s0\ns_endpgm", "hazard", 8, "4 wait states"),
        ("v_mov_b32 v9, 0\ns_endpgm", "code", 0, "uses v9"),
    ],
)
def test_a_fault_is_found_at_its_instruction(tmp_path, code, rule, offset, words):
    (finding,) = found(tmp_path, code)
    assert (finding.rule, finding.path) == (rule, f".text/k/0x{offset:04x}") and words in finding.message


@pytest.mark.parametrize(("count", "rules"), [(1, []), (2, ["missing-wait"])])
def test_loads_return_in_order(tmp_path, count, rules):
    loads = "global_load_dword v2, v[0:1], off\nglobal_load_dword v3, v[0:1], off"
    code = f"{loads}\ns_waitcnt vmcnt({count})\nv_mov_b32 v4, v2\ns_endpgm"
    assert [finding.rule for finding in found(tmp_path, code)] == rules


def test_a_load_at_the_end_of_a_loop_reaches_its_start(tmp_path):
    code = "again: v_mov_b32 v2, v1\nds_read_b32 v1, v0\ns_cbranch_scc0 again\ns_endpgm"
    assert found(tmp_path, code)[0].path == ".text/k/0x0000"


def test_what_follows_a_jump_through_registers_is_not_read(tmp_path):
    assert found(tmp_path, "s_setpc_b64 s[0:1]\nv_mov_b32 v200, 0") == []


def test_the_register_rule_follows_calls(tmp_path):
    call = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, f@rel32@lo+4\ns_addc_u32 s1, s1, f@rel32@hi+12"
    callee = ".type f,@function\nf: v_mov_b32 v40, 0\ns_setpc_b64 s[0:1]\n.size f, .-f"
    code = f'{call}\ns_swappc_b64 s[0:1], s[0:1]\ns_endpgm\n.pushsection .text.f,"ax"\n{callee}\n.popsection'
    (finding,) = found(tmp_path, code)
    assert finding.path == ".text/f/0x0000" and "v40" in finding.message


def test_vcc_takes_the_last_sgprs(tmp_path):
    descriptor = {"next_free_sgpr": 16, "reserve_vcc": 0, "reserve_flat_scratch": 0}
    assert found(tmp_path, "s_mov_b32 s15, 0\ns_endpgm", "gfx803", **descriptor) == []
    (finding,) = found(tmp_path, "s_mov_b32 s15, vcc_lo\ns_endpgm", "gfx803", **descriptor)
    assert "with VCC the code needs 18 SGPRs" in finding.message


@pytest.mark.parametrize(("mnemonic", "rule"), [("s_waitcnt", "missing-wait"), ("s_endpgm", "no-end")])
def test_blanking_an_instruction_fails_a_strict_check(cli, tmp_path, mnemonic, rule):
    document = calview.open("demo:hsa")
    row = [row for row in document.node("saxpy/code").children if row.text.startswith(mnemonic)][-1]
    document.set(row, "s_nop 0")
    outcome = cli("check", "--strict", "--json", document.save(tmp_path / "out"))
    assert outcome.status == 1 and f'"rule": "{rule}"' in outcome.out


def test_terascale_code_keeps_within_its_gprs():
    (finding,) = findings(edited("demo:cal", "kernel/vgprs=1"))
    assert finding.rule == "code" and "1 GPR" in finding.message


def test_rocrand_has_no_fault_in_its_code():
    root = calview.open(system_library("librocrand.so.1")).root
    assert [finding for finding in check_document(root) if finding and finding.severity != "note"] == []
