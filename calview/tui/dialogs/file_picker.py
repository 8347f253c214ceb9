"""Choosing a file: by walking through folders, or by typing its path."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from calview.core.storage import reason
from calview.demo import DEMOS
from calview.tui.dialogs.dialog import Action
from calview.tui.dialogs.lists import ListDialog
from calview.tui.drawing.text_layout import Piece, cut_start, spread


class Candidate(NamedTuple):
    name: str
    path: str
    is_folder: bool


class FilePicker(ListDialog[Candidate]):
    verb = "open"
    filters_as_typed = True
    has_footnote = True

    def __init__(
        self,
        heading: str,
        load: Callable[[str], Callable[[], object]],
        cancelled: Callable[[], object] | None = None,
        *,
        offers_demos: bool = True,
        offers_folders: bool = False,
    ) -> None:
        """`load` opens a file, or raises. What it returns is called once the dialog has closed."""
        super().__init__(heading, field="Path")
        self._load, self._cancelled, self._offers_demos = load, cancelled, offers_demos
        self._offers_folders = offers_folders
        self._trouble = self._failure = ""
        self._listing = lru_cache(maxsize=1)(self._list)

    def _list(self, folder: str) -> list[Candidate]:
        self._trouble = ""
        try:
            with os.scandir(os.path.expanduser(folder) or ".") as entries:
                found = [Candidate(entry.name, folder + entry.name, os.path.isdir(entry)) for entry in entries]
        except (OSError, ValueError) as error:
            self._trouble, found = f"Cannot read {folder}: {reason(error)}.", []
        found.sort(key=lambda candidate: (not candidate.is_folder, candidate.name.lower()))
        demos = [Candidate(name, name, False) for name in DEMOS if self._offers_demos and not folder]
        return ([Candidate("..", os.path.normpath(folder + ".."), True)] if not self._trouble else []) + found + demos

    def all_items(self) -> Sequence[Candidate]:
        folder, slash, _ = self.filter.value.rpartition("/")
        self.body.detail = cut_start(os.path.abspath(os.path.expanduser(folder + slash)), 50)
        return self._listing(folder + slash)

    def kept(self, items: Sequence[Candidate]) -> Sequence[Candidate]:
        typed = self.filter.value.rpartition("/")[2]
        visible = (
            item for item in items if item.name == ".." or not item.name.startswith(".") or typed.startswith(".")
        )
        return sorted(
            (item for item in visible if typed.lower() in item.name.lower()), key=lambda item: item.name != typed
        )

    def line(self, item: Candidate, width: int) -> Sequence[Piece]:
        if item.is_folder:
            return [(f"{item.name}/", "value")]
        try:
            detail = "built in" if item.path in DEMOS else f"{os.path.getsize(os.path.expanduser(item.path)):,} bytes"
        except OSError:
            detail = ""
        return spread([(item.name, "")], [(f" {detail}", "dim")], width)

    def footnote(self, item: Candidate) -> str:
        failure, self._failure = self._failure, ""
        return failure or (
            DEMOS[item.path].notice if item.path in DEMOS else "Type to narrow the list, or type a path."
        )

    def when_empty(self) -> str:
        return self._trouble or super().when_empty()

    def refuse(self, message: str) -> None:
        self._failure = f"✗ {message}"
        self.update()

    def choose(self, item: Candidate) -> None:
        if item.is_folder:
            self.filter.value = "" if item.path == "." else item.path.rstrip("/") + "/"
            self.filter.cursor_position = len(self.filter.value)
            self.refill(rewind=True)
        else:
            self.close(self._load(os.path.expanduser(item.path)))

    def _open_folder(self) -> None:
        """The one whose files are listed."""
        folder, slash, _ = self.filter.value.rpartition("/")
        self.close(self._load(os.path.expanduser(folder + slash) or os.curdir))

    def actions(self) -> Sequence[Action]:
        whole = [Action("ctrl+o", "open this whole folder", self._open_folder)] if self._offers_folders else []
        return [
            Action("enter tab", self.verb, self._accept),
            *whole,
            Action("escape", "cancel", lambda: self.close(self._cancelled)),
        ]
