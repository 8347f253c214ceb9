import os
from pathlib import Path

import pytest

import calview
from calview.tui.preferences import settings_path
from tests.tui.driving import exploring

EDIT = "/NUM_GPRS<enter>e5<enter>"
SAMPLES = Path(__file__).with_name("samples")


def gprs(path):
    return calview.open(path).get("NUM_GPRS")


@pytest.mark.parametrize("file", ["image", "large_image"])
async def test_the_changes_are_shown_and_enter_saves(request, file):
    path = request.getfixturevalue(file)
    async with exploring(path) as user:
        await user.type(EDIT + "s")
        assert "NUM_GPRS  3 → 5" in user.screen and gprs(path) == 3
        await user.type("<enter>")
        assert (gprs(path), gprs(f"{path}.orig")) == (5, 3) and "●" not in user.screen
        await user.type("q")
        assert user.app.return_code == 0


async def test_a_finding_is_shown_but_enter_saves_exactly_the_edit(code_object):
    async with exploring(code_object) as user:
        await user.type(":block_sum/group_segment_fixed_size<enter>e2048<enter>s")
        assert "1024" in user.screen and "!" in user.screen
        await user.type("<enter>")
    assert calview.open(code_object).get("block_sum/.group_segment_fixed_size") == 1024


async def test_a_file_changed_on_disk_is_refused_and_another_name_offered(image):
    async with exploring(image) as user:
        image.write_bytes(b"rebuilt")
        await user.type(EDIT + "s<enter>")
        assert "changed on disk" in user.screen and "Save as" in user.screen
        await user.type("<enter>")
    assert image.read_bytes() == b"rebuilt" and gprs(image.with_stem("image-patched")) == 5


async def test_saving_as_asks_before_it_replaces_a_file(tmp_path):
    (other := tmp_path / "other").write_bytes(b"precious")
    async with exploring("demo:cal") as user:
        await user.type(f"{EDIT}S{other}<enter>")
        assert "exists" in user.screen and other.read_bytes() == b"precious"
        await user.type("<enter>")
        assert gprs(other) == 5


async def test_when_a_large_file_loses_its_bytes_the_edits_can_still_be_exported(large_image):
    async with exploring(large_image) as user:
        await user.type(EDIT)
        os.truncate(large_image, 10)
        await user.type("<tab>Gg<escape>Gs")
        assert "bytes are gone" in user.screen
        await user.type("<enter><enter><ctrl+x>y")
        assert "NUM_GPRS=5" in user.app.clipboard


@pytest.mark.parametrize("key", ["q", "<ctrl+q>", "<ctrl+c>"])
async def test_quitting_asks_first(image, key):
    async with exploring(image) as user:
        await user.type(EDIT + key)
        assert "1 unsaved change" in user.screen and user.app.return_code is None
        await user.type(f"<escape>{key}y")
        assert user.app.return_code == 0 and gprs(image) == 3


async def test_q_in_a_prompt_is_a_letter():
    async with exploring("demo:cal") as user:
        await user.type("/sq_config<enter>")
        assert user.app.return_code is None and user.explorer.workspace.node.name == "SQ_CONFIG"


async def test_unsaved_edits_are_offered_back(image):
    async with exploring(image) as user:
        await user.type(EDIT + "i0x8000F00D=1<enter>")
    async with exploring(image) as user:
        assert "Recover" in user.screen and "3 → 5" in user.screen
        await user.type("<enter>s<enter>")
    assert gprs(image) == 5 and calview.open(image).get("0x8000F00D") == 1
    async with exploring(image) as user:
        assert "Recover" not in user.screen


async def test_edits_are_never_restored_into_a_file_that_has_changed(image):
    async with exploring(image) as user:
        await user.type(EDIT)
    image.write_bytes(image.read_bytes() + b"x")
    async with exploring(image) as user:
        await user.type("<enter>")
        assert "only be exported" in user.screen and not user.document.modified


async def test_settings_of_version_1_apply_and_keep_their_comments():
    settings_path().parent.mkdir(parents=True)
    settings_path().write_text((SAMPLES / "settings-v1.toml").read_text())
    async with exploring("demo:cal") as user:
        assert user.app.theme == "calview-light" and "F2 edit" in user.screen
        await user.type("/NUM_GPRS<enter><f2>5<enter>t")
        assert user.document.modified
    assert "# for daylight" in settings_path().read_text()
    async with exploring("demo:cal") as user:
        assert user.app.theme == "calview-dark"


@pytest.mark.parametrize(("text", "complaint"), [("theme = ", "line 1"), ('[keys]\nedti = "z"', "Did you mean edit")])
async def test_broken_settings_are_told_of(text, complaint):
    settings_path().parent.mkdir(parents=True)
    settings_path().write_text(text + "\n")
    async with exploring("demo:cal", (200, 50)) as user:
        assert complaint in user.screen


async def test_unsaved_edits_of_version_1_are_restored(tmp_path, own_home):
    (path := tmp_path / "file").write_bytes(b"some bytes")
    async with exploring(path) as user:
        await user.type("<tab>00")
    (record,) = own_home.rglob("*.json")
    record.write_bytes((SAMPLES / "unsaved-v1.json").read_bytes())
    async with exploring(path) as user:
        await user.type("<enter>s<enter>")
    assert path.read_bytes() == b"Some bytes"
