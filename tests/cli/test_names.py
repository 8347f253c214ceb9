import pytest

from calview.gpu.processors import family_gpus
from tests.support import run

AWKWARD = """version = 1
[all.0x80002000]
name = "int"
comment = "*/ #error /* ??/"
[all.0x80002004]
name = "Größe.x"
fields = "WIDTH=7:0 ENABLE=8"
[all.0x80002008]
name = "Gr__e_x"
"""


def compile_c(header, folder, *claims):
    (folder / "names.h").write_text(header)
    checks = "".join(f'_Static_assert({claim}, "");\n' for claim in claims)
    source = f'#include <stdio.h>\n#include <elf.h>\n#include "names.h"\n#include "names.h"\n{checks}int main(void);\n'
    run(
        "clang-22",
        "-x",
        "c",
        "-std=c11",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        "-fsyntax-only",
        f"-I{folder}",
        "-",
        input=source,
    )


@pytest.mark.parametrize("gpu", [gpu.name for gpu in family_gpus()][::3])
def test_the_c_header_compiles(cli, tmp_path, gpu):
    claims = (
        "ELF_NOTE_ATI_PROGINFO == 1",
        "AMU_ABI_SI_NUM_VGPRS == 0x80001041",
        "AMU_ABI_USER_ELEMENTS_0_DWORD0__IMM_UAV == 4",
    )
    compile_c(cli("names", "--gpu", gpu, "--format", "c").out, tmp_path, *claims)


def test_the_constants_decode_a_real_value(cli):
    constants = {}
    exec(cli("names", "--gpu", "rv770", "--format", "python").out, constants)
    for row in cli("regs", "demo:cal", "--json").json:
        assert constants[row["name"]] == row["key"]
        for field, code in row["fields"].items():
            name = f"{row['name']}__{field}"
            assert (row["value"] & constants[f"{name}_MASK"]) >> constants[f"{name}__SHIFT"] == code


def test_the_users_names_are_included_however_they_are_spelt(cli, tmp_path):
    (names := tmp_path / "names.toml").write_text(AWKWARD)
    header = cli("names", "800020*", "--names", names, "--format", "c").out
    compile_c(header, tmp_path, "int_2 == 0x80002000", "Gr__e_x__ENABLE_MASK == 256", "Gr__e_x_2 == 0x80002008")
    exec(cli("names", "--names", names, "--format", "python").out, {})
    rows = cli("names", "--names", names, "--no-builtin-names", "--json").json
    assert [(row["name"], row["confidence"]) for row in rows] == [
        (name, "user") for name in ("int", "Größe.x", "Gr__e_x")
    ]


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("a214", "SQ_PGM_RESOURCES_PS"),
        ("z_order", "DB_SHADER_CONTROL"),
        ("PROG*", "PROGINFO"),
        ("0x80001041", "AMU_ABI_SI_NUM_VGPRS"),
    ],
)
def test_a_pattern_finds_keys_names_and_fields(cli, pattern, name):
    assert name in [row["name"] for row in cli("names", pattern, "--gpu", "rv770", "--format", "json").json]
    assert name in cli("names", pattern, "--gpu", "rv770").out


def test_what_is_missing_is_said(cli):
    assert "Registers are left out" in cli("names").err
    status, _, err = cli("names", "SQ_PGM_RESORCES_PS", "--gpu", "rv770")
    assert status == 2 and "Did you mean SQ_PGM_RESOURCES_PS" in err


@pytest.mark.parametrize(
    ("words", "answer"),
    [
        (["proginfo"], "Type: 1"),
        (["ELF_NOTE_ATI_UAV_OP_MASK"], "Type: 17"),
        (["IMM_UAV"], "value 4 in a loader key"),
        (["--gpu", "rv770", "Z_ORDER"], "field of DB_SHADER_CONTROL"),
    ],
)
def test_explain_knows_them_too(cli, words, answer):
    assert answer in cli("explain", *words).out
