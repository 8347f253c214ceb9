"""Changing code at any length, in the tree and on the code screen."""

import sys
from pathlib import Path

import pytest
from textual import events

from tests.trees import bytes_of
from tests.tui.driving import exploring

BOTH_SCREENS = pytest.mark.parametrize("screen", ["", "c"], ids=["tree", "code"])
START = ":saxpy/code/0x0000<enter>"


def texts(user):
    return [row.text for row in user.document.node("saxpy/code").owner.children]


def editor(tmp_path, monkeypatch, *replacements):
    """One that makes the next of these replacements each time it runs."""
    script = tmp_path / "editor.py"
    script.write_text(
        "import pathlib, sys\n"
        f"runs = pathlib.Path({str(tmp_path / 'runs')!r})\n"
        "count = len(runs.read_text().split()) if runs.exists() else 0\n"
        "runs.write_text(f'{sys.argv[-1]} ' * (count + 1))\n"
        "file = pathlib.Path(sys.argv[-1])\n"
        f"file.write_text(file.read_text().replace(*{replacements!r}[count]))\n"
    )
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", f"{sys.executable} {script}")


@BOTH_SCREENS
async def test_insert_retype_duplicate_move_and_delete_are_one_step_each(code_object, screen):
    async with exploring(code_object, (110, 30)) as user:
        await user.type(START + screen)
        first, second, *rest = texts(user)
        await user.type("is_mov_b32 s9, 0x1234")
        assert "+8 bytes" in user.screen and "34 12 00 00" in user.screen
        await user.type("<enter>")
        assert texts(user) == [first, "s_mov_b32 s9, 0x1234", second, *rest[:1], *texts(user)[4:]]
        await user.type("es_nop 1<enter>ev_mov_b32 v1, 99<enter>+>")
        assert texts(user)[1:5] == ["v_mov_b32_e32 v1, 0x63", "s_nop 0", "v_mov_b32_e32 v1, 0x63", second]
        await user.type("<<D")
        assert texts(user)[:4] == [first, "v_mov_b32_e32 v1, 0x63", "s_nop 0", second]
        await user.type("s")
        assert "added s_mov_b32 s9, 0x1234" in user.screen and "removed (was v_mov_b32_e32 v1, 0x63)" in user.screen
        await user.type("<escape>" + "u" * 8)
        assert bytes_of(user.document) == code_object.read_bytes()


@BOTH_SCREENS
async def test_mnemonics_are_completed(code_object, screen):
    async with exploring(code_object, (110, 30)) as user:
        await user.type(START + screen + "is_setpr")
        assert "s_setprio" in user.screen and "✗" not in user.screen
        await user.type("<tab> 3<enter>")
        assert texts(user)[1] == "s_setprio 3"


@BOTH_SCREENS
async def test_the_cursor_follows_a_kernel_that_moves(code_object, screen):
    async with exploring(code_object) as user:
        await user.type(START + screen + "ji")
        user.app.post_message(events.Paste("s_nop 5\n.fill 2000, 4, 0xBF800000\n"))
        await user.wait()
        await user.type("<enter>")
        assert user.path.startswith(".text.moved/saxpy/") and user.explorer.workspace.node.text == "s_nop 5"
        await user.type("u")
        assert user.path.startswith(".text/saxpy/")
        await user.type("U")
        assert user.path.startswith(".text.moved/saxpy/") and ("CodeScreen" in repr(user.app.screen)) == bool(screen)


@BOTH_SCREENS
async def test_a_missing_wait_is_shown_and_mended(code_object, screen):
    async with exploring(code_object, (140, 30)) as user:
        await user.type(START + screen + "/s_waitcnt vmcnt<enter>")
        before = texts(user)
        await user.type("D")
        assert "needs" in user.screen and "m to mend" in user.screen
        await user.type("m")
        assert len(texts(user)) == len(before) and not user.explorer.workspace.overlays.mendable


async def test_a_mistake_in_the_editor_comes_back_with_its_line(code_object, tmp_path, monkeypatch):
    editor(tmp_path, monkeypatch, ("\ts_endpgm", "\ts_nop 4\n\ts_slep 1\n\ts_endpgm"), ("s_slep", "s_sleep"))
    async with exploring(code_object) as user:
        await user.type(START + "E")
        assert "s_sleep" in user.screen and "s_slep 1" in user.screen and "Line " in user.screen
        assert not user.document.modified
        await user.type("<enter>")
        assert texts(user)[-3:] == ["s_nop 4", "s_sleep 1", "s_endpgm"]
        assert not Path((tmp_path / "runs").read_text().split()[0]).exists()
        await user.type("s")
        assert "none → s_sleep 1" in user.screen
        await user.type("<escape>u")
        assert not user.document.modified


async def test_an_editor_that_is_missing_is_named(code_object, monkeypatch):
    monkeypatch.setenv("VISUAL", "no-such-editor")
    async with exploring(code_object) as user:
        await user.type(START + "E")
        assert "Cannot start no-such-editor" in user.screen


async def test_rewritten_code_survives_a_crash(code_object):
    async with exploring(code_object) as user:
        await user.type(START + "i.fill 2000, 4, 0xBF800000<enter>")
        await user.pilot.pause(0.5)
        edited = bytes_of(user.document)
    async with exploring(code_object) as user:
        await user.type("<enter>")
        assert bytes_of(user.document) == edited != code_object.read_bytes()


@BOTH_SCREENS
async def test_code_that_has_only_shifted_is_not_marked(code_object, screen):
    async with exploring(code_object, (100, 50)) as user:
        await user.type(START + screen + "is_sleep 2<enter>")
        marked = [line for line in user.screen.splitlines() if "●" in line and ("s_" in line or " v_" in line)]
        assert len(marked) == 1 and "s_sleep 2" in marked[0]


async def test_a_long_message_hides_no_new_row_and_a_mended_finding_goes():
    async with exploring("demo:hsa", (80, 24)) as user:
        await user.type(":block_sum<enter>cO<enter>/ds_write<enter>ids_read_b32 v4, v1<enter>")
        assert any(line.startswith("▌") and "ds_read_b32 v4" in line for line in user.screen.splitlines())
        await user.type("iv_add_u32 v4, 1, v4<enter>")
        assert any(line.startswith("▌") and "v_add_u32_e32 v4" in line for line in user.screen.splitlines())
        await user.type("m")
        assert "Mended" in user.screen and "perhaps before" not in user.screen


@BOTH_SCREENS
async def test_the_editor_opens_at_the_cursor_which_then_goes_to_the_change(code_object, tmp_path, monkeypatch, screen):
    (vi := tmp_path / "vi").write_text('#!/bin/sh\nsed -i "$((${1#+} + 2))a s_sleep 3" "$2"\n')
    vi.chmod(0o755)
    monkeypatch.setenv("VISUAL", str(vi))
    async with exploring(code_object) as user:
        await user.type(START + screen + "jE")
        assert texts(user)[4] == "s_sleep 3" == user.explorer.workspace.node.text
