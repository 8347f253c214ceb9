import csv
import struct

import pytest

from tests.formats.hsa.inspecting import bytes_of, code_object_of, errors_in, from_bytes, opened, register_rows, sample
from tests.support import shared_file

LAYOUTS = [None, "Q", "I"]


def words(*values):
    return struct.pack(f"<{len(values)}I", *values)


def container(elf, size_t=None, name=b"put"):
    """As Clover serialises it. With a `size_t`, in the layout of Mesa 22.3."""
    newer = words(4) + b"attr" + words(3) + struct.pack(f"<3{size_t}", 8, 4, 2) if size_t else b""
    kernel = words(len(name)) + name + newer + words(0, 0, 2) + words(2, 8, 8, 8, 0, 0) + words(0, 4, 4, 4, 0, 1)
    section = words(0, 2, len(elf), len(elf) + 4, len(elf)) + elf
    return words(1) + kernel + words(1) + section + (words(0, 0) if size_t else b"")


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
    document = from_bytes(container(sample("mesa-kernel.elf").read_bytes(), size_t))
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
    document = from_bytes(container(bytes_of(bare), size_t))
    for either in (bare, document):
        either.insert("put/registers", "COMPUTE_NUM_THREAD_X=64")
    document.set("put/metadata/name", "longer")
    assert bytes_of(document) == container(bytes_of(bare), size_t, b"longer")


def test_a_container_that_is_cut_short_says_so():
    document = from_bytes(container(sample("mesa-kernel.elf").read_bytes())[:400])
    assert document.root.format == "Gallium container"
    assert "section0 needs" in errors_in(document.root)[0]


def test_unequal_shares_of_registers_are_pointed_out():
    assert "equal share" in from_bytes(container(sample("mesa-gfx900.elf").read_bytes())).root.notice


@pytest.mark.parametrize("data", [bytes(64), words(1, 3) + b"abc" + bytes(99), words(1, 1) + b"a" + b"\xff" * 99])
def test_other_bytes_are_not_taken_for_one(data):
    assert from_bytes(data).root.format == "bytes"
