"""Fields that hold an address are compared by what lies there, so that one which merely followed it is no change."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from calview.core.aligning import align
from calview.core.node import Node
from calview.formats.code.addresses import GETPC
from calview.formats.code.gcn import GcnCode
from calview.formats.code.places import lying_at
from calview.formats.elf.references import Patch, Referent
from calview.formats.elf.sections import RelocationEntry, RelocationTable
from calview.formats.hsa.descriptor import Descriptor
from calview.formats.model.code_object import CodeObject
from calview.formats.model.listing import Code
from calview.reports.diff.changes import Change, changed

ENTRY_POINT = "kernel_code_entry_byte_offset"


def patch_of(node: Node) -> Patch | None:
    return node.patch if isinstance(node, RelocationEntry) else None


def patch_changes(old: Node, new: Node, was: Patch, now: Patch) -> Iterator[Change]:
    if (_group(was), was.type) == (_group(now), now.type) and was.target.is_like(now.target):
        pairs = zip(old.children, new.children, strict=True)
        yield from (changed(before, after, "layout") for before, after in pairs if before.value != after.value)
    else:
        yield Change(new.path, str(was), str(now))


def match_relocations(old: Sequence[Node], new: Sequence[Node]) -> list[tuple[Node | None, Node | None]]:
    """By what they patch. Within a function they are lined up in the order of its code, so that a swap shows."""
    groups: defaultdict[Hashable, tuple[list[Node], list[Node]]] = defaultdict(lambda: ([], []))
    for side, nodes in enumerate((old, new)):
        for node in nodes:
            groups[_group(patch) if (patch := patch_of(node)) else (node.name,)][side].append(node)
    pairs = []
    for sides in groups.values():
        was, now = (sorted(nodes, key=_offset_patched) for nodes in sides)
        indices = align(list(map(_essence, was)), list(map(_essence, now)))
        pairs += [(None if i is None else was[i], None if j is None else now[j]) for i, j in indices]
    return pairs


def _group(patch: Patch) -> Hashable:
    """The slots of the GOT are in no order that matters."""
    if patch.place.holder.startswith(".got"):
        return patch.place.holder, patch.target.essence
    return patch.place if patch.is_slot else patch.place.holder


def _offset_patched(node: Node) -> int:
    return patch.place.offset if (patch := patch_of(node)) else 0


def _essence(node: Node) -> Hashable:
    return (patch.type, patch.target.essence) if (patch := patch_of(node)) else None


def may_lead_elsewhere(node: Node) -> bool:
    """Whether the same bytes could mean something else, because they hold a symbol's number or a distance."""
    if isinstance(node, GcnCode):
        return GETPC.search(node.data) is not None
    table = node.parent if isinstance(node, RelocationEntry) else node
    return isinstance(table, RelocationTable) and isinstance(table.elf, CodeObject)


def entry_point_change(old: Node, new: Node) -> Change:
    was, now = map(_entry_point, (old, new))
    if was and now and was.is_like(now):
        return changed(old, new, "layout")
    texts = (f"{node.text} ({entry})" if entry else node.text for node, entry in ((old, was), (new, now)))
    return changed(old, new)._replace(old_text=next(texts), new_text=next(texts))


def _entry_point(field: Node) -> Referent | None:
    if not (isinstance(field.parent, Descriptor) and isinstance(field.value, int)):
        return None
    entry = lying_at(field, field.parent.offset + field.value)
    return entry.referent if entry else None


def referents_in(code: Code) -> dict[int, Referent]:
    """By the offset of each instruction that takes part in working out an address. Relocations are compared apart."""
    function = code.function() if isinstance(code, GcnCode) and GETPC.search(code.data) else None
    if function is None:
        return {}
    found: dict[int, Referent] = {}
    for index, place in function.referred_to.items():
        reference = function.routine.values.found.references[index]
        if not function.relocation_of(reference.literal):
            parts = (part for part in (reference.literal, reference.high) if part is not None)
            found |= {code.offset + function.routine.starts[part]: place.referent for part in parts}
    return found
