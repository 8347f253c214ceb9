import os
import shutil

import pytest

import calview
from tests.formats.offload.containers import errors_in, kernel_value
from tests.recipes import recipe
from tests.support import run
from tests.trees import bytes_of, open_data

LONG_NAME = "a name that is too long for a header.o"


def archived(folder, form, names):
    """gnu64 is the form whose index has 64-bit offsets."""
    environment = os.environ | ({"SYM64_THRESHOLD": "0"} if form == "gnu64" else {})
    path = folder / "made.a"
    path.unlink(missing_ok=True)
    run("llvm-ar-22", "rcD", f"--format={form.removesuffix('64')}", path, *names, cwd=folder, env=environment)
    return path


@pytest.mark.parametrize("form", ["gnu", "gnu64", "bsd"])
def test_a_member_grows_and_the_index_follows(form, tmp_path):
    members = {"host.o": "host.o", LONG_NAME: "plain.hipfb", "v5.o": "v5.o", "hip-c.o": "hip-c.o"}
    for name, source in members.items():
        shutil.copy(recipe(source), tmp_path / name)
    path = archived(tmp_path, form, members)
    document = calview.open(path)
    assert document.root.summary == "static archive · 4 members"
    assert document.root.landmark().name == LONG_NAME
    assert not errors_in(document.root)
    document.set("v5.o/bump/.language", "x" * 1001)
    document.set("a%20name*/gfx1100/bump/.language", "y" * 1001)
    document.set("hip-c.o/gfx906/third/lds", 64)
    edited = document.save(tmp_path / "edited.a")
    assert (
        run("llvm-nm-22", "--print-armap", edited).split("\n\n")[0]
        == (run("llvm-nm-22", "--print-armap", path).split("\n\n")[0])
    )
    run("llvm-ar-22", "x", edited, cwd=tmp_path)
    assert kernel_value((tmp_path / "v5.o").read_bytes(), ".language") == "x" * 1001
    assert calview.open(tmp_path / LONG_NAME).get("gfx1100/bump/.language") == "y" * 1001
    assert calview.open(tmp_path / "hip-c.o").get("gfx906/third/lds") == 64
    assert form == "bsd" or bytes_of(document) == archived(tmp_path, form, members).read_bytes()


def test_a_member_of_odd_size_is_padded(tmp_path):
    names = ["ccob2.hipfb", "host.o"]
    for name in names:
        shutil.copy(recipe(name), tmp_path)
    document = calview.open(archived(tmp_path, "gnu", names))
    parities = set()
    for length in range(1, 12):
        document.set("gfx1100/bump/.language", "abcdefghijkl"[:length])
        member = document.node("ccob2.hipfb")
        parities.add(member.size % 2)
        (tmp_path / names[0]).write_bytes(member.data)
        assert bytes_of(document) == archived(tmp_path, "gnu", names).read_bytes()
    assert parities == {0, 1}


def test_a_thin_archive_leads_to_its_members(cli):
    document = calview.open(recipe("libhip-thin.a"))
    assert document.get("hip-c.o/gfx906/third/lds") == 0 and not errors_in(document.root)
    thin, whole = (cli("kernels", recipe(name), "--json").json for name in ("libhip-thin.a", "libhip.a"))
    assert [row["path"].replace("/file/", "/") for row in thin] == [row["path"] for row in whole]
    with pytest.raises(calview.EditError, match=r"Open .*v5\.o and edit that"):
        document.set("v5.o/bump/lds", 512)


def test_a_thin_archive_says_which_member_is_missing_and_shows_no_other_kind_of_file(tmp_path, cli):
    for name in ("libhip-thin.a", "hip-a.o"):
        shutil.copy(recipe(name), tmp_path)
    shutil.copy(recipe("libhip-thin.a"), tmp_path / "hip-c.o")
    (tmp_path / "host.o").write_text("private words")
    outcome = cli("targets", tmp_path / "libhip-thin.a")
    assert outcome.status == 2 and "hip-a.o/file/.hip_fatbin" in outcome.out
    assert f"looked for at {tmp_path}/v5.o" in outcome.err and "host.o is in no format" in outcome.err
    assert "only names its members" in open_data(recipe("libhip-thin.a").read_bytes()).root.notice


def test_a_cut_archive_keeps_its_earlier_members():
    document = open_data(recipe("libhip.a").read_bytes()[:-5000])
    assert document.node("hip-c.o").error
    assert document.get("v5.o/bump/lds") == 256
