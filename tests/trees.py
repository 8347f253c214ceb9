"""Ways to open and look over documents that several tests share."""

from calview import api
from calview.core.content import Content
from calview.core.numbers import Number
from calview.core.walking import walk
from calview.formats.model.listing import Code
from calview.formats.model.settings import Settings


def open_data(data, **settings):
    return api.open_content("sample", Content(bytes(data)), Settings(**settings))


def bytes_of(document):
    return document.content.read(0, document.content.size)


def outside_code(root):
    return walk(root, lambda node: not isinstance(node, Code))


def errors_in(root):
    return [f"{node.path}: {node.error}" for node in outside_code(root) if node.error]


def assert_children_tile(node):
    """Every bit of a node belongs to exactly one of its children."""
    owners = [child for child in node.children if not child.is_view and child.size and child.source is node.source]
    if not owners:
        return
    if any(isinstance(child, Number) and child.holder is not child for child in owners):
        masks = [child.layout.mask for child in owners if isinstance(child, Number) and child.holder is not child]
        assert sum(masks) == node.layout.mask, node.path
        return
    position = node.offset
    for child in sorted(owners, key=lambda child: child.offset):
        assert child.offset == position, child.path
        position = child.end
    assert position == node.end, node.path
