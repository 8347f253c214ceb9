"""Typing over bytes at the byte cursor."""

from functools import partial
from string import hexdigits

from calview.core.content import Splice
from calview.core.errors import EditError
from calview.core.leaves import parse_hex_bytes
from calview.core.node import Node
from calview.core.selectors import ByteRange
from calview.core.text import counted
from calview.tui.state.edit_preview import Preview, outcome_of
from calview.tui.state.question import Question
from calview.tui.workspace import Shell, Tool, Workspace


def _byte_range(workspace: Workspace, size: int) -> Node:
    cursor = workspace.byte_cursor
    if cursor.offset + size > cursor.whole.size:
        raise EditError(f"There is room for only {counted(cursor.whole.size - cursor.offset, 'byte')} from here.")
    return ByteRange(cursor.whole, cursor.offset, size)


def _write(workspace: Workspace, text: str) -> None:
    data = parse_hex_bytes(text)
    place = _byte_range(workspace, len(data))
    workspace.apply(lambda: workspace.document.set(place, data))
    workspace.show_byte(workspace.byte_cursor.offset)


def ask_bytes(workspace: Workspace, shell: Shell) -> None:
    workspace.require_writable()
    first = _byte_range(workspace, 1)

    def changed(text: str) -> None:
        try:
            data = parse_hex_bytes(text)
            place = _byte_range(workspace, len(data))
            preview = Preview(place, splices=[Splice(place.offset, place.size, data)])
        except EditError as error:
            preview = Preview(first, str(error))
        workspace.preview(preview)
        shell.prompt.tell(*outcome_of(preview))

    write, closed = partial(_write, workspace), partial(workspace.preview, None)
    shell.ask(Question(f"Bytes at 0x{first.offset:x} =", write, first.text, "", changed, None, closed))


def paste_bytes(workspace: Workspace, shell: Shell, text: str) -> None:
    ask_bytes(workspace, shell)
    shell.prompt.type_text(" ".join(text.split()))


class DigitTyping(Tool):
    _is_typing = False

    def take(self, character: str | None) -> bool:
        """Whether the key was a digit. `e` edits, unless digits are being typed."""
        cursor = self.workspace.byte_cursor
        is_digit = character is not None and character in hexdigits and (character != "e" or self._is_typing)
        self._is_typing = is_digit and not self.document.read_only
        if self._is_typing and self.workspace.is_folder:
            self._is_typing = False
            self.shell.perform("open_alone", "type_digit", character)
            return True
        first, cursor.half_typed = cursor.half_typed, ""
        if character and self._is_typing and first:
            _write(self.workspace, first + character)
            self.workspace.show_byte(cursor.offset + 1)
        elif character and self._is_typing:
            cursor.half_typed = character.lower()
        if first or cursor.half_typed:
            self.workspace.previewed()
        return self._is_typing
