import random
import re

import pytest

from calview.core.errors import SourceError
from calview.isa.il import assemble, decode_stream, instruction_text, source_lines
from calview.isa.il.tables import opcodes
from tests.isa.cal_samples import IL, code_sections, words
from tests.support import corpus_file, corpus_files

WITH_IL = corpus_files("*drv923*", "*drv938*", "cal-extracted-cypress*", "*image2dcopy*")

BY_HAND = """\
; Comments before the header have no place in the tokens.
IL_PS_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy
dcl_output_generic o0
dcl_resource_id(1)_type(2d, unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_cb cb0[ 2 ]
dcl_literal l0,1,-2,0x10,1.5f
;kept
\tsample_resource(1)_sampler(0) r0,vWinCoord0.xy   ; dropped
whileloop
    breakc_relop(ge) r0.x, cb0[r1.x + 1].y  // dropped too
    and r0.y, r0_neg(xy).zw00, l0
    # So is this.
endloop
call 7
endmain
func 7
"mov_sat g[r0.x+1].xz, -r0\\n"
ret
end
"""
AS_LISTED = """\
; language: generic
il_ps_2_0
dcl_input_usage(position)_interp(linear_noperspective) vWinCoord0.xy__
dcl_output_usage(generic) o0
dcl_resource_id(1)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_cb cb0[2]
dcl_literal l0, 0x00000001, 0xFFFFFFFE, 0x00000010, 0x3FC00000
;kept
sample_resource(1)_sampler(0) r0, vWinCoord0.xyyy
whileloop
breakc_relop(ge) r0.x, cb0[r1.x+1].y
iand r0._y__, r0.zw00_neg(xy), l0
endloop
call 7
endmain
func 7
mov_sat g[r0.x+1].x_z_, r0_neg(xyzw)
ret
end
"""


def listed(data, whole=True):
    return [instruction_text(one) for one in decode_stream(data, whole=whole).instructions]


def source_of(data, whole=True):
    return "\n".join(line for line, _ in source_lines(data, decode_stream(data, whole=whole)))


@pytest.mark.parametrize("path", WITH_IL)
def test_each_real_stream_encodes_to_its_own_tokens(path):
    for code in code_sections(path, IL):
        source = source_of(code)
        assert ".long" not in source
        assert assemble(source, whole=True) == code


def test_a_listing_gives_all_but_the_stray_bytes_of_its_comments():
    (code,) = code_sections(corpus_file("cal-extracted-cypress-matmul-local.elf"), IL)
    again = assemble("\n".join(listed(code)))
    assert (len(again), listed(again)) == (len(code), listed(code))
    for one in decode_stream(code).instructions:
        assert one.name == "comment" or again.startswith(code[one.offset : one.offset + one.size], one.offset)


def test_amds_own_text_gives_the_tokens_that_amd_made_of_it():
    """No file has both, but every kernel starts with the same macro and header."""
    theirs = corpus_file("ocl12-hainan-64-drv2527-ethash-pascal.bin").read_bytes().decode("latin-1")
    (code,) = code_sections(corpus_file("cal-extracted-cypress-vectoradd.elf"), IL)
    macro = re.search(r"mdef\(16383\).*?mend\n", theirs, re.DOTALL)[0]
    assert code.startswith(assemble(f"{macro}il_cs_2_0\ndcl_cb cb0[15]"))


@pytest.mark.parametrize("text", [BY_HAND, "\ufeff" + BY_HAND.replace("\n", "\r\n"), AS_LISTED])
def test_il_as_people_write_it(text):
    assert listed(assemble(text, whole=True)) == AS_LISTED.splitlines()


@pytest.mark.parametrize(
    ("text", "dwords"),
    [
        ("dcl_input_generic_interp(linear) v1.xy", (0x0046007E, 0x610001, 0x05)),
        ("dcl_input_interp(linear) v0.xy", (0x0040007E, 0x610000, 0x05)),
        ("mcall(1)(r0),(r1,r2)", (0x1015B, 0x102, 0x40000, 0x40001, 0x40002)),
        ("mov r0, r1_neg(yw).zw", (71, 0x40000, 0x440001, 0xB3B2)),
        ("mov_sat_x2 r0, r1_abs_neg(x)", (71, 0x440000, 0x355, 0x440001, 0x103218)),
        ("mov r0, cb2[7 + r3.g]", (71, 0x40000, 0x051F0002, 0x440003, 0x1111, 7)),
        ("mov r0, v[2][5]", (71, 0x40000, 0x02210002, 0x210005)),
        ("mov r0.xyzw, r1.xyzw", (71, 0x440000, 0x55, 0x440001, 0x3210)),
        ("mov r0, vaTid.x", (71, 0x40000, 0x6C0000, 0)),
        ("sample_sampler(1)_resource(2)_aoffimmi(1.5, -1, 0) r0, r1", (0x21020088, 0xFE03, 0x40000, 0x40001)),
        ("sample_resource(0)_sampler(0)_coordtype(unnormalized) r67, r67", (0x80000088, 8, 0x40043, 0x40043)),
        ("dcl_cb icb[2], 1, 2", (0x80000076, 2, 1, 2)),
        ("dcl_num_thread_per_group 64", (0x100D4, 64)),
        ("dcl_lds_size_per_thread 16", (0x1000D6,)),
        ("dcl_lds_sharing_mode _wavefrontAbs", (0x100D7,)),
        ("lds_write_vec_lOffset(4) mem, r1", (0x1000D9, 0x2F0000, 0x40001)),
        ("lds_read_add_resource(1) r0, r1, r2", (0x10115, 0x40000, 0x40001, 0x40002)),
        ("fence_lds_threads", (0x300DA,)),
        ("ffb_hi r0, r1", (0x10128, 0x40000, 0x40001)),
        ("dcl_global_flags refactoringAllowed | enableRawStructuredBuffers", (0x5015D,)),
        ("mcall(3) (r0), (r1, r2)", (0x3015B, 0x102, 0x40000, 0x40001, 0x40002)),
        (".long 55, 0x40000", (55, 0x40000)),
    ],
)
def test_tokens(text, dwords):
    assert assemble(text) == words(*dwords)


