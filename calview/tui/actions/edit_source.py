"""Editing a kernel's source text in the user's own editor."""

import os
import shlex
import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from calview.core.errors import CalviewError, SourceError
from calview.core.history import Edit
from calview.core.selectors import resolve
from calview.core.storage import reason
from calview.core.text import encode_text
from calview.formats.model.listing import Code, InstructionNode
from calview.reports.listings import code_near
from calview.reports.source_text import assemble_into, read_source, source_of
from calview.tui.dialogs.source_mistake import SourceMistake
from calview.tui.workspace import Tool, Workspace

_TAKE_A_LINE = ("vi", "vim", "nvim", "nano", "pico", "emacs", "emacsclient", "micro", "joe", "kak", "mcedit")


class _Draft(NamedTuple):
    file: Path
    original: str
    line: int = 0


def _command_for(draft: _Draft) -> Iterable[str]:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    try:
        words = shlex.split(editor, posix=os.name != "nt") or ["vi"]
    except ValueError as error:
        raise CalviewError(f"The editor's command cannot be read: {error}.") from None
    place = [f"+{draft.line}"] if draft.line and Path(words[0]).name in _TAKE_A_LINE else []
    return [*words, *place, str(draft.file)]


class SourceEditor(Tool):
    """A text that could not be assembled stays in its file, and is what the editor opens next time."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._drafts: dict[str, _Draft] = {}

    def edit(self) -> None:
        self.workspace.require_writable()
        code = code_near(self.workspace.node)
        original, draft = source_of(code), self._drafts.get(code.path)
        if draft is None or draft.original != original or not draft.file.exists():
            draft = self._drafts[code.path] = _Draft(_file_with(original), original, self._cursor_line(code))
        if status := self.shell.run_in_terminal(list(_command_for(draft))):
            raise CalviewError(f"The editor ended with status {status}, so nothing was changed. {self._kept(draft)}")
        text = read_source(draft.file)
        try:
            edits = self.workspace.apply(partial(assemble_into, self.document, text, [code], needs_names=False))
        except CalviewError as error:
            self._drafts[code.path] = draft._replace(line=error.line if isinstance(error, SourceError) else 0)
            again, discard = partial(self.shell.perform, "edit_source"), partial(self._discard, code)
            self.shell.show_dialog(SourceMistake(error, text, self._kept(draft), again, discard))
            return
        self._discard(code)
        if edits:
            self._show_first_change(edits)
        else:
            self.shell.say("The code is as it was.")

    def _cursor_line(self, code: Code) -> int:
        """In the text of `source_of`, which starts with a comment and a name."""
        row = self.workspace.node.owner.nearest(InstructionNode)
        starts = (line.start for line in code.source_lines()) if row else ()
        return next((n for n, start in enumerate(starts, 3) if row and start == row.offset - code.offset), 0)

    def _show_first_change(self, edits: Sequence[Edit]) -> None:
        places = (resolve(self.document.root, effect.path) for effect in edits[0].effects[:1])
        if isinstance(row := next(places, None), InstructionNode):
            self.workspace.show(row)

    def _kept(self, draft: _Draft) -> str:
        return f"Your text is kept in {draft.file}, and {self.workspace.key_of('edit_source')} opens it again."

    def _discard(self, code: Code) -> None:
        self._drafts.pop(code.path).file.unlink(missing_ok=True)


def _file_with(text: str) -> Path:
    try:
        with tempfile.NamedTemporaryFile(prefix="calview-", suffix=".s", delete=False) as file:
            file.write(encode_text(text))
    except OSError as error:
        raise CalviewError(f"Cannot write a file for the editor: {reason(error)}.") from None
    return Path(file.name)
