"""What still differs between two code objects, or the files around them, as parts of a patch."""

import re
from collections.abc import Callable, Iterable

from calview.core.errors import CalviewError
from calview.core.leaves import Blob, Gap
from calview.core.node import Node
from calview.core.numbers import Number
from calview.formats.code.sections import CodeSection
from calview.formats.elf.headers import SectionHeader, SectionTable, SegmentTable
from calview.formats.elf.sections import RelocationTable
from calview.formats.model.code_object import CodeObject
from calview.formats.model.listing import Code
from calview.formats.model.pairs import ungrouped
from calview.reports.diff import compare
from calview.reports.diff.addresses import ENTRY_POINT
from calview.reports.diff.changes import same_bytes
from calview.reports.diff.layout import is_incidental, is_layout
from calview.reports.diff.matching import match
from calview.reports.diff.selection import Selection
from calview.reports.diff.trees import owners_among
from calview.reports.patch.entries import Entries, is_entry, is_list, keyed_hunks, ordered_hunks
from calview.reports.patch.model import Hunk, Part, Verb
from calview.reports.patch.places import Anchors
from calview.reports.patch.values import LARGEST_SEARCHED, byte_hunks, changed_runs, text_hunks, value_hunks

# What a compiler or a linker works out from the code, and the flag that a note loses when it has to move.
_FOLLOWING = re.compile(
    r"(?:\.rela?)?\.(?:debug_|eh_frame|AMDGPU\.(?:csdata|disasm)|note\.gnu\.build-id)|NT_GNU_BUILD_ID|SHF_ALLOC"
)
_LONGEST_WHOLE_BYTES = 32
_PADDING = b"\0\x80\x9f\xbf"