def random_instruction(chance, code):
    def operand():
        return chance.getrandbits(6) << 16 | chance.getrandbits(4)

    return words(code | chance.choice([0, chance.getrandbits(3) << 16]), *(operand() for _ in range(8)))


def test_every_opcode_of_known_shape_has_a_spelling_that_gives_it_back():
    chance = random.Random(3)
    for opcode in opcodes().values():
        plain = words(
            opcode.code | (1 << 16 if "THREAD_" in opcode.name else 0),
            *[0 if re.search("RESOURCE|UAV", opcode.name) else 1] * 8,
        )
        for data in (plain, random_instruction(chance, opcode.code)):
            for one in decode_stream(data, whole=False).instructions[:1]:
                source = source_of(data[: one.size], whole=False)
                assert assemble(source) == data[: one.size]
                assert data is not plain or opcode.name == "COMMENT" or ".long" not in source, source


def test_any_bytes_at_all_come_back_through_text():
    chance = random.Random(5)
    for _ in range(1000):
        opcode = chance.choice(list(opcodes())) | chance.getrandbits(16) << 16
        rest = [chance.getrandbits(chance.choice([2, 23, 23, 27, 32])) for _ in range(chance.randrange(20))]
        header = chance.choice([(0, 0x30200), (chance.getrandbits(9), chance.getrandbits(32))])
        data = words(*header, opcode, *rest) + bytes(chance.choice([0, 0, 0, 3]))
        assert assemble(source_of(data), is_checked=False) == data


@pytest.mark.parametrize(
    ("text", "place", "reason"),
    [
        ("nop\n  iad r0, r1, r2", (2, 3), "knows no IL instruction 'iad'. Did you mean iadd"),
        ("add r0, r1", (1, 1), "add takes 3 operands, not 2"),
        ("add r0 r1 r2", (1, 1), "Commas divide them"),
        ("mov r0, r1, r2", (1, 13), "takes 2 operands, not 3"),
        ("  add r0, r1, 1.0", (1, 15), "takes numbers from literals"),
        ("mov r0.yx, r1", (1, 5), "not a write mask"),
        ("mov r0, r1.xq", (1, 9), "neither a swizzle"),
        ("mov r0, vAbsTd.x", (1, 9), "Did you mean vAbsTid"),
        ("mov r70000, r1", (1, 5), "70000 does not fit"),
        ("mov r0, cb0[r1.x+r2.x]", (1, 9), "not an index"),
        ("mov r0, cb0[1", (1, 9), "closing bracket"),
        (f"mov r0, {'x0[' * 50}0{']' * 50}", (1, 9), "nested only 8 deep"),
        ("ifc r0, r1", (1, 1), r"ifc needs _relop\(…\)"),
        ("ifc_relop(gte) r0, r1", (1, 1), "Did you mean"),
        ("mov_fast r0, r1", (1, 1), "no option '_fast' of mov. It takes _sat"),
        ("sample_resource(300)_sampler(0) r0, r1", (1, 1), "300 does not fit"),
        ("dcl_literal l0, 1, 2, x, 4", (1, 23), "not a whole number"),
        ("dcl_cb icb[2]", (1, 1), "followed by 2 values"),
        ("kill r0", (1, 1), "No public source gives the operands of kill"),
        ("endif r0", (1, 1), "takes no operands"),
        ("#ifdef FAST", (1, 1), "preprocessor"),
        ("nop\nil_cs_2_0", (1, 1), "Only macros can stand before"),
        ("il_cs_2_0\nend\nfunc 1", (3, 1), "Nothing can follow end"),
        ("il_cs_2_0\nwhileloop\nif_logicalz r0.x\nendloop\nend", (3, 0), "if_logicalz has no endif"),
        ("il_cs_2_0\nelse\nend", (2, 0), "not within an if"),
        ("il_cs_2_0\nbreak\nend", (2, 0), "not within a loop"),
        ("il_cs_2_0\ncall 4\nend", (2, 0), "func 4, which is not defined"),
    ],
)
def test_a_mistake_has_its_place_and_its_reason(text, place, reason):
    with pytest.raises(SourceError, match=reason) as caught:
        assemble(text)
    assert (caught.value.line, caught.value.column) == place


@pytest.mark.parametrize(("text", "reason"), [("nop\nend", "starts with its kind"), ("il_cs_2_0\nnop", "with end")])
def test_a_whole_program_needs_its_header_and_its_end(text, reason):
    assert assemble(text)
    with pytest.raises(SourceError, match=reason):
        assemble(text, whole=True)


def test_garbled_text_is_assembled_or_refused():
    chance, lines = random.Random(7), BY_HAND.splitlines()
    for _ in range(2000):
        line = list(chance.choice(lines))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(line))
            line[at : at + chance.randrange(2)] = [chance.choice([*'()[],._+-;"9x é²٣\0', "9" * 5000])]
        try:
            assemble("".join(line))
        except SourceError as error:
            assert error.line == 1 and len(error.reason) < 400
