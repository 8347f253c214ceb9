"""Which kernels came and went, and what the others now use."""

from collections.abc import Iterator

from calview.formats.image import CodeObject
from calview.formats.kernel import RESOURCES
from calview.reports.diff.changes import Change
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


def resource_changes(old: CodeObject, new: CodeObject) -> Iterator[Change]:
    before, after = _rows(old), _rows(new)
    for part, row in before.items():
        if part not in after:
            yield Change(row.path, _summary(row), None, "removed", "kernel", name=row.name)
    for part, row in after.items():
        if part in before:
            yield from _compare(before[part], row)
        else:
            yield Change(row.path, None, _summary(row), "added", "kernel", name=row.name)


def _rows(code_object: CodeObject) -> dict[str, KernelRow]:
    return {row.path.rpartition("/")[2]: row for row in kernel_rows(code_object)}


def _summary(row: KernelRow) -> str:
    amounts = ((getattr(row, resource), wording.unit) for resource, wording in RESOURCES.items())
    return ", ".join(f"{amount} {unit}" for amount, unit in amounts if amount) or "a kernel"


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
