import random
import re

import pytest

from calview.isa.terascale import FAMILIES, decode_program, likeliest_reading
from tests.isa.cal_samples import CYPRESS, code_sections, words
from tests.isa.terascale.lines import list_program
from tests.support import corpus_files

MOVE = (0x80000001, 0x00000C90)  # MOV R0.x, R1.x, with LAST
END = (0, 0x80200000)


def alu(address, count=1):
    return (address, 0xA0000000 | (count - 1) << 18)


def decode(*dwords, family="evergreen"):
    program = decode_program(family, words(*dwords))
    assert_each_byte_has_one_owner(program, 4 * len(dwords))
    return program


def assert_each_byte_has_one_owner(program, size):
    parts = [*program.unclaimed, *(step.instruction for step in program.steps)]
    parts += [bundle for step in program.steps if step.clause for bundle in step.clause.bundles]
    position = 0
    for part in sorted(parts, key=lambda part: part.offset):
        assert part.offset == position
        position += part.size
    assert position == size


@pytest.mark.parametrize("path", corpus_files("*cypress*"))
def test_real_kernels_decode_to_their_end(path):
    sections = list(code_sections(path, CYPRESS))
    assert sections
    for code in sections:
        program = decode_program("evergreen", code)
        assert_each_byte_has_one_owner(program, len(code))
        assert not list(program.problems())
        assert all(span.end < len(code) and not any(code[span.offset : span.end]) for span in program.unclaimed)
        assert all(line.instruction.opcode and "raw:" not in line.text for line in list_program(program))


@pytest.mark.parametrize("path", corpus_files("*cypress*"))
def test_amds_compiler_only_reads_results_from_slots_that_we_filled(path):
    for code in code_sections(path, CYPRESS):
        steps = decode_program("evergreen", code).steps
        for clause in (step.clause for step in steps if step.clause and step.clause.kind == "alu"):
            filled = set()
            for bundle in clause.bundles:
                for instruction in bundle.instructions:
                    for source in range(instruction.source_count):
                        select, channel = (instruction.codes[f"SRC{source}_{part}"] for part in ("SEL", "CHAN"))
                        assert {254: "xyzw"[channel], 255: "t"}.get(select) in {None, *filled}
                slots = "".join(instruction.slot for instruction in bundle.instructions)
                assert re.fullmatch("x?y?z?w?t?", slots)
                filled = set(slots)


@pytest.mark.parametrize(
    ("dwords", "message"),
    [
        ((*alu(0), *END), "points at that instruction itself"),
        ((*alu(1), *END), "lies inside the control flow"),
        ((*alu(99), *END), "lies outside the code, which has 16 bytes"),
        ((*alu(2, 3), *END, *MOVE), "runs 16 bytes past the end"),
        ((*alu(3, 2), *alu(4), *END, *MOVE, *MOVE), "overlaps that of instruction 00"),
        ((*alu(4), *alu(3, 2), *END, *MOVE, *MOVE), "overlaps that of instruction 00"),
        ((*alu(1), *MOVE), "without END_OF_PROGRAM"),
        ((*alu(2), *END, 1, MOVE[1]), "without LAST"),
        ((*alu(2), *END, 0x800000FD, MOVE[1]), "needs 2 literals"),
        ((*alu(2, 3), *END, 1, MOVE[1], 1, MOVE[1], *MOVE), "no free slot"),
        ((77, 0x82800000, *END), "goes to ADDR(77), outside the control flow"),
    ],
)
def test_damage_is_reported(dwords, message):
    (problem,) = decode(*dwords).problems()
    assert message in problem


def test_a_shared_clause_belongs_to_the_first_instruction():
    program = decode(*alu(3), *alu(3), *END, *MOVE)
    assert not list(program.problems())
    assert [(bool(step.clause), step.shares_with) for step in program.steps[:2]] == [(True, None), (False, 0)]


def test_a_subroutine_after_the_end_is_followed():
    program = decode(2, 0x84800000, *END, *alu(4), 0, 0x85000000, *MOVE)
    assert [line.text.split()[0] for line in list_program(program)] == ["CALL", "NOP", "ALU:", "MOV", "RETURN"]


def test_r700_counts_fetches_with_a_fourth_bit():
    program = decode(2, 0x80880000, *END, *(0x10, 0, 0, 0) * 9, family="r700")
    assert len(program.steps[0].clause.bundles) == 9


@pytest.mark.parametrize("family", FAMILIES)
def test_random_words_never_raise(family):
    chance = random.Random(7)
    for _ in range(150):
        heads = [
            (chance.randrange(40), chance.choice([0xA0000000, 0x80400000, 0x80800000, 0]) | chance.getrandbits(bits))
            for bits in chance.choices([13, 21, 32], k=chance.randrange(6))
        ]
        data = words(*(word for head in heads for word in head)) + chance.randbytes(chance.randrange(300))
        program = decode_program(family, data)
        assert_each_byte_has_one_owner(program, len(data))
        assert all(line.text for line in list_program(program))


@pytest.mark.parametrize("path", corpus_files("*cypress*matmul.bin"))
def test_pasted_pieces_of_real_kernels_are_taken_for_what_they_are(path):
    for code in code_sections(path, CYPRESS):
        assert likeliest_reading("evergreen", code) == "program"
        for step in decode_program("evergreen", code).steps:
            assert likeliest_reading("evergreen", code[step.instruction.offset :][:8]) == "cf"
            for bundle in step.clause.bundles if step.clause else ():
                assert likeliest_reading("evergreen", code[bundle.offset :][: bundle.size]) == step.clause.kind
