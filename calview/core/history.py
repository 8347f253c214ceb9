"""Undo, redo, and the list of what is not yet saved."""

import re
from typing import Literal, NamedTuple

from calview.core.content import Content
from calview.core.text import counted, shorten

Action = Literal["set", "insert", "remove"]
_HEXADECIMAL = re.compile("[0-9a-f]+")
_LONGEST_HEXADECIMAL = 40


class Effect(NamedTuple):
    """One stored copy that a linked edit wrote."""

    path: str
    old: str
    new: str


class Edit(NamedTuple):
    """One thing the user asked for, in terms that can be shown and repeated."""

    action: Action
    path: str
    old: str
    new: str
    effects: tuple[Effect, ...] = ()
    remark: str = ""
    undone: bool = False
    """It was saved, and has been taken back since."""

    def describe(self, width: int = 60) -> str:
        """Such as `3 → 5`, with each value cut to `width`."""
        old, new = _brief(self.old, width), _brief(self.new, width)
        if self.action == "set" and not self.old and self.effects and "\n" in self.new:
            words = "assembled anew"
        elif self.action == "set" and self.old and self.new.endswith(f"\n{self.old}"):
            words = f"added {_brief(self.new.removesuffix(self.old), width)} before {old}"
        elif self.action == "insert":
            words = f"added {new}"
        elif self.action == "remove":
            words = f"removed (was {old})" if old else "removed"
        else:
            words = f"{old or '…'} → {new or 'nothing'}{' (no change)' if self.old == self.new else ''}"
        return f"{words}, taken back" if self.undone else words


def _brief(text: str, width: int) -> str:
    """Of many raw bytes, their count says more than their start."""
    if len(text) > max(width, _LONGEST_HEXADECIMAL) and _HEXADECIMAL.fullmatch(text):
        return f"{text[:8]}… ({counted(len(text) // 2, 'byte')})"
    return shorten(text.strip("\n").replace("\n", " ⏎ "), width)


class Step(NamedTuple):
    edits: tuple[Edit, ...]
    before: Content
    after: Content


class History:
    def __init__(self) -> None:
        self._done: list[Step] = []
        self._undone: list[Step] = []
        self._saved: list[Step] = []

    def record(self, step: Step) -> None:
        self._done.append(step)
        self._undone.clear()

    def undo(self) -> Step | None:
        return _move(self._done, self._undone)

    def redo(self) -> Step | None:
        return _move(self._undone, self._done)

    def mark_saved(self) -> None:
        self._saved = list(self._done)

    def unsaved(self) -> list[Edit]:
        """The way from the saved state to the present one. Repeated edits of one field count once."""
        shared = sum(saved is done for saved, done in zip(self._saved, self._done, strict=False))
        taken_back = [_reversed(edit) for step in self._saved[shared:] for edit in step.edits][::-1]
        edits: list[Edit] = []
        for edit in taken_back + [edit for step in self._done[shared:] for edit in step.edits]:
            last = edits[-1] if edits else None
            is_repeat = last and last.action == edit.action == "set" and last.path == edit.path
            if last and is_repeat and not (edit.effects or last.effects):
                edit = edit._replace(old=edits.pop().old)
                if edit.old == edit.new and edit.old:
                    continue
            edits.append(edit)
        return edits


def _move(source: list[Step], destination: list[Step]) -> Step | None:
    if not source:
        return None
    destination.append(source.pop())
    return destination[-1]


def _reversed(edit: Edit) -> Edit:
    if edit.action != "set":
        return edit._replace(undone=True)
    effects = tuple(Effect(effect.path, effect.new, effect.old) for effect in edit.effects)
    return Edit("set", edit.path, edit.new, edit.old, effects)
