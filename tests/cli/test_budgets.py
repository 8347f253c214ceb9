import json

import pytest

from calview.reports.budgets import KEYS
from tests.analysis.compiling import compiled
from tests.recipes import recipe
from tests.tui.driving import exploring


def missed(outcome):
    return [(row["path"], row["severity"], row["rule"]) for row in json.loads(outcome.out)]


def test_a_budget_that_is_met_passes(cli):
    outcome = cli("check", "demo:hsa", "--max", "vgprs=5", "--max", "scratch=0", "--min", "occupancy=8")
    assert (outcome.status, outcome.out) == (0, "No problems in demo:hsa.\n")


@pytest.mark.parametrize(
    ("budget", "kernel", "words"),
    [
        (("--max", "vgprs=4"), "saxpy", "vgprs = 5, and the budget is at most 4"),
        (("--max", "LDS = 0x3ff"), "block_sum", "lds = 1024, and the budget is at most 1023"),
        (("--min", "code-size=200"), "saxpy", "code_size = 116, and the budget is at least 200"),
        (("--max", "highest_vgpr=3"), "saxpy", "highest_vgpr = 4"),
    ],
)
def test_a_miss_is_an_error_at_its_kernel(cli, budget, kernel, words):
    outcome = cli("check", "demo:hsa", *budget, "--json")
    assert (outcome.status, missed(outcome)) == (1, [(f"kernels/{kernel}", "error", "budget")])
    assert words in outcome.out


def test_every_number_of_kernels_can_have_a_budget(cli):
    row = cli("kernels", "demo:hsa", "--live", "--json").json[0]
    assert {key for key, value in row.items() if type(value) is int} <= set(KEYS)


def test_registers_that_a_gpu_lacks_count_as_none(cli):
    assert cli("check", "demo:cal", "--max", "sgprs=0", "--max", "agprs=0", "--max", "vgprs=3").status == 0


def test_what_the_file_does_not_say_is_never_a_pass(cli):
    outcome = cli("check", "demo:cal", "--min", "occupancy=1")
    assert outcome.status == 2 and "Can't tell whether kernel on rv770 has occupancy of at least 1" in outcome.out


def test_a_dynamic_stack_has_no_bound(cli, tmp_path):
    cli("set", compiled("gfx900"), "nested/USES_DYNAMIC_STACK=1", "nested/.uses_dynamic_stack=1", "-o", tmp_path / "k")
    outcome = cli("check", tmp_path / "k", "--max", "scratch=99999")
    assert outcome.status == 2 and "it has a dynamic stack" in outcome.out


def test_every_kernel_of_a_library_is_held_to_it(cli):
    rows = cli("kernels", recipe("libhip.so"), "--json").json
    outcome = cli("check", recipe("libhip.so"), "--min", "vgprs=500", "--json")
    assert [path for path, _, rule in missed(outcome) if rule == "budget"] == [row["path"] for row in rows]


@pytest.mark.parametrize(
    ("budget", "words"), [("vgpr=4", "Did you mean vgprs"), ("vgprs", "KEY=N"), ("vgprs=-1", "KEY=N"), ("name=4", "no")]
)
def test_a_mistake_is_named(cli, budget, words):
    outcome = cli("check", "demo:hsa", "--max", budget)
    assert (outcome.status, outcome.out) == (2, "") and words in outcome.err


@pytest.mark.parametrize(("typed", "shown"), [("vgprs>4", "saxpy"), ("vgprs>=5", "saxpy"), ("vgprs<=4", "block_sum")])
async def test_the_explorer_lists_the_kernels_beyond_a_bound(typed, shown):
    async with exploring("demo:hsa") as user:
        await user.type("K/")
        await user.pilot.press(*typed)
        assert [row.name for row in user.app.screen.list.items] == [shown]
