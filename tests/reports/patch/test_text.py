import random
from pathlib import Path

import pytest

import calview
from calview.reports.patch import apply_patch
from calview.reports.patch.text import format_patch, parse_patch
from tests.tui.driving import exploring

SAMPLE = Path(__file__).parent / "samples" / "every-part-v1.patch"
HEAD = "calview patch 1\ntarget gfx90a kernel saxpy\n"


def test_version_1_is_still_read_and_applied():
    document = calview.open("demo:hsa")
    outcomes = apply_patch(document, SAMPLE.read_text())
    assert {outcome.part.verb for outcome in outcomes if outcome.edits} == {
        "code",
        "set",
        "insert",
        "remove",
        "entries",
        "bytes",
    }
    assert (document.get("saxpy/lds"), document.get("saxpy/.tuned"), document.get("block_sum/vgprs")) == (
        4096,
        True,
        10,
    )
    assert [part[:4] for part in parse_patch(format_patch(parse_patch(SAMPLE.read_text())))] == [
        outcome.part[:4] for outcome in outcomes
    ]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", " \t\n").encode("utf-8-sig"),
        lambda text: text.replace("    ", "\t").rstrip().encode(),
        lambda text: (
            text.replace("target gfx90a", "Target GFX90A")
            .replace("\nset", "\nSET")
            .replace("s_barrier", "S_BARRIER")
            .encode()
        ),
    ],
)
def test_however_it_was_saved(cli, code_object, tmp_path, saved):
    (patch := tmp_path / "saved.patch").write_bytes(saved(SAMPLE.read_text()))
    assert cli("apply", code_object, patch, "-o", tmp_path / "one").status == 0
    assert cli("apply", code_object, "-", "-o", tmp_path / "other", stdin=SAMPLE.read_bytes()).status == 0
    assert (tmp_path / "one").read_bytes() == (tmp_path / "other").read_bytes() != code_object.read_bytes()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a patch"),
        ("--- a\n+++ b\n", "not a patch"),
        ("calview patch 2\nend", "has version 2"),
        (HEAD + "set lds\n- 0\n+ 40", "cut short"),
        (HEAD + "sett lds\nend", "Line 3 of the patch: No line of a patch starts with 'sett'. Did you mean set?"),
        (HEAD + "set lds\n- 0\nend", "Line 3 of the patch: 'set' takes the old value"),
        ("calview patch 1\nset lds\n+ 1\nend", "must come first"),
        (HEAD + "set lds\n+ lots\nend", "not a whole number"),
        (HEAD + "code\n- s_endpgm\n+ v_nonsense v0\nend", "'v_nonsense v0'"),
        (HEAD + "insert code\n+ a=1\nend", "neither pairs nor metadata"),
        (HEAD.replace("gfx90a", "gfx942") + "set lds\n+ 1\nend", "no code for gfx942, only for gfx90a:xnack-"),
    ],
)
def test_a_bad_patch_is_refused_with_the_cause(cli, code_object, text, cause):
    status, _, err = cli("apply", code_object, "-", "-i", stdin=text.encode())
    assert status == 2 and cause in err and code_object.read_bytes() == calview.open("demo:hsa").root.data


def test_a_damaged_patch_never_ends_in_a_traceback():
    chance, lines = random.Random(1), SAMPLE.read_text().splitlines()
    refused = 0
    for _ in range(40):
        damaged, at = list(lines), chance.randrange(len(lines))
        damaged[at] = chance.choice(
            [chance.choice(lines), "", damaged[at][: chance.randrange(12)], damaged[at] + "\0é"]
        )
        try:
            apply_patch(calview.open("demo:hsa"), "\n".join(damaged))
        except calview.CalviewError:
            refused += 1
    assert 10 < refused < 40


def test_from_diff_to_apply(cli, image, tmp_path):
    cli("set", image, "NUM_GPRS=5", "-o", changed := tmp_path / "changed")
    made = cli("diff", image, changed, "--patch")
    (patch := tmp_path / "my.patch").write_text(made.out)
    assert (made.status, made.err) == (1, "") and cli("diff", image, image, "--patch").status == 0
    assert cli("apply", image, patch, "--dry-run", "--json").json[0]["status"] == "applied"
    assert cli("apply", image, patch, "-o", patch).status == 2
    assert "3 → 5" in cli("apply", image, patch, "-i").out and image.read_bytes() == changed.read_bytes()
    status, out, err = cli("apply", image, patch, "-i")
    assert status == 0 and "already in" in out and "left alone" in err
    assert cli("diff", "demo:cal", "demo:hsa", "--patch")[:2] == (2, "")


async def test_the_explorer_exports_one_and_applies_it(tmp_path):
    async with exploring("demo:cal") as user:
        await user.type(":NUM_GPRS<enter>e5<enter>Xp")
        assert "+ 5" in user.screen
        await user.type(f"w{tmp_path}/my.patch<enter>u")
        await user.type(f"I{tmp_path}/my.patch<enter>")
        assert user.document.get("NUM_GPRS") == 5 and "Applied 1 part" in user.screen
        await user.type(f"I{tmp_path}/my.patch<enter>")
        assert "already in" in user.screen
        await user.type(f"ue7<enter>I{tmp_path}/my.patch<enter>")
        assert "It is '7'" in user.screen and user.document.get("NUM_GPRS") == 7
