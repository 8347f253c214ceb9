"""The smaller commands: help, the viewer, choosing the GPU, naming, copying and extracting."""

import os
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from calview.core.errors import CalviewError, NoRoomError
from calview.core.node import Node
from calview.core.saving import write_chunks
from calview.core.text import counted, printable, shorten
from calview.formats.registers import KeyedValue
from calview.formats.settings import settings_of
from calview.gpu.names import Names
from calview.gpu.processors import Gpu
from calview.tui.dialogs.dialog import Action, Message
from calview.tui.prompt import Question

if TYPE_CHECKING:
    from calview.tui.screen import Explorer

# Terminals drop longer clipboard sequences.
_MOST_BYTES_COPIED = 32 << 10


class Tools:
    def __init__(self, explorer: "Explorer") -> None:
        self._explorer = explorer
        self._document = explorer.document

    def show_help(self) -> None:
        from calview.tui.dialogs.help import help_lines

        self._explorer.app.push_screen(Message("Keys", partial(help_lines, self._explorer.explorer_app.keymap)))

    def view_text(self) -> None:
        from calview.tui.dialogs.viewer import Viewer

        node = next((node for node in reversed(self._explorer.node.owner.lineage()) if node.is_text), None)
        if node is None:
            raise CalviewError("This is not text. Source, IL text, build options and metadata text are.")
        self._explorer.app.push_screen(Viewer(node.label, str(node.value)))

    # Names

    def choose_gpu(self) -> None:
        from calview.tui.dialogs.gpu_picker import GpuPicker

        self._explorer.app.push_screen(GpuPicker(self._use_gpu))

    def _use_gpu(self, gpu: Gpu | None) -> None:
        settings_of(self._document.root).gpu = gpu
        self._rename(f"Registers are now named {f'for {gpu.label}' if gpu else 'as the file says'}.")

    def name_key(self) -> None:
        from calview.tui.dialogs.naming import NameForm

        node = self._explorer.node.owner.nearest(KeyedValue)
        if node is None:
            raise CalviewError("Only a key or a register can be named. Move to one first.")
        self._explorer.app.push_screen(NameForm(node, self._use_names))

    def _use_names(self, names: Names, message: str) -> None:
        settings_of(self._document.root).names = self._explorer.explorer_app.names = names
        self._rename(message)

    def _rename(self, message: str) -> None:
        self._document.refresh()
        self._explorer.finder.forget()
        self._explorer.reload()
        self._explorer.say(message, "good")

    # Taking things out

    def copy(self) -> None:
        node = self._explorer.node.owner
        texts = {
            "path": node.path,
            "value": str(node.value) if node.is_text else node.text,
            "bytes": node.data.hex(" ") if node.size <= _MOST_BYTES_COPIED else "",
            "offset": f"0x{node.offset:x}" * bool(node.size),
        }
        offered = {what: text for what, text in texts.items() if text}
        choices = [
            Action(what[0] + " y enter" * (what == "path"), what, partial(self.copy_text, text, f"the {what}"))
            for what, text in offered.items()
        ]

        def lines(width: int) -> list[tuple[tuple[str, str], ...]]:
            return [((f"{what[0]}  ", "accent"), (f"{what:<8}", "dim"), (text, "")) for what, text in offered.items()]

        self._explorer.app.push_screen(Message("Copy", lines, choices, "cancel"))

    def copy_text(self, text: str, what: str) -> None:
        """It may be pasted into a terminal, so of its control characters it keeps only line breaks and tabs."""
        safe = re.sub(r"[^\n\t]+", lambda match: printable(match[0]), text.replace("\r\n", "\n"))
        self._explorer.app.copy_to_clipboard(safe)
        self._explorer.say(f"Sent {what} to the terminal's clipboard (OSC 52): {shorten(safe, 60)}", "good")

    def new_file(self, name: str) -> Path:
        if not name.strip():
            raise CalviewError("A file name is needed.")
        path = Path(os.path.expanduser(name.strip()))
        if os.path.lexists(path):
            raise CalviewError(f"{path} exists. Choose another name.")
        return path

    def extract(self, node: Node | None = None) -> None:
        from calview.reports.extraction import FileNames

        chosen = node or self._explorer.node.owner
        if not chosen.size:
            raise CalviewError(f"{chosen.label} has no bytes.")

        def write(name: str) -> None:
            write_chunks(path := self.new_file(name), chosen.source.content.chunks(chosen.offset, chosen.size))
            self._explorer.say(f"Wrote {counted(chosen.size, 'byte')} to {path}.", "good")

        suggestion = FileNames().name_for(chosen)
        self._explorer.ask(Question(f"Write {counted(chosen.size, 'byte')} to", write, suggestion))

    def offer_extraction(self, error: NoRoomError) -> None:
        extract = partial(self._explorer.guarded, lambda: self.extract(self._document.node(error.path)))
        choices = [Action("w enter", "extract the code object", extract)]
        self._explorer.app.push_screen(Message("There is no room for this edit", str(error), choices, "cancel"))
