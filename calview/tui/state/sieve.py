"""Which rows of the tree a filter lets through."""

import fnmatch

from calview.core.node import Node
from calview.core.numbers import Number
from calview.formats.model.kernel import Amount
from calview.formats.model.listing import InstructionNode
from calview.formats.model.pairs import PairGroup


def is_zero(node: Node) -> bool:
    if isinstance(node, PairGroup):
        return all(map(is_zero, node.children))
    if isinstance(node, Number):
        return not (node.code or node.error or isinstance(node, InstructionNode))
    return isinstance(node, Amount) and not node.value


def _matches_word(node: Node, word: str) -> bool:
    key = () if node.key is None else (f"{node.key:04x}", f"{node.key:#x}")
    names = [name.lower() for name in (node.name, node.label, *node.aliases, *key)]
    if "*" in word or "?" in word:
        return bool(fnmatch.filter(names, word.replace("[", "[[]")))
    fields = (field.name for field in node.fields) if isinstance(node, Number) else ()
    return any(word in text.lower() for text in (*names, *fields, node.text, node.summary))


def matches(node: Node, pattern: str) -> bool:
    """Every word is in the row, or with * or ? matches the whole of its key or its name."""
    if isinstance(node, PairGroup) and any(matches(pair, pattern) for pair in node.children):
        return True
    return all(_matches_word(node, word) for word in pattern.lower().split())
