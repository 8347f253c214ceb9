"""Changed code as instructions, and changed text as lines."""

import re
from collections.abc import Iterator
from itertools import groupby

from calview.core.aligning import Pairing, align
from calview.core.node import Node
from calview.formats.elf.references import Referent
from calview.formats.model.listing import Code, Line
from calview.reports.diff.addresses import referents_in
from calview.reports.diff.changes import Change, Kind, Subject

# What an inserted instruction changes in the text of others: branch distances, and TeraScale's numbering.
_POSITIONS = re.compile(r"(?<=^s_branch) .*|^(s_cbranch_\w+) .*|^\s*(?:\d+ +)?|\b(?:\w+_)?ADDR\(\d+\)( CNT\(\d+\))?")
_MNEMONIC = re.compile(r"(?:[xyzwt]: )?\S*")
_BRANCH = re.compile(r"s_c?branch")
_HIGH_HALF = re.compile(r"s_addc_|s_add_co_ci_")


def _essence(line: Line) -> str:
    return _POSITIONS.sub(r"\1", line.text)


def _essences(lines: list[Line], referents: dict[int, Referent]) -> list[str]:
    return [line.text.rpartition(",")[0] if line.offset in referents else _essence(line) for line in lines]


def _aligned(old: list[str], new: list[str]) -> Iterator[Pairing]:
    """Where lines were both changed and added, a changed one stands opposite a line with its own mnemonic."""

    def is_same(pair: Pairing) -> bool:
        return pair[0] is not None and pair[1] is not None and old[pair[0]] == new[pair[1]]

    for _, run in groupby(align(old, new), is_same):
        pairs = list(run)
        left, right = ([index for index in side if index is not None] for side in zip(*pairs, strict=True))
        if len(left) == len(right):
            yield from pairs
            continue
        for i, j in align([_mnemonic(old[i]) for i in left], [_mnemonic(new[j]) for j in right]):
            yield None if i is None else left[i], None if j is None else right[j]


def _mnemonic(essence: str) -> str:
    return _MNEMONIC.findall(essence)[0] or essence


def code_changes(old: Code, new: Code) -> Iterator[Change]:
    return _Listings(old, new).changes()


class _Listings:
    def __init__(self, old: Code, new: Code) -> None:
        self._old, self._new = old, new
        self._old_path, self._new_path = old.path, new.path
        was, now = list(old.lines()), list(new.lines())
        self._old_referents, self._new_referents = referents_in(old), referents_in(new)
        indices = _aligned(_essences(was, self._old_referents), _essences(now, self._new_referents))
        self._pairs = [(None if i is None else was[i], None if j is None else now[j]) for i, j in indices]
        self._moved = {before.offset: after.offset for before, after in self._pairs if before and after}
        self._kept = set(self._moved.values())
        self._has_shifted = old.size != new.size or any(
            before - old.offset != after - new.offset for before, after in self._moved.items()
        )

    def changes(self) -> Iterator[Change]:
        within = self._new_path
        for was, now in self._pairs:
            if was and now:
                before, after = self._old_referents.get(was.offset), self._new_referents.get(now.offset)
                if before and after:
                    yield from self._addressing(was, now, before, after)
                elif was.data != now.data:
                    yield self._changed(was, now)
                elif self._has_shifted and _BRANCH.match(now.text):
                    yield from self._misled(was, now)
            elif now:
                yield Change(f"{within}/{now.path}", None, now.text.strip(), "added", "code", within=within)
            elif was:
                yield Change(f"{self._old_path}/{was.path}", was.text.strip(), None, "removed", "code", within=within)

    def _changed(self, was: Line, now: Line) -> Change:
        before, after = was.text.strip(), now.text.strip()
        is_recoded = before == after and self._old.gpu != self._new.gpu
        subject: Subject = "layout" if is_recoded or self._has_only_moved(was, now) else "code"
        if before == after:
            # Some bits show in no listing.
            before, after = (f"{after} [{line.data.hex(' ')}]" for line in (was, now))
        return Change(f"{self._new_path}/{now.path}", before, after, "changed", subject, within=self._new_path)

    def _addressing(self, was: Line, now: Line, before: Referent, after: Referent) -> Iterator[Change]:
        is_alike = before.is_like(after) and was.data[:4] == now.data[:4]
        if was.data != now.data or not (is_alike or _HIGH_HALF.match(now.text)):
            old, new = f"{was.text} ({before})", f"{now.text} ({after})"
            subject: Subject = "layout" if is_alike else "code"
            yield Change(f"{self._new_path}/{now.path}", old, new, "changed", subject, within=self._new_path)

    def _misled(self, was: Line, now: Line) -> Iterator[Change]:
        """A branch that kept its distance, although instructions came or went between it and its target."""
        before, after = self._targets(was, now)
        if before and after and not self._is_same_place(before, after):
            old, new = (f"{line.text} (to {target.name})" for line, target in ((was, before), (now, after)))
            yield Change(f"{self._new_path}/{now.path}", old, new, "changed", "code", within=self._new_path)

    def _has_only_moved(self, was: Line, now: Line) -> bool:
        if not self._has_shifted or _essence(was) != _essence(now):
            return False
        before, after = self._targets(was, now)
        if before is None or after is None:
            return before is after and was.text != now.text
        return self._is_same_place(before, after)

    def _targets(self, was: Line, now: Line) -> Iterator[Node | None]:
        nodes = (self._old.child_at(was.offset), self._new.child_at(now.offset))
        return (node.leads_to if node else None for node in nodes)

    def _is_same_place(self, before: Node, after: Node) -> bool:
        """Whether it is the same instruction, or one that took its place."""
        return self._moved.get(before.offset, after.offset) == after.offset or after.offset not in self._kept


def text_changes(old: Node, new: Node) -> Iterator[Change]:
    was, now = (str(node.value).split("\n") for node in (old, new))
    path = new.path
    for i, j in align(was, now):
        before, after = None if i is None else was[i], None if j is None else now[j]
        if before != after:
            kind: Kind = "removed" if j is None else "changed"
            if i is None:
                kind = "added"
            name = f"line {(i or 0 if j is None else j) + 1}"
            yield Change(old.path if j is None else path, before, after, kind, "text", name=name, within=path)
