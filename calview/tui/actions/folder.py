"""Exploring a folder: filling the tree in, and opening one of its files on its own so that it can be edited."""

import time
from collections.abc import Callable
from functools import partial

from calview.core.content import Content
from calview.core.errors import CalviewError
from calview.core.text import counted
from calview.formats.model.settings import settings_of
from calview.reports.check.findings import Finding
from calview.reports.folder import Folder, file_of
from calview.tui.jobs import Job
from calview.tui.keymap import SECTIONS
from calview.tui.workspace import Tool, Visit, Workspace

# Making the tree anew takes at most this share of the time, and happens at most this often.
_RELOAD_SHARE, _SECONDS_BETWEEN_RELOADS = 0.1, 0.2


class FolderScan(Tool):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        assert isinstance(self.document, Folder)
        self._folder = self.document
        self._next_reload = 0.0
        self._tree_screen = workspace.shell

    def start(self) -> None:
        self.shell.run_job(Job(self._folder.scanning(), self._progressed), waited_for=False)

    def _progressed(self) -> None:
        folder, start = self._folder, time.monotonic()
        if folder.is_scanning and start < self._next_reload:
            return
        self.workspace.overlays.progress = (
            f"scanning, {counted(folder.files_seen, 'file')} read…" if folder.is_scanning else ""
        )
        # The code screen would study its kernel again for each new tree.
        if self.shell is self._tree_screen or not folder.is_scanning:
            self.catch_up()
        self.workspace.overlays_changed()
        self._next_reload = start + max((time.monotonic() - start) / _RELOAD_SHARE, _SECONDS_BETWEEN_RELOADS)
        if not (folder.is_scanning or folder.files):
            self.shell.say(f"No AMD GPU file was found among {counted(folder.files_seen, 'file')} here.", "changed")

    def catch_up(self) -> None:
        if self._folder.catch_up():
            self.workspace.reload()

    def open_alone(self, command: str, *details: object) -> None:
        """Open the file at the cursor, with the cursor where it is, and there do what was asked for."""
        workspace = self.workspace
        if is_edit := any(command == one.id for one in SECTIONS["Edit"]):
            workspace.require_writable()
        if command == "mend":
            details = (self._go_to_finding(*details),)
        file = file_of(workspace.node)
        if file is None or file.error:
            raise CalviewError((file and file.error) or "This is for one file. Move to a file first, or into one.")
        inner = self._workspace_for(file.listed.name)
        image_depth, on_disk = len(file.lineage()), inner.document.on_disk
        is_inside = len(workspace.place) + self.shell.is_in_bytes > image_depth
        if is_inside:
            inner.adopt_view(workspace, image_depth)
        steps: list[Callable[[], object]] = []
        if is_inside and not (on_disk and on_disk.stamp == file.stamp):
            warning = f"{file.label} has changed on disk, so nothing was done. This is how it is now."
            steps.append(lambda: inner.shell.say(warning, "changed"))
        elif is_inside or details or not is_edit:
            rebased = [_within(detail, f"{file.path}/file") for detail in details]
            steps += [*self._same_pane(inner), lambda: inner.shell.perform(command, *rebased)]
        if self.shell is not self._tree_screen:
            self.shell.perform("code")
        workspace.cancelled()
        ended = partial(self._return, inner, inner.document.saved, file.path, file.listed.name)
        workspace.entered(Visit(inner, is_inside, steps, ended))

    def _go_to_finding(self, given: object = None) -> Finding:
        finding = given if isinstance(given, Finding) else None
        here, mendable = self.workspace.node.owner.path, self.workspace.overlays.mendable
        if (finding := finding or min(mendable, key=lambda one: one.path != here, default=None)) is None:
            raise CalviewError("There is nothing here that calview can mend.")
        self.workspace.go_to_path(finding.path)
        return finding

    def _workspace_for(self, name: str) -> Workspace:
        workspace = self.workspace
        document = workspace.open_file(name)
        settings_of(document.root).gpu = settings_of(self._folder.root).gpu
        document.refresh()
        inner = Workspace(document, workspace.keymap, workspace.open_file)
        inner.folder_name = self._folder.root.name
        return inner

    def _same_pane(self, inner: Workspace) -> list[Callable[[], object]]:
        if self.shell.is_in_bytes:
            offset = self.workspace.byte_cursor.offset
            return [lambda: inner.shell.enter_bytes(), lambda: inner.show_byte(offset)]
        return [] if self.shell is self._tree_screen else [lambda: inner.shell.perform("code")]

    def _return(self, inner: Workspace, opened_as: Content, path: str, name: str) -> None:
        """To the node that the cursor was on in the file, as the file now is on disk."""
        workspace = self.workspace
        settings_of(self._folder.root).names = settings_of(inner.document.root).names
        for written in {name, inner.document.name}:
            self._folder.look_again(written)
        self._folder.refresh()
        workspace.renamed()
        workspace.reload()
        workspace.go_to_path(f"{path}/file/{inner.node.path}")
        if inner.document.saved is not opened_as:
            self.shell.say(f"Saved {inner.document.name}.", "good")
        self.start()


def _within(detail: object, image_path: str) -> object:
    """A finding's paths count from the folder."""
    if not isinstance(detail, Finding):
        return detail
    mend = tuple((path.removeprefix(image_path).lstrip("/"), value) for path, value in detail.mend)
    return detail._replace(path=detail.path.removeprefix(image_path).lstrip("/") or "/", mend=mend)
