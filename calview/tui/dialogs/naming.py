"""Giving a key a name, a comment and bit fields."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from textual.widgets import Input

from calview.core.errors import CalviewError
from calview.formats.model.image import gpu_of
from calview.formats.model.registers import KeyedValue
from calview.formats.model.settings import settings_of
from calview.gpu.names import Names
from calview.gpu.processors import find_gpu
from calview.gpu.user_config import file_to_save_in
from calview.gpu.user_names import UserName, format_fields, parse_fields, require_usable_name
from calview.gpu.user_saving import forget_name, save_name
from calview.tui.dialogs.dialog import Action, Dialog, TextBody
from calview.tui.drawing.text_layout import Line, cut_start, paragraph

_ALL = "all"


class NameForm(Dialog):
    def __init__(self, node: KeyedValue, named: Callable[[Names, str], None]) -> None:
        self._key = node.register.key if node.register else node.key // node.key_unit
        super().__init__(f"Name the key 0x{self._key:04X}", TextBody(self._lines))
        self._node, self._named, self._names = node, named, settings_of(node).names
        self._gpu = gpu_of(node)
        self._old = self._names.own(self._gpu, self._key)
        old = self._old or UserName(self._key, self._gpu.family if self._gpu else None, node.register_name or "")
        self._name_field = self.add_field("Name", old.name, "MY_KEY")
        self._comment = self.add_field("Comment", old.comment, "what it means, and how you know")
        self._bits = self.add_field("Bit fields", format_fields(old.fields), "COUNT=7:0 ENABLE=8")
        self._family = self.add_field("Family", old.family or _ALL, f"evergreen, gfx6, … or {_ALL}")
        self._failure = ""

    def _lines(self, width: int) -> Iterator[Line]:
        code = self._node.code
        yield (("Its value here is ", "dim"), (f"0x{code:08X} = {code}", "value"))
        path, home = file_to_save_in(self._names), Path(os.path.expanduser("~"))
        shown = "~" / path.relative_to(home) if path.is_relative_to(home) and home.name else path
        yield (("Kept in ", "dim"), (cut_start(str(shown), width - 8), "dim"))
        try:
            fields = "  ".join(f"{field.name}={field.extract(code)}" for field in parse_fields(self._bits.value))
            yield from (
                paragraph(f"✗ {self._failure}", width, "error") if self._failure else paragraph(fields, width, "good")
            )
        except CalviewError as error:
            yield from paragraph(f"✗ {error}", width, "error" if self._failure else "dim")

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self.refuse("")

    def refuse(self, message: str) -> None:
        self._failure = message
        self.update()

    def actions(self) -> Sequence[Action]:
        return [
            Action("enter", "save", self._save),
            Action("tab down", "next field", self.focus_next),
            Action("up", "previous", self.focus_previous),
            *([Action("ctrl+x", "forget the name", self._forget)] if self._old else []),
            Action("escape", "cancel", self.close),
        ]

    def _save(self) -> None:
        name, family = self._name_field.value.strip(), self._family.value.strip()
        if not name:
            raise CalviewError("A name is needed.")
        require_usable_name(name)
        scope = None if family.lower() in ("", _ALL) else find_gpu(family).family
        entry = UserName(self._key, scope, name, self._comment.value.strip(), parse_fields(self._bits.value))
        names = save_name(self._names, entry, replacing=self._old)
        elsewhere = "" if entry.applies_to(self._gpu) else f" It applies to {scope}, which this file is not for."
        self.close(partial(self._named, names, f"0x{self._key:04X} is now {name}.{elsewhere}"))

    def _forget(self) -> None:
        assert self._old is not None
        self.close(
            partial(self._named, forget_name(self._names, self._old), f"Forgot your name for 0x{self._key:04X}.")
        )
