"""The registers that new instructions borrow.

A rebuild may keep a value in one, and the patch would then destroy it.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from operator import or_

from calview.analysis.liveness import Needed
from calview.analysis.waits import Waits
from calview.formats.code.gcn import GcnCode
from calview.formats.model.listing import Code
from calview.isa.gcn.register_sets import SGPRS, VECTORS, names_in
from calview.reports.patch.model import Hunk, MisfitError
from calview.reports.patch.statements import Statement


class RegisterUse:
    """Of one function. Only GCN code is analysed, and any other is taken to use no registers."""

    def __init__(self, code: Code, statements: Sequence[Statement]) -> None:
        function = code.function() if isinstance(code, GcnCode) else None
        self._routine, self._statements = function.routine if function else None, statements

    @cached_property
    def named(self) -> set[str]:
        return set(names_in(self._routine.named)) if self._routine else set()

    @cached_property
    def _needed(self) -> Needed | None:
        return Needed(self._routine, Waits(self._routine)) if self._routine else None

    def _instructions(self, indices: Iterable[int]) -> Iterable[int]:
        starts = (self._statements[index].start for index in indices)
        found = (self._routine.index_at(start) for start in starts if self._routine and start is not None)
        return (index for index in found if index is not None)

    def written(self, indices: Iterable[int], files: int = -1) -> list[str]:
        """By the statements at these indices."""
        effects = self._routine.effects if self._routine else []
        return names_in(reduce(or_, (effects[index].writes for index in self._instructions(indices)), 0) & files)

    def needed_after(self, hunk: Hunk, start: int) -> set[str]:
        """Where the old code goes on, after each run of new lines in a hunk that starts at this statement."""
        needed, signs = 0, "".join(row.sign for row in hunk.rows) + " "
        for row, sign in enumerate(signs[:-1]):
            start += sign != "+"
            if sign == "+" and signs[row + 1] != "+" and self._needed:
                following = next(iter(self._instructions(range(start, len(self._statements)))), None)
                needed |= 0 if following is None else self._needed.before(following)
        return set(names_in(needed))

    def require_unused(self, hunk: Hunk, start: int) -> None:
        if taken := [name for name in hunk.spare if name in self.named]:
            raise MisfitError(f"The new instructions take {', '.join(taken)} as spare, but this build uses {taken[0]}.")
        needed = self.needed_after(hunk, start) if hunk.free else set()
        if taken := [name for name in hunk.free if name in needed]:
            raise MisfitError(f"The new instructions overwrite {', '.join(taken)}, which this build still needs there.")


def _indices(hunk: Hunk, start: int, sign: str, other: str) -> list[int]:
    rows = (row for row in hunk.rows if row.sign != other)
    return [index for index, row in enumerate(rows, start) if row.sign == sign]


def with_borrowed(hunk: Hunk, old: RegisterUse, old_start: int, new: RegisterUse, new_start: int) -> Hunk:
    added = _indices(hunk, new_start, "+", "-")
    spare = [name for name in new.written(added, SGPRS | VECTORS) if name not in old.named]
    accounted = {*spare, *old.written(_indices(hunk, old_start, "-", "+"))}
    others = [name for name in new.written(added) if name not in accounted]
    needed = old.needed_after(hunk, old_start) if others else set()
    return hunk._replace(free=tuple(name for name in others if name not in needed), spare=tuple(spare))
