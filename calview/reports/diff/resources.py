"""Which kernels came and went, and what the others now use."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.walking import find_all
from calview.formats.model.code_object import CodeObject
from calview.formats.model.kernel import Kernel
from calview.formats.model.usage import RESOURCES, amounts_in_words
from calview.reports.diff.changes import Change, same_bytes
from calview.reports.diff.matching import Match, Renaming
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


_FIGURES = attrgetter(*_GROWTH)


class _Unsettled(NamedTuple):
    """A kernel that is not in the same place in both files with the same figures."""

    row: KernelRow
    target: str | None
    """For a kernel that the new file has in the same place, its target there."""
    neighbours: int
    """A hash of the names of all the kernels in its code object."""

    @property
    def figures(self) -> tuple[int, ...]:
        return tuple(-1 if figure is None else figure for figure in _FIGURES(self.row))


# Static kernels of several source files may have one name, and a linker may put those files in any order.
_LIKENESSES: tuple[Callable[[_Unsettled], Hashable], ...] = (
    attrgetter("neighbours", "figures"),
    attrgetter("neighbours"),
    attrgetter("figures"),
    lambda kernel: None,
)


def sole_kernel_name(root: Node) -> str | None:
    """If the file has just one kernel, for however many targets."""
    names: set[str] = set()
    with suppress(CalviewError):
        for code_object in find_all(root, CodeObject):
            names.update(row.name for row in _rows(code_object).values())
            if len(names) > 1:
                return None
        return next(iter(names), None)
    return None


def renaming(old_root: Node, new_root: Node) -> Renaming | None:
    """Two sole kernels stand for each other whatever their names."""
    was = sole_kernel_name(old_root)
    now = was and sole_kernel_name(new_root)
    return Renaming(was, now) if was and now and was != now else None


def kernel_changes(old: Kernel, new: Kernel) -> Iterator[Change]:
    def row_of(kernel: Kernel) -> KernelRow:
        waves = kernel.occupancy.waves if kernel.occupancy else None
        return KernelRow._make((kernel.path, None, None, *kernel.usage[:-1], waves, None, None, None))

    return _compare(row_of(old), row_of(new))


def resource_changes(
    pairs: Iterable[Match], *, must_match: bool = False, renamed: Renaming | None = None
) -> Iterator[Change | None]:
    """A kernel that has moved to another code object for the same target is still the same kernel."""
    gone: list[_Unsettled] = []
    come: list[_Unsettled] = []
    unscaled: list[Change] = []
    has_match = not must_match
    for old, new in pairs:
        if old and new and same_bytes(old, new):
            has_match = has_match or bool(_rows(new))
        elif renamed and len(before := _rows(old)) == len(after := _rows(new)) > 0:
            for was_row, row in zip(before.values(), after.values(), strict=True):
                yield Change(row.path, was_row.name, row.name, "changed", "kernel", name=row.name)
                yield from _compare(was_row, row)
        else:
            before, after = _rows(old), _rows(new)
            has_match = has_match or not before.keys().isdisjoint(after)
            gone += _unsettled(before, after, is_old=True)
            come += _unsettled(after, before, is_old=False)
            was, now = _unscaled(old), _unscaled(new)
            for row in (row for part, row in after.items() if part in before):
                unscaled += _compare_unscaled(row, was.get(row.name, {}), now.get(row.name, {}))
        yield None
    partners = _partners(gone, come)
    if not (has_match or partners):
        raise CalviewError("Growth cannot be judged, since no kernel is in both files under one name and target.")
    yield from chain.from_iterable(_compare(partners[row.path], row) for row, *_ in come if row.path in partners)
    yield from unscaled
    for row in (row for row, *_ in come if row.path not in partners):
        yield Change(row.path, None, _summary(row), "added", "kernel", name=row.name)
    matched = {row.path for row in partners.values()}
    for row in (row for row, *_ in gone if row.path not in matched):
        yield Change(row.path, _summary(row), None, "removed", "kernel", name=row.name)


def _unsettled(own: Mapping[str, KernelRow], other: Mapping[str, KernelRow], *, is_old: bool) -> Iterator[_Unsettled]:
    neighbours = hash(frozenset(own))
    for part, row in own.items():
        twin = other.get(part)
        if twin is None or _FIGURES(twin) != _FIGURES(row):
            yield _Unsettled(row, twin.target if twin and is_old else row.target, neighbours)


def _partners(gone: list[_Unsettled], come: list[_Unsettled]) -> dict[str, KernelRow]:
    """By the path of a new kernel, the old one. Of several that are equally alike, the smallest go together."""
    partners: dict[str, KernelRow] = {}
    for likeness in _LIKENESSES:
        waiting: defaultdict[Hashable, list[KernelRow]] = defaultdict(list)
        matched = {row.path for row in partners.values()}
        for kernel in sorted(gone, key=attrgetter("figures"))[::-1]:
            if kernel.row.path not in matched:
                waiting[kernel.target, kernel.row.name, likeness(kernel)].append(kernel.row)
        for kernel in sorted(come, key=attrgetter("figures")):
            rivals = waiting.get((kernel.target, kernel.row.name, likeness(kernel)))
            if rivals and kernel.row.path not in partners:
                partners[kernel.row.path] = rivals.pop()
    return partners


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
