"""`calview diff --kernel`: code with its context, as one column or two."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from calview.cli.damage import tell_of_damage
from calview.cli.diff_columns import print_lone, print_review
from calview.cli.diff_inputs import Inputs
from calview.cli.output import print_rows, remark
from calview.cli.streams import has_reader
from calview.core.document import Document
from calview.core.errors import SelectorError
from calview.core.text import counted
from calview.reports.diff import Change
from calview.reports.diff.kernel import choosing
from calview.reports.diff.kernel.choosing import Candidate, Pair, Pairing, Wish
from calview.reports.diff.kernel.review import LINES_OF_CONTEXT, Review
from calview.reports.diff.kernel.sides import Side

_Lone = tuple[Candidate | None, Candidate | None]


def run(arguments: Namespace, inputs: Inputs) -> int:
    kernel = choosing.EVERY_KERNEL if arguments.kernel is None else arguments.kernel
    wishes = choosing.wishes(kernel, arguments.target, arguments.selector or "/", wants_il=arguments.il)
    finder, same, differing = _Finder(inputs, wishes), list[str](), 0

    def findings() -> Iterator[tuple[_Lone, Review | None]]:
        nonlocal differing
        for old, new in finder.pairs():
            if old and new and choosing.is_plainly_same(old.code, new.code):
                same.append("the same code")
                continue
            review = old and new and Review(Side(old.code), Side(new.code), ignore_registers=arguments.ignore_registers)
            if review and not review.differs:
                same.append(review.verdict)
            else:
                differing += 1
            if review is None or review.differs or review.resources:
                yield (old, new), review
            if differing and not has_reader():
                return

    if arguments.json:
        print_rows(row for found in findings() for row in _json_rows(*found, arguments.unified))
    else:
        for number, ((old, new), review) in enumerate(findings()):
            if old and new and review:
                print(end="\n" if number else "")
                context = LINES_OF_CONTEXT if arguments.unified is None else arguments.unified
                print_review(old, new, review, context, side_by_side=arguments.side_by_side)
            elif lone := old or new:
                print_lone(lone, is_new=old is None)
        if (total := len(same) + differing) > 1:
            remark(f"Of {counted(total, 'function')}, {differing or 'none'} differ{'s' if differing <= 1 else ''}.")
        elif same:
            remark(f"The two have {same[0]}.")
    return inputs.status(bool(differing))


class _Finder:
    """Functions are paired within each pair of files, and those that are left over across all of them."""

    def __init__(self, inputs: Inputs, wishes: tuple[Wish, Wish]) -> None:
        self._inputs, self._wishes = inputs, wishes
        self._left = Pairing([], [], [])
        self._compared_targets: set[str] = set()
        self._failures: dict[int, SelectorError] = {}

    def pairs(self) -> Iterator[_Lone]:
        for old, new in self._inputs.results(self._in_files):
            self._compared_targets |= {old.target, new.target}
            yield old, new
        left = choosing.paired(self._left.gone, self._left.come) if self._inputs.are_folders else self._left
        if not (self._compared_targets or left.pairs):
            raise self._why_none(left)
        yield from left.pairs
        # Code for a GPU that only one side has is no change to a kernel.
        compared = self._compared_targets | {one.target for pair in left.pairs for one in pair}
        yield from ((one, None) for one in left.gone if one.target in compared)
        yield from ((None, one) for one in left.come if one.target in compared)
        if others := {one.target or "an unknown GPU" for one in (*left.gone, *left.come) if one.target not in compared}:
            remark(f"The code for {', '.join(sorted(others))} has nothing to be compared with.")

    def _why_none(self, left: Pairing) -> SelectorError:
        for number, side in enumerate((left.gone, left.come)):
            if not side:
                return self._failures.get(number) or SelectorError("One of the folders has no code.")
        return choosing.no_pair(left)

    def _in_files(self, name: str, old: Document | None, new: Document | None) -> list[Pair]:
        for document in filter(None, dict.fromkeys((old, new))):
            self._inputs.has_failed |= tell_of_damage(document) and self._wishes[0].kernel == choosing.EVERY_KERNEL
        was, now = (self._candidates(number, document) for number, document in enumerate((old, new)))
        if old and new and self._wishes[0].kernel == self._wishes[1].kernel:
            with suppress(SelectorError):
                was = was or (choosing.sole_kernel(old.name, old.root, self._wishes[0]) if now else [])
                now = now or (choosing.sole_kernel(new.name, new.root, self._wishes[1]) if was else [])
        pairing = choosing.paired(was, now)
        if old and new:
            pairing = choosing.with_sole_kernels(pairing, old.root, new.root)
        self._left.gone.extend(pairing.gone)
        self._left.come.extend(pairing.come)
        return pairing.pairs

    def _candidates(self, number: int, document: Document | None) -> list[Candidate]:
        try:
            return choosing.candidates_in(document.name, document.root, self._wishes[number]) if document else []
        except SelectorError as error:
            assert document is not None
            where = f"The {('first', 'second')[number]} folder" if self._inputs.are_folders else document.name
            self._failures[number] = SelectorError(f"{where}: {error}")
            return []


def _json_rows(pair: _Lone, review: Review | None, context: int | None) -> Iterator[dict[str, Any]]:
    """Lines that stay come only if some context was asked for."""
    old, new = pair
    own = new or old
    assert own is not None
    usual = {"file": own.file, "kernel": own.name, "gpu": own.processor or None}
    usual |= dict.fromkeys(("old_address", "address", "note"))
    if review is None:
        names = (one and one.name for one in pair)
        change = Change(own.code.path, next(names), next(names), "added" if new else "removed", "kernel", name=own.name)
        yield change.as_row() | usual
        return
    yield from (change.as_row() | usual for change in review.resources)
    for loop in review.loops:
        if loop.old_mix != loop.mix:
            change = Change(loop.path, None, None, loop.kind, "loop", name=loop.label or loop.old_label or "")
            yield change.as_row() | usual | {"old": loop.old_mix, "new": loop.mix}
    for row in (review.rows[index] for hunk in review.hunks(context or 0) for index in hunk):
        if not row.is_label:
            was, now = (None if index is None else side.address(index) for side, index in review.places(row))
            found = review.change(row).as_row() | usual | {"old_address": was, "address": now, "note": row.note or None}
            yield found | {"kind": "same"} if row.is_same else found
