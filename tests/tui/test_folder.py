"""`calview FOLDER`."""

import os
import shutil
from contextlib import asynccontextmanager

import pytest

import calview
from calview.demo import demo_bytes
from calview.formats.model.settings import Settings
from calview.reports.folder import Folder
from calview.tui.app import ExplorerApp
from calview.tui.dispatch import ACTIONS
from calview.tui.keymap import COMMANDS
from tests.packages import zipped
from tests.recipes import recipe
from tests.tui.driving import User

HSA = demo_bytes("demo:hsa")


@pytest.fixture
def folder(tmp_path):
    """Two files are alike, so that only its path tells which one an edit went to."""
    files = {
        "a/k.hsaco": HSA,
        "b/k.hsaco": HSA,
        "b/notes.txt": b"words",
        "c/empty": b"",
        "z.cal": demo_bytes("demo:cal"),
    }
    for name, data in files.items():
        (tmp_path / "build" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "build" / name).write_bytes(data)
    return tmp_path / "build"


@asynccontextmanager
async def browsing(path, start=None, *, read_only=False):
    def open_file(name):
        return Folder(name, Settings(), read_only=read_only) if os.path.isdir(name) else calview.open(name)

    async with ExplorerApp(open_file(str(path)), open_file, start).run_test(size=(150, 40)) as pilot:
        user = User(pilot)
        await user.wait()
        yield user


def lds_of(path):
    return calview.open(path).get("saxpy/lds")


async def test_the_tree_fills_in_with_the_gpu_files_alone(folder):
    async with browsing(folder) as user:
        assert "build  folder · 3 GPU files" in user.screen and "scanning" not in user.screen
        assert [node.name for node in user.document.root.children] == ["a", "b", "z.cal"]
        await user.type("<down><enter><down><enter>")
        assert user.path == "b/k.hsaco" and "kernels" in user.screen and "notes.txt" not in user.screen


async def test_the_lists_span_all_files(folder):
    shutil.copy(recipe("libhip.so"), folder)
    (folder / "w.whl").write_bytes(zipped({"pkg/k.hsaco": HSA}))
    async with browsing(folder) as user:
        await user.type("T")
        assert "10 code objects" in user.screen
        await user.type("gfx906")
        assert "finds nothing to load in 4 of 7 files and bundles" in user.screen
        await user.type("<escape>K/block_sum w.whl<enter>")
        assert user.path == "w.whl/file/pkg/k.hsaco/file/kernels/block_sum"


def test_a_list_drives_the_scan_that_it_overtakes(folder):
    document = Folder(str(folder), Settings())
    assert [root.children[0].name for root, _ in document.trees() if root] == ["a", "b", "z.cal"]
    assert [root.children[0].name for root, _ in document.trees(2) if root] == ["z.cal", "a", "b"]


async def test_search_finds_names_first_and_then_goes_through_the_code(folder):
    async with browsing(folder) as user:
        await user.type("/block_sum<enter>")
        assert user.path == "a/k.hsaco/file/kernels/block_sum"
        await user.type("n")
        assert user.path == "b/k.hsaco/file/kernels/block_sum"
        await user.type("/v_fmac_f32<enter>")
        assert user.path.startswith("b/k.hsaco/file/.text/saxpy/")
        await user.type("n")
        assert user.path.startswith("a/k.hsaco/file/.text/saxpy/")


@pytest.mark.parametrize(
    ("selector", "path"),
    [
        ("b/saxpy/lds", "b/k.hsaco/file/kernels/saxpy/lds"),
        ("*.cal", "z.cal"),
        ("saxpy", "a/k.hsaco/file/kernels/saxpy"),
    ],
)
async def test_a_selector_reaches_into_the_files(folder, selector, path):
    async with browsing(folder, selector) as user:
        assert user.path == path
        await user.type(":nonsense<enter>")
        await user.wait()
        assert "Nothing in this folder matches" in user.screen


async def test_an_edit_goes_to_the_file_at_the_cursor_and_no_other(folder):
    async with browsing(folder, "b/saxpy/lds") as user:
        await user.type("e512<enter>")
        assert "build › k.hsaco ●" in user.screen and user.document.path == folder / "b" / "k.hsaco"
        await user.type("s<enter>q")
        assert user.path == "b/k.hsaco/file/kernels/saxpy/lds" and user.explorer.workspace.node.value == 512
    assert (lds_of(folder / "a" / "k.hsaco"), lds_of(folder / "b" / "k.hsaco")) == (0, 512)


async def test_leaving_a_file_asks_about_its_edits(folder):
    async with browsing(folder, "a/saxpy/lds") as user:
        await user.type("e512<enter>q")
        assert "1 unsaved change" in user.screen
        await user.type("<escape><ctrl+q>y")
        assert user.explorer.workspace.is_folder and user.explorer.workspace.node.value == 0
        await user.type("e256<enter>qs<enter>")
        assert user.explorer.workspace.is_folder and "Saved" in user.screen
    assert lds_of(folder / "a" / "k.hsaco") == 256


