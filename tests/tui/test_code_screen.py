"""Reading code at full width."""

from tests.analysis.compiling import compiled
from tests.tui.driving import exploring

SAXPY = ":saxpy/code<enter>c"


def text_at(user):
    return user.explorer.workspace.node.text


async def test_escape_returns_to_the_same_instruction():
    async with exploring("demo:hsa") as user:
        await user.type(f"{SAXPY}jjj")
        path = user.path
        assert "live:" in user.screen and "Structure" not in user.screen
        await user.type("<escape>")
        assert user.path == path and "Structure" in user.screen


async def test_one_live_register_is_no_plural():
    async with exploring("demo:hsa") as user:
        await user.type(SAXPY)
        assert "live: 1 VGPR, 3 SGPRs" in user.screen


async def test_follow_back_and_who_branches_here():
    async with exploring("demo:hsa") as user:
        await user.type(f"{SAXPY}/s_cbranch<enter>")
        branch = user.path
        await user.type("f")
        assert text_at(user) == "s_endpgm"
        await user.type("B")
        assert user.path == branch
        await user.type("b")
        assert text_at(user) == "s_endpgm"


async def test_a_register_is_followed_into_a_range():
    async with exploring("demo:hsa") as user:
        await user.type(f"{SAXPY}/global_store<enter>l")
        register = user.app.screen.view.registers
        await user.type("d")
        assert text_at(user).startswith(f"v_fmac_f32_e32 {register},")
        await user.type("*")
        assert text_at(user).startswith("global_store")


async def test_the_peak_is_one_key_away():
    async with exploring("demo:hsa") as user:
        await user.type(f"{SAXPY}P")
        assert "5 VGPRs are live here, of 8 allocated" in user.screen
        await user.type("VP")
        assert "SGPRs are live here" in user.screen


async def test_an_edit_shows_its_fault_on_the_row_until_it_is_undone():
    async with exploring("demo:hsa") as user:
        await user.type(f"{SAXPY}/vmcnt(0)<enter>x")
        assert "needs s_waitcnt vmcnt(" in user.screen
        await user.type("u")
        assert "needs s_waitcnt" not in user.screen


async def test_loops_are_listed_and_source_is_interleaved():
    async with exploring(compiled("gfx942", clang=("-g",)), (120, 40)) as user:
        await user.type("c")
        assert "for (int round = 0; round < rounds; round++)" in user.screen
        await user.type("v")
        assert "for (int round" not in user.screen
        await user.type("O")
        assert "depth 2" in user.screen


async def test_fields_and_arguments_on_request():
    async with exploring("demo:hsa") as user:
        await user.type(f"{SAXPY}<space>")
        assert "SBASE" in user.screen
        await user.type("A")
        assert "float*" in user.screen


async def test_terascale_opens_too():
    async with exploring("demo:cal") as user:
        await user.type(":kernel/code<enter>c")
        assert "EXP_DONE" in user.screen and "Structure" not in user.screen


async def test_the_kernel_list_counts_live_registers_on_request():
    async with exploring("demo:hsa") as user:
        await user.type("Kp")
        assert "5 ≤v4" in user.screen
