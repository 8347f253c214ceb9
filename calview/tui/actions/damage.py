"""Noticing damage without being asked, since it may lie in a node that is folded."""

from collections.abc import Iterator
from functools import partial

from calview.core.node import Node
from calview.core.storage import LARGE_FILE
from calview.core.text import counted
from calview.core.walking import walk
from calview.formats.model.code_object import CodeObject
from calview.reports.check.structure import is_worth_entering
from calview.tui.jobs import Job
from calview.tui.workspace import Tool, Workspace


class DamageWatch(Tool):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._job: Job[Node] | None = None
        workspace.edited.subscribe(lambda _: self.scan(tell=False))

    def scan(self, *, tell: bool = True) -> None:
        if self._job:
            self._job.stop()
        self._job = Job(self._damaged(), partial(self._mark, tell))
        self.shell.run_job(self._job, waited_for=False)

    def _damaged(self) -> Iterator[Node | None]:
        """In a large file only the outermost parts are looked at. The problems list reads the rest."""
        root = self.document.root
        deepest = 2 if root.size > LARGE_FILE and not isinstance(root, CodeObject) else 64
        for node in walk(root, lambda node: is_worth_entering(node) and len(node.lineage()) <= deepest):
            yield node if node.error else None

    def _mark(self, tell: bool) -> None:
        if self._job is None or self._job.is_running:
            return
        workspace, nodes = self.workspace, self._job.found
        paths = {holder.path for node in nodes for holder in node.lineage()}
        if paths != workspace.overlays.damaged:
            workspace.overlays.damaged = paths
            workspace.overlays_changed()
        if nodes and tell:
            key = workspace.key_of("problems")
            self.shell.say(f"Damaged in {counted(len(nodes), 'place')}; {key} lists them. {nodes[0].error}", "error")
