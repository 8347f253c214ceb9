"""A line of text being typed, with readline's usual keys.

Textual's Input answers a key through several messages and a frame of its own, which alone costs more than a keystroke
with its live preview may. Dialogs, which are in no such hurry, use Input.
"""

import re


class TypedLine:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self.cursor = len(text)
        self.is_selected = bool(text)
        """All of it, so that typing replaces it."""

    def insert(self, text: str) -> None:
        self._replace(self.cursor, self.cursor, text)

    def _replace(self, start: int, end: int, text: str = "") -> None:
        start, end = (0, len(self.text)) if self.is_selected else (start, end)
        self.text = self.text[:start] + text + self.text[end:]
        self.move_to(start + len(text))

    def move_to(self, position: int) -> None:
        self.cursor, self.is_selected = max(min(position, len(self.text)), 0), False

    def press(self, key: str) -> bool:
        """False for a key that means nothing here."""
        cursor, end = self.cursor, len(self.text)
        word_start = len(re.sub(r"\w*\W*$", "", self.text[:cursor], count=1))
        word_end = end - len(re.sub(r"^\W*\w*", "", self.text[cursor:], count=1))
        moves = {"left": cursor - 1, "right": cursor + 1, "ctrl+left": word_start, "ctrl+right": word_end}
        moves |= {"home": 0, "ctrl+a": 0, "end": end, "ctrl+e": end}
        cuts = {"backspace": cursor - 1, "delete": cursor + 1, "ctrl+d": cursor + 1}
        cuts |= {"ctrl+w": word_start, "ctrl+u": 0, "ctrl+k": end}
        if key in moves:
            self.move_to(moves[key])
        elif key in cuts:
            self._replace(max(min(cuts[key], cursor), 0), max(cuts[key], cursor))
        return key in moves or key in cuts
