import calview
from tests.containers import opencl_container
from tests.recipes import recipe
from tests.tui.driving import exploring


async def test_kernels_sort_filter_and_lead_to_the_kernel():
    async with exploring("demo:hsa") as user:
        await user.type(":block_sum/lds<enter>e60000<enter>Ko")
        assert user.screen.index("block_sum") < user.screen.index("saxpy") and "limited by LDS" in user.screen
        await user.type("/sax<enter>")
        assert user.path == "kernels/saxpy"


async def test_problems_lead_to_their_field_and_can_be_mended(code_object):
    document = calview.open(code_object)
    document.set("saxpy/.vgpr_count", 99)
    async with exploring(document.save()) as user:
        await user.type("!")
        assert "error" in user.screen and "99" in user.screen
        await user.type("<enter>")
        assert "saxpy" in user.path
        await user.type("m!")
        assert "No problems" in user.screen


async def test_targets_say_what_a_gpu_cannot_load():
    async with exploring(recipe("libhip.so")) as user:
        await user.type("T")
        assert user.screen.count("gfx906") >= 3
        await user.type("gfx1031")
        assert "3 of 3" in user.screen and "✓" not in user.screen


async def test_differences_from_a_second_file_are_marked_and_stepped_through(image):
    document = calview.open(image)
    document.set("NUM_GPRS", 9)
    document.remove("SPI_INPUT_Z")
    async with exploring(document.save(image.with_name("new.elf")), (120, 40)) as user:
        await user.type(f"={image}<enter>")
        assert "≠" in user.explorer.tree_pane.text
        seen = ""
        for _ in range(4):
            await user.type("}")
            seen += user.explorer.status.text
        assert "NUM_GPRS 3 → 9" in seen and "SPI_INPUT_Z removed" in seen


async def test_differences_are_listed_and_lead_to_their_places(tmp_path):
    document = calview.open("demo:hsa")
    document.set("saxpy/vgprs", 72)
    async with exploring(document.save(tmp_path / "new.hsaco")) as user:
        await user.type("L")
        assert "No second file" in user.explorer.status.text
        await user.type("=demo:hsa<enter>L")
        assert "kernels/saxpy/occupancy" in user.screen and "5 → 72" in user.screen
        await user.type("/accum<enter>")
        assert user.path.endswith("ACCUM_OFFSET")
        await user.type("}")
        assert user.path.endswith("COMPUTE_PGM_RSRC1/VGPRS")


async def test_a_kernel_whose_code_alone_differs_is_marked(tmp_path):
    document = calview.open("demo:hsa")
    document.set("saxpy/code/0x0008", "s_nop 0")
    async with exploring(document.save(tmp_path / "new.hsaco")) as user:
        await user.type("=demo:hsa<enter>")
        marked = [line for line in user.explorer.tree_pane.text.splitlines() if "≠" in line]
        assert any("saxpy" in line for line in marked) and not any("block_sum" in line for line in marked)


async def test_the_kernel_list_shows_every_figure_at_80_columns():
    async with exploring("demo:hsa") as user:
        await user.type("K")
        assert all(title in user.screen for title in ("AGPRs", "SGPRs", "Spills", "Scratch", "Wave", "Code"))


async def test_without_a_file_one_is_picked(image, monkeypatch):
    monkeypatch.chdir(image.parent.parent)
    async with exploring(None) as user:
        await user.type(f"{image.parent.name}<enter>ima<enter>")
        assert user.document.path == image
        await user.type("odemo:hsa<enter>")
        assert "saxpy" in user.screen


async def test_copying_and_extracting(tmp_path):
    async with exploring("demo:cal") as user:
        await user.type(":0xA214<enter>yp")
        assert user.app.clipboard == user.path
        await user.type("yv")
        assert user.app.clipboard == "0x72000003"
        await user.type(f"ybw{tmp_path}/pair<enter>")
        assert (
            bytes.fromhex(user.app.clipboard) == (tmp_path / "pair").read_bytes() == bytes.fromhex("14a2000003000072")
        )


async def test_text_is_read_in_a_viewer(tmp_path):
    (tmp_path / "program").write_bytes(opencl_container())
    async with exploring(tmp_path / "program") as user:
        await user.type(":.source<enter><enter>")
        assert "2 kernel void second" in user.screen
        await user.type("q:first/metadata<enter>v")
        assert ";device:tahiti" in user.screen
        await user.type("/argend<enter>")
        assert ";ARGEND" in user.screen


async def test_the_target_list_gives_the_verdict_of_check():
    async with exploring("demo:hsa", (120, 30)) as user:
        await user.type("Tgfx90a")
        assert "✓ gfx90a finds code" in user.screen
        await user.type("<escape>:EI_ABIVERSION<enter>e9<enter>Tgfx90a")
        assert "✗ gfx90a finds nothing" in user.screen and "EI_ABIVERSION is 9" in user.screen
