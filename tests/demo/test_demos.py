import pytest

import calview
from calview.api import notice_of
from calview.reports.registers import register_values
from tests.support import ROOT, shared_file


def test_the_cal_demo_has_exactly_the_published_pairs():
    rows = [line.split("\t") for line in shared_file("facts/cal/rv770-listing.tsv").read_text().splitlines()]
    listed = [(int(row[0], 16), int(row[1], 16), row[3]) for row in rows if row[0].startswith("0x")]
    assert [(pair.key, pair.code, pair.name) for pair in register_values(calview.open("demo:cal").root)] == listed


def test_the_cal_demo_is_a_named_pixel_shader_whose_code_ends():
    document = calview.open("demo:cal")
    assert [pair.is_unnamed for pair in register_values(document.root)] == [False] * 50
    assert document.get("SQ_PGM_RESOURCES_PS") == 0x72000003
    assert "END_OF_PROGRAM" in document.node("kernel/code").children[-1].text


def test_the_practice_keys_have_no_names_and_can_be_worked_out():
    document = calview.open("demo:unknown")
    unnamed = {pair.key: pair.code for pair in register_values(document.root) if pair.is_unnamed}
    assert list(unnamed) == list(range(0x80002000, 0x80002005))
    assert unnamed[0x80002000] == document.get("kernel/vgprs")
    assert unnamed[0x80002001] == 4 * document.get("kernel/sgprs")


@pytest.mark.parametrize(("name", "admission"), [("demo:cal", "no real file"), ("demo:unknown", "made up")])
def test_the_demos_say_that_they_are_not_real(name, admission):
    assert admission in notice_of(calview.open(name))


@pytest.mark.parametrize(("name", "spec"), [("demo:cal", "pixel.toml"), ("demo:unknown", "practice.toml")])
def test_the_cal_demos_are_what_their_specs_build(name, spec):
    assert calview.open(name).root.data == calview.build(ROOT / "calview" / "demo" / spec)
