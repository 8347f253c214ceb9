import json

import pytest

import calview
from tests.packages import zipped
from tests.recipes import assembled
from tests.tui.driving import exploring

STATED = {"name": "k", "shared": 32768, "num_warps": 2, "warp_size": 64, "target": {"backend": "hip", "arch": "gfx942"}}


@pytest.fixture
def cached(tmp_path):
    (tmp_path / "k.json").write_text(json.dumps(STATED))
    return assembled(tmp_path, "gfx942")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lds_and_the_group_size_come_from_the_json(cached, encoding, cli):
    cached.with_suffix(".json").write_text(json.dumps(STATED, indent=1), encoding, newline="\r\n")
    outcome = cli("kernels", cached, "--json")
    (row,) = outcome.json
    assert (row["lds"], row["workgroup_size"], row["limited_by"]) == (32768, 128, "LDS")
    assert "taken from Triton's k.json" in outcome.err
    cached.with_suffix(".json").unlink()
    (told,) = cli("kernels", cached, "--json", "--dynamic-lds", 32768, "--workgroup-size", 128).json
    assert told["occupancy"] == row["occupancy"] == 1


def test_what_the_user_gives_takes_the_place_of_the_json(cached, cli):
    assert cli("kernels", cached, "--json", "--dynamic-lds", 4096).json[0]["occupancy"] == 8


def test_the_stored_amount_stays_what_the_code_object_says(cached, cli):
    document = calview.open(cached)
    assert document.get("k/lds") == 0 and document.node("kernels/k").occupancy.waves == 1
    assert cli("check", cached, "--strict").status == 0


def test_it_is_found_in_a_wheel_too(cached, cli, tmp_path):
    (tmp_path / "w").write_bytes(zipped({f"a/{path.name}": path.read_bytes() for path in tmp_path.glob("k.[hj]s*")}))
    assert cli("kernels", tmp_path / "w", "--json").json[0]["lds"] == 32768


@pytest.mark.parametrize(
    "text",
    [
        *(json.dumps(STATED | change) for change in ({"name": "other"}, {"shared": -1}, {"num_warps": "4"})),
        json.dumps(STATED | {"target": {"arch": "gfx950"}}),
        "[" * 100_000,
        "7",
    ],
    ids=range(6),
)
def test_a_json_about_something_else_is_left_alone(cached, text, cli):
    cached.with_suffix(".json").write_text(text)
    outcome = cli("kernels", cached, "--json")
    assert outcome.json[0]["lds"] == 0 and not outcome.err


async def test_the_explorer_says_where_the_figures_are_from(cached):
    async with exploring(cached, (140, 40)) as user:
        assert "32,768 bytes of LDS at launch" in user.screen and "Triton's k.json" in user.screen
        await user.type("K")
        assert "32768" in user.screen and "Triton's k.json" in user.screen
