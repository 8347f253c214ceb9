"""A file and its edits."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from calview.core import saving, selectors
from calview.core.codecs import Value
from calview.core.content import Content, Splice
from calview.core.context import Context
from calview.core.differences import Differences
from calview.core.errors import CalviewError, EditError, SaveError, SelectorError
from calview.core.history import Action, Edit, Effect, History, Step
from calview.core.independence import Plan, are_apart, are_fulfilled, are_unaffected
from calview.core.node import Node, Source, Write
from calview.core.numbers import Number
from calview.core.ownership import source_of
from calview.core.packed import Packed
from calview.core.propagation import settle
from calview.core.saving import OnDisk
from calview.core.storage import LargeFile
from calview.core.walking import counterpart, follow, trail_to

Target = str | int | Node
"""A selector, a key, or a node of this document."""
Assignments = Sequence[tuple[Target, Value]]
# So few are quick enough, and each is then described by what it did alone.
_MOST_SET_IN_TURN = 8


def _selector(target: str | int) -> str:
    return f"{target:#x}" if isinstance(target, int) else target


def _writes_for(action: Action, node: Node, text: str) -> Sequence[Write]:
    if action == "set":
        return node.encode(text)
    return node.owner.insert(text) if action == "insert" else node.owner.remove()


def _after(content: Content, plans: Sequence[Plan]) -> Content:
    return content.spliced(settle(write for plan in plans for write in plan.writes))


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except EditError as error:
        error.args = (f"{name}: {error}",)
        raise


class Document:
    """Nothing is ever rebuilt from decoded values, so an unedited save is identical to the file that was read."""

    def __init__(
        self,
        name: str,
        content: Content,
        decode: Callable[[Source], Node],
        context: Context,
        on_disk: OnDisk | None = None,
        *,
        read_only: bool = False,
    ) -> None:
        self.name = name
        self.context = context
        self.on_disk = on_disk
        self.read_only = read_only
        self.saved = content
        self._decode = decode
        self._history = History()
        self._pending: list[Edit] | None = None
        self._saved_root: Node | None = None
        self._become(content)

    def _become(self, content: Content) -> None:
        self.content = content
        self._root: Node | None = None
        self._differences: dict[str | None, Differences] = {}

    def refresh(self) -> None:
        """Decode afresh, after a change to the context such as another GPU or new names."""
        self._saved_root = None
        self._become(self.content)

    @property
    def path(self) -> Path | None:
        return self.on_disk.path if self.on_disk else None

    @property
    def root(self) -> Node:
        if self._root is None:
            self._root = self.decode_afresh()
        return self._root

    def decode_afresh(self, content: Content | None = None) -> Node:
        """A tree that shares no nodes with `root`: for a long walk that is then dropped, or for other bytes."""
        return self._decode(source_of(content or self.content, self.context))

    # Reading

    def select(self, selector: str | int) -> list[Node]:
        """Every node that matches. Raises SelectorError, with suggestions, if none does."""
        return selectors.select(self.root, _selector(selector))

    def node(self, target: Target) -> Node:
        """The one node that matches. A node from before an edit stands for the one that now has its path."""
        if isinstance(target, Node) and target.lineage()[0] is self.root:
            return target
        if not isinstance(target, Node):
            return selectors.select_one(self.root, _selector(target))
        if (node := selectors.resolve(self.root, target.path)) is None:
            raise SelectorError(f"{target.path} is no longer there.")
        return node

    def get(self, target: Target) -> Value:
        node = self.node(target)
        if node.value is None and not node.editable:
            inside = ", ".join(child.part for child in node.children[:8])
            ending = ", …" if len(node.children) > 8 else "."
            hint = f" It holds {inside}{ending}" if inside else ""
            raise CalviewError(node.error or f"{node.path} has no value of its own.{hint}")
        return node.value

    # Editing

    def set(self, target: Target, value: Value | bytearray, *, all: bool = False) -> list[Edit]:
        """Change one node, or with `all` every match. Text is read as if it were typed.

        A value that does not fit, or is of another kind than the node's, raises EditError.
        """
        given = bytes(value) if isinstance(value, bytearray | memoryview) else value
        return self._edit("set", self._targets(target, all), lambda node: node.owner.spell(given))

    def set_many(self, assignments: Iterable[tuple[Target, Value]], *, all: bool = False) -> list[Edit]:
        """`set` for each in turn, as one step. Where they do not affect one another, it is far quicker."""
        with self.transaction():
            return self._set_in_halves(list(assignments), all)

    def _set_in_halves(self, assignments: Assignments, every: bool) -> list[Edit]:
        """An edit that fails, or that depends on another, ends up being made by itself."""
        if len(assignments) <= _MOST_SET_IN_TURN:
            return [edit for target, value in assignments for edit in self.set(target, value, all=every)]
        with suppress(CalviewError), self.transaction():
            return self._set_at_once(assignments, every)
        half = len(assignments) // 2
        return self._set_in_halves(assignments[:half], every) + self._set_in_halves(assignments[half:], every)

    def _set_at_once(self, assignments: Assignments, every: bool) -> list[Edit]:
        before, plans = self.content, self._plans_for(assignments, every)
        if are_apart(plans):
            edits, again = self._carry_out("set", plans), self._plans_for(assignments, every)
            if are_fulfilled(plans, again) and are_unaffected(
                plans, again, lambda some: self.decode_afresh(_after(before, some))
            ):
                return edits
        raise EditError("The edits depend on one another.")

    def _plans_for(self, assignments: Assignments, every: bool) -> list[Plan]:
        plans = []
        for target, value in assignments:
            for node in self._targets(target, every):
                # A search forgets what it has decoded. This keeps the way to the node for the next one.
                kept = selectors.resolve(self.root, node.path) or node
                plans.append(Plan(kept, text := kept.owner.spell(value), kept.encode(text)))
                if any(write.is_sole for write in plans[-1].writes):
                    raise EditError("This edit must be made by itself.")
        return plans

    def insert(self, target: Target, entry: str, *, all: bool = False) -> list[Edit]:
        """Add code after an instruction, or `KEY=VALUE` after a pair or a metadata entry or last in a note or a map."""
        return self._edit("insert", self._targets(target, all), lambda _: entry)

    def remove(self, target: Target, *, all: bool = False) -> list[Edit]:
        return self._edit("remove", self._targets(target, all), lambda _: "")

    def _targets(self, target: Target, every: bool) -> list[Node]:
        if isinstance(target, Node):
            return [self.node(target)]
        return (
            self.select(target) if every else [selectors.select_one(self.root, _selector(target), ", or ask for all")]
        )

    def _edit(self, action: Action, nodes: list[Node], text_for: Callable[[Node], str]) -> list[Edit]:
        plans = []
        for node in nodes:
            with _blaming(node.path if len(nodes) > 1 else node.label):
                text = text_for(node)
                plans.append(Plan(node, text, writes := _writes_for(action, node, text)))
            if len(nodes) > 1 and any(write.is_sole for write in writes):
                return self._edit_in_turn(action, nodes, text_for)
        return self._carry_out(action, plans)

    def _carry_out(self, action: Action, plans: Sequence[Plan]) -> list[Edit]:
        with self.transaction() as edits:
            content = _after(self.content, plans)
            if content is not self.content:
                self._become(content)
            made = [self._with_sequels(self._describe(action, *plan), plan.node, plan.writes, edits) for plan in plans]
            edits += made
        return made

    def _edit_in_turn(self, action: Action, nodes: list[Node], text_for: Callable[[Node], str]) -> list[Edit]:
        """From the last, because an instruction is named by its offset."""
        made: list[Edit] = []
        with self.transaction():
            for node in reversed(nodes):
                if (now := counterpart(self.root, node)).aliases != node.aliases:
                    raise EditError(f"{node.path} has been moved by the other edits. Make these one after the other.")
                made += self._edit(action, [now], text_for)
        return made

    def _with_sequels(self, edit: Edit, node: Node, writes: Sequence[Write], pending: list[Edit]) -> Edit:
        """What must follow an edit counts as a part of it, so repeating the edit works it out anew."""
        effects, remarks = list(edit.effects), [*(write.remark for write in writes), edit.remark]
        for path, value in [step for write in writes if write.sequel for step in write.sequel(self.root)]:
            for sequel in self.set(path, value):
                own = [Effect(sequel.path, sequel.old, sequel.new)] if sequel.old != sequel.new else []
                effects += sequel.effects or own
                remarks += [f"{path.rpartition('/')[2]} {sequel.describe()}, {sequel.remark}"] if sequel.remark else []
            pending.clear()
        remarks.append(node.owner.caution if writes else "")
        return edit._replace(effects=tuple(effects), remark="; ".join(filter(None, remarks)))

    def _describe(self, action: Action, node: Node, text: str, writes: Sequence[Write]) -> Edit:
        """`node` and `writes` belong to the tree from before the edit."""
        if any(write.is_sole for write in writes):
            old, effects_of = "" if action == "insert" else node.text.strip(), counterpart(self.root, node.owner)
            return Edit(action, node.path, old, text, tuple(effects_of.effects_since(node.owner)))
        if action != "set":
            return Edit(action, node.path, node.text if action == "remove" else "", text)
        now = follow(self.root, trail_to(node))
        copies = [write.node for write in writes if node.is_view and write.node is not node.owner]
        effects = [Effect(copy.path, copy.text, follow(self.root, trail_to(copy)).text) for copy in copies if copy.size]
        added = (copy for copy in now.stored_in() if selectors.resolve(node.lineage()[0], copy.path) is None)
        effects += (Effect(copy.path, "", copy.text) for copy in added)
        is_same_node = now.text and (now.path == node.path or now.offset == node.offset)
        new = now.exact_text if is_same_node else text
        changed = tuple(effect for effect in effects if effect.old != effect.new)
        return Edit(action, node.path, node.exact_text, new, changed, now.consequence(node))

    def apply(self, splices: Sequence[Splice], edits: Sequence[Edit]) -> None:
        """Make splices that were worked out before, as one step."""
        with self.transaction() as pending:
            self._become(self.content.spliced(splices))
            pending += edits

    @contextmanager
    def transaction(self) -> Iterator[list[Edit]]:
        """Edits made inside are one undo step, and are all taken back if an exception leaves it."""
        if self.read_only:
            raise EditError("The file was opened read-only.")
        outer, before = self._pending, self.content
        edits = self._pending = []
        try:
            yield edits
        except BaseException:
            self._become(before)
            raise
        finally:
            self._pending = outer
        if outer is not None:
            outer += edits
        # Comparing takes as long as all earlier edits together, and only several edits can cancel each other.
        elif self.content is not before and (len(edits) == 1 or Differences(before, self.content)):
            self._history.record(Step(tuple(edits), before, self.content))

    def undo(self) -> Sequence[Edit]:
        """Take back the last step. Returns its edits, or nothing if there is none."""
        self._require_no_transaction("undo")
        step = self._history.undo()
        if step:
            self._become(step.before)
        return step.edits if step else ()

    def redo(self) -> Sequence[Edit]:
        self._require_no_transaction("redo")
        step = self._history.redo()
        if step:
            self._become(step.after)
        return step.edits if step else ()

    def _require_no_transaction(self, verb: str) -> None:
        if self._pending is not None:
            raise EditError(
                f"{verb}() cannot be called inside a transaction. Raise an exception to take its edits back."
            )

    # What has changed

    @property
    def modified(self) -> bool:
        return bool(self.differences())

    @property
    def is_readable(self) -> bool:
        """False once a large file has been rewritten in place. The edits can then only be exported."""
        return not isinstance(self.content.base, LargeFile) or self.content.base.is_intact

    def unsaved_edits(self) -> list[Edit]:
        return self._history.unsaved() if self.modified else []

    def differences(self, source: Source | None = None) -> Differences:
        """Between the saved and the present bytes of the file, or of data unpacked from it."""
        packed = source.packed_in if source else None
        key = packed.path if packed else None
        if key not in self._differences:
            if source is None or packed is None:
                self._differences[key] = Differences(self.saved, self.content)
            else:
                was = self.as_saved(packed) if self.is_changed(packed) else None
                old = was.inner.content if isinstance(was, Packed) and not was.children[0].error else source.content
                self._differences[key] = Differences(old, source.content)
        return self._differences[key]

    def is_changed(self, node: Node) -> bool:
        node = node.owner
        differences = self.differences(node.source)
        if not differences or not any(differences.touch(*span) for span in node.spans):
            return False
        if isinstance(node, Number):
            return any(differences.flipped_bits(at) & node.mask_of_byte(at) for at in range(node.offset, node.end))
        return True

    def as_saved(self, node: Node) -> Node | None:
        """The node of the same path in the saved file."""
        if self._saved_root is None:
            self._saved_root = self._decode(source_of(self.saved, self.context))
        return selectors.resolve(self._saved_root, node.path)

    # Saving

    def save(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write the file atomically, in place or as `path`, which then becomes the document's file.

        Saving in place keeps the original as FILE.orig, or a later build's as FILE.orig.2 and so on. It raises
        ChangedOnDiskError if someone else has written the file. After any failure, file and edits are as they were.
        """
        if path is not None and not self.is_own_file(saving.file_named(path)):
            self.on_disk = saving.save_as(self.content, Path(path), self.path)
            self.name = os.fspath(path)
        elif self.on_disk is None:
            raise SaveError(f"{self.name} is no file yet, so it needs a file name to be saved under.")
        elif self.read_only:
            raise SaveError("The file was opened read-only.")
        elif self.modified:
            self.on_disk = saving.save_in_place(self.content, self.on_disk)
        self.saved = self.content
        self._history.mark_saved()
        self._saved_root = None
        self._differences = {}
        return self.on_disk.path

    def is_own_file(self, path: Path) -> bool:
        if self.path is None or "\0" in str(path):
            return False
        return os.path.realpath(path) == os.path.realpath(self.path) and os.path.exists(path)
