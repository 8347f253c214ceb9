import json
import random

import pytest
import yaml

from calview.core.content import Content
from calview.core.context import Context
from calview.core.document import Document
from calview.core.errors import EditError
from calview.core.groups import Group
from calview.core.walking import walk
from calview.formats.metadata import yaml_reading
from calview.formats.metadata.yaml_nodes import YamlCollection, YamlItem, document_nodes
from tests import comgr
from tests.formats.hsa.inspecting import documents_in, errors_in, opened, plain, readelf_documents, written
from tests.trees import bytes_of

BLOCK = """---
# größe - a comment
Version: [ 1, 0 ]
Kernels:
  - Name:   'ünï code'   # trailing - dash
    Args:
    - Size: 8
      IsConst: true
    - { Size: 4, Name: "a\\tb" }
    -
      Size: 2
    Empty:
    Text: |
      two
      lines
  - Name: second
    Nested: [ [ 1, 2 ], [], {} ]
    Rows:
      - - 1
        - 2
      - 3
...
"""
DASHED = """---
{ amd.MDVersion: [ 2, 1 ], amd.PrintfInfo:
  - '1:{%d}, ''x'''
  - plain, amd.Kernels:
  - { amd.KernelName: one, amd.Args:
      - { amd.ArgSize: 8 }
      - { amd.ArgSize: 4 }, amd.Last: 1 }
  - { amd.KernelName: two, amd.Args:
      - { amd.ArgSize: 2 } } }
...
""".replace(":\n", ": \n")
TEXTS = ["", "plain", "it's: #1, [x]", "true", "12", "ß∂ \U0001f600", "a\nb\x7f\x85", " edge ", "- x", "*a", "~"]


@pytest.fixture(params=["CSafeLoader", "SafeLoader"], autouse=True)
def either_loader(request, monkeypatch):
    if not hasattr(yaml, request.param):
        pytest.skip("needs libyaml")
    monkeypatch.setattr(yaml_reading, "_LOADER", getattr(yaml, request.param))
    yaml_reading.read.cache_clear()


def document_of(text):
    def decode(source):
        root = Group(source, "", 0, source.content.size, lambda node: document_nodes(node, 0, node.size))
        root.is_elastic = True
        return root

    return Document("yaml", Content(text if isinstance(text, bytes) else text.encode()), decode, Context())


def value_of(document):
    return plain(document.node("/metadata"))


@pytest.mark.parametrize("text", [BLOCK, BLOCK.replace("\n", "\r\n"), BLOCK + "\0\0"])
def test_values_agree_with_pyyaml_and_every_byte_is_in_a_leaf(text):
    document = document_of(text)
    assert value_of(document) == yaml.safe_load(text.rstrip("\0"))
    leaves = [node for node in walk(document.root) if node.is_leaf]
    assert b"".join(leaf.data for leaf in leaves) == text.encode()
    assert not any(leaf.is_filler or leaf.error for leaf in leaves)
    assert document.node("second/Name").data.startswith(b"Name: second")


def test_lists_with_dashes_inside_braces_are_read():
    assert value_of(document_of(DASHED)) == {
        "amd.MDVersion": [2, 1],
        "amd.PrintfInfo": ["1:{%d}, 'x'", "plain"],
        "amd.Kernels": [
            {"amd.KernelName": "one", "amd.Args": [{"amd.ArgSize": 8}, {"amd.ArgSize": 4}], "amd.Last": 1},
            {"amd.KernelName": "two", "amd.Args": [{"amd.ArgSize": 2}]},
        ],
    }


def holder_and_key(value, node):
    """Where a node's value is among Python values."""
    keys = [item.name if item.parent.is_map else item.parent.entries.index(item) for item in node.lineage()[2:]]
    for key in keys[:-1]:
        value = value[key]
    return value, keys[-1]


