"""`flow`, `args`, `disasm --annotate` and `kernels --live`."""

import re

import pytest

from tests.analysis.compiling import compiled
from tests.recipes import assembled
from tests.support import corpus_files


def test_flow_gives_blocks_and_loops(cli):
    blocks = cli("flow", compiled("gfx942"), "--kernel", "nested", "--json").json
    labels = {block["label"] for block in blocks}
    assert {block["depth"] for block in blocks} == {0, 1, 2}
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        assert set(block["successors"]) <= labels and (block["loop"] in labels) == bool(block["depth"])
        assert sum(block["mix"].values()) == block["instructions"]
        assert following is None or following["address"] == block["address"] + block["size"]
    assert {"s0", "s1", "v0"} <= set(blocks[0]["live_in"]) and "v3" not in blocks[0]["live_in"]


def test_flow_as_a_graph_has_every_edge(cli):
    blocks = cli("flow", "demo:hsa", "--json").json
    assert cli("flow", "demo:hsa", "--dot").out.count("->") == sum(len(block["successors"]) for block in blocks)


def test_args(cli):
    listed = cli("args", "demo:hsa", "--kernel", "saxpy", "--json").json
    keys = ("kernel", "index", "name", "type", "kind", "offset", "size", "hidden")
    assert [listed[2][key] for key in keys] == ["saxpy", 2, "a", "float", "by_value", 16, 4, False]


@pytest.mark.parametrize(("flags", "words"), [((), "arg2 (int)"), (("-g",), "rounds")])
def test_a_load_is_named_by_dwarf_or_else_by_index_and_type(cli, flags, words):
    rows = cli("disasm", compiled("gfx942", clang=flags), "--kernel", "nested", "--annotate", "--json").json
    assert f"s2 = {words}" in rows[0]["note"]
    assert (rows[0]["reads"], rows[0]["writes"], rows[0]["live_vgprs"]) == (["s0", "s1"], ["s2", "s3"], 1)
    assert bool(rows[0]["source"]) == bool(flags)


@pytest.mark.parametrize("link", [True, False], ids=["linked", "relocatable"])
def test_addresses_and_calls_are_named(cli, link):
    listing = cli("disasm", compiled("gfx1100", link=link), "--kernel", "calls", "--annotate").out
    assert all(words in listing for words in ("calls cubed", "calls collatz", "→ weights", "total"))


def test_a_wait_names_what_it_is_for(cli):
    listing = cli("disasm", "demo:hsa", "--kernel", "saxpy", "--annotate").out
    assert re.search(r"s_waitcnt vmcnt\(0\) +; for v\S+.*: 2 loads at", listing)


def test_plain_disasm_names_targets_and_keeps_the_json_text(cli):
    rows = cli("disasm", "demo:hsa", "--json").json
    branch = next(row for row in rows if row["target"] is not None)
    target = next(row for row in rows if row["address"] == branch["target"])
    assert re.fullmatch(r"s_cbranch_\w+ \d+", branch["text"])
    assert f"{branch['text'].split()[0]} {target['label']}\n" in cli("disasm", "demo:hsa").out


def test_what_cannot_be_known_is_said_on_the_row(cli, tmp_path):
    path = assembled(tmp_path, "gfx900", "s_setpc_b64 s[0:1]\ns_endpgm")
    assert "? jumps to a place that calview cannot work out" in cli("disasm", path, "--annotate").out
    assert cli("check", "--strict", path).status == 0


def test_kernels_shows_the_peak_on_request(cli):
    assert "peak_vgprs" not in cli("kernels", "demo:hsa", "--json").json[0]
    row = cli("kernels", "demo:hsa", "--live", "--json").json[0]
    rows = cli("disasm", "demo:hsa", "--kernel", "saxpy", "--annotate", "--json").json
    assert row["peak_vgprs"] == max(one["live_vgprs"] for one in rows) and row["highest_vgpr"] == row["vgprs"] - 1
    assert "5 ≤v4" in cli("kernels", "demo:hsa", "--sort", "peak_vgprs").out


@pytest.mark.parametrize("path", corpus_files("**/*cypress*", "**/*tahiti*", "**/*winograd*", "**/*pal*.elf"))
def test_real_files_are_annotated_row_for_row(cli, path):
    plain, annotated = cli("disasm", path, "--json").json, cli("disasm", path, "--annotate", "--json").json
    assert [{key: row[key] for key in before} for before, row in zip(plain, annotated, strict=True)] == plain
    assert cli("flow", path).status == cli("args", path).status == 0
