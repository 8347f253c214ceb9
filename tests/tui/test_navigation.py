import itertools
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual import events

import calview
from calview.tui.state.folding import Folding
from tests.recipes import recipe
from tests.trees import bytes_of
from tests.tui.driving import exploring


@pytest.mark.parametrize("size", [(80, 24), (120, 40), (200, 50)])
async def test_it_opens_on_the_programinfo_with_help_and_quit_in_view(size):
    async with exploring("demo:cal", size) as user:
        assert all(words in user.screen for words in ("RV770", "SQ_PGM_RESOURCES_PS", "? help", "q quit", "generated"))


async def test_a_node_lights_its_bytes_and_is_explained():
    async with exploring("demo:cal") as user:
        await user.type("/num_gp<enter>")
        assert user.path.endswith("SQ_PGM_RESOURCES_PS/NUM_GPRS")
        for words in ("[03]00 00 72", "[00000011]", "bits 7:0", "0 to 255", "0x28850", "xf86-video-ati"):
            assert words in user.screen


async def test_a_byte_finds_its_deepest_field():
    async with exploring("demo:cal") as user:
        await user.type(f":{user.document.node('NUM_GPRS').offset:#x}<enter><tab>l")
        assert user.explorer.workspace.node.name == "STACK_SIZE"
        await user.type("g")
        assert user.path == "header/EI_MAG"


async def test_search_steps_through_matches_in_folded_nodes_and_wraps():
    async with exploring("demo:hsa") as user:
        await user.type("/.VGPR_co<enter>")
        first = user.path
        await user.type("n")
        assert "block_sum" in user.path and "2 of 2" in user.screen
        await user.type("n")
        assert user.path == first
        await user.type("/no such thing<enter>")
        assert "Nothing matches" in user.screen and user.path == first


async def test_search_within_a_kernel_stays_in_it():
    async with exploring("demo:hsa") as user:
        await user.type(":block_sum<enter>/rsrc1<enter>")
        assert user.path == ".rodata/block_sum.kd/COMPUTE_PGM_RSRC1"
        assert user.explorer.workspace.folding.waypoints(user.explorer.workspace.place)[0].part == "kernels"


