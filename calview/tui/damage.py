"""Noticing damage without being asked, since it may lie in a node that is folded."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from calview.core.node import Node
from calview.core.storage import LARGE_FILE
from calview.core.text import counted
from calview.core.walking import walk
from calview.formats.image import CodeObject
from calview.reports.check.structure import is_worth_entering
from calview.tui.jobs import Job

if TYPE_CHECKING:
    from calview.tui.screen import Explorer


class DamageWatch:
    def __init__(self, explorer: "Explorer") -> None:
        self._explorer = explorer
        self._job: Job[Node] | None = None

    def scan(self, *, tell: bool) -> None:
        if self._job:
            self._job.stop()
        self._job = Job(self._damaged(), partial(self._mark, tell))
        self._job.start(self._explorer, waited_for=False)

    def _damaged(self) -> Iterator[Node | None]:
        """In a large file only the outermost parts are looked at. The problems list reads the rest."""
        root = self._explorer.document.root
        deepest = 2 if root.size > LARGE_FILE and not isinstance(root, CodeObject) else 64
        for node in walk(root, lambda node: is_worth_entering(node) and len(node.lineage()) <= deepest):
            yield node if node.error else None

    def _mark(self, tell: bool) -> None:
        if self._job is None or self._job.is_running:
            return
        explorer, nodes = self._explorer, self._job.found
        paths = {holder.path for node in nodes for holder in node.lineage()}
        if paths != explorer.marks.damaged:
            explorer.marks.damaged = paths
            explorer.restyle()
        if nodes and tell:
            key = explorer.explorer_app.keymap.key_of("problems")
            explorer.say(f"Damaged in {counted(len(nodes), 'place')}; {key} lists them. {nodes[0].error}", "error")
