"""The keys that change code, on a TeraScale kernel."""

import pytest

import calview
from tests.trees import bytes_of
from tests.tui.driving import exploring
from tests.tui.test_rewriting import editor

SOURCE = """ALU:
    ADD ____, R0.x, 3.0
    MUL R0.x, PV.x, R0.y
TEX:
    VFETCH R1.x___, R0.x, fc1
END_OF_PROGRAM
"""
START = ":kernel/code/ADD<enter>"


@pytest.fixture
def kernel(tmp_path):
    (path := tmp_path / "kernel.elf").write_bytes(calview.build({"gpu": "cypress", "stage": "compute", "code": SOURCE}))
    return path


def names(user):
    return [row.aliases[0] for row in user.document.node("kernel/code").owner.children if row.aliases]


def at_cursor(user):
    return " ".join(user.explorer.workspace.node.text.split())


@pytest.mark.parametrize("screen", ["", "c"], ids=["tree", "code"])
async def test_each_key_is_one_step_and_the_cursor_follows(kernel, screen):
    async with exploring(kernel, (120, 36)) as user:
        await user.type(START + screen + "iMOV R7.y, 0")
        assert "+8 bytes" in user.screen
        await user.type("<enter>")
        assert at_cursor(user) == "1 y: MOV R7.y, 0.0f" and "now reads R2.x in place of PV.x" in user.screen
        await user.type("eFLOOR R7.z, R0.z<enter>+>")
        assert at_cursor(user) == "3 z: FLOOR R7.z, R0.z"
        assert names(user) == ["ALU", "ADD", "literals", "FLOOR", "MUL", "FLOOR", "TEX", "VFETCH"]
        await user.type("<x")
        assert at_cursor(user) == "2 z: NOP ____"
        await user.type("Ds")
        assert "added MOV R7.y, 0" in user.screen and "NUM_GPRS  2 → 8" in user.screen
        await user.type("<escape>" + "u" * 6)
        assert user.document.modified
        await user.type("u")
        assert bytes_of(user.document) == kernel.read_bytes()


async def test_an_edit_that_would_lose_a_forwarded_result_says_why(kernel):
    async with exploring(kernel) as user:
        await user.type(START + "D")
        assert "Bundle 1 reads PV.x" in user.screen and not user.document.modified


async def test_the_editor_takes_the_source_and_the_edit_survives_a_crash(kernel, tmp_path, monkeypatch):
    editor(tmp_path, monkeypatch, ("\tTEX:", "LOOP_DX10\nALU:\nSIN R9.x, R0.x\nENDLOOP\nTEX:"))
    async with exploring(kernel, (120, 36)) as user:
        await user.type(START + "Es")
        assert "none → t: SIN" in user.screen and "STACK_SIZE  0 → 1" in user.screen
        await user.pilot.pause(0.5)
        edited = bytes_of(user.document)
    async with exploring(kernel) as user:
        await user.type("<enter>")
        assert bytes_of(user.document) == edited and user.document.get("kernel/gprs") == 10


async def test_a_move_says_what_it_has_rewritten(kernel):
    async with exploring(kernel, (160, 36)) as user:
        await user.type(":kernel/code/MUL<enter>ciMOV R7.y, 0<enter><")
        assert "in place of PV.x" in user.screen


async def test_the_code_screen_follows_pv_and_explains_the_opcode(kernel):
    async with exploring(kernel, (120, 36)) as user:
        await user.type(":kernel/code/MUL<enter>c")
        assert "Writes R0.x. Reads PV0.x, R0.y." in user.screen and "a × b" in user.screen
        await user.type("<right>d")
        assert at_cursor(user).startswith("0 x: ADD ____")