async def test_an_edit_from_the_code_screen_goes_on_there(folder):
    async with browsing(folder, "b/kernels/saxpy") as user:
        await user.type("c<down><down>")
        path = user.path
        await user.type("is_nop 7<enter>")
        (edit,) = user.document.unsaved_edits()
        assert path.endswith(edit.path) and edit.new == "s_nop 7" and user.explorer.workspace.shell.scope
        await user.type("uq")
        assert user.path.startswith("b/k.hsaco/file/.text/saxpy") and user.app.screen is user.explorer


async def test_digits_typed_over_bytes_land_on_the_same_byte(folder):
    async with browsing(folder, "a/file/.text") as user:
        await user.type("<tab><right><right>")
        offset = user.explorer.workspace.byte_cursor.offset
        await user.type("5a")
        assert [(one.offset, one.data) for one in user.document.differences().as_splices()] == [(offset, b"\x5a")]


async def test_a_file_that_changed_since_it_was_shown_is_not_edited_blindly(folder):
    async with browsing(folder, "a/saxpy/code/0x0008") as user:
        rebuilt = calview.open(folder / "a" / "k.hsaco")
        rebuilt.insert("saxpy/code/0x0000", "s_nop 1")
        rebuilt.save()
        await user.type("D")
        assert "has changed on disk" in user.screen and not user.document.modified


async def test_edits_that_a_crash_left_are_offered_before_anything_is_done(folder):
    async with browsing(folder, "a/saxpy/lds") as user:
        await user.type("e512<enter>")
    async with browsing(folder, "a/saxpy/code/0x0008") as user:
        await user.type("D")
        assert "Recover unsaved edits?" in user.screen and not user.document.modified
        await user.type("<enter>")
        assert user.document.get("saxpy/lds") == 512


async def test_a_problem_is_mended_in_its_own_file(folder):
    broken = calview.open(folder / "b" / "k.hsaco")
    broken.set("block_sum/.group_segment_fixed_size", 8)
    broken.save(folder / "b" / "broken.hsaco")
    async with browsing(folder) as user:
        await user.type("!")
        await user.type("m")
        assert user.document.path.name == "broken.hsaco" and user.document.modified


async def test_a_copy_saved_in_the_folder_joins_it(folder):
    async with browsing(folder, "z.cal") as user:
        await user.type(f"S<ctrl+u>{folder}/a/copy.cal<enter>")
        await user.type("q")
        assert "a/copy.cal" in [os.path.join(*file.parts) for file in user.document.files]


async def test_nothing_is_edited_in_a_folder_opened_read_only(folder):
    async with browsing(folder, "a/saxpy/lds", read_only=True) as user:
        await user.type("e")
        assert "opened read-only" in user.screen and user.explorer.workspace.is_folder
        await user.type("s")
        assert "no changes to save" in user.screen


async def test_an_empty_folder_says_so_and_the_picker_opens_another(folder):
    async with browsing(folder / "c") as user:
        assert "No AMD GPU file was found among 1 file" in user.screen
        await user.type(f"eKq:x<enter>/x<enter>c<tab><tab><tab>o{folder}/<ctrl+o>")
        assert "3 GPU files" in user.screen


@pytest.mark.parametrize("start", ["a", "a/saxpy/code/0x0008"])
async def test_every_command_is_safe_anywhere_in_a_folder(folder, start):
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    async with browsing(folder, start) as user:
        home, path = user.explorer, user.path
        for command in sorted(COMMANDS.keys() & ACTIONS.keys() - {"edit_source"}):
            home.workspace.go_to_path(path)
            await user.type(f"{COMMANDS[command].keys.split()[0]}<escape><escape>")
            if user.explorer is not home:
                await user.type("qy" if user.document.modified else "q")
            assert user.app.screen is home, command
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_what_cannot_be_read_is_listed_with_the_reason(folder, cli):
    (folder / "cut.whl").write_bytes(zipped({"k.hsaco": HSA})[:-40])
    (folder / "loop").symlink_to(folder)
    (folder / "same.cal").symlink_to(folder / "z.cal")
    os.mkfifo(folder / "pipe")
    title, *lines = cli(folder).out.splitlines()
    assert [line.split()[0] for line in lines] == ["a/k.hsaco", "b/k.hsaco", "cut.whl", "z.cal"]
    assert "4 GPU files" in title and "may hide device code" in lines[2]


def test_a_folder_takes_no_edit_itself(folder):
    document = Folder(str(folder), Settings())
    document.scan(60)
    with pytest.raises(calview.EditError, match="on its own"):
        document.set("a/saxpy/lds", 4)
