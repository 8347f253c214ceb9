"""Each kind of hazard needs as many wait states as LLVM puts in."""

import re

import pytest

from calview.analysis.hazards import hazards_in
from tests.analysis.compiling import from_assembly, functions_in
from tests.support import run

_EXEC, _MODE = "implicit $exec", "implicit $mode, implicit $exec"
_TO_SGPR = f"$sgpr4 = V_READFIRSTLANE_B32 $vgpr9, {_EXEC}"
_TO_VGPR = f"$vgpr1 = V_MOV_B32_e32 0, {_EXEC}"
_DPP = f"$vgpr2 = V_MOV_B32_dpp $vgpr2, $vgpr1, 1, 15, 15, 0, {_EXEC}"
_QUAD = "$vgpr4_vgpr5_vgpr6_vgpr7"
_TO_EXEC = f"$exec = V_CMP_EQ_U32_e64 $vgpr8, $vgpr9, {_EXEC}"
ON_ALL = [
    (_TO_SGPR, f"$vgpr3 = BUFFER_LOAD_DWORD_OFFSET $sgpr0_sgpr1_sgpr2_sgpr3, $sgpr4, 0, 0, 0, {_EXEC}"),
    (_TO_SGPR, "$sgpr6 = V_READLANE_B32 $vgpr0, $sgpr4"),
    (_TO_SGPR, "$sgpr6 = S_LOAD_DWORD_IMM $sgpr4_sgpr5, 0, 0"),
    (_TO_SGPR, f"$vgpr3 = V_MOV_B32_e32 $sgpr4, {_EXEC}"),
    (
        f"V_CMP_EQ_U32_e32 $vgpr8, $vgpr9, implicit-def $vcc, {_EXEC}",
        "$vgpr0 = V_DIV_FMAS_F32_e64 0, $vgpr1, 0, $vgpr2, 0, $vgpr3, 0, 0, implicit $mode, implicit $vcc, " + _EXEC,
    ),
    (_TO_VGPR, f"$sgpr4 = V_READFIRSTLANE_B32 $vgpr1, {_EXEC}"),
    (_TO_EXEC, f"$sgpr4 = V_READFIRSTLANE_B32 $vgpr1, {_EXEC}"),
    (f"$vgpr1 = V_RCP_F32_e32 $vgpr0, {_MODE}", f"$vgpr2 = V_MOV_B32_e32 $vgpr1, {_EXEC}"),
    ("S_SETREG_B32 $sgpr0, 1, implicit-def $mode, implicit $mode", "$sgpr1 = S_GETREG_B32 1, implicit $mode"),
    ("$m0 = S_MOV_B32 0", f"S_SENDMSG 3, {_EXEC}, implicit $m0"),
    ("$m0 = S_MOV_B32 0", "$sgpr0 = S_MOVRELS_B32 $sgpr1, implicit $m0"),
    (
        f"BUFFER_STORE_DWORDX4_OFFSET {_QUAD}, $sgpr0_sgpr1_sgpr2_sgpr3, 0, 0, 0, 0, {_EXEC}",
        f"$vgpr5 = V_MOV_B32_e32 0, {_EXEC}",
    ),
]
WITH_DPP = [(_TO_VGPR, _DPP), (_TO_EXEC, _DPP)]
_MFMA = f"{_QUAD} = V_MFMA_F32_16X16X4F32_vgprcd_e64 $vgpr0, $vgpr1, {_QUAD}, 0, 0, 0, {_MODE}"
WITH_MFMA = [(_TO_VGPR, _MFMA), (_MFMA, f"$vgpr2 = V_MOV_B32_e32 $vgpr5, {_EXEC}")]
PAIRS = {
    **dict.fromkeys(("gfx600", "gfx700"), ON_ALL),
    **dict.fromkeys(("gfx803", "gfx900"), ON_ALL + WITH_DPP),
    **dict.fromkeys(("gfx90a", "gfx942", "gfx950"), ON_ALL + WITH_DPP + WITH_MFMA),
}


@pytest.mark.parametrize("gpu", PAIRS)
def test_wait_states_are_llvms(gpu):
    bodies = ("\n    ".join(("  bb.0:", *pair, "S_ENDPGM 0")) for pair in PAIRS[gpu])
    mir = "".join(f"---\nname: f{number}\nbody: |\n{body}\n...\n" for number, body in enumerate(bodies))
    options = ("-mtriple=amdgcn-amd-amdhsa", f"-mcpu={gpu}", "-x", "mir", "-start-before=post-RA-hazard-rec")
    text = run("llc-22", *options, "-o", "-", input=mir)
    theirs = {
        name: sum(int(count) + 1 for count in re.findall(r"s_nop (\d+)", body))
        for name, body in re.findall(r"^(f\d+):(.*?)s_endpgm", text, re.M | re.S)
    }
    without = re.sub(r"\t(s_nop|\.amdgcn_target) .*\n", "", text).partition("\t.amdgpu_metadata")[0]
    ours = {
        name: max((hazard.needed for hazard in hazards_in(function.routine)), default=0)
        for name, function in functions_in(from_assembly(gpu, without, link=False)).items()
    }
    assert ours == theirs and any(theirs.values())
