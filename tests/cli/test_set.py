import shlex

import pytest

import calview
from calview.reports.script import set_command
from tests.trees import bytes_of


def test_one_field_changes_one_byte(cli, image, tmp_path):
    status, out, _ = cli("set", image, "NUM_GPRS=5", "-o", tmp_path / "out")
    assert status == 0 and "NUM_GPRS: 3 → 5" in out
    pairs = zip(image.read_bytes(), (tmp_path / "out").read_bytes(), strict=True)
    assert [pair for pair in pairs if pair[0] != pair[1]] == [(3, 5)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["STACK_SIZE=256", "-i"], "0 to 255"),
        (["Z_ORDER=sideways", "-i"], "LATE_Z"),
        (["SEMANTIC=1", "-i"], "matches 32 nodes"),
        (["NUM_GPR=1", "-i"], "Did you mean NUM_GPRS"),
        (["STACK_SIZE", "-i"], "SELECTOR=VALUE"),
        (["--expect", "NUM_GPRS=4", "-i"], "but it is 3"),
        (["--remove", "e_flags", "-i"], "cannot be removed"),
        (["--insert", "0xA214", "80001234=1", "-i"], "write 0x80001234"),
        (["--insert", "0xA214", "2256=1", "-i"], "write 0x2256"),
        (["-o", "nowhere/out"], "no such file"),
        ([], "Say where"),
    ],
)
def test_all_or_nothing(cli, image, arguments, cause):
    before = image.read_bytes()
    status, out, err = cli("set", image, "NUM_GPRS=5", *arguments)
    assert (status, out) == (2, "") and cause in err
    assert image.read_bytes() == before and len(list(image.parent.iterdir())) == 1


def test_a_dry_run_writes_nothing(cli, image):
    before = image.read_bytes()
    assert cli("set", image, "NUM_GPRS=0b101", "--dry-run", "--json").json[0]["new"] == 5
    assert image.read_bytes() == before


def test_all_matches_even_within_one_word(cli, image):
    assert (
        cli("set", image, "--all", "CB_SHADER_MASK/OUTPUT*=1", "--expect", "Z_ORDER=early_z_then_late_z", "-i").status
        == 0
    )
    assert calview.open(image).get("CB_SHADER_MASK") == 0x11111111


def test_edits_are_made_in_the_order_given(cli, image):
    edits = ["--insert", "0xA214", "0x8000F00D=1", "0x8000F00D=2", "--insert", "0x8000F00D", "0x8000F00E=3"]
    assert cli("set", image, *edits, "--remove=0x8000F00D", "-i").status == 0
    assert [(row["key"], row["value"]) for row in cli("regs", image, "--json").json[5:7]] == [
        (0x8000F00E, 3),
        (0xA215, 2),
    ]


def test_exported_edits_repeat_and_refuse_a_file_that_differs(cli, image, monkeypatch):
    monkeypatch.chdir(image.parent)
    document = calview.open(image.name)
    document.set("NUM_GPRS", 4)
    document.set("0xA214", 0x72000109)
    document.insert("0xA215", "0x8000F00D=1")
    document.set("0x8000F00D/key", "0x8000F00E")
    document.set("@0x9:2", b"hi")
    document.remove("SPI_INPUT_Z")
    command = set_command(document.unsaved_edits(), image.name, document.as_saved(document.root))
    words = shlex.split(command.replace("\\\n", ""))[1:]
    assert cli(*words).status == 0
    assert (image.parent / "patched").read_bytes() == bytes_of(document)
    cli("set", image, "NUM_GPRS=8", "-i")
    assert "Expected" in cli(*words).err
