"""Walking two trees side by side. Parts whose bytes are the same are never decoded."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from calview.core.errors import CalviewError
from calview.core.leaves import Gap
from calview.core.node import Node
from calview.core.numbers import Number
from calview.core.selectors import ByteRange
from calview.core.walking import find_all
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image
from calview.formats.model.listing import Code
from calview.formats.model.pairs import ungrouped
from calview.formats.offload.fat_binary import MovedBundles
from calview.formats.pasted.listing import ListedPairs, PastedListing
from calview.reports.diff.addresses import ENTRY_POINT, entry_point_change, may_lead_elsewhere, patch_changes, patch_of
from calview.reports.diff.changes import Change, Subject, added, byte_changes, changed, removed, same_bytes
from calview.reports.diff.host_tables import are_long_host_tables, few_differing_rows, table_change
from calview.reports.diff.layout import is_incidental, is_layout
from calview.reports.diff.listings import code_changes, text_changes
from calview.reports.diff.matching import Match, Renaming, match
from calview.reports.diff.resources import renaming, resource_changes
from calview.reports.diff.selection import pairs_against_listing

# Clang names a copy of an OpenCL kernel's body for the kernel.
_KERNEL_BODY = "__clang_ocl_kern_imp_"


class _Options(NamedTuple):
    offsets: bool
    all_rows: bool
    renamed: Renaming | None = None


def compare(
    old_root: Node, new_root: Node, *, offsets: bool = False, all_rows: bool = False
) -> Iterator[Change | None]:
    """The changes from one file to another. There is at least one unless their bytes are the same.

    Offsets and sizes that merely follow from other changes come only with `offsets`, and every row of a host file's
    long tables only with `all_rows`. None comes now and then, so that a caller can show progress or stop.
    """
    options = _Options(offsets, all_rows, renaming(old_root, new_root))
    if isinstance(old_root, PastedListing) or isinstance(new_root, PastedListing):
        yield from compare_parts([pairs_against_listing(old_root, new_root)], offsets=offsets)
    elif is_repackaged(old_root, new_root):
        yield Change("/", old_root.summary, new_root.summary)
        for pair in _draining(code_object_pairs(old_root, new_root)):
            yield from _Walk(options).pair(*pair)
    else:
        yield from _Walk(options).pair(old_root, new_root)


def compare_parts(pairs: list[Match], *, offsets: bool = False, all_rows: bool = False) -> Iterator[Change | None]:
    """As `compare`, for parts of two files. A view, such as a kernel, is compared by all that it links to."""
    for old, new in _draining(pairs):
        old, new = old and old.owner, new and new.owner
        if not (old and new and old.is_view and new.is_view) or isinstance(new, ByteRange):
            yield from _Walk(_Options(offsets, all_rows)).part(old, new)
        elif old.is_leaf or new.is_leaf:
            yield changed(old, new) if old.value != new.value else None
        else:
            yield from compare_parts(match(old.children, new.children), offsets=offsets, all_rows=all_rows)


def compare_resources(old_root: Node, new_root: Node, *, must_match: bool = False) -> Iterator[Change | None]:
    """Only what kernels use, and the kernels that came or went. Far quicker than `compare`."""
    pairs = code_object_pairs(old_root, new_root)
    for side, root in enumerate((old_root, new_root)):
        if not any(pair[side] for pair in pairs):
            raise CalviewError(f"{root.name} holds no code object, so there are no resources to compare.")
    renamed = None if must_match else renaming(old_root, new_root)
    yield from resource_changes(_draining(pairs), must_match=must_match, renamed=renamed)


def is_repackaged(old: Node, new: Node) -> bool:
    """The two are different kinds of container, or only one is any: then only their code objects can be matched."""
    return type(old) is not type(new) and not (isinstance(old, CodeObject) and isinstance(new, CodeObject))


def code_object_pairs(old_root: Node, new_root: Node) -> list[Match]:
    return match(list(find_all(old_root, CodeObject)), list(find_all(new_root, CodeObject)))


def _draining(pairs: list[Match]) -> Iterator[Match]:
    """A node keeps what it has decoded, so each is let go once it has been compared."""
    pairs.reverse()
    while pairs:
        yield pairs.pop()


class _Walk:
    """The comparison of one image, without those inside it."""

    def __init__(self, options: _Options) -> None:
        self._options = options
        self._has_resized = False
        self._kernels_come_or_gone: set[str] = set()

    def pair(self, old: Node | None, new: Node | None) -> Iterator[Change | None]:
        if old is None or new is None:
            self._has_resized = True
            if node := old or new:
                yield (added if old is None else removed)(node, self._subject_of_lone(node))
        elif not same_bytes(old, new):
            self._has_resized |= old.size != new.size and not isinstance(new, Gap)
            is_image = isinstance(old, Image) and isinstance(new, Image)
            yield from _Walk(self._options)._image(old, new) if is_image else self._differing(old, new)
        elif isinstance(new, Image):
            yield None
        elif may_lead_elsewhere(new):
            yield from self._by_meaning(old, new)

    def part(self, old: Node | None, new: Node | None) -> Iterator[Change | None]:
        return self._explained(self.pair(old, new))

    def _image(self, old: Node, new: Node) -> Iterator[Change | None]:
        return self._explained(self._image_changes(old, new))

    def _explained(self, changes: Iterator[Change | None]) -> Iterator[Change | None]:
        """Layout is held back. If nothing else accounts for it, then it is itself the change."""
        held: list[Change] = []
        is_explained = False
        for change in changes:
            if change is not None and change.subject == "layout" and not self._options.offsets:
                held.append(change)
                continue
            is_explained |= change is not None
            yield change
        if not (is_explained and self._has_resized):
            yield from (change._replace(subject="field") for change in held)

    def _image_changes(self, old: Node, new: Node) -> Iterator[Change | None]:
        if isinstance(old, CodeObject) and isinstance(new, CodeObject):
            # Damage that hides the kernels shows among the fields.
            with suppress(CalviewError):
                for change in filter(None, resource_changes([(old, new)], renamed=self._options.renamed)):
                    if change.subject == "kernel" and change.kind != "changed":
                        self._kernels_come_or_gone.add(change.name)
                    yield change
        yield from self._differing(old, new)

    def _differing(self, old: Node, new: Node) -> Iterator[Change | None]:
        """Whatever the names fail to show is reported as bytes, so that no difference is lost."""
        is_shown = False
        for change in self._by_meaning(old, new):
            is_shown |= change is not None
            yield change
        if not is_shown and isinstance(old, ListedPairs) != isinstance(new, ListedPairs):
            orders = ([pair.key for pair in ungrouped(side) if pair.key is not None] for side in (old, new))
            yield Change(new.path, "the pairs", "in another order") if next(orders) != next(orders) else None
        elif not is_shown:
            is_framing = (is_layout(old) and is_layout(new)) or not (new.is_leaf or old.is_leaf)
            yield from byte_changes(old, new, "layout" if is_framing else "bytes")

    def _by_meaning(self, old: Node, new: Node) -> Iterator[Change | None]:
        if isinstance(old, Code) and isinstance(new, Code) and not (is_layout(old) and is_layout(new)):
            # The padding within TeraScale code may make up for an instruction that came or went.
            for change in code_changes(old, new):
                self._has_resized |= change.kind != "changed"
                yield change
            yield None
        elif (was := patch_of(old)) and (now := patch_of(new)):
            yield from patch_changes(old, new, was, now)
        elif new.name == ENTRY_POINT:
            yield entry_point_change(old, new)
        elif old.is_text and new.is_text and (old.is_leaf or new.is_leaf):
            yield from text_changes(old, new)
        elif old.is_leaf or new.is_leaf or _is_one_value(old, new):
            if old.text != new.text and (old.text or not old.is_leaf) and (new.text or not new.is_leaf):
                yield changed(old, new, "layout" if is_layout(old) and is_layout(new) else "field")
        elif not (isinstance(old, Code) and isinstance(new, Code)):
            with old.visit() as before, new.visit() as after:
                is_long = not self._options.all_rows and are_long_host_tables(old, new)
                if (rows := few_differing_rows(old, new) if is_long else (before, after)) is None:
                    yield table_change(old, new)
                    return
                for pair in match(*_compared(old, rows[0], new, rows[1]), self._options.renamed):
                    yield from self.pair(*pair) if not isinstance(new, Number) else self._field(*pair)
            yield None

    def _field(self, old: Node | None, new: Node | None) -> Iterator[Change | None]:
        """Fields share their bytes, so they are compared by value. One that only one GPU has counts if it is set."""
        if not (isinstance(old, Number) and isinstance(new, Number)):
            lone = None if old and new else old or new
            yield from () if isinstance(lone, Number) and not lone.code else self.pair(old, new)
        elif old.code != new.code and _is_one_value(old, new):
            yield changed(old, new)
        elif old.code != new.code:
            for pair in match(old.children, new.children):
                yield from self._field(*pair)

    def _subject_of_lone(self, node: Node) -> Subject:
        """A kernel that came or went is reported once, and not again for each of its parts."""
        name = patch.place.holder if (patch := patch_of(node)) else node.name
        names = (name, name.rpartition(".")[0], name.removeprefix("__OpenCL_").rpartition("_")[0])
        is_of_kernel = not self._kernels_come_or_gone.isdisjoint((*names, name.removeprefix(_KERNEL_BODY)))
        if is_of_kernel or is_incidental(node):
            return "layout"
        return "bytes" if isinstance(node, Gap) else "field"


def owners_among(children: Sequence[Node]) -> list[Node]:
    return [child for child in children if child.error or not (child.is_view or isinstance(child, MovedBundles))]


def _compared(old: Node, before: Sequence[Node], new: Node, after: Sequence[Node]) -> tuple[list[Node], list[Node]]:
    """A listing has no note around its pairs."""
    was, now = owners_among(before), owners_among(after)
    if isinstance(old, ListedPairs) or isinstance(new, ListedPairs):
        return [node for node in was if not node.is_minor], [node for node in now if not node.is_minor]
    return was, now


def _is_one_value(old: Node, new: Node) -> bool:
    return isinstance(old, Number) and isinstance(new, Number) and not (old.fields and new.fields)
