"""Edits as a `calview set` command, to repeat them on the next build of a file."""

import base64
import re
import shlex
from collections.abc import Iterator, Sequence

from calview.core.errors import CalviewError
from calview.core.history import Edit
from calview.core.leaves import parse_hex_bytes
from calview.core.node import Node
from calview.core.selectors import resolve
from calview.core.text import encode_text, printable
from calview.formats.model.image import Image
from calview.formats.model.listing import Code
from calview.formats.model.settings import Settings, settings_of

# Linux allows an argument 128 KiB, and all of them together 2 MiB.
_LONGEST_ARGUMENT = 4096


def naming_options(settings: Settings) -> list[str]:
    """What a command needs for the paths of edits to mean the same."""
    options = ["--gpu", settings.gpu.name] if settings.gpu else []
    for file in settings.names.files:
        options.append(f"--names={file}")
    if not settings.names.builtin:
        options.append("--no-builtin-names")
    return options


def set_command(edits: Sequence[Edit], file: str, saved: Node | None, options: Sequence[str] | None = None) -> str:
    """For bash or zsh. Each edit is guarded by what the `saved` tree holds there, so a file that differs is refused."""
    if any(edit.undone for edit in edits):
        raise CalviewError("An insertion or a removal was saved and then undone, and that cannot be put as a command.")
    if options is None:
        options = naming_options(settings_of(saved)) if saved else ()
    lines = [_line("calview", "set", f"./{file}" if file.startswith("-") else file, *options)]
    for edit in reversed({edit.path: edit for edit in reversed(list(_before_any_shift(edits)))}.values()):
        was = resolve(saved, edit.path) if saved else None
        old = edit.old if saved is None else was and was.text
        if old and _is_plain_argument(old):
            lines.append(_line("--expect", f"{_selector(edit)}={old}"))
    lines += (_edit_line(edit, saved) for edit in edits)
    return " \\\n  ".join([*lines, "-o patched"])


def _before_any_shift(edits: Sequence[Edit]) -> Iterator[Edit]:
    """Once code has changed its length, the paths of its instructions are no longer those of the saved file."""
    shifted: set[str] = set()
    for edit in edits:
        if edit.path.rpartition("/")[0] not in shifted:
            yield edit
        shifted.update(effect.path for effect in edit.effects)


def _edit_line(edit: Edit, saved: Node | None) -> str:
    if edit.action == "insert":
        return _line("--insert", _selector(edit), edit.new)
    if edit.action == "remove":
        return _line("--remove", _selector(edit))
    if _is_plain_argument(edit.new):
        return _line(f"{_selector(edit)}={edit.new}")
    node = resolve(saved, edit.path) if saved else None
    is_raw = bool(re.fullmatch("(?:[0-9a-f]{2})+", edit.new))
    is_source = not is_raw and (bool(node.owner.nearest(Code)) if node else not edit.old)
    is_raw &= node is None or isinstance(node.value, bytes) or isinstance(node.owner, Image)
    data = parse_hex_bytes(edit.new) if is_raw else encode_text(edit.new)
    flag = "--asm" if is_source else "--replace"
    # printf is built into the shell, so the limit on arguments does not apply to it.
    return f"{_line(flag, _selector(edit))} <(printf %s {base64.b64encode(data).decode()} | base64 -d)"


def _is_plain_argument(text: str) -> bool:
    return len(text) <= _LONGEST_ARGUMENT and "\0" not in text


def _selector(edit: Edit) -> str:
    return f"/{edit.path}" if edit.path.startswith("-") else edit.path


def _line(*words: str) -> str:
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    """A command is pasted into terminals, so it never holds a control character itself."""
    if printable(word) == word:
        return shlex.quote(word)
    return "$'" + "".join(map(_escaped, encode_text(word))) + "'"


def _escaped(byte: int) -> str:
    is_plain = 0x20 <= byte < 0x7F and byte not in b"\\'!"
    return chr(byte) if is_plain else {9: "\\t", 10: "\\n"}.get(byte, f"\\x{byte:02x}")
