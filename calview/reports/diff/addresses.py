"""Fields that hold an address are compared by what lies there, so that one which merely followed it is no change."""

from collections.abc import Iterator, Sequence

from calview.core.node import Node
from calview.formats.code.gcn import GcnCode
from calview.formats.code.listing import Code, Line
from calview.formats.code.pc_relative import lying_at, pc_relative
from calview.formats.elf.references import Patch, Referent
from calview.formats.elf.sections import RelocationEntry
from calview.formats.hsa.descriptor import Descriptor
from calview.reports.diff.changes import Change, changed

ENTRY_POINT = "kernel_code_entry_byte_offset"


def patch_of(node: Node) -> Patch | None:
    return node.patch if isinstance(node, RelocationEntry) else None


def patch_changes(old: Node, new: Node, was: Patch, now: Patch) -> Iterator[Change]:
    if was.holder == now.holder and was.type == now.type and was.target.is_like(now.target):
        pairs = zip(old.children, new.children, strict=True)
        yield from (changed(before, after, "layout") for before, after in pairs if before.value != after.value)
    else:
        before, after = (f"{patch} in {Referent(patch.holder)}" for patch in (was, now))
        yield Change(new.path, before, after)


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


def referents_in(code: Code, lines: Sequence[Line]) -> dict[int, Referent]:
    """By the offset of each instruction that takes part in working out an address."""
    targets = pc_relative(lines) if isinstance(code, GcnCode) else {}
    return {at: found.referent for at, target in targets.items() if (found := lying_at(code, target))}
