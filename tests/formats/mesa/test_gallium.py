import csv

import pytest

from tests.containers import gallium_container, words
from tests.formats.hsa.inspecting import code_object_of, errors_in, opened, register_rows, sample
from tests.support import shared_file
from tests.trees import bytes_of, open_data

LAYOUTS = [None, "Q", "I"]


@pytest.mark.parametrize("name", ["mesa-clover-dct.bin", "tool-gallium-elf64-vectoradd.clo"])
def test_regs_gives_the_pairs_that_clrx_finds(name):
    with shared_file("corpus/expected-pairs.tsv").open() as stream:
        lines = (line for line in stream if not line.startswith("#"))
        expected = [row for row in csv.DictReader(lines, delimiter="\t") if row["file"] == name]
    rows = [row for row in register_rows(opened(name)) if row["key"] is not None]
    assert [(row["kernel"], row["key"], row["value"]) for row in rows] == [
        (row["kernel"], int(row["key"], 16), int(row["value"], 16)) for row in expected
    ]
    assert [row["offset"] for row in rows] == [int(row["file_offset"]) + 4 for row in expected]
    assert all(row["name"] for row in rows)


@pytest.mark.parametrize("size_t", LAYOUTS)
def test_the_container_speaks_for_the_file_inside(size_t):
    document = open_data(gallium_container(sample("mesa-kernel.elf").read_bytes(), size_t))
    [usage] = code_object_of(document).usages()
    assert code_object_of(document) is document.root
    assert str(document.root.target) == "gfx600"
    assert usage == opened("mesa-kernel.elf").root.usages()[0]._replace(workgroup_size=64 if size_t else None)
    assert document.node("put/metadata/argument1/semantic").summary == "grid_dimension"
    assert document.get("lds") == usage.lds
    assert errors_in(document.root) == []


@pytest.mark.parametrize("size_t", LAYOUTS)
def test_sizes_are_mended(size_t):
    bare = opened("mesa-kernel.elf")
    document = open_data(gallium_container(bytes_of(bare), size_t))
    for either in (bare, document):
        either.insert("put/registers", "COMPUTE_NUM_THREAD_X=64")
    document.set("put/metadata/name", "longer")
    assert bytes_of(document) == gallium_container(bytes_of(bare), size_t, b"longer")


def test_a_container_that_is_cut_short_says_so():
    document = open_data(gallium_container(sample("mesa-kernel.elf").read_bytes())[:400])
    assert document.root.format == "Gallium container"
    assert "section0 needs" in errors_in(document.root)[0]


def test_unequal_shares_of_registers_are_pointed_out():
    assert "equal share" in open_data(gallium_container(sample("mesa-gfx900.elf").read_bytes())).root.notice


@pytest.mark.parametrize("data", [bytes(64), words(1, 3) + b"abc" + bytes(99), words(1, 1) + b"a" + b"\xff" * 99])
def test_other_bytes_are_not_taken_for_one(data):
    assert open_data(data).root.format == "bytes"
