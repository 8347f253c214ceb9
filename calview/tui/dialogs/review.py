"""The changes, shown before they are saved."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from calview.core.backups import original_of
from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.history import Edit
from calview.core.paths import shared_parts
from calview.core.saving import file_named
from calview.core.text import counted
from calview.reports.check import Finding
from calview.tui.dialogs.dialog import Action, Dialog, TextBody
from calview.tui.drawing.text_layout import Line, paragraph, short_path, width_of

_MOST_LISTED = 500


def _change_lines(path: str, change: str, width: int, indent: str, role: str) -> Iterator[Line]:
    """On one line if both fit, since neither may be cut: the path says where, and the change says what."""
    path = short_path(path, max(width * 3 // 2, 160))
    if width_of(f"{indent}{path}  {change}") <= width:
        yield ((f"{indent}{path}  ", "dim" if indent else ""), (change, role))
    else:
        yield from paragraph(path, width, "dim" if indent else "", indent=len(indent))
        yield from paragraph(change, width, role, indent=len(indent) + 4)


def edit_lines(edits: Sequence[Edit], width: int) -> Iterator[Line]:
    for edit in edits[:_MOST_LISTED]:
        yield from _change_lines(edit.path, edit.describe(2 * width), width, "", "changed")
        for effect in edit.effects:
            # The part that a copy shares with the edit's own path has just been shown.
            rest = "/".join(effect.path.split("/")[shared_parts(edit.path, effect.path) :])
            yield from _change_lines(rest, f"{effect.old or 'none'} → {effect.new or 'none'}", width, "  ", "dim")
        if edit.remark:
            yield from paragraph(edit.remark, width, "dim", indent=2)
    if len(edits) > _MOST_LISTED:
        yield ((f"and {len(edits) - _MOST_LISTED:,} more", "dim"),)


class Review(Dialog):
    """Enter saves exactly the user's edits. Findings are shown, and never stand in the way."""

    def __init__(
        self,
        document: Document,
        findings: Sequence[Finding],
        save: Callable[["Review", Path | None], None],
        export: Callable[[], None],
        ask_name: bool,
    ) -> None:
        super().__init__("Save", TextBody(self._lines))
        self._document, self._findings = document, findings
        self._save, self._export = save, export
        self._failure = ""
        self._warned_of: Path | None = None
        own = Path(document.name.replace(":", "-") + ".elf" if document.path is None else document.name)
        self._name_field = self.add_field(
            "Save as", str(own.with_stem(f"{own.stem}-patched") if document.path else own)
        )
        self._fields[0].display = self._asks_name = ask_name or document.path is None or document.read_only

    def _lines(self, width: int) -> Iterable[Line]:
        document = self._document
        if self._failure:
            yield from paragraph(f"✗ {self._failure}", width, "error")
        if not document.is_readable:
            text = "✗ The file was rewritten on disk and its old bytes are gone, so the edits can only be exported."
            yield from paragraph(text, width, "error")
            yield from edit_lines(document.unsaved_edits(), width)
            return
        ranges = document.differences().ranges
        growth = document.content.size - document.saved.size
        verb = "grows" if growth > 0 else "shrinks"
        size = f"; the file {verb} by {counted(abs(growth), 'byte')}" if growth else ""
        written = (
            f"{counted(sum(one.size for one in ranges), 'byte')} changed{size}." if ranges else "Nothing has changed."
        )
        if not self._asks_name and document.path and not os.path.lexists(original := original_of(document.path)):
            written += f" The original is kept as {original.name}."
        yield from paragraph(written, width, "dim")
        for finding in self._findings:
            role = {"note": "dim", "warning": "changed", "error": "error"}[finding.severity]
            yield from paragraph(f"! {finding.severity.capitalize()}: {finding.message}", width, role)
        yield ()
        yield from edit_lines(document.unsaved_edits(), width)

    def actions(self) -> Sequence[Action]:
        save, cancel = Action("enter ctrl+s", "save", self._accept), Action("escape", "cancel", self.close)
        if self._asks_name:
            return [save, Action("ctrl+x", "export the edits", lambda: self.close(self._export)), cancel]
        export = Action("X", "export the edits", lambda: self.close(self._export))
        return [save, Action("S", "another name", self.ask_name), export, cancel._replace(keys="escape q n")]

    def _accept(self) -> None:
        if not self._asks_name:
            self._save(self, None)
            return
        if not self._name_field.value.strip():
            raise CalviewError("A file name is needed.")
        path = file_named(os.path.expanduser(self._name_field.value.strip()))
        if os.path.isfile(path) and not self._document.is_own_file(path) and path != self._warned_of:
            self._warned_of = path
            raise CalviewError(f"{path} exists. Press Enter again to replace it.")
        self._save(self, path)

    def ask_name(self) -> None:
        self._fields[0].display = self._asks_name = True
        self.set_focus(self._name_field)
        self._name_field.select_all()
        self.update()

    def refuse(self, message: str) -> None:
        self._failure = message
        self.body.top = 0
        self.ask_name()
