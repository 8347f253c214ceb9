"""Edits as a `calview set` command, to repeat them on the next build of a file."""

import shlex
from collections.abc import Sequence

from calview.core.errors import CalviewError
from calview.core.history import Edit
from calview.core.node import Node
from calview.core.selectors import resolve
from calview.core.text import printable


def set_command(edits: Sequence[Edit], file: str, saved: Node | None, options: Sequence[str] = ()) -> str:
    """Each edit is guarded by what the `saved` tree holds there, so the command refuses a file that differs."""
    if any(edit.undone for edit in edits):
        raise CalviewError("An insertion or a removal was saved and then undone, and that cannot be put as a command.")
    lines = [["calview", "set", f"./{file}" if file.startswith("-") else file, *options]]
    for edit in reversed({edit.path: edit for edit in reversed(edits)}.values()):
        was = resolve(saved, edit.path) if saved else None
        old = edit.old if saved is None else was.text if was else ""
        if old:
            lines.append(["--expect", f"{_selector(edit)}={old}"])
    for edit in edits:
        words = {
            "set": [f"{_selector(edit)}={edit.new}"],
            "insert": ["--insert", _selector(edit), edit.new],
            "remove": ["--remove", _selector(edit)],
        }
        lines.append(words[edit.action])
    lines.append(["-o", "patched"])
    return " \\\n  ".join(" ".join(map(_quote, words)) for words in lines)


def _selector(edit: Edit) -> str:
    return f"/{edit.path}" if edit.path.startswith("-") else edit.path


def _quote(word: str) -> str:
    """A command is pasted into terminals, so it never holds a control character itself."""
    if printable(word) == word:
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in word.encode("utf-8", "surrogateescape")) + "'"