def edit_at_random(document, expected, choose, new_key):
    nodes = [node for node in walk(document.node("/metadata")) if isinstance(node, YamlItem)][1:]
    node = choose.choice(nodes)
    holder, key = holder_and_key(expected, node)
    action, new = choose.choice(["set", "insert", "remove"]), choose.choice([7, [1, "a b"], {"k": {}}, *TEXTS])
    if action == "remove" and len(nodes) > 12:
        document.remove(node)
        del holder[key]
    elif action == "set" and node.editable and node.value is not None:
        holder[key] = {bool: not node.value, int: choose.randrange(10**6), str: choose.choice(TEXTS)}[type(node.value)]
        document.set(node, holder[key])
    else:
        inside = isinstance(node, YamlCollection) and (
            node.is_map or node.parent.is_map or not isinstance(new, list | dict)
        )
        holder, key = (holder[key], len(holder[key])) if inside else (holder, key)
        if isinstance(holder, dict):
            document.insert(node, f"{new_key}={json.dumps(new)}")
            holder[new_key] = new
        else:
            document.insert(node, json.dumps(new))
            holder.insert(key + 1, new)


@pytest.mark.parametrize("text", [BLOCK, DASHED], ids=["block", "dashed"])
def test_random_edits_do_what_they_do_to_python_values(text):
    for seed in range(8):
        document, choose = document_of(text), random.Random(seed)
        expected = value_of(document)
        for step in range(12):
            edit_at_random(document, expected, choose, f"key{step}")
            assert value_of(document) == expected
        if text is BLOCK:
            assert yaml.safe_load(bytes_of(document)) == expected


@pytest.mark.parametrize("text", ["m:\n  a: 1\n  x1: 2\n  x2: 3\nz: 4\n", "{ m: { a: 1, x1: 2, x2: 3 }, z: 4 }"])
@pytest.mark.parametrize(("pattern", "left"), [("x*", {"a": 1}), ("*", {})])
def test_the_last_entries_or_all_of_them_go_in_one_batch(text, pattern, left):
    document = document_of(text)
    document.remove(f"m/{pattern}", all=True)
    assert yaml.safe_load(bytes_of(document)) == {"m": left, "z": 4}


def test_an_alias_is_a_leaf_and_an_anchor_survives_an_edit():
    document = document_of("a: &n 1\nb: *n\nc: &l [ 1 ]\nd: *l\n")
    document.set("a", 22)
    assert (document.get("b"), document.get("d")) == (22, "*l")
    with pytest.raises(EditError, match="no anchor"):
        document.remove("a")


def test_aliases_are_never_expanded():
    levels = [f"k{n}: &k{n} [ {', '.join([f'*k{n - 1}'] * 9)} ]" for n in range(1, 40)]
    document = document_of("\n".join(["k0: &k0 [ 1 ]", "self: &self [ *self ]", *levels]))
    assert len([node.summary for node in walk(document.root)]) < 600


def test_nesting_has_a_limit():
    assert "nested more than 64 deep" in errors_in(document_of("[" * 100).root)[0]
    assert "nest" in errors_in(document_of("[" * 100_000).root)[0]


def test_a_damaged_document_shows_what_precedes_the_damage():
    document = document_of("a: 1\nb:\n  c: 2\n d: [\n")
    assert document.get("b/c") == 2
    assert "malformed at offset 0x10" in errors_in(document.root)[0]
    with pytest.raises(EditError, match="malformed"):
        document.remove("a")


def test_bytes_that_are_not_utf8_shift_no_offset():
    document = document_of(b"a: x\xff\x01y\nb: 1\n")
    document.set("b", 20)
    assert (document.get("a"), bytes_of(document)) == ("x\udcff\x01y", b"a: x\xff\x01y\nb: 20\n")


def test_a_number_stays_a_number():
    with pytest.raises(EditError, match="not a whole number"):
        document_of("a: 1").set("a", "many")


@pytest.mark.parametrize("name", ["v2.o", "v2.hsaco"])
def test_llvm_and_comgr_read_the_edited_note(name, tmp_path):
    document = opened(name)
    document.set("Kernels/bump/Language", "a much longer name: it's quoted")
    document.insert("Kernels/fill/CodeProps", "NumSpilledVGPRs=3")
    document.insert("Kernels/fill/Args", '{"Size": 8, "Align": 8, "ValueKind": "HiddenNone"}')
    document.remove("Kernels/LanguageVersion", all=True)
    assert readelf_documents(written(document, tmp_path)) == documents_in(document)
    bump, fill = comgr.metadata(bytes_of(document))["Kernels"]
    assert bump["Language"] == "a much longer name: it's quoted"
    assert (fill["CodeProps"]["NumSpilledVGPRs"], fill["Args"][-1]["ValueKind"]) == ("3", "HiddenNone")
    assert "LanguageVersion" not in bump | fill
