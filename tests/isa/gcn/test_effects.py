"""What instructions read and write, against the descriptions inside LLVM. Its disassembler has no gfx6 or gfx7."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from calview.isa.gcn import assembler, instruction_set
from calview.isa.gcn.effects import effects_reader
from calview.isa.model import Registers
from tests.isa.gcn.samples import KNOWN_TO_LLVM, MODELS, plausible_instructions
from tests.support import missing, run

# Where LLVM's descriptions of encoded instructions leave out what the hardware does: patterns, and the registers.
ONLY_WE_READ = {
    "s_bitset* s_cmov* s_movrelsd_2* v_pk_fmac* v_cvt_pkaccum* v_cvt_scalef32_sr* *d16* *_block *_sdwa": "destination",
    "buffer_load_* v_cvt_pk_??8_f16 v_fmac_f64_e64_dpp": "destination",
    "image_*": "operand",
    "*_fork s_cbranch_join v_movrelsd_2* v_swaprel*": "exec",
    "ds_* s_set_gpr_idx_mode v_interp_p2_f16": "m0",
    "scratch_*": "flat_scratch",
}
ONLY_WE_WRITE = {"?_movrel*d* s_subvector_*": "destination", "*_fork s_cbranch_join": "exec"}
# Where they claim more than the hardware does on that processor, or in that setting of the flags.
ONLY_LLVM_READS = {
    "s_*exec_b32 s_sendmsg* v_illegal": "exec",
    "flat_* scratch_*": "flat_scratch",
    "ds_* exp export": "m0",
}
ONLY_LLVM_WRITES = {
    "s_*exec_b32": "exec",
    "s_setvskip": "scc",
    "v_cmp*_class_*_sdwa": "vcc",
    "image_atomic_* image_bvh8_* image_bvh_dual_*": "operand",
}


@pytest.fixture(scope="module")
def describe(tmp_path_factory):
    if not Path(run("llvm-config-22", "--includedir").strip(), "llvm/MC/MCInst.h").exists():
        missing("llvm-22-dev")
    program = tmp_path_factory.mktemp("llvm") / "describe"
    flags = run("llvm-config-22", "--cxxflags", "--ldflags", "--libs").split()
    run("clang++-22", Path(__file__).with_name("describe.cpp"), *flags, "-o", program)
    return program


def names_of(printed):
    names = set()
    for word in printed.split():
        word = (
            re.sub(r"_(ci|vi|gfx\w+)$", "", word).lower().replace("flat_scr", "flat_scratch").replace("src_scc", "scc")
        )
        if numbered := re.findall(r"([vas](?=gpr)|ttmp)(?:gpr)?(\d+)", word):
            names |= {file + number for file, number in numbered}
        elif word in ("vcc", "exec", "flat_scratch", "xnack_mask", "tba", "tma"):
            names |= {f"{word}_lo", f"{word}_hi"}
        elif not word.startswith(("mode", "sgpr_null", "src_", "lds_direct", "asynccnt", "tensorcnt")):
            names.add(word)
    return names


def unexplained(names, decoded, exceptions):
    runs = [(operand.access, operand.value) for operand in decoded.operands if isinstance(operand.value, Registers)]
    for patterns, what in exceptions.items():
        if any(fnmatchcase(decoded.mnemonic, pattern) for pattern in patterns.split()):
            chosen = (run for access, run in runs if what == "operand" or (what == "destination" and access != "read"))
            names = {name for name in names if not name.startswith(what)} - {n for run in chosen for n in run.names()}
    return names


def is_comparable(instruction):
    """LLVM gives up on operands that no compiler writes, and guesses the sizes of odd image and export operands."""
    text = instruction.text
    if instruction.isa.dialect.is_gfx125 and re.search(":: v_dual_(fmac|dot2acc)", text):
        # It also loses the lowest bit of the register that the second of two operations adds to.
        return False
    return instruction.known and not re.search(r"raw:|^v_(mfma|smfmac)\S* \S+ .*(?<![\]\w])-?\d|vcc.*wait_exp", text)


@pytest.mark.parametrize("model", [dialect.model for dialect in KNOWN_TO_LLVM[2:]])
def test_reads_writes_and_flow_are_llvms(describe, model):
    isa, faults = instruction_set(model, 64), []
    instructions = list(filter(is_comparable, plausible_instructions(isa)))
    features = f"+wavefrontsize{isa.dialect.wave_size}" + (",+real-true16" if isa.dialect.generation >= 11 else "")
    lines = run(describe, model, features, input="".join(f"{one.data.hex()}\n" for one in instructions)).split("\n")
    described = [(one, line.split("\t")) for one, line in zip(instructions, lines, strict=False) if line]
    assert len(described) > 0.6 * len(instructions)
    for instruction, (_, written, read, flags) in described:
        decoded = effects_reader(isa).decoded(instruction)
        ours = [{name for run in runs for name in run.names()} for runs in (decoded.reads, decoded.writes)]
        theirs = [names_of(read), names_of(written)]
        if decoded.mnemonic.startswith(("image_", "exp", "v_interp", "v_mfma")):
            firsts = {one.value.names()[0] for one in decoded.operands if isinstance(one.value, Registers)}
            ours, theirs = (
                [{n for n in names if n in firsts or n[1] not in "0123456789"} for names in side]
                for side in (ours, theirs)
            )
        if isa.dialect.wave_size == 32:
            # The descriptions name all of EXEC and VCC, whatever the wave size.
            theirs = [names - ({"exec_hi", "vcc_hi"} - own) for names, own in zip(theirs, ours, strict=True)]
        differences = [
            unexplained(ours[0] - theirs[0], decoded, ONLY_WE_READ),
            unexplained(ours[1] - theirs[1], decoded, ONLY_WE_WRITE),
            unexplained(theirs[0] - ours[0], decoded, ONLY_LLVM_READS),
            unexplained(theirs[1] - ours[1], decoded, ONLY_LLVM_WRITES),
        ]
        flow = {"": "next", "branch": "branch", "branch barrier": "jump", "call": "call"}.get(flags.strip(), "end")
        is_special = re.search("fork|join|rfe|set_?pc|add_pc|illegal", decoded.mnemonic)
        if any(differences) or not (is_special or decoded.flow == flow):
            faults.append((instruction.text, differences, decoded.flow, flags))
    assert faults[:5] == []


@pytest.mark.parametrize("model", MODELS)
def test_every_opcode_has_a_row(model):
    isa = instruction_set(model)
    effects = [effects_reader(isa).effects(one) for one in plausible_instructions(isa) if one.known]
    assert {one.behaviour.name for one in effects if one.behaviour.unit == "other"} == set()


def decoded(gpu, text):
    isa = instruction_set(gpu)
    return effects_reader(isa).decoded(isa.decode(assembler.encode(isa, text)), 8)


@pytest.mark.parametrize(
    ("gpu", "text", "reads", "writes"),
    [
        ("gfx600", "v_mac_f32 v1, v2, v3", "exec v[1:3]", "v1"),
        ("gfx600", "v_add_f32 v1, v2, v3", "exec v[2:3]", "v1"),
        ("gfx600", "v_addc_u32 v1, vcc, 1, v3, vcc", "vcc exec v3", "vcc v1"),
        ("gfx700", "s_load_dwordx4 s[4:7], s[0:1], 0x9", "s[0:1]", "s[4:7]"),
        ("gfx700", "ds_read_b32 v0, v1", "m0 exec v1", "v0"),
        ("gfx900", "ds_read_b32 v0, v1", "exec v1", "v0"),
        ("gfx900", "v_cmpx_lt_u32 vcc, v0, v1", "exec v[0:1]", "vcc exec"),
        ("gfx900", "global_load_short_d16_hi v0, v[2:3], off", "exec v0 v[2:3]", "v0"),
        ("gfx1100", "v_cmpx_lt_u32 v0, v1", "exec_lo v[0:1]", "exec_lo"),
        ("gfx1100", "v_writelane_b32 v4, s1, 3", "s1 v4", "v4"),
    ],
)
def test_registers_that_the_text_does_not_show(gpu, text, reads, writes):
    found = decoded(gpu, text)
    assert (" ".join(map(str, found.reads)), " ".join(map(str, found.writes))) == (reads, writes)


def test_operands_flow_and_counters():
    load = decoded("gfx1200", "flat_load_b32 v1, v[2:3]")
    assert [(one.value, one.access) for one in load.operands] == [
        (Registers("v", 1), "write"),
        (Registers("v", 2, 2), "read"),
    ]
    assert load.counters == ("loadcnt", "dscnt")
    branch = decoded("gfx900", "s_cbranch_scc0 65534")
    assert (branch.flow, branch.target) == ("branch", 4)
    assert [one.value for one in decoded("gfx900", "v_fma_f32 v0, 0.5, -3, v1").operands[1:3]] == [0.5, -3]


def with_vector_sources(instruction):
    fields, word = instruction.form.layout.fields, instruction.word
    for name, code in {"VDST": 0, "SRC0": 272, "SRC1": 288, "SRC2": 304}.items():
        word = fields[name].insert(word, code)
    return word


@pytest.mark.parametrize("gpu", ["gfx1100", "gfx1200"])
def test_a_matrix_takes_fewer_registers_in_wave64(gpu):
    isa = instruction_set(gpu, 64)
    matrices = [one for one in plausible_instructions(isa) if one.text.startswith(("v_wmma", "v_swmmac"))]
    matrices = [isa.decode_word(with_vector_sources(one)) for one in matrices]
    source = "\n".join(" ".join(one.text.split()[:5]) for one in matrices)
    assert run("llvm-mc-22", "-triple=amdgcn", f"-mcpu={gpu}", "-mattr=+wavefrontsize64", input=source).count("mma") > 0
