"""What must hold for any file: the demos, everything that LLVM can make, and the corpus."""

import random
from itertools import islice

import pytest

import calview
from calview.core.node import INTERNAL_ERROR
from calview.core.numbers import Number
from calview.core.selectors import resolve
from calview.core.walking import locate, walk
from calview.demo import DEMOS
from calview.formats.model.listing import Code
from tests.packages import zipped
from tests.recipes import NAMES, recipe
from tests.support import corpus_files
from tests.trees import assert_children_tile, bytes_of, open_data, outside_code

_ROWS_SAMPLED = 12
_BROKEN_AS_SHIPPED = ("v3-gfx906-cellfft.hsaco",)


@pytest.fixture(params=[*DEMOS, *NAMES, *corpus_files("*")])
def document(request):
    return calview.open(recipe(request.param) if request.param in NAMES else request.param)


def sampled(node, chance):
    """Every node, except that of a long list only some rows are entered."""
    yield node
    if node.owner is node and not node.is_leaf:
        children = node.children
        is_long = len(children) > (_ROWS_SAMPLED if node.is_bulk else 200)
        for index in chance.sample(range(len(children)), _ROWS_SAMPLED) if is_long else range(len(children)):
            yield from sampled(children[index], chance)


def test_every_bit_has_one_owner_and_every_path_leads_to_its_node(document):
    paths = set()
    for node in sampled(document.root, random.Random(1)):
        assert not node.error or document.name.endswith(_BROKEN_AS_SHIPPED), f"{node.path}: {node.error}"
        assert node.about or node.is_view or node.error, f"{node.path} has no explanation"
        assert node.path not in paths
        paths.add(node.path)
        found = resolve(document.root, node.path)
        assert (found.offset, found.size, found.text, found.summary) == (
            node.offset,
            node.size,
            node.text,
            node.summary,
        )
        if not node.is_view and not (isinstance(node, Code) and node.size > 20_000):
            assert_children_tile(node)


def test_a_byte_leads_to_a_leaf_that_holds_it(document):
    for offset in random.Random(2).sample(range(document.content.size), min(document.content.size, 40)):
        node = locate(document.root, offset)
        assert node.offset <= offset < node.end and not node.is_view
        assert not any(child.size and child.source is node.source for child in node.children), node.path


def test_an_unedited_save_is_identical(document, tmp_path):
    original = document.path.read_bytes() if document.path else bytes_of(document)
    assert document.save(tmp_path / "copy").read_bytes() == original


def test_a_field_edit_changes_only_its_own_bits_and_reads_back(document):
    chance = random.Random(3)
    original = bytes_of(document)
    nodes = sampled(document.root, chance)
    fields = [node for node in nodes if isinstance(node, Number) and node.file_offset and not node.nearest(Code)]
    for field in chance.sample(fields, min(len(fields), 12)):
        # A compact integer keeps its size only for a value that fits it.
        code = chance.getrandbits(min(field.width, 7 if field.holder.width != 8 * field.word_size else 64))
        if field.holder is not field and field.holder.width != 8 * field.word_size:
            continue
        document.set(field.path, field.codec.show(code, field.width))
        edited = bytes_of(document)
        assert len(edited) == len(original), field.path
        mask = field.stored(field.layout.mask)
        start, end = field.word_offset, field.word_offset + field.word_size
        assert edited[:start] == original[:start] and edited[end:] == original[end:], field.path
        assert all(
            (old ^ new) & ~bits == 0
            for old, new, bits in zip(original[start:end], edited[start:end], mask, strict=True)
        )
        assert field.layout.extract(int.from_bytes(edited[start:end], field.byte_order)) == code, field.path
        document.undo()
        assert bytes_of(document) == original


@pytest.mark.parametrize("name", DEMOS)
def test_a_file_cut_anywhere_shows_the_rest_and_names_the_place(name):
    data = bytes_of(calview.open(name))
    for size in [*range(4, 120, 3), *range(120, len(data), 97)]:
        root = open_data(data[:size]).root
        errors = [node.error for node in islice(walk(root, lambda node: not node.is_bulk), 5000) if node.error]
        assert errors and all("0x" in error and INTERNAL_ERROR not in error for error in errors), (size, errors)
        assert_children_tile(root)


@pytest.mark.parametrize("name", ["plain.kpack", "zstd.kpack", "hip-a.obj", "hip.dll", "version2.offload", "wheel"])
def test_a_package_that_is_cut_short_is_never_taken_for_whole(name):
    """Cuts fall in every kind of part. In a DLL, the last bytes are padding that nothing claims."""
    data = zipped({"a/k": recipe("v5.hsaco").read_bytes()}) if name == "wheel" else recipe(name).read_bytes()
    parts = [child for child in open_data(data).root.children if child.size and not child.is_filler]
    for end in {child.offset + within for child in parts for within in (1, child.size // 2, child.size - 1)}:
        root = open_data(data[:end]).root
        errors = [node.error for node in walk(root, lambda node: not node.is_bulk) if node.error]
        assert root.summary and not any(INTERNAL_ERROR in error for error in errors)
        assert errors or root.format == "bytes" or end >= len(data), end


def test_a_cut_in_the_programinfo_keeps_the_pairs_before_it():
    whole = calview.open("demo:cal")
    cut = open_data(bytes_of(whole)[: whole.node("SPI_INPUT_Z").offset + 5])
    assert cut.get("NUM_GPRS") == 3
    assert any("has only 5 of its 8 bytes" in (node.error or "") for node in outside_code(cut.root))
