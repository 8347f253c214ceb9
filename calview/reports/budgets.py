"""Bounds that the user sets on the figures of `kernels`."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from calview.core.codecs import parse_integer
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.text import did_you_mean, quoted
from calview.formats.model.demangling import short_name
from calview.gpu.processors import find_gpu
from calview.reports.check.findings import Finding
from calview.reports.kernels import NAME_WIDTH, SORT_KEYS, KernelRow, Live, Query, rows_under
from calview.reports.parallel import in_parallel, shares_of

KEYS = (*(name for name, column in SORT_KEYS.items() if column.is_number), *Live._fields[3:])


class Budget(NamedTuple):
    key: str
    bound: int
    is_maximum: bool

    @classmethod
    def parse(cls, text: str, *, is_maximum: bool) -> "Budget":
        """From `KEY=N`."""
        name, equals, number = text.partition("=")
        key = name.strip().lower().replace("-", "_")
        if not equals or (bound := parse_integer(number)) is None or bound < 0:
            raise CalviewError(f"A budget is KEY=N, with a whole number such as vgprs=128. {quoted(text)} is not.")
        if key not in KEYS:
            hint = did_you_mean(key, KEYS) or f" The keys are {', '.join(KEYS)}."
            raise CalviewError(f"Kernels have no figure {quoted(name)}.{hint}")
        return cls(key, bound, is_maximum)

    def figure_of(self, row: KernelRow) -> int | None:
        """None where the file does not say. Of registers that its GPU lacks, a kernel uses none."""
        figure: int | None = getattr(row.live if self.key in Live._fields else row, self.key, None)
        if figure is None and row.gpu and "gpr" in self.key:
            gpu = find_gpu(row.gpu)
            has_agprs = bool({"agpr", "unified-vgpr"} & set(gpu.features))
            is_lacking = gpu.is_terascale if "sgpr" in self.key else "agpr" in self.key and not has_agprs
            is_unused = self.key in Live._fields and row.live is not None and row.live.peak_vgprs is not None
            return 0 if is_lacking or is_unused else None
        return figure

    def is_missed_by(self, figure: int) -> bool:
        return figure > self.bound if self.is_maximum else figure < self.bound


def budget_missed_by(comparison: str) -> Budget | None:
    """The budget that just those kernels miss which satisfy a comparison such as `vgprs>128` or `occupancy<=4`."""
    found = re.fullmatch(r"(\w+)([<>])(=?)(\w+)", comparison)
    if found is None or found[1] not in KEYS or (number := parse_integer(found[4])) is None:
        return None
    is_above, step = found[2] == ">", len(found[3])
    return Budget(found[1], number - step if is_above else number + step, is_above)


def check_budgets(root: Node, budgets: Sequence[Budget]) -> Iterator[Finding]:
    for findings in in_parallel(partial(_findings_under, budgets), shares_of(root)) if budgets else ():
        yield from findings


def _findings_under(budgets: Sequence[Budget], top: Node) -> list[Finding]:
    """What cannot be read is left to the rules on damage."""
    rows, _ = rows_under(top, Query(is_live=any(budget.key in Live._fields for budget in budgets)))
    return [finding for row in rows for budget in budgets if (finding := _judged(row, budget))]


def _judged(row: KernelRow, budget: Budget) -> Finding | None:
    figure, key = budget.figure_of(row), budget.key
    is_open_ended = key == "scratch" and row.dynamic_stack and budget.is_maximum
    if figure is not None and not budget.is_missed_by(figure) and not is_open_ended:
        return None
    kernel = short_name(row.name, NAME_WIDTH) + (f" on {row.target}" if row.target else "")
    wanted = f"at {'most' if budget.is_maximum else 'least'} {budget.bound}"
    if figure is not None and budget.is_missed_by(figure):
        advice = f" {row.next_step}" if key == "occupancy" and row.next_step and not budget.is_maximum else ""
        message = f"{kernel} has {key} = {figure}, and the budget is {wanted}.{advice}"
        return Finding(row.path, "error", message, rule="budget")
    cause = "it has a dynamic stack" if is_open_ended else "the file does not say"
    return Finding(row.path, "warning", f"Can't tell whether {kernel} has {key} of {wanted}: {cause}.", rule="unknown")
