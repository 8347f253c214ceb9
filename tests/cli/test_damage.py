"""No command gives a part of the answer as if it were the whole."""

import pytest

import calview
from tests.recipes import recipe


@pytest.fixture
def library(tmp_path, monkeypatch):
    """One of its three bundles no longer unpacks."""
    monkeypatch.chdir(tmp_path)
    data = bytearray(recipe("libhip.so").read_bytes())
    data[calview.open(recipe("libhip.so")).node("bundle1/payload").offset] ^= 0xFF
    (tmp_path / "library").write_bytes(data)
    return "library"


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("regs library", 0),
        ("disasm library", 0),
        ("extract library -o out/", 0),
        ("set library --all vgprs=30 --dry-run", 0),
        ("get library third/vgprs", 2),
        ("retarget library gfx1101 --dry-run", 2),
        ("diff library library --fail-on-growth", 2),
    ],
)
def test_a_damaged_bundle_is_mentioned(cli, library, words, status):
    outcome = cli(*words.split())
    assert outcome.status == status and "damaged" in outcome.err


@pytest.mark.parametrize(("file", "gpu"), [("image", "rv770"), ("code_object", "gfx90a")])
def test_a_file_cut_short_cannot_be_loaded(cli, request, file, gpu):
    path = request.getfixturevalue(file)
    assert cli("targets", path, "--for", gpu).status == 0
    path.write_bytes(path.read_bytes()[:600])
    outcome = cli("targets", path, "--for", gpu)
    assert outcome.status == 1 and "cut short" in outcome.out
    assert "damaged" in cli("regs", path).err
