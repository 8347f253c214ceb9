"""LLVM is the judge: of real code, of compiled kernels, and of one instruction for each opcode."""

import re

import pytest

from calview.isa.gcn import GcnInstruction, instruction_set
from calview.isa.gcn.assembler import retype
from scripts import compare_disassembly as compare
from tests.isa.gcn.samples import ONE_OF_EACH_TABLE, plausible_instructions
from tests.support import corpus_files, tool

# LLVM 22 loses a lane of the first, prints the code of the second's constant, and assembles VGPRs into the third.
LLVM_FAULTS = re.compile(r"v_cvt_norm_u16_f16_dpp|v_fmac_f\d+_e64_dpp|v_s_\w+ s\d+, \W*v")


@pytest.fixture(autouse=True)
def _llvm():
    for name in ("llvm-mc-22", "llvm-objdump-22", "clang-22"):
        tool(name)


def differences(paths, folder):
    tally = compare.Tally()
    for path in paths:
        tally.add_file(path, folder)
    assert tally.counts
    return [(ours, theirs) for _, ours, theirs in tally.differences]


@pytest.mark.parametrize("path", corpus_files("ocl12-tahiti-*-images.bin", "*hawaii*", "v2-*winograd*", "v6-gfx950*"))
def test_real_code(path, tmp_path):
    assert differences([path], tmp_path) == []


@pytest.mark.parametrize("processor", ["gfx600", "gfx803", "gfx950", "gfx1030", "gfx1100", "gfx1200"])
def test_compiled_kernels(processor, tmp_path):
    assert differences(compare.compile_kernels(instruction_set(processor).dialect, tmp_path), tmp_path) == []


@pytest.mark.parametrize("processor", ONE_OF_EACH_TABLE)
def test_every_opcode(processor, tmp_path):
    """What LLVM assembles from our text, both read alike; and our assembler's bytes read the same."""
    isa = instruction_set(processor)
    texts = {instruction.text for instruction in plausible_instructions(isa)}
    made = compare.assembled(isa.dialect, sorted(texts))
    # The rest break a rule that random operands cannot know, such as the limit on scalar sources.
    assert len(made) > 0.8 * len(texts)
    pairs = compare.pairs_of(isa, list(made.values()), tmp_path)
    assert [(ours, theirs) for ours, theirs in pairs if ours != theirs and not LLVM_FAULTS.match(ours.text)] == []
    room = GcnInstruction(isa, None, 0, 20)
    for text in (isa.decode(data).text for data in made.values()):
        assert LLVM_FAULTS.match(text) or isa.decode(retype(room, text)).text == text
