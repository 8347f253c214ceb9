"""Which child of one node stands for which child of another."""

import re
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from calview.core.leaves import Gap
from calview.core.node import Node
from calview.formats.elf.constants import STT_SECTION
from calview.formats.elf.references import PRIVATE_PREFIX
from calview.formats.elf.sections import RelocationTable, StringTable, SymbolEntry
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import GpuScope, Image, kernel_name_of
from calview.formats.model.registers import KeyedValue
from calview.formats.offload.bundle import Bundle
from calview.formats.offload.series import Series
from calview.reports.diff.addresses import match_relocations

Match = tuple[Node | None, Node | None]
_LARGEST_FOLLOWED_GAP = 1 << 20


class Renaming(NamedTuple):
    """Of a kernel. Its descriptor, its symbols and its other parts are named after it."""

    old: str
    new: str

    def applied_to(self, name: str) -> str:
        if self.old not in name:
            return name
        return re.sub(rf"(?<![^\W_]){re.escape(self.old)}(?![^\W_])", lambda _: self.new, name, count=1)


def match(old: Sequence[Node], new: Sequence[Node], renamed: Renaming | None = None) -> list[Match]:
    """In the order of `new`, after what only `old` has. Each way of matching gets what those before it left."""
    if new and isinstance(new[0].parent, RelocationTable):
        return match_relocations(old, new)
    after_what = _gap_places(old) | _gap_places(new)

    # Bundles have only numbers, which shift when a library gains or loses one.
    is_renumbered = sum(map(_is_numbered, old)) != sum(map(_is_numbered, new))

    def identity(node: Node) -> Hashable:
        if is_renumbered and _is_numbered(node):
            return node.size
        return after_what[id(node)] if isinstance(node, Gap) else _identity(node)

    partners: dict[int, Node] = {}
    left = list(old)
    for key in (_unnamed_data, identity, _processor, _next_bundle, _name, _scope_kind):
        waiting: defaultdict[Hashable, deque[Node]] = defaultdict(deque)
        for node in left:
            own = key(node)
            waiting[renamed.applied_to(own) if renamed and key is _name and isinstance(own, str) else own].append(node)
        waiting.pop(None, None)
        unmatched = [node for node in new if id(node) not in partners] if waiting else []
        has_one_scope = key is _scope_kind and sum(map(_is_scope, unmatched)) == 1
        for node in unmatched:
            rivals = waiting.get(key(node))
            # That two are for different GPUs is worth comparing only if there is no choice.
            if rivals and (key is not _scope_kind or (len(rivals) == 1 and has_one_scope)):
                partners[id(node)] = rivals.popleft()
        taken = set(map(id, partners.values()))
        left = [node for node in left if id(node) not in taken]
    return [*((node, None) for node in left), *((partners.get(id(node)), node) for node in new)]


def _identity(node: Node) -> Hashable:
    if isinstance(node, CodeObject):
        return kernel_name_of(node), str(node.target)
    if isinstance(node, GpuScope):
        return node.summary
    if isinstance(node, KeyedValue):
        return node.key
    if isinstance(node, SymbolEntry) and node.row.st_info & 15 == STT_SECTION:
        return node.summary.rpartition(" in ")[2], STT_SECTION
    is_listed = node.parent is not None and isinstance(node.parent.parent, Bundle) and node.name.startswith("entry")
    if is_listed and (entry := node.child("id")):
        return (entry.value,)
    return (node.value,) if isinstance(node.parent, StringTable) else node.name


def _unnamed_data(node: Node) -> Hashable | None:
    """Such as a string, which has no symbol and may have moved."""
    is_unnamed = isinstance(node, Gap) or (node.name.startswith(PRIVATE_PREFIX) and node.is_leaf)
    data = node.data.strip(b"\0") if is_unnamed and node.size <= _LARGEST_FOLLOWED_GAP else b""
    return data or None


def _is_numbered(node: Node) -> bool:
    return isinstance(node.parent, Series) and isinstance(node, Image) and not isinstance(node, CodeObject)


def _next_bundle(node: Node) -> Hashable | None:
    return _is_numbered(node) or None


def _is_scope(node: Node) -> bool:
    return isinstance(node, GpuScope)


def _processor(node: Node) -> Hashable | None:
    return node.gpu if isinstance(node, CodeObject) and not kernel_name_of(node) else None


def _name(node: Node) -> Hashable | None:
    return None if isinstance(node, Gap) else node.name


def _scope_kind(node: Node) -> Hashable | None:
    """A kernel's own image is never matched with another kernel's."""
    return True if _is_scope(node) and not (isinstance(node, CodeObject) and kernel_name_of(node)) else None


def _gap_places(nodes: Iterable[Node]) -> dict[int, Hashable]:
    """A gap is known by what it follows, since its number shifts when another gap opens or closes."""
    places: dict[int, Hashable] = {}
    previous = ""
    for node in nodes:
        if isinstance(node, Gap):
            places[id(node)] = ("gap", previous)
        elif node.size:
            previous = node.part
    return places
