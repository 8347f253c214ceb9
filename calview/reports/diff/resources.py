"""Which kernels came and went, and what the others now use."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from calview.core.node import Node
from calview.formats.image import CodeObject
from calview.formats.kernel import RESOURCES, amounts_in_words
from calview.reports.diff.changes import Change, same_bytes
from calview.reports.diff.matching import Match
from calview.reports.kernels import KernelRow, kernel_rows

# By field, the direction of change that counts as growth, or 0 if neither does.
_GROWTH = {
    "vgprs": 1,
    "agprs": 1,
    "sgprs": 1,
    "vgprs_allocated": 1,
    "sgprs_allocated": 1,
    "vgpr_spills": 1,
    "sgpr_spills": 1,
    "lds": 1,
    "scratch": 1,
    "wave_size": 0,
    "workgroup_size": 0,
    "code_size": 0,
    "occupancy": -1,
}


def resource_changes(pairs: Iterable[Match]) -> Iterator[Change | None]:
    """A kernel that has moved to another code object for the same target is still the same kernel."""
    gone: defaultdict[tuple[str | None, str], list[KernelRow]] = defaultdict(list)
    come = []
    for old, new in pairs:
        if not (old and new and same_bytes(old, new)):
            before, unscaled = _rows(old), [_unscaled(old), _unscaled(new)]
            for part, row in _rows(new).items():
                if part in before:
                    yield from _compare(before.pop(part), row)
                    yield from _compare_unscaled(row, *(side.get(row.name, {}) for side in unscaled))
                else:
                    come.append(row)
            for row in before.values():
                gone[row.target, row.name].append(row)
        yield None
    for row in come:
        if earlier := gone.get((row.target, row.name)):
            yield from _compare(earlier.pop(0), row)
        else:
            yield Change(row.path, None, _summary(row), "added", "kernel", name=row.name)
    for row in chain.from_iterable(gone.values()):
        yield Change(row.path, _summary(row), None, "removed", "kernel", name=row.name)


def _rows(node: Node | None) -> dict[str, KernelRow]:
    """An image inside a container leaves its kernels to that."""
    rows = kernel_rows(node) if isinstance(node, CodeObject) and node.child("kernels") else ()
    return {row.path.rpartition("/")[2]: row for row in rows}


def _unscaled(node: Node | None) -> Mapping[str, Mapping[str, int]]:
    return node.unscaled_amounts() if isinstance(node, CodeObject) else {}


def _compare_unscaled(row: KernelRow, old: Mapping[str, int], new: Mapping[str, int]) -> Iterator[Change]:
    for field, now in new.items():
        if (was := old.get(field, now)) != now:
            yield Change(row.path, was, now, "changed", "resource", name=field, grew=now > was, within=row.path)


def _summary(row: KernelRow) -> str:
    return amounts_in_words(row) or "a kernel"


def _compare(old: KernelRow, new: KernelRow) -> Iterator[Change]:
    for field, direction in _GROWTH.items():
        was, now = getattr(old, field), getattr(new, field)
        if was == now or _follows_count(old, new, field):
            continue
        path = f"{new.path}/{field}" if field in RESOURCES and now is not None else new.path
        grew = was is not None and now is not None and (now - was) * direction > 0
        yield Change(path, was, now, "changed", "resource", name=field, grew=grew, within=new.path)


def _follows_count(old: KernelRow, new: KernelRow, field: str) -> bool:
    """An allocation is no news where its count has moved the same way."""
    count = field.removesuffix("_allocated")
    steps = [(getattr(new, name) or 0) - (getattr(old, name) or 0) for name in (field, count)]
    return count != field and steps[0] * steps[1] > 0
