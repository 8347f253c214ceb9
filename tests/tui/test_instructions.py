"""Finding instructions by a regular expression in the explorer."""

import pytest

import calview
from calview.tui.dialogs import instructions
from tests.recipes import recipe
from tests.tui.driving import exploring


def paths_by_grep(cli, pattern, file):
    return [row["path"] for row in cli("grep", "-i", pattern, file, "--json").json]


@pytest.mark.parametrize(("file", "pattern"), [("demo:hsa", "^ds_(read|write)"), ("demo:cal", "mul +")])
async def test_the_hits_of_grep_are_listed_and_can_be_stepped_through(cli, file, pattern):
    paths = paths_by_grep(cli, pattern, file)
    async with exploring(file) as user:
        await user.type(f"\\{pattern}<enter>")
        assert f"{len(paths)} instructions" in user.screen
        await user.type("<down><enter>")
        assert user.path == paths[1] and f"2 of {len(paths)}" in user.screen
        await user.type("n")
        assert user.path == paths[2]
        await user.type("\\<enter><up><up><enter>")
        assert user.path == paths[0]


async def test_the_code_screen_goes_to_a_hit_in_another_kernel(cli):
    async with exploring("demo:hsa") as user:
        await user.type(":saxpy/code<enter>c\\s_barrier<enter><enter>")
        assert user.app.screen.scope.name == "block_sum" and "s_barrier" in user.screen


async def test_the_filter_narrows_the_hits_to_a_target():
    async with exploring(recipe("libhip.so")) as user:
        await user.type("\\s_endpgm<enter>")
        assert "gfx906" in user.screen and "gfx1100" in user.screen
        await user.type("/gfx906<enter>n")
        assert "gfx906" in user.path and user.document.node(user.path).text == "s_endpgm"


@pytest.mark.parametrize(
    ("pattern", "options", "words"),
    [
        ("(", {}, "no regular expression"),
        ("v[2:3], off", {}, "For the registers"),
        ("s_", {"gpu": "gfx1310"}, "can't tell"),
        (r"(.|.)*(.|..)*\d\1\2QQ|(.|.)*[QZ]$", {}, "takes too long"),
    ],
)
async def test_what_gives_no_hits_says_why(pattern, options, words):
    async with exploring("demo:hsa", **options) as user:
        await user.type(f"\\{pattern}<enter>")
        assert words in user.screen


async def test_a_full_list_says_that_there_are_more(monkeypatch):
    monkeypatch.setattr(instructions, "MOST_HITS", 5)
    async with exploring("demo:hsa", size=(120, 24)) as user:
        await user.type("\\.<enter>")
        assert "5 instructions · there are more" in user.screen


async def test_an_unsaved_edit_is_found():
    async with exploring("demo:hsa") as user:
        await user.type(":saxpy/code/s_endpgm<enter>x\\^s_nop<enter><enter>")
        assert user.path == calview.open("demo:hsa").node("saxpy/code/s_endpgm").path
