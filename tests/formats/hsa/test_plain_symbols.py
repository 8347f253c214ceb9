import random

import pytest

import calview
from calview.core.errors import CalviewError
from calview.core.walking import find_all
from calview.formats.hsa.code_object import HsaCodeObject
from calview.formats.hsa.plain_symbols import kernel_places
from tests.recipes import NAMES, recipe
from tests.support import corpus_files, system_library
from tests.trees import open_data


def assert_both_ways_agree(root):
    for code_object in find_all(root, HsaCodeObject):
        assert code_object.usages() == list(map(code_object.usage_of, code_object.kernel_names))


@pytest.mark.parametrize("name", NAMES)
def test_what_llvm_writes(name):
    assert_both_ways_agree(calview.open(recipe(name)).root)


@pytest.mark.parametrize("path", corpus_files("v[3-6]-*", "bundle-*"))
def test_real_files(path):
    assert_both_ways_agree(calview.open(path).root)


def test_a_library_is_plain():
    root = calview.open(system_library("librocrand.so.1")).root
    assert any(kernel_places(code_object.tables) for code_object in find_all(root, HsaCodeObject))
    assert_both_ways_agree(root)


def test_damaged_symbols_are_read_alike_or_left_to_the_tables():
    document, chance = calview.open("demo:hsa"), random.Random(1)
    assert kernel_places(document.root.tables)
    tables = [document.node(name) for name in (".symtab", ".strtab", "section_headers")]
    for _ in range(1500):
        data, table = bytearray(document.root.data), chance.choice(tables)
        data[chance.randrange(table.offset, table.end)] = chance.choice((0, 1, 3, 7, 0x80, chance.randrange(256)))
        try:
            assert_both_ways_agree(open_data(bytes(data)).root)
        except CalviewError:
            assert kernel_places(open_data(bytes(data)).root.tables) is None