class Survey:
    """The parts' scopes have no target yet."""

    def __init__(
        self, old: Node, new: Node, chosen: tuple[Selection, Selection], *, has_moved: bool, with_tables: bool
    ) -> None:
        """`has_moved` says that changed code, or a part that grew, may have moved other things about."""
        self._old_anchors, self._new_anchors = Anchors(old), Anchors(new)
        self._chosen, self._has_moved, self._with_tables = chosen, has_moved, with_tables
        self.parts: list[Part] = []
        self.obstacles: list[str] = []
        """The differences that no part can hold."""
        self.layout: list[Part] = []
        """Offsets and sizes that differ, for when nothing else accounts for them."""
        self.has_resized = False
        for anchor in self._old_anchors.nodes | self._new_anchors.nodes:
            was, now = self._old_anchors.nodes.get(anchor), self._new_anchors.nodes.get(anchor)
            # An entry comes or goes through the list that it is in.
            if (was and now) or not any(node and is_entry(node) for node in (was, now)):
                self._pair(was, now)
        self._pair(old, new)
        # Bytes are found by their neighbours, and a selector may count entries, so each goes before what would upset
        # it.
        self.parts.sort(key=lambda part: (part.verb != "bytes", part.verb in ("remove", "insert", "entries")))

    def _part(self, verb: Verb, node: Node, hunks: tuple[Hunk, ...], below: str = "") -> Part:
        scope, selector = self._old_anchors.of(node)
        return Part(scope, verb, f"{selector.rstrip('/')}/{below}" if below else selector, hunks)

    def _add(self, verb: Verb, node: Node, hunks: tuple[Hunk, ...], below: str = "") -> None:
        self.parts += [self._part(verb, node, hunks, below)] if hunks else []

    def _refuse(self, node: Node, reason: str) -> None:
        self.obstacles.append(f"{node.path}: {reason}")

    def _pair(self, old: Node | None, new: Node | None) -> None:
        sides = [(node, chosen) for node, chosen in zip((old, new), self._chosen, strict=True) if node is not None]
        if not any(chosen.touches(node.path) for node, chosen in sides):
            return
        node = sides[-1][0]
        is_table = isinstance(node, SectionTable | SegmentTable)
        if self._follows(node) or (is_table and not self._with_tables):
            return
        if old is None or new is None:
            self._lone(node, is_new=old is None)
        elif not same_bytes(old, new):
            self.has_resized |= old.size != new.size and not isinstance(new, Gap)
            try:
                self._differing(old, new)
            except CalviewError as error:
                self._refuse(new, str(error))

    def _follows(self, node: Node) -> bool:
        """From the other changes."""
        return (self._has_moved and bool(_FOLLOWING.match(node.name))) or self._chosen[1].is_left_out(node.path)

    def _lone(self, node: Node, *, is_new: bool) -> None:
        anchors = self._new_anchors if is_new else self._old_anchors
        if self._has_moved and isinstance(node, CodeSection):
            for child in self._others(node.children, anchors):
                self._lone(child, is_new=is_new)
        elif not (is_incidental(node) or (self._has_moved and isinstance(node, SectionHeader))):
            self._refuse(node, f"Only the {'second' if is_new else 'first'} file has this.")

    def _others(self, nodes: Iterable[Node], anchors: Anchors) -> list[Node]:
        """Without those that are compared on their own."""
        is_outside = not anchors.is_code_object
        owners = owners_among(list(nodes))
        return [node for node in owners if not (anchors.has(node) or (is_outside and isinstance(node, CodeObject)))]

    def _children(self, old: Node, new: Node, among: Callable[[Node], Iterable[Node]]) -> None:
        for pair in match(self._others(among(old), self._old_anchors), self._others(among(new), self._new_anchors)):
            self._pair(*pair)

    def _differing(self, old: Node, new: Node) -> None:
        if isinstance(new, Code | RelocationTable) or new.name == ENTRY_POINT:
            self._addressing(old, new)
        elif is_layout(old) and is_layout(new):
            if isinstance(new, Number) and old.text != new.text:
                self.layout.append(self._part("set", old, value_hunks(old.text, new.text)))
        elif isinstance(new, SegmentTable) and self._has_moved and _segment_types(old) != _segment_types(new):
            return
        elif is_list(old) and is_list(new):
            self._entries(old, new)
        elif isinstance(old, Number) and isinstance(new, Number):
            self._number(old, new)
        elif isinstance(old, Blob) and isinstance(new, Blob):
            self._bytes(old, new)
        elif old.is_text and new.is_text and (old.is_leaf or _parts_of(old) != _parts_of(new)):
            self._add("text", old, text_hunks(old, new))
        elif not (old.is_leaf or new.is_leaf):
            self._children(old, new, lambda node: node.children)
        elif old.editable and new.editable:
            self._add("set", old, value_hunks(old.exact_text, new.exact_text) if old.value != new.value else ())
        else:
            self._bytes(old, new)

    def _addressing(self, old: Node, new: Node) -> None:
        """These hold distances, so they differ only if they lead elsewhere.

        Code has been assembled by now if it can.
        """
        change = next((one for one in compare(old, new, offsets=True) if one and one.subject != "layout"), None)
        if change is None or (new.is_minor and old.data.strip(_PADDING) == new.data.strip(_PADDING)):
            return
        if isinstance(new, Code) and old.size == new.size:
            self._bytes(old, new)
        else:
            self.obstacles.append(f"{change.path}: {change.describe()}.")

    def _number(self, old: Number, new: Number) -> None:
        """Field by field, so that a rebuild may differ in the other fields."""
        if old.code == new.code:
            return
        if not old.fields or [(one.name, one.mask) for one in old.fields] != [
            (one.name, one.mask) for one in new.fields
        ]:
            self._add("set", old, value_hunks(old.text, new.text))
            return
        for was, now in zip(_fields_of(old), _fields_of(new), strict=True):
            if self._chosen[1].touches(now.path) and not self._follows(now):
                self._number(was, now)

    def _entries(self, old: Node, new: Node) -> None:
        was, now = Entries(old), Entries(new)
        self._children(old, new, lambda node: (child for child in ungrouped(node) if not is_entry(child)))
        partners = was.partners(now)
        for before, after in partners or ():
            if not (self._old_anchors.has(before) and self._new_anchors.has(after)):
                self._pair(before, after)
        if not self._chosen[1].covers(new.path):
            return
        if partners is None:
            self._add("entries", old, ordered_hunks(was, now))
        for verb, hunks in () if partners is None else keyed_hunks(was, now):
            self._add(verb, old, hunks)

    def _bytes(self, old: Node, new: Node) -> None:
        # A gap has only a number, which is no better than an offset.
        is_nameless = isinstance(old, Gap) or (isinstance(old, Code) and old.is_minor)
        holder = old.parent if is_nameless and old.parent else old
        if holder.size > LARGEST_SEARCHED:
            self._refuse(new, f"Bytes with no name differ, in a part of over {LARGEST_SEARCHED >> 20} MiB.")
        elif old.size != new.size and is_nameless and old.data.strip(b"\0") == new.data.strip(b"\0"):
            return
        elif old.size != new.size and not (isinstance(old, Blob) and old.resizable):
            self._refuse(new, f"It has {old.size:,} bytes in the first file and {new.size:,} in the second.")
        elif old.size != new.size or (isinstance(old, Blob) and not is_nameless and old.size <= _LONGEST_WHOLE_BYTES):
            self._add("set", old, value_hunks(old.data.hex(" "), new.data.hex(" ")))
        elif hunks := byte_hunks(holder, old, new):
            self._add("bytes", holder, hunks)
        elif is_nameless or isinstance(old, Code):
            self._refuse(new, "Bytes differ here, and those around them are too common to find the place by.")
        else:
            was, now = old.data, new.data
            for start, stop in changed_runs(was, now):
                hunks = value_hunks(was[start:stop].hex(" "), now[start:stop].hex(" "))
                self._add("set", old, hunks, f"@0x{start:x}:{stop - start}")


def _parts_of(node: Node) -> list[str]:
    return [child.part for child in node.children]


def _fields_of(number: Number) -> list[Number]:
    return [child for child in number.children if isinstance(child, Number) and not child.is_minor]


def _segment_types(table: Node) -> list[str]:
    return [field.text for row in table.children if (field := row.child("p_type"))]
