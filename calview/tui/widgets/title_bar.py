"""The line above the panes: the file, what it is, and whether it has changed."""

from collections.abc import Sequence

from calview.api import image_of
from calview.core.text import counted
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image
from calview.tui.drawing.canvas import Canvas
from calview.tui.drawing.text_layout import Line, cut_start, spread
from calview.tui.workspace import Movement, Workspace


class TitleBar(Canvas):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(id="title")
        self._workspace, self._document = workspace, workspace.document
        self._within = ""
        workspace.moved.subscribe(self._follow)
        workspace.reloaded.subscribe(self.redraw)
        workspace.overlays_changed.subscribe(self.redraw)

    def _follow(self, movement: Movement) -> None:
        """Inside a library or a folder, the title says which file and which code object the cursor is in."""
        node, root = self._workspace.node, self._document.root
        code_object = None if isinstance(root, CodeObject) else node.nearest(CodeObject)
        files = (holder for holder in node.lineage()[:-1] if isinstance(holder, Image) and holder.is_member)
        within = "".join(f" › {file.label}" for file in files)
        within += f" › {code_object.target or ''} · {code_object.format}" if code_object else ""
        if within != self._within:
            self._within = within
            self.redraw()

    def draw(self, width: int, height: int) -> Sequence[Line]:
        document, compared_with = self._document, self._workspace.overlays.compared_with
        changes = counted(max(len(document.unsaved_edits()), 1), "change") if document.modified else ""
        remark = self._workspace.overlays.progress or ("read-only" if document.read_only else "")
        state = (f" {changes or remark} ", "changed" if changes else "dim")
        about = image_of(document).format + self._within if self._within else document.root.summary
        other = (f" ≠ {cut_start(compared_with, width // 5)} " if compared_with else "", "accent")
        name = document.root.name if self._workspace.is_folder else document.name.rpartition("/")[2]
        folder = self._workspace.folder_name and f"{cut_start(self._workspace.folder_name, width // 6)} › "
        left = [(" calview  ", "accent"), (folder, "dim"), (cut_start(name, width // 3), "bold")]
        left.append((" ●" if document.modified else "", "changed"))
        return [spread([*left, (f"  {about}", "")], [other, state], width, "bar")]
