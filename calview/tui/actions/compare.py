"""Marking what differs from a second file, and stepping through it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import itemgetter
from typing import TYPE_CHECKING

from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.numbers import Number
from calview.core.selectors import resolve
from calview.core.text import counted
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import kernel_name_of
from calview.formats.model.kernel import Kernel
from calview.formats.model.listing import InstructionNode
from calview.formats.model.pairs import PairGroup
from calview.reports.diff import Change, compare, compare_parts, selected_pairs
from calview.reports.diff.selection import selector_for
from calview.reports.listings import code_near
from calview.tui.jobs import Job
from calview.tui.state.folding import Place
from calview.tui.workspace import Edited, Tool, Workspace

if TYPE_CHECKING:
    from calview.reports.diff.kernel.choosing import Candidate

_MOST_DIFFERENCES = 20_000


class Comparison(Tool):
    """The second file is the old one, and the open file the new."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        workspace.edited.subscribe(self._renew)
        workspace.cancelled.subscribe(self.stop)
        self._other: Document | None = None
        self._job: Job[Change] | None = None
        self._marked = 0
        self._order: dict[str, Place] = {}
        """Where each marked path is in the tree."""
        self._is_quiet = False
        self._selector = ""
        """Of the part that is compared, unless all is."""

    def ask(self, part: Node | None = None) -> None:
        from calview.tui.dialogs.file_picker import FilePicker

        def load(name: str) -> Callable[[], None]:
            other = self.workspace.open_file(name)
            return partial(self.start, other, selector_for(part, other.root) if part else "")

        self.shell.show_dialog(FilePicker(f"Compare {part.label} with" if part else "Compare with", load))

    def narrow(self) -> None:
        """To the part at the cursor. Within the part that is compared already, back to the whole file."""
        part = _part_at(self.workspace.node)
        if self._other is None:
            self.ask(part)
            return
        own = self._selector.rpartition("=")[2]
        is_same = bool(own) and resolve(self.document.root, own) is not None and own == part.path
        self.start(self._other, "" if is_same else selector_for(part, self._other.root))

    def start(self, other: Document, selector: str = "") -> None:
        self._other, self._selector = other, selector
        part = self.document.node(selector.rpartition("=")[2]).name if selector else ""
        self.workspace.overlays.compared_with = f"{other.root.name} ({part})" if part else other.root.name
        self._compare(quietly=False)

    def _renew(self, edited: Edited) -> None:
        if self._other:
            self._compare(quietly=True)

    def _compare(self, *, quietly: bool) -> None:
        self.stop()
        overlays = self.workspace.overlays
        overlays.differences, overlays.above_differences = {}, set()
        self._marked, self._is_quiet, self._order = 0, quietly, {}
        self._job = Job(self.changes(self.document.decode_afresh()), self._progressed)
        self.shell.run_job(self._job)

    def changes(self, root: Node) -> Iterator[Change | None]:
        """None stands for a pause in which nothing was found."""

        count, other = 0, self._require_other().decode_afresh()
        for change in (
            compare_parts(selected_pairs(other, root, self._selector)) if self._selector else compare(other, root)
        ):
            yield change
            if (count := count + (change is not None)) >= _MOST_DIFFERENCES:
                raise CalviewError(f"Only the first {count:,} differences are shown: calview diff lists them all.")

    def _require_other(self) -> Document:
        if self._other is None:
            key = self.workspace.key_of("compare")
            raise CalviewError(f"No second file is open. Press {key} to choose one.")
        return self._other

    def show_list(self) -> None:
        from calview.tui.dialogs.differences import DifferenceList

        export = partial(
            self.shell.perform, "export_patch", self._require_other(), self._selector.rpartition("=")[2] or "/"
        )
        name = self.workspace.overlays.compared_with
        self.shell.show_dialog(
            DifferenceList(self.document, self.workspace.visit, name, self.changes, self._place_of, export)
        )

    def stop(self) -> None:
        if self._job:
            self._job.stop()

    def _place_of(self, change: Change) -> str:
        """What was removed, or has no node of its own, is marked on the node that holds it."""
        path = change.path.partition("/@")[0]
        while change.kind == "removed" and path and resolve(self.document.root, path) is None:
            path = path.rpartition("/")[0]
        return path

    def _kernel_around(self, path: str) -> str:
        """A kernel's parts lie elsewhere in the tree, and its own row must show that one of them differs."""
        node = resolve(self.document.root, path)
        name, holder = node and kernel_name_of(node), node and node.nearest(CodeObject)
        kernels = holder.child("kernels") if holder else None
        kernel = kernels.child(name) if kernels and name else None
        return kernel.path if kernel else ""

    def _progressed(self) -> None:
        assert self._job is not None and self._other is not None
        job, overlays = self._job, self.workspace.overlays
        kernel_around = cache(self._kernel_around)
        for change in job.found[self._marked :]:
            path = self._place_of(change)
            overlays.differences.setdefault(path, []).append(_describe(change))
            if path not in self._order:
                self._order[path] = _tree_place(_nearest_node(self.document.root, path))
            for above in (path.rpartition("/")[0], kernel_around(change.within or path)):
                while above:
                    overlays.above_differences.add(above)
                    above = above.rpartition("/")[0]
        self._marked = len(job.found)
        self.workspace.overlays_changed()
        if self._is_quiet:
            return
        key_of = self.workspace.key_of
        within = f" in {self._selector.rpartition('=')[2].rpartition('/')[2]}" if self._selector else ""
        state = " or more" if job.was_stopped else ""
        if job.is_running:
            state = " so far; Esc stops"
        steps = (
            f" {key_of('next_difference')} steps through them, {key_of('differences')} lists them." if job.found else ""
        )
        if any(change.subject == "code" for change in job.found):
            steps = f"{steps[:-1]}, {key_of('side_by_side')} shows a kernel side by side."
        found = f"{counted(len(job.found), 'difference')} from {self._other.name}{within}{state}.{steps}"
        self.shell.say(job.failure or found, "error" if job.failure else "")

    def step(self, direction: int) -> None:
        """From the cursor, in the order of the tree. On the code screen, within its listing."""
        self._require_other()
        scope, here = self.shell.scope, self._cursor_place()
        top = _tree_place(scope) if scope else ()
        places = sorted((place, path) for path, place in self._order.items() if place[: len(top)] == top)
        if not places:
            raise CalviewError(f"No difference has been found{' in this code' if scope else ''}.")
        self._is_quiet = True
        after, before = (bisect(places, here, key=itemgetter(0)) for bisect in (bisect_right, bisect_left))
        index = (after if direction > 0 else before - 1) % len(places)
        self.workspace.go_to_path(path := places[index][1])
        changes = "; ".join(self.workspace.overlays.differences[path][:8])
        self.shell.say(f"≠ place {index + 1} of {len(places):,} · {changes}")

    def _cursor_place(self) -> Place:
        """A kernel stands for its code where nothing else of it is marked, and a link for what it leads to."""
        node = self.workspace.node.owner
        own = _tree_place(node)
        is_marked = any(place[: len(own)] == own for place in self._order.values())
        if isinstance(node, Kernel) and node.code and not is_marked:
            return _tree_place(node.code) if node.code.path in self.workspace.overlays.above_differences else own
        return own

    # Side by side

    def show_code(self) -> None:
        """Against its twin in the second file or, where there is none, against a kernel that the user chooses."""
        from calview.reports.diff.kernel.choosing import candidate_for, twin_of

        def show() -> None:
            own, other = candidate_for(self.document.name, code_near(self.workspace.node)), self._other
            is_another = other is not None and (other.name != self.document.name or self.document.modified)
            if other and is_another and (twin := twin_of(own, other.name, other.root)):
                self._show_pair(own, twin)
            else:
                self._choose_kernel(own)

        self.shell.patiently("Looking for the kernel…", show)

    def _choose_kernel(self, own: "Candidate") -> None:
        from calview.tui.dialogs.dialog import Action
        from calview.tui.dialogs.file_picker import FilePicker
        from calview.tui.dialogs.other_kernel import OtherKernelList

        def start(other: Document) -> None:
            self.start(other)
            self.shell.perform("side_by_side")

        picker = partial(FilePicker, "Compare with", lambda name: partial(start, self.workspace.open_file(name)))
        other_file = Action(self.workspace.key_of("compare"), "another file", lambda: self.shell.show_dialog(picker()))
        show = partial(self._show_pair, own)
        self.shell.show_dialog(OtherKernelList(own, self._other or self.document, show, other_file))

    def _show_pair(self, own: "Candidate", other: "Candidate") -> None:
        from calview.tui.dialogs.side_by_side import SideBySide

        row = self.workspace.node.owner.nearest(InstructionNode)
        offset = row.offset - own.code.offset if row else None
        choose = partial(self._choose_kernel, own)
        self.shell.show_dialog(SideBySide((other, own), offset, self.workspace.keymap, self.workspace.visit, choose))


def _nearest_node(root: Node, path: str) -> Node:
    while (node := resolve(root, path)) is None:
        path = path.rpartition("/")[0]
    return node


def _tree_place(node: Node) -> Place:
    return tuple(ancestor.index for ancestor in node.lineage()[1:])


def _part_at(node: Node) -> Node:
    """A value alone is little to compare, so it stands for the list that it is in."""
    while node.parent and node.parent.parent and (node.is_leaf or isinstance(node, Number | PairGroup)):
        node = node.parent
    return node.owner


def _describe(change: Change) -> str:
    return f"{change.name or change.path.rpartition('/')[2]} {change.describe()}"