async def test_keys_typed_ahead_wait_for_a_search_that_outlasts_its_first_slice(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr("calview.tui.jobs.time", SimpleNamespace(monotonic=lambda: next(ticks)))
    monkeypatch.setattr("calview.tui.jobs._SLICES_FOR_KEYS_TYPED_AHEAD", 10_000)
    async with exploring("demo:cal") as user:
        await user.type("/NUM_GPRS<enter>e5<enter>")
        assert user.document.get("NUM_GPRS") == 5


async def test_a_long_search_shows_progress_and_can_be_stopped(monkeypatch):
    monkeypatch.setattr("calview.tui.jobs._FIRST_SLICE", 0)
    async with exploring("demo:hsa") as user:
        user.explorer.perform("search_for", "s_endpgm")
        assert "searching" in user.explorer.status.text
        user.explorer.perform("cancel")
        await user.wait()
        assert "stopped" in user.screen and user.path == "kernels"


async def test_following_a_branch_and_coming_back():
    async with exploring("demo:hsa", (120, 40)) as user:
        await user.type(":saxpy<enter>/s_cbranch<enter>")
        branch = user.path
        await user.type("f")
        assert user.explorer.workspace.node.text == "s_endpgm"
        await user.type("b")
        assert user.path == branch


async def test_an_unnamed_entry_gets_every_clue():
    async with exploring("demo:unknown", (200, 60)) as user:
        await user.type("]")
        assert all(
            words in user.screen for words in ("signed 23", "Float", "Characters", "Nearby", "AMU_ABI_SI_NUM_VGPRS")
        )
        await user.type("]]")
        assert "1.5" in user.screen


async def test_choosing_the_gpu(image):
    document = calview.open(image)
    document.set("d_machine", 31)
    async with exploring(document.save()) as user:
        assert "does not settle the GPU" in user.screen and "SQ_PGM" not in user.screen
        await user.type("pevergreen<enter>")
        assert "A211 SQ_PGM_RESOURCES_PS" in user.screen and not user.document.modified


async def test_the_mouse():
    async with exploring("demo:cal", (160, 40)) as user:
        tree = user.explorer.tree_pane
        row = next(y for y, line in enumerate(tree.text.splitlines()) if "A214" in line)
        await user.pilot.click(tree, (tree.text.splitlines()[row].index("▸"), row))
        assert "NUM_GPRS" in user.screen
        await user.pilot.click(user.explorer.hex_pane, (10, 1))
        await user.wait()
        assert user.explorer.pane is user.explorer.hex_pane and "A214" not in user.explorer.workspace.node.label
        await user.pilot.click(user.explorer.key_bar, (user.explorer.key_bar.text.index("help"), 0))
        await user.wait()
        assert "Next match" in user.screen


async def test_the_palette_runs_commands():
    async with exploring("demo:hsa") as user:
        await user.type("<ctrl+p>list the kernels")
        await user.pilot.pause(0.6)
        await user.type("<enter>")
        await user.pilot.pause(0.2)
        await user.wait()
        assert "Occ" in user.screen


async def test_hostile_names_are_text_everywhere(tmp_path):
    path = tmp_path / "[/x]\x1b[2J".replace("/", "")
    path.write_bytes(bytes_of(calview.open("demo:hsa")).replace(b"block_sum", b"[/x]\x1b[2J\n"))
    async with exploring(path, (120, 40)) as user:
        for keys in (
            "/[/x]<enter>",
            "lj",
            "e",
            "9<enter>",
            "s",
            "<escape>K",
            "<escape>!",
            "<escape>X",
            "<escape>y",
            "<escape>q",
        ):
            await user.type(keys)
            assert "\x1b" not in user.screen
        await user.type("<escape>")
        assert r"[/x]\x1b[2J\n" in user.screen


@pytest.mark.parametrize("data", [b"", b"just text", b"\x7fELF\x01"])
async def test_every_key_is_safe_on_a_file_that_is_nothing(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    async with exploring(tmp_path / "file") as user:
        for key in [*"jkhlgG neui+x<>RmrvKT!][fb{}Xwy", "<enter>"]:
            for pane in range(3):
                await user.type(f"{'<tab>' * pane}{key}<escape><escape>")
        assert user.app.screen is user.explorer and bytes_of(user.document) == data


async def test_inside_a_compressed_bundle():
    async with exploring(recipe("libhip.so"), (120, 40)) as user:
        await user.type("K/third gfx1100<enter>:gfx1100/third/lds<enter>e64<enter>")
        assert "Unpacked bytes" in user.screen and "64 (was 0)" in user.screen


@given(st.lists(st.integers(0, 10_000), max_size=12))
def test_rows_and_places_agree_however_the_tree_is_folded(clicks):
    outline = Folding(_ROOT)
    for click in clicks:
        row = next(outline.rows_from(click % len(outline)))
        (outline.fold if row.is_open else outline.unfold)(row.place)
    places = [row.place for row in outline.rows_from(0)]
    assert places == sorted(places) and len(places) == len(outline)
    for number in range(0, len(places), 5):
        assert outline.row_of(places[number]) == number and next(outline.rows_from(number)).place == places[number]


_ROOT = calview.open("demo:hsa").root


async def test_a_stopped_search_goes_on_rather_than_claim_that_nothing_matches(monkeypatch):
    monkeypatch.setattr("calview.tui.jobs._FIRST_SLICE", 0)
    async with exploring("demo:hsa") as user:
        user.explorer.perform("search_for", "s_endpgm")
        user.explorer.perform("cancel")
        await user.type("n")
        assert user.explorer.workspace.node.text == "s_endpgm"


async def test_go_to_reports_a_selector_that_matches_nothing():
    async with exploring("demo:hsa") as user:
        await user.type(":saxpi<enter>")
        assert "Did you mean saxpy" in user.screen


async def test_damage_in_a_folded_node_is_told_at_once(code_object):
    code_object.write_bytes(code_object.read_bytes()[:900])
    async with exploring(code_object) as user:
        assert "Damaged in" in user.screen


async def test_any_size_of_terminal():
    async with exploring("demo:hsa") as user:
        for keys in ("l", "e", "<escape>K", "<escape>?"):
            await user.type(keys)
            for size in ((80, 5), (10, 2), (1, 1), (300, 3), (80, 24)):
                await user.pilot.resize_terminal(*size)
        await user.type("<escape>")
        assert "saxpy" in user.screen


async def test_escape_and_a_letter_that_arrive_together_are_two_keys():
    async with exploring("demo:hsa") as user:
        await user.type("?")
        user.app.post_message(events.Key("alt+shift+k", "K"))
        await user.wait()
        assert "Kernels" in user.screen


async def test_a_number_that_is_an_offset_and_an_address_offers_both(tmp_path):
    path = calview.open(recipe("v5.o")).save(tmp_path / "k.o")
    async with exploring(path) as user:
        await user.type(":0x4<enter>")
        assert user.path == "header/EI_CLASS" and "n goes to the code" in user.screen
        await user.type("n")
        assert user.path == ".text/bump/0x0004"
        await user.type(":000000<enter>")
        assert user.path == ".text/bump/0x0000"
