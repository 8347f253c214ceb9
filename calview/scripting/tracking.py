"""Finding an instruction again after edits have shifted the code, since its path is only its offset."""

from collections.abc import Hashable

from calview.core.aligning import Pairing, align
from calview.core.document import Document
from calview.core.errors import EditError
from calview.core.node import Node
from calview.core.walking import counterpart
from calview.formats.code.gcn import GcnCode
from calview.formats.model.listing import Code
from calview.isa.gcn.effects import effects_reader


class Tracker:
    """It looks at the code each time that it is asked. Mostly one edit lies between, to the node it last gave."""

    def __init__(self, document: Document, code: Code) -> None:
        self._document, self._code = document, code
        self._moved: dict[int, int] | None = None
        """From first offsets to present ones, without those that are gone. None until something shifts."""
        self._last: Node | None = None

    def node_from(self, first_offset: int) -> Node:
        if self._code.lineage()[0] is not self._document.root:
            self._catch_up()
        offset = first_offset if self._moved is None else self._moved.get(first_offset)
        if offset is None:
            raise EditError("That instruction has been removed or rewritten. Read the kernel's instructions again.")
        self._last = self._code.child_at(self._code.offset + offset)
        assert self._last is not None
        return self._last

    def _catch_up(self) -> None:
        old, new = self._code, counterpart(self._document.root, self._code)
        if not isinstance(new, Code):
            raise EditError(f"{old.path} is no longer there.")
        start, size = (self._last.offset - old.offset, self._last.size) if self._last else (0, 0)
        was, now = old.data, new.data
        if (was[:start], was[start + size :]) != (now[:start], now[start + size :]):
            shifts = _shifts(_outline(old), _outline(new), start if self._last else None)
            if self._moved is not None:
                shifts = {first: shifts[at] for first, at in self._moved.items() if at in shifts}
            self._moved = shifts
        self._code, self._last = new, None


def _outline(code: Code) -> dict[int, Hashable]:
    """By offset, what each instruction does, without the distances that an edit changes."""
    if isinstance(code, GcnCode) and code.instruction_set:
        # This spares working out the operands, which would take most of the time of an edit.
        starts, effects = effects_reader(code.instruction_set).read(code.data[: code.size // 4 * 4])
        return {at: (one.behaviour.name, one.reads, one.writes) for at, one in zip(starts, effects, strict=True)}
    return {one.offset: (one.mnemonic, one.reads, one.writes) for one in code.instructions()}


def _shifts(old: dict[int, Hashable], new: dict[int, Hashable], edited: int | None) -> dict[int, int]:
    """From old offsets to new ones. `edited` is the offset of the instruction that was probably edited."""
    before, after, old_starts, new_starts = list(old.values()), list(new.values()), list(old), list(new)
    at = old_starts.index(edited) if edited is not None and edited in old else len(old)
    growth = len(new) - len(old)
    pairs: list[Pairing]
    if at < len(old) and growth >= -1 and (before[:at], before[at + 1 :]) == (after[:at], after[at + 1 + growth :]):
        was_pushed_on = growth > 0 and after[at] != before[at] == after[at + growth]
        first_moved = at if was_pushed_on else at + 1
        pairs = [(i, i if i < first_moved else i + growth) for i in range(len(old)) if i != at or growth >= 0]
    else:
        pairs = [(i, j) for i, j in align(before, after) if i is not None and j is not None and before[i] == after[j]]
    return {old_starts[i]: new_starts[j] for i, j in pairs if i is not None and j is not None}
