"""What the tests of all AMDGPU code objects ask of a tree, and of LLVM."""

import re

import yaml

import calview
from calview.core.numbers import Number
from calview.core.walking import find_all, walk
from calview.formats.hsa.notes import DocumentNote
from calview.formats.model.code_object import CodeObject
from calview.reports.registers import register_row, register_values
from tests.recipes import NAMES, recipe
from tests.support import corpus_file, run
from tests.trees import bytes_of


def sample(name):
    return recipe(name) if name in NAMES else corpus_file(name)


def opened(name, **options):
    return calview.open(sample(name), **options)


def written(document, folder):
    path = folder / "edited"
    path.write_bytes(bytes_of(document))
    return path


def structure(root):
    """Every node but those of code, of symbols and of bit fields."""
    return walk(root, lambda node: not (isinstance(node, Number) or (node.is_bulk and node.name != ".text")))


def errors_in(root):
    return [f"{node.path}: {node.error}" for node in structure(root) if node.error]


def code_object_of(document):
    [code_object] = find_all(document.root, CodeObject)
    return code_object


def usage_named(document, name):
    return next(usage for usage in code_object_of(document).usages() if usage.name == name)


def register_rows(document):
    return [register_row(node) for node in register_values(document.root)]


def plain(node):
    """A metadata node as Python values, read through its children."""
    if not hasattr(node, "is_map"):
        return node.value
    items = [child for child in node.children if not child.is_minor]
    if node.is_map:
        return {item.name if item.key is None else item.key: plain(item) for item in items}
    return [plain(item) for item in items]


def documents_in(document):
    return [plain(note.child("metadata")) for note in find_all(document.root, DocumentNote)]


def readelf_documents(path):
    """The metadata of each note, as llvm-readelf prints it."""
    printed = run("llvm-readelf-22", "--notes", path)
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    texts = re.findall(r"^ +(---\n.*?\n)\.\.\.$", printed, re.MULTILINE | re.DOTALL)
    return [yaml.load(text.replace("!str ", "!!str "), loader) for text in texts]


def as_comgr_gives_it(value):
    if isinstance(value, dict):
        return {str(key): as_comgr_gives_it(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_comgr_gives_it(item) for item in value]
    return str(int(value) if isinstance(value, bool) else value)
