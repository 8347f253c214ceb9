import pytest

import calview
from tests.tui.driving import exploring


@pytest.fixture
def changed(tmp_path):
    """demo:hsa with another register at the start of block_sum, and a new instruction at its end."""
    document = calview.open("demo:hsa")
    rows = document.node("block_sum/code").owner.children
    store = next(row for row in rows if row.text.startswith("global_store"))
    first = next(row for row in rows if row.text.startswith("v_mov_b32_e32 v"))
    document.insert(store.path, "s_sleep 7")
    document.set(first.path, "v_mov_b32_e32 v6," + first.text.partition(",")[2])
    return document.save(tmp_path / "new.hsaco")


def cursor_line(user):
    return next(line for line in user.screen.splitlines() if line.startswith("▌"))


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_the_changes_are_stepped_through_from_the_cursor(changed, size):
    async with exploring(changed, size) as user:
        await user.type("=demo:hsa<enter>:kernels/block_sum<enter>W")
        assert "2 changes, -1 +2" in user.screen and "vgprs 4 → 7" in user.screen
        await user.type("}")
        assert "v_mov_b32_e32 v6" in cursor_line(user) and "change 1 of 2" in user.screen
        await user.type("G{")
        assert "s_sleep 7" in cursor_line(user)
        await user.type("kk}")
        assert "change 2 of 2" in user.screen
        await user.type("r")
        assert "1 change, -0 +1" in user.screen and "s_sleep 7" in cursor_line(user)
        await user.type("<enter>")
        assert user.explorer.workspace.node.text == "s_sleep 7"
        await user.type("cW")
        assert "s_sleep 7" in cursor_line(user)


async def test_the_mouse_unfolds_and_leads_to_an_instruction(changed):
    async with exploring(changed, (120, 60)) as user:
        await user.type("=demo:hsa<enter>:kernels/block_sum<enter>W")

        async def click(words, times=1):
            lines = user.app.screen.body.text.splitlines()
            await user.pilot.click(offset=(70, next(y for y, line in enumerate(lines) if words in line)), times=times)
            await user.wait()

        assert "s_barrier" not in user.screen
        while "lines the same" in user.screen:
            await click("lines the same")
        await click("s_barrier", times=2)
        assert user.explorer.workspace.node.text == "s_barrier"


async def test_two_kernels_of_the_open_file_and_then_another_file(changed):
    async with exploring(changed) as user:
        await user.type(":kernels/block_sum<enter>W")
        assert "1 function" in user.screen
        await user.type("<enter>")
        assert "saxpy ·" in user.screen and "lds 0 → 1024" in user.screen
        await user.type("K=demo:hsa<enter>")
        assert "2 changes" in user.screen
        await user.type("z")
        assert "lines the same" not in user.screen


async def test_in_the_tree_too_a_step_goes_on_from_the_cursor(changed):
    async with exploring(changed) as user:
        await user.type("=demo:hsa<enter>:block_sum/s_barrier<enter>}")
        assert user.explorer.workspace.node.text == "s_sleep 7"
        await user.type("k{")
        assert user.explorer.workspace.node.text.startswith("v_mov_b32_e32 v6")
        await user.type("c{")
        assert user.explorer.workspace.node.text == "s_sleep 7" and user.app.screen is not user.explorer
