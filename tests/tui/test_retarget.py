from tests.recipes import recipe
from tests.trees import bytes_of
from tests.tui.driving import exploring


async def test_it_writes_what_the_command_writes_in_one_step(cli, code_object, tmp_path):
    cli("retarget", code_object, "gfx90a:xnack+", "-o", tmp_path / "out")
    async with exploring(code_object) as user:
        await user.type("Mgfx90a:xnack+<enter>")
        assert bytes_of(user.document) == (tmp_path / "out").read_bytes() and "not translated" in user.screen
        await user.type("u")
        assert not user.document.modified


async def test_another_instruction_set_needs_force():
    async with exploring("demo:hsa", (120, 30)) as user:
        await user.type("Mgfx942<enter>")
        assert "different instruction sets" in user.screen and not user.document.modified
        await user.type("Mgfx942 --force<enter>")
        assert user.document.kernels()[0].gpu == "gfx942"


async def test_outside_a_code_object_it_says_where_to_go():
    async with exploring(recipe("libhip.so")) as user:
        await user.type("gM")
        assert "Move into a code object" in user.screen
