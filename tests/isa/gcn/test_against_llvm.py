"""LLVM is the judge: of real code, of compiled kernels, and of one instruction for each opcode."""

import re
from pathlib import Path

import pytest

from calview.isa.gcn import instruction_set
from scripts import compare_assembly
from scripts import compare_disassembly as compare
from tests.isa.gcn.samples import ONE_OF_EACH_TABLE, plausible_instructions
from tests.support import corpus_files, tool

# LLVM 22 loses lanes of the first, prints the code of the second's constant, and assembles VGPRs into the third.
LLVM_FAULTS = re.compile(r"v_cvt_(norm_u16_f16|pk_..8_f32_e64)_dpp|v_fmac_f\d+_e64_dpp|v_s_\w+ s\d+, \W*v")
# Where LLVM 22 does not write what the text says: it drops lit() within modifiers, two bits of a prefetch's length and
# half of a compressed export, and makes literals of some 16-bit inline constants.
OTHERWISE = re.compile(rf"{LLVM_FAULTS.pattern}|[-|]lit\(|prefetch|atc_probe|compr|0x3c00|v_pk_fmac_f16.*1\.0")
# There it also widens a forced literal to 64 bits where no encoding can hold one, mistakes the type of two conversions,
# and leaves a few opcodes out of the rules that its compiler keeps to.
OTHERWISE_ON_GFX1250 = re.compile(r"lit\(|v_cvt_pk_..8_f16|dot2acc|v_[al]shrrev_.64|v_div_fmas_f64")
REAL = corpus_files("ocl12-tahiti-*-images.bin", "*hawaii*", "v2-*winograd*", "v6-gfx950*", "v6-gfx1250*")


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


@pytest.mark.parametrize("path", REAL)
def test_real_code(path, tmp_path):
    assert differences([path], tmp_path) == []


@pytest.mark.parametrize("processor", ["gfx600", "gfx803", "gfx950", "gfx1030", "gfx1100", "gfx1200", "gfx1250"])
def test_compiled_kernels(processor, tmp_path):
    assert differences(compare.compile_kernels(instruction_set(processor).dialect, tmp_path), tmp_path) == []


@pytest.mark.parametrize("processor", ONE_OF_EACH_TABLE)
def test_every_opcode(processor, tmp_path):
    """What LLVM assembles from our text, both read alike; and our assembler makes the same bytes."""
    isa = instruction_set(processor)
    texts = {instruction.text for instruction in plausible_instructions(isa)}
    if isa.dialect.is_gfx125:
        texts = {text for text in texts if not OTHERWISE_ON_GFX1250.search(text)}
    made = compare.assembled(isa.dialect, sorted(texts))
    # The rest break a rule that random operands cannot know, such as the limit on scalar sources.
    assert len(made) > 0.8 * len(texts)
    pairs = compare.pairs_of(isa, list(made.values()), tmp_path)
    unlike = [(ours, theirs) for ours, theirs in pairs if theirs not in (ours, compare.SAME_HALVES)]
    assert [(ours, theirs) for ours, theirs in unlike if not LLVM_FAULTS.match(ours.text)] == []
    assert [
        text
        for text, data in made.items()
        if compare_assembly.encoded(isa, text) != data and not OTHERWISE.search(text)
    ] == []


@pytest.mark.parametrize("path", REAL)
def test_real_code_assembles_as_in_llvm(path):
    for isa, texts in compare_assembly.distinct_texts([path]).items():
        assert compare_assembly.differences(isa, texts) == []


def _spellings():
    """The lines of spellings.s, under the processors that its `; for` comments name."""
    groups = Path(__file__).with_name("spellings.s").read_text().split("; for ")[1:]
    return [(processor, lines) for head, *lines in map(str.splitlines, groups) for processor in head.split()]


@pytest.mark.parametrize(("processor", "lines"), _spellings(), ids=lambda value: value if type(value) is str else "")
def test_spellings_are_taken_and_refused_as_in_llvm(processor, lines):
    assert compare_assembly.differences(instruction_set(processor), [line for line in lines if line]) == []
