import re

import calview
from tests.tui.driving import exploring


def tree(user):
    return user.explorer.tree_pane.text


async def test_a_filter_narrows_the_list_as_it_is_typed_and_survives_an_edit():
    async with exploring("demo:cal", (100, 40)) as user:
        await user.type("F8000*")
        assert "PS_INPUT_COUNT" in tree(user) and "SQ_PGM" not in tree(user)
        await user.type("<enter>e2<enter>")
        assert user.document.get("PS_INPUT_COUNT") == 2 and "8000*" in tree(user) and "SQ_PGM" not in tree(user)
        await user.type("j")
        assert user.path.endswith("PS_INPUT_SPARSE")
        await user.type(":NUM_GPRS<enter>")
        assert "NUM_GPRS" in tree(user) and "SQ_PGM_EXPORTS_PS" not in tree(user)
        await user.type("<escape>")
        assert "SQ_PGM_START_PS" in tree(user) and "8000*" not in tree(user)


async def test_a_filter_that_is_given_up_leaves_all_as_it_was():
    async with exploring("demo:cal") as user:
        await user.type("jjj")
        path = user.path
        await user.type("Fnothing like it")
        assert "0 of 51 rows" in user.screen
        await user.type("<escape>")
        assert user.path == path and "SQ_PGM" in tree(user)


async def test_a_filter_finds_a_pair_in_its_group():
    async with exploring("demo:unknown", (100, 40)) as user:
        await user.type("F80001006<enter> ")
        assert "USER_ELEMENTS_1_DWORD1" in tree(user) and not re.search("DWORD2|user_data_0", tree(user))


async def test_zeros_are_hidden_and_shown():
    async with exploring("demo:cal", (100, 40)) as user:
        await user.type(":SPI_INPUT_Z<enter>z")
        assert "0x00000000" not in tree(user) and "zeros hidden" in tree(user) and "SPI_INPUT_Z" not in user.path
        await user.type("z")
        assert "SPI_INPUT_Z" in tree(user)


async def test_values_stay_in_one_column():
    for width in (60, 80, 120):
        async with exploring("demo:unknown", (width, 60)) as user:
            await user.type(":UAV_RESOURCE_MASK_10<enter>")
            assert len({line.index("0x0") for line in tree(user).splitlines() if "MASK_" in line}) == 1


async def test_only_the_part_at_the_cursor_is_compared(image):
    other = calview.open(image)
    other.set("NUM_GPRS", 5)
    other.set("header/e_version", 2)
    other.save()
    async with exploring("demo:cal") as user:
        await user.type(f"jj|{image}<enter>")
        assert "1 difference from" in user.screen
        await user.type("|")
        assert "3 differences from" in user.screen
        await user.type("|LX")
        assert "+ 3" in user.screen and "e_version" not in user.screen


async def test_the_spec_has_the_edits_and_builds(tmp_path):
    async with exploring("demo:cal") as user:
        await user.type(":NUM_GPRS<enter>e5<enter>C")
        assert "gprs = 5" in user.screen
        await user.type(f"w{tmp_path}/mine.toml<enter>")
        assert calview.build(tmp_path / "mine.toml") == user.document.root.data


async def test_the_names_are_listed_and_exported(cli, tmp_path):
    async with exploring("demo:cal") as user:
        await user.type("H/z_order")
        await user.type("<tab><enter>")
        assert "Register A203" in user.screen
        await user.type(f"<escape>cw{tmp_path}/names.h<enter>")
    assert (tmp_path / "names.h").read_text() == cli("names", "z_order", "--gpu", "rv770", "--format", "c").out


async def test_a_listing_opens_once_a_gpu_is_chosen(tmp_path):
    (path := tmp_path / "pairs.txt").write_text("A214 72000003\nA215 2\n")
    async with exploring(path) as user:
        assert "looks like a listing" in user.screen
        await user.type("prv770")
        await user.type("<enter>")
        await user.type(":NUM_GPRS<enter>e9<enter>s<enter>")
    assert path.read_text() == "A214 72000009\nA215 2\n"
