import pytest

import calview
from calview.cli.main import main
from calview.core.walking import walk
from tests.formats.cal.images import (
    ALL_FILES,
    GCN,
    WITH_IL,
    built,
    encodings,
    images_by_pyelftools,
    programs_by_pyelftools,
)
from tests.support import corpus_file, corpus_files, run
from tests.trees import bytes_of

NEW_PAIR, NEW_ENTRY = (0x80007777, 0xCAFEF00D), "0x80007777=0xCAFEF00D"


def assert_sound(document):
    assert [node.error for node in walk(document.root, lambda node: not node.is_bulk) if node.error] == []


def insert_and_remove_everywhere(document):
    original = bytes_of(document)
    for index, path in enumerate(encoding.proginfo.path for encoding in encodings(document)):
        expected = programs_by_pyelftools(original)
        expected[index][0].append(NEW_PAIR)
        document.insert(path, NEW_ENTRY)
        assert programs_by_pyelftools(bytes_of(document)) == expected
        document.remove(f"{path}/0x80007777")
        assert bytes_of(document) == original


def test_a_pair_goes_into_either_encoding_and_out_again():
    insert_and_remove_everywhere(built(GCN | WITH_IL))


@pytest.mark.parametrize("path", ALL_FILES)
def test_a_pair_goes_into_every_encoding_of_every_kernel_and_out_again(path):
    insert_and_remove_everywhere(calview.open(path))


@pytest.mark.parametrize("path", ALL_FILES)
def test_all_kernels_grow_in_one_undo_step_and_readelf_reads_the_result(path, tmp_path):
    document = calview.open(path)
    document.insert("PROGINFO", NEW_ENTRY, all=True)
    grown = document.save(tmp_path / "grown").read_bytes()
    before = programs_by_pyelftools(path.read_bytes())
    assert programs_by_pyelftools(grown) == [([*pairs, NEW_PAIR], code) for pairs, code in before]
    assert_sound(document)
    assert ".text" in run("readelf", "-SW", tmp_path / "grown")
    notes = ""
    for image in images_by_pyelftools(grown):
        (tmp_path / "image").write_bytes(image)
        notes += run("readelf", "-nW", tmp_path / "image")
    assert notes.count("77 77 00 80 0d f0 fe ca") == len(before)
    document.remove("0x80007777", all=True)
    assert bytes_of(document) == path.read_bytes()
    document.undo()
    document.undo()
    assert bytes_of(document) == path.read_bytes()


def test_pairs_go_after_the_selected_one_and_a_user_data_element_moves_as_one():
    document = calview.open("demo:unknown")
    ((before, _),) = programs_by_pyelftools(bytes_of(document))
    document.insert("USER_ELEMENT_COUNT", NEW_ENTRY)
    document.remove("user_data_1")
    assert programs_by_pyelftools(bytes_of(document))[0][0] == [before[0], NEW_PAIR, *before[1:5], *before[9:]]


def replace_each_code_and_put_it_back(path, size, tmp_path):
    original, code = path.read_bytes(), bytes(range(1, size + 1))
    (tmp_path / "code").write_bytes(code)
    for index, encoding in enumerate(encodings(calview.open(path))[:3]):
        selector, out = f"{encoding.path}/.text", tmp_path / "out"
        assert main(["set", str(path), "--replace", selector, str(tmp_path / "code"), "-o", str(out)]) == 0
        expected = programs_by_pyelftools(original)
        old_code, expected[index] = expected[index][1], (expected[index][0], code)
        assert programs_by_pyelftools(out.read_bytes()) == expected
        document = calview.open(out)
        assert_sound(document)
        document.set(selector, old_code)
        assert bytes_of(document) == original


@pytest.mark.parametrize("size", [4, 20, 200])
def test_code_of_another_length_goes_into_either_encoding(size, tmp_path):
    replace_each_code_and_put_it_back(built(GCN | WITH_IL).save(tmp_path / "image"), size, tmp_path)


@pytest.mark.parametrize("size", [4, 12])
@pytest.mark.parametrize("path", corpus_files("*cypress*matmul.bin", "*-64-*samplekernels.bin", "tool-*-ocl12-*"))
def test_code_of_another_length_goes_into_a_container(path, size, tmp_path):
    replace_each_code_and_put_it_back(path, size, tmp_path)


def test_code_that_is_not_whole_words_is_refused():
    with pytest.raises(calview.EditError, match="13 bytes"):
        built(GCN).set("kernel/code", bytes(13))


def test_the_code_of_several_kernels_is_replaced_at_once():
    document = calview.open(corpus_file("ocl12-tahiti-32-drv923-boxfilter.bin"))
    before = programs_by_pyelftools(bytes_of(document))
    document.set("kernels/*/code", bytes(12), all=True)
    assert programs_by_pyelftools(bytes_of(document)) == [(pairs, bytes(12) if pairs else il) for pairs, il in before]
