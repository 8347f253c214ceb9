"""Plain ELF, judged by pyelftools."""

import io

import pytest
from elftools.elf.elffile import ELFFile

import calview
from calview.core.walking import find_all
from calview.formats.elf.notes import Note
from tests.support import corpus_files, run
from tests.trees import bytes_of, errors_in, open_data


def assert_same_as_pyelftools(document):
    judge = ELFFile(io.BytesIO(bytes_of(document)))
    root = document.root

    def same(row, expected):
        for field in row.children:
            if isinstance(expected.get(field.name), int):
                assert field.value == expected[field.name], field.path

    same(root.child("header"), judge.header)
    for row, segment in zip(
        root.child("program_headers").children if judge.num_segments() else (), judge.iter_segments(), strict=True
    ):
        same(row, segment.header)
    for row, section in zip(root.child("section_headers").children, judge.iter_sections(), strict=True):
        same(row, section.header)
        assert row.name == section.name or not section.name
        if section["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM"):
            for entry, symbol in list(zip(row.leads_to.children, section.iter_symbols(), strict=True))[:200]:
                same(entry, symbol.entry)
                assert entry.name == symbol.name or not symbol.name
        if section["sh_type"] in ("SHT_REL", "SHT_RELA"):
            for entry, relocation in zip(row.leads_to.children, section.iter_relocations(), strict=True):
                same(entry, relocation.entry)
                assert entry.child("r_info").child("symbol").value == relocation["r_info_sym"]


@pytest.mark.parametrize(
    "path", ["demo:cal", "demo:hsa", *corpus_files("cal-*", "ocl12-*64*", "v[2-6]*", "pal-*", "host*")]
)
def test_tables_equal_pyelftools(path):
    assert_same_as_pyelftools(calview.open(path))


@pytest.mark.parametrize("target", ["i386", "x86_64", "powerpc", "powerpc64"])
def test_both_classes_and_both_byte_orders(target, tmp_path):
    source = "extern int count; int next(void) { return ++count; }"
    run("clang-22", f"--target={target}-linux", "-c", "-x", "c", "-", "-o", tmp_path / "plain.o", input=source)
    document = calview.open(tmp_path / "plain.o")
    assert_same_as_pyelftools(document)
    assert "plain ELF" in document.root.notice
    document.set("e_flags", 0x1234)
    assert ELFFile(io.BytesIO(bytes_of(document)))["e_flags"] == 0x1234


def test_notes_that_only_a_segment_reaches():
    document = calview.open("demo:hsa")
    document.set("e_shoff", 0)
    assert [note.name for note in find_all(document.root, Note)] == ["NT_AMDGPU_METADATA"]
    assert document.get("saxpy/.vgpr_count") == 5


@pytest.mark.parametrize(
    ("field", "value", "complaint"),
    [
        ("e_shoff", 1 << 40, "e_shoff at offset 0x28"),
        ("e_phentsize", 7, "e_phentsize at offset 0x36"),
        ("e_shstrndx", 99, "e_shstrndx at offset 0x3e"),
        ("section_headers/.comment/sh_offset", 1 << 30, "sh_offset of .comment at offset"),
        ("section_headers/.comment/sh_size", 1 << 30, ".comment needs 1,073,741,824 bytes at offset"),
        ("section_headers/.comment/sh_offset", 0x40, "overlaps program_headers"),
    ],
)
def test_damage_is_named_and_hides_nothing_else(field, value, complaint):
    document = calview.open("demo:hsa")
    document.set(field, value)
    assert any(complaint in error for error in errors_in(document.root))
    assert document.get("block_sum/group_segment_fixed_size") == 1024


@pytest.mark.parametrize(("data", "notice"), [(b"", "empty"), (b"hello", "shown as bytes")])
def test_any_other_file_opens_as_bytes(data, notice):
    root = open_data(data).root
    assert notice in root.notice and b"".join(child.value for child in root.children) == data
