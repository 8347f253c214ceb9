"""Notes that change size, judged by readers that go by sections (LLVM) and by segments (comgr)."""

import io
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

import calview
from tests import comgr
from tests.formats.offload.containers import errors_in
from tests.recipes import recipe
from tests.support import corpus_files, run, tool
from tests.trees import bytes_of

FILES = ["v3.hsaco", "v5.hsaco", "v5.o", "two-notes.hsaco", "build-id.hsaco", "stripped.hsaco", "v2.hsaco", "v2.o"]


def language_of(document):
    return document.select(".language" if document.root.format != "HSA V2" else "Language")[0]


def read_by_llvm(document, folder):
    (folder / "edited").write_bytes(bytes_of(document))
    command = [tool("llvm-readelf-22"), "--all", folder / "edited"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=True)
    assert not done.stderr
    return done.stdout


def all_but_notes(data):
    elf = ELFFile(io.BytesIO(data))
    sections = [(one.name, one["sh_addr"], one.data()) for one in elf.iter_sections() if one["sh_type"] != "SHT_NOTE"]
    return sections, [dict(one.header) for one in elf.iter_segments() if one["p_type"] != "PT_NOTE"]


def note_types(data):
    elf = ELFFile(io.BytesIO(data))
    holders = (elf.iter_sections("SHT_NOTE"), elf.iter_segments("PT_NOTE"))
    return [[note["n_type"] for holder in kind for note in holder.iter_notes()] for kind in holders]


@pytest.mark.parametrize("name", FILES)
def test_notes_grow_and_shrink_again_and_again(name, tmp_path):
    original, document = recipe(name).read_bytes(), calview.open(recipe(name))
    for length in (1, 8, 12, 5000, 5003, 2, 9000):
        text = "q" * length
        document.set(language_of(document), text)
        data = bytes_of(document)
        assert f"'{text}'" in repr(comgr.metadata(data))
        assert f" {text}\n" in read_by_llvm(document, tmp_path)
        assert all_but_notes(data) == all_but_notes(original)
        assert note_types(data) == note_types(original)
        assert not errors_in(document.root)
    assert len(data) < len(original) + 2 * 9000


@pytest.mark.parametrize("name", ["v5.hsaco", "v5.o"])
def test_shrinking_and_growing_back_restores_the_file(name):
    document = calview.open(recipe(name))
    was = language_of(document).value
    document.set(language_of(document), "")
    document.set(language_of(document), was)
    assert bytes_of(document) == recipe(name).read_bytes()


def test_repeated_notes_grow_in_one_step(tmp_path):
    document = calview.open(recipe("two-notes.hsaco"))
    document.set(".language", "q" * 77, all=True)
    assert read_by_llvm(document, tmp_path).count("q" * 77) == 3
    assert [one[".language"] for one in comgr.metadata(bytes_of(document))["amdhsa.kernels"]] == ["q" * 77] * 3


@pytest.mark.parametrize("name", ["v5.hsaco", "v5.o", "build-id.hsaco"])
def test_entries_are_added_and_removed(name, tmp_path):
    document = calview.open(recipe(name))
    expected = comgr.metadata(bytes_of(document))
    document.remove("fill/.language")
    del expected["amdhsa.kernels"][1][".language"]
    assert comgr.metadata(bytes_of(document)) == expected
    document.insert("bump/.language", ".vec_type_hint=float16")
    expected["amdhsa.kernels"][0][".vec_type_hint"] = "float16"
    assert comgr.metadata(bytes_of(document)) == expected
    assert "float16" in read_by_llvm(document, tmp_path)


def test_an_object_with_longer_notes_still_links(tmp_path):
    document = calview.open(recipe("v5.o"))
    document.set("bump/.language", "q" * 1001)
    run("ld.lld-22", "-shared", document.save(tmp_path / "edited.o"), "-o", tmp_path / "linked")
    assert comgr.metadata((tmp_path / "linked").read_bytes())["amdhsa.kernels"][0][".language"] == "q" * 1001


@pytest.mark.parametrize("path", corpus_files("v3-gfx803*", "v4-*", "v5-*", "v6-*"))
def test_notes_of_real_files_grow(path):
    document = calview.open(path)
    document.set(document.select("amdhsa.kernels/*/.symbol")[0], "q" * 5000)
    data = bytes_of(document)
    assert comgr.metadata(data)["amdhsa.kernels"][0][".symbol"] == "q" * 5000
    assert all_but_notes(data) == all_but_notes(path.read_bytes())
    assert note_types(data) == note_types(path.read_bytes())
