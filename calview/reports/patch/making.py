"""Writing the difference between two files as a patch.

Each part is tried on a copy of the old file as soon as it is found. So what follows from a part never needs one of its
own, and a patch that would not give the new file is never written.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from calview.core.document import Document
from calview.core.errors import CalviewError, EditError
from calview.core.node import Node
from calview.core.walking import find_all
from calview.formats.elf.sections import RelocationTable
from calview.formats.model.code_object import CodeObject, kernels_in
from calview.formats.model.kernel import Amount
from calview.formats.model.listing import Code
from calview.reports.diff.addresses import may_lead_elsewhere
from calview.reports.diff.changes import same_bytes
from calview.reports.diff.selection import Selection, selections
from calview.reports.diff.trees import code_object_pairs, is_repackaged
from calview.reports.patch.applying import PatchError, apply_part
from calview.reports.patch.code import code_hunks
from calview.reports.patch.model import Part, Scope
from calview.reports.patch.places import Anchors, Catalogue, target_of
from calview.reports.patch.site import Site, Workbench, plain_copy
from calview.reports.patch.survey import Survey
from calview.reports.patch.text import format_patch
from calview.reports.patch.values import value_hunks


class Draft(NamedTuple):
    parts: list[Part]
    is_exact: bool
    """Applied to the old file, it gives the very bytes of the new one."""

    @property
    def text(self) -> str:
        return format_patch(self.parts)


def make_patch(old: Document, new: Document | None = None, selector: str = "/") -> str:
    """The text of a patch that turns `old` into `new`, or with one document, of its unsaved edits.

    It raises PatchError if the files differ in a way that a patch cannot hold. A selector leaves out all else.
    """
    return draft_patch(old, new, selector).text


def draft_patch(old: Document, new: Document | None = None, selector: str = "/") -> Draft:
    start, goal = plain_copy(old, None if new else old.saved), plain_copy(new or old)
    maker = _Maker(start, goal.root, selections(start.root, goal.root, selector))
    maker.make()
    is_exact = same_bytes(start.root, goal.root)
    if not (maker.parts or maker.obstacles or is_exact) and selector == "/":
        maker.obstacles.append("They differ only in how they are laid out: in offsets, sizes, padding or debug data.")
    if maker.obstacles:
        subject = "The files differ" if new else "The edits have changed the file"
        raise PatchError(f"{subject} in a way that a patch cannot hold.", list(dict.fromkeys(maker.obstacles)))
    return Draft(maker.parts, is_exact)


class _Maker:
    def __init__(self, document: Document, goal: Node, chosen: tuple[Selection, Selection]) -> None:
        self._origin, self._goal, self._chosen = document.root, goal, chosen
        self._workbench, self._catalogue = Workbench(document), Catalogue(document.root)
        self._pair: tuple[CodeObject, CodeObject] | None = None
        """The code objects in hand, as the two files have them. None for the file around them."""
        self._scopes: dict[Scope, Scope] = {}
        self.parts: list[Part] = []
        self.obstacles: list[str] = []

    def make(self) -> None:
        pairs = list(self._differing_pairs())
        if is_repackaged(self._origin, self._goal) and all(chosen.covers("/") for chosen in self._chosen):
            self.obstacles.append(f"The first is {self._origin.summary}, and the second {self._goal.summary}.")
        for self._pair in pairs:
            if not self.obstacles:
                self._scopes = {}
                self._settle_code_object(*self._pair)
        self._pair = None
        if not (self.obstacles or isinstance(self._goal, CodeObject) or is_repackaged(self._origin, self._goal)):
            self._settle(self._goal, has_moved=self._origin.size != self._goal.size and bool(self.parts))

    def _is_chosen(self, old: Node | None, new: Node | None) -> bool:
        return any(node and chosen.touches(node.path) for node, chosen in zip((old, new), self._chosen, strict=True))

    def _differing_pairs(self) -> Iterator[tuple[CodeObject, CodeObject]]:
        for old, new in code_object_pairs(self._origin, self._goal):
            if not self._is_chosen(old, new):
                continue
            if not (isinstance(old, CodeObject) and isinstance(new, CodeObject)):
                self._refuse_lone(old, new, "code object")
            elif not same_bytes(old, new):
                was, now = ({kernel.part: kernel for kernel in kernels_in(side)} for side in (old, new))
                for name in sorted(was.keys() ^ now.keys()):
                    self._refuse_lone(was.get(name), now.get(name), "kernel")
                yield old, new

    def _refuse_lone(self, old: Node | None, new: Node | None, noun: str) -> None:
        if (node := old or new) and self._is_chosen(old, new):
            self.obstacles.append(f"{node.path}: Only the {'first' if old else 'second'} file has this {noun}.")

    def _whole_scope(self, scope: Scope) -> Scope:
        if self._pair is None:
            return scope
        if scope not in self._scopes:
            was, now = map(target_of, self._pair)
            targeted = scope._replace(target=was, becomes="" if now == was else now)
            self._scopes[scope] = self._catalogue.narrowed(targeted, self._pair[0])
        return self._scopes[scope]

    def _current(self) -> Node:
        """What is in hand, with the parts so far applied."""
        return self._workbench.code_object(self._whole_scope(Scope())) if self._pair else self._workbench.document.root

    def _try(self, parts: Iterable[Part]) -> bool:
        """Whether there were any."""
        placed = [part._replace(scope=self._whole_scope(part.scope)) for part in parts]
        for part in placed:
            try:
                apply_part(Site(self._workbench, part))
            except CalviewError as error:
                self.obstacles.append(f"{part}: {error}")
        self.parts += placed
        return bool(placed)

    def _settle_code_object(self, old: CodeObject, new: CodeObject) -> None:
        has_new_code = self._try(self._code_parts(old, new))
        self._try(self._amount_parts(old, self._current(), new))
        if not self.obstacles:
            self._settle(new, has_moved=has_new_code or old.size != new.size)

    def _settle(self, goal: Node, *, has_moved: bool) -> None:
        """The tables of sections and segments come last, since the other parts may mend them."""
        for with_tables in (False, True):
            found = Survey(self._current(), goal, self._chosen, has_moved=has_moved, with_tables=with_tables)
            self.obstacles += found.obstacles
            # Where nothing has changed size, an offset that differs was changed on purpose.
            has_moved |= found.has_resized
            has_more = not self.obstacles and self._try([*found.parts, *(() if has_moved else found.layout)])
            if self.obstacles:
                return
        if has_more:
            left = Survey(self._current(), goal, self._chosen, has_moved=has_moved, with_tables=True)
            missed = (part._replace(scope=self._whole_scope(part.scope)) for part in left.parts)
            self.obstacles += [*left.obstacles, *(f"{part}: It does not give the second file." for part in missed)]

    def _code_parts(self, old: Node, new: Node) -> Iterator[Part]:
        old_anchors, new_anchors = Anchors(old), Anchors(new)
        listings = {old_anchors.of(code): code for code in find_all(old, Code) if not code.is_minor}
        is_relinked = _relocations(old) != _relocations(new)
        for code in find_all(new, Code):
            scope, selector = anchor = new_anchors.of(code)
            was = listings.get(anchor)
            if was is None or code.is_minor or not self._is_chosen(was, code):
                continue
            if not same_bytes(was, code) or (is_relinked and may_lead_elsewhere(code)):
                # Code that has no assembler is left to the survey, as bytes.
                with suppress(EditError):
                    if hunks := code_hunks(was, code):
                        yield Part(scope, "code", selector, hunks)

    def _amount_parts(self, origin: Node, old: Node, new: Node) -> Iterator[Part]:
        """One part for a resource whose copies have changed together. `old` is `origin` with its new code."""
        first, kernels = ({kernel.part: kernel for kernel in kernels_in(side)} for side in (origin, old))
        for kernel in kernels_in(new):
            earlier = kernels.get(kernel.part)
            for amount in kernel.children if earlier and earlier.usage != kernel.usage else ():
                was = earlier.child(amount.name) if earlier else None
                if not (isinstance(was, Amount) and isinstance(amount, Amount)):
                    continue
                if (getattr(first[kernel.part].usage, amount.resource) or 0) <= amount.value < was.value:
                    # The new code has raised the count, and a patch must not take back registers that it needs.
                    self._chosen[1].leave_out(amount.stored_in())
                elif self._chosen[1].covers(amount.path) and _copies_follow(was, amount):
                    yield Part(Scope(kernel=kernel.part), "set", amount.name, value_hunks(was.text, amount.text))


def _relocations(code_object: Node) -> list[bytes]:
    return [table.data for table in find_all(code_object, RelocationTable)]


def _copies_follow(old: Amount, new: Amount) -> bool:
    try:
        wanted = [str(value) for node, value in old.kernel.copies(old.resource, new.value) if node]
    except EditError:
        return False
    copies = new.stored_in()
    if old.value == new.value or len(copies) < 2 or len(copies) != len(wanted):
        return False
    return all(node.holds(value) for node, value in zip(copies, wanted, strict=True))
