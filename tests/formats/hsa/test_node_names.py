"""A selector passes a code object by only if nothing in it has the name."""

import msgpack
import pytest

import calview
from calview.core.errors import SelectorError
from calview.core.walking import find_all, walk
from calview.formats.hsa import code_object
from calview.formats.hsa.code_object import HsaCodeObject
from calview.formats.hsa.node_names import may_be_named
from tests import large_files, recipes


def assert_every_name_passes(root):
    objects = list(find_all(root, HsaCodeObject))
    assert objects
    for elf in objects:
        below = (node for child in elf.children for node in walk(child))
        names = {name.lower() for node in below for name in (node.name, *node.aliases, *node.long_names())}
        assert not any(node.key for node in walk(elf))
        assert [name for name in names if not may_be_named(elf, name, is_whole=True)] == []
        assert [name for name in names if not may_be_named(elf, name[1:-1], is_whole=False)] == []


@pytest.mark.parametrize(
    "name", ["v4.o", "v6.hsaco", "v6-preload.hsaco", "v6-wave64.hsaco", "build-id.hsaco", "stripped.hsaco", "libhip.so"]
)
def test_every_name_in_a_compiled_file_passes(name):
    assert_every_name_passes(calview.open(recipes.recipe(name)).root)


def test_every_name_in_a_damaged_file_passes(tmp_path):
    data = calview.open("demo:hsa").root.data
    (tmp_path / "cut").write_bytes(data[: len(data) * 2 // 3])
    assert_every_name_passes(calview.open(tmp_path / "cut").root)


def test_every_index_and_key_of_long_metadata_passes(tmp_path):
    metadata = msgpack.packb({"list": [None] * 300, 70000: 1, "b": {4660: 2}})
    (tmp_path / "file").write_bytes(large_files.packed_metadata(metadata))
    assert_every_name_passes(calview.open(tmp_path / "file").root)


@pytest.mark.parametrize(
    "name", ["vgrps", "vgpr", "saxp", ".vgpr_coun", "v_mov", "saxpy<flaot>", "0x80001041", "ffffff", "12345"]
)
def test_a_mistyped_name_is_ruled_out(name):
    assert not may_be_named(calview.open("demo:hsa").root, name, is_whole=True)


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.setattr(code_object, "_WORTH_RULING_OUT", 0)
    (tmp_path / "library").write_bytes(large_files.bundles(3))
    return calview.open(tmp_path / "library")


@pytest.mark.parametrize("selector", ["vgrps", "kernels/*/vgrps", "kernels/k0/vgrps"])
def test_a_mistake_in_a_library_still_gets_a_suggestion(library, selector):
    with pytest.raises(SelectorError, match=r"(?i)Did you mean vgprs"):
        library.select(selector)


@pytest.mark.parametrize(
    "selector", ["vgprs", "kernels/*/vgprs", "k0/code/s_endpgm", "kernels/*/@0:4", "k0/*prs", "code/0x0000", "0x0000"]
)
def test_ruling_out_loses_no_match(library, selector, monkeypatch):
    found = [node.path for node in library.select(selector)]
    monkeypatch.setattr(HsaCodeObject, "may_lead_to", lambda *_, **__: True)
    assert len(found) >= 3 and found == [node.path for node in library.select(selector)]
