"""Finding an instruction again after edits have shifted the code, since its path is only its offset."""

from calview.core.aligning import Pairing, align
from calview.core.document import Document
from calview.core.errors import EditError
from calview.core.node import Node
from calview.core.walking import counterpart
from calview.formats.model.listing import Code
from calview.isa.model import Decoded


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
            shifts = _shifts(list(old.instructions()), list(new.instructions()), start if self._last else None)
            if self._moved is not None:
                shifts = {first: shifts[at] for first, at in self._moved.items() if at in shifts}
            self._moved = shifts
        self._code, self._last = new, None


def _shifts(old: list[Decoded], new: list[Decoded], edited: int | None) -> dict[int, int]:
    """From old offsets to new ones. `edited` is the offset of the instruction that was probably edited."""
    before, after = ([(one.mnemonic, one.reads, one.writes) for one in some] for some in (old, new))
    at = next((index for index, one in enumerate(old) if one.offset == edited), len(old))
    growth = len(new) - len(old)
    pairs: list[Pairing]
    if at < len(old) and growth >= -1 and (before[:at], before[at + 1 :]) == (after[:at], after[at + 1 + growth :]):
        pairs = [(i, i if i <= at else i + growth) for i in range(len(old)) if i != at or growth >= 0]
    else:
        pairs = [(i, j) for i, j in align(before, after) if i is not None and j is not None and before[i] == after[j]]
    return {old[i].offset: new[j].offset for i, j in pairs if i is not None and j is not None}
