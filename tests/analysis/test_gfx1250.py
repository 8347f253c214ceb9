"""The banks of VGPRs, the new counters and the hazards of gfx1250."""

import re

import pytest

import calview
from calview.core.errors import EditError
from calview.reports.check import check_document
from calview.reports.check.flow import faults_in
from calview.reports.reading.gcn import GcnReading
from tests.analysis.compiling import for_gfx1250, from_assembly, functions_in

BY_CLANG = '.ident "clang version 22"\n'
PRODUCT = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]"


def function_of(text, head=""):
    """It ends as a kernel does, so that no convention for returning applies."""
    body = "\n".join(text.split("; "))
    source = f"{head}.type f,@function\nf:\n{body}\ns_endpgm\n.size f, .-f\n"
    return functions_in(from_assembly("gfx1250", source, link=False))["f"]


def remedies(text, head=""):
    return [(fault.rule, fault.remedy) for fault in faults_in(function_of(text, head))]


@pytest.mark.parametrize("gpu", ["gfx1250", "gfx1251"])
def test_the_registers_are_those_that_the_compiler_meant(gpu):
    path = from_assembly(gpu, for_gfx1250(gpu))
    function = functions_in(path)["crowded"]
    body = re.search(r"^crowded:(.*?)s_endpgm", for_gfx1250(gpu), re.M | re.S)[1]
    theirs = re.findall(r"/\*v.*?\*/", body)
    for rows in (function.code.lines(), function.code.children, function.code.source_lines()):
        assert re.findall(r"/\*v.*?\*/", "".join(row.text for row in rows)) == theirs != []
    assert function.routine.highest("v") + 1 == function.kernel.usage.vgprs > 512
    assert not any(check_document(calview.open(path).root))


def test_a_lost_v_nop_is_found():
    lines = for_gfx1250().splitlines()
    for index in [index for index, line in enumerate(lines) if line == "\tv_nop"][:12:4]:
        path = from_assembly("gfx1250", "\n".join(lines[:index] + lines[index + 1 :]), link=False)
        faults = faults_in(functions_in(path)["crowded"])
        assert faults and {(fault.rule, fault.remedy) for fault in faults} == {("hazard", "v_nop")}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{PRODUCT}; s_nop 7; v_nop; v_mov_b32 v30, v1", [("hazard", "v_nop\nv_nop\nv_nop")]),
        (f"{PRODUCT}; {PRODUCT}", []),
        (f"{PRODUCT}; s_set_vgpr_msb 1; v_mov_b32 v30, v1", []),
        ("ds_load_b32 v1, v0; s_set_vgpr_msb 1; v_mov_b32 v2, v1", []),
        (
            "s_set_vgpr_msb 0x40; ds_load_b32 v1, v0; s_set_vgpr_msb 1; v_mov_b32 v2, v1",
            [("missing-wait", "s_wait_dscnt 0x0")],
        ),
        (
            "global_load_b32 v1, v0, s[0:1]; global_load_async_to_lds_b32 v2, v0, s[0:1]; s_wait_loadcnt 1; "
            "v_mov_b32 v3, v1",
            [("missing-wait", "s_wait_loadcnt 0x0")],
        ),
        ("s_cbranch_scc0 .Lon; s_set_vgpr_msb 1; .Lon: v_mov_b32 v0, v1", [("vgpr-bank", "")]),
        ("s_cbranch_scc0 .Lon; s_set_vgpr_msb 1; .Lon: v_mov_b32 v0, s1", []),
        (".Ltop: v_mov_b32 v0, 0; s_set_vgpr_msb 0x40; s_cbranch_scc0 .Ltop", [("vgpr-bank", "")]),
    ],
)
def test_what_the_hardware_needs(text, expected):
    assert remedies(text) == expected


STORES = "global_store_b32 v0, v1, s[0:1]; global_store_b32 v0, v2, s[0:1]"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{STORES}; v_mov_b32 v1, 0", [("missing-wait", "s_wait_xcnt 0x1")]),
        (f"{STORES}; s_wait_xcnt 1; v_mov_b32 v1, 0", []),
        (f"{STORES}; s_wait_storecnt 0; s_mov_b32 exec_lo, 1", []),
        (f"{STORES}; global_load_b32 v2, v0, s[0:1]; v_mov_b32 v1, 0", []),
        ("s_load_b32 s2, s[0:1]; s_mov_b32 s0, 0", [("missing-wait", "s_wait_xcnt 0x0")]),
        ("v_rcp_f32 v1, v0; v_mov_b32 v2, v1", [("hazard", "v_nop")]),
        ("v_rcp_f32 v1, v0; v_mov_b32 v0, 0", [("hazard", "v_nop")]),
    ],
)
def test_what_only_clang_is_held_to(text, expected):
    assert (remedies(text, BY_CLANG), remedies(text)) == (expected, [])


def test_waits_name_their_transfers():
    reading = GcnReading(functions_in(from_assembly("gfx1250", for_gfx1250()))["transfers"])
    list(reading.study())
    notes = {reading.text(index).split()[0]: " ".join(texts) for index, texts in reading.notes.items()}
    assert "for 1 asynchronous transfer" in notes["s_wait_asynccnt"]
    assert "for 1 tensor transfer" in notes["s_wait_tensorcnt"]


@pytest.mark.parametrize("distance", ["4", "lit(4)", "lit64(4)"])
def test_the_banks_follow_a_long_branch(distance):
    code = function_of(f"s_set_vgpr_msb 0x80; s_add_pc_i64 {distance}; s_endpgm; v_mov_b32 v0, 0").code
    assert code.children[1].leads_to.text == "v_mov_b32_e32 v0 /*v512*/, 0"


def test_fields_in_a_bank_and_of_a_long_literal():
    source = ".type f,@function\nf:\ns_set_vgpr_msb 0x40\nv_mov_b64 v[2:3], 0x123456789abc\ns_endpgm\n"
    document = calview.open(from_assembly("gfx1250", source, link=False))
    document.set(".text/f/0x0004/VDST", "v300")
    document.set(".text/f/0x0004/LITERAL_HI", "0x77")
    assert document.node(".text/f/0x0004").text == "v_mov_b64_e32 v[44:45] /*v[300:301]*/, 0x7756789abc"
    with pytest.raises(EditError, match="is in VGPR bank 2"):
        document.set(".text/f/0x0004/VDST", "v600")
