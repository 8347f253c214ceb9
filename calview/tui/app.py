"""The application: which file is open, the theme and the command palette."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from typing import Any

from textual.app import SystemCommand
from textual.reactive import Initialize, Reactive
from textual.screen import Screen
from textual.theme import BUILTIN_THEMES, Theme

from calview.core.document import Document
from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.formats.settings import settings_of
from calview.gpu.names import Names
from calview.tui.commands import SECTIONS, Keymap
from calview.tui.preferences import SettingsError, load_preferences, remember_theme, settings_path
from calview.tui.screen import Explorer
from calview.tui.typeahead import OrderedKeysApp

Opener = Callable[[str], Document]

_DARK = Theme(
    "calview-dark",
    primary="#4FA3F7",
    accent="#C792EA",
    warning="#FFB454",
    error="#FF5F6D",
    success="#7FD88F",
    foreground="#DDE3EC",
    background="#11151C",
    surface="#1B212B",
    panel="#262E3B",
)
_LIGHT = Theme(
    "calview-light",
    primary="#0B69DA",
    accent="#9333EA",
    warning="#E06A00",
    error="#E5202F",
    success="#129440",
    foreground="#1C2430",
    background="#FBFBF9",
    surface="#EEF0F2",
    panel="#DFE3E8",
    dark=False,
)
_THEMES = {_DARK.name: _DARK, _LIGHT.name: _LIGHT} | BUILTIN_THEMES


class ExplorerApp(OrderedKeysApp):
    TITLE = "calview"
    CSS_PATH = "explorer.tcss"
    # Setting a theme after the start would have every style sheet parsed a second time.
    theme: Reactive[str] = Reactive(Initialize[str](attrgetter("_remembered")))

    def __init__(
        self,
        document: Document | None,
        open_file: Opener,
        start: Node | str | None = None,
        against: Document | None = None,
    ) -> None:
        self._opener = open_file
        self.names: Names | None = None
        """Set once the user has named something, so that files opened later have that name too."""
        self.complaint = ""
        """What is wrong with the settings file. The explorer starts without that part."""
        try:
            preferences = load_preferences(settings_path(), _THEMES)
        except SettingsError as error:
            preferences, self.complaint = error.usable, str(error)
        self.keymap = Keymap(preferences.keys)
        self._remembered = preferences.theme if preferences.theme in self.available_themes else _DARK.name
        super().__init__()
        self.explorer = Explorer(document, start, against) if document else None

    @property
    def available_themes(self) -> dict[str, Theme]:
        return _THEMES

    def get_default_screen(self) -> Screen[Any]:
        return self.explorer or super().get_default_screen()

    def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, self._remember_theme)
        if self.explorer is None:
            self.pick_file()
        self.settle()

    def open_file(self, name: str) -> Document:
        document = self._opener(name)
        if self.names is not None:
            settings_of(document.root).names = self.names
            document.refresh()
        return document

    def pick_file(self) -> None:
        from calview.tui.dialogs.file_picker import FilePicker

        cancelled = self.exit if self.explorer is None else None
        self.push_screen(FilePicker("Open a file", lambda name: partial(self._show, self.open_file(name)), cancelled))

    def _show(self, document: Document) -> None:
        if self.explorer:
            self.explorer.close()
        self.explorer = Explorer(document)
        # The first screen can never be taken off the stack, so later ones lie over it.
        if len(self.screen_stack) > 1:
            self.switch_screen(self.explorer)
        else:
            self.push_screen(self.explorer)

    def switch_theme(self) -> None:
        self.theme = _LIGHT.name if self.current_theme.dark else _DARK.name

    def _remember_theme(self, theme: Theme) -> None:
        if theme.name != self._remembered:
            self._remembered = theme.name
            try:
                remember_theme(settings_path(), theme.name)
            except CalviewError as error:
                if self.explorer:
                    self.explorer.say(f"The theme will not be remembered. {error}", "error")

    async def action_quit(self) -> None:
        """Textual binds Ctrl-Q to this on every screen, so the guard for unsaved edits belongs here."""
        if self.explorer is None:
            self.exit()
        else:
            self.explorer.saver.leave(self.exit, "quit")

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, Explorer):
            for command in (one for name, commands in SECTIONS.items() if name != "Move" for one in commands):
                if command.id not in ("palette", "cancel"):
                    keys = "  ".join(self.keymap.keys_of(command.id)).replace("[", "\\[")
                    yield SystemCommand(command.title, keys, partial(screen.perform, command))
        yield SystemCommand("Choose a theme", "It is remembered", self.action_change_theme)


def explore(
    document: Document | None, open_file: Opener, start: Node | str | None = None, against: Document | None = None
) -> int:
    app = ExplorerApp(document, open_file, start, against)
    app.run()
    return 2 if app.return_code else 0
