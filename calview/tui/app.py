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
from calview.formats.model.settings import settings_of
from calview.tui.jobs import JOBS
from calview.tui.key_order import OrderedKeysApp
from calview.tui.keymap import SECTIONS, Keymap
from calview.tui.preferences import SettingsError, load_preferences, remember_theme, settings_path
from calview.tui.screens.base import Commands, WorkspaceScreen
from calview.tui.screens.explorer import Explorer
from calview.tui.workspace import Visit, Workspace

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
        complaint = ""
        try:
            preferences = load_preferences(settings_path(), _THEMES)
        except SettingsError as error:
            preferences, complaint = error.usable, str(error)
        self.keymap = Keymap(preferences.keys)
        self._remembered = preferences.theme if preferences.theme in self.available_themes else _DARK.name
        super().__init__()
        self._commands: Commands = {
            "open": lambda: self._leave(self.pick_file, "open another"),
            "quit": self._quit,
            "theme": self.switch_theme,
            "palette": self.action_command_palette,
        }
        self._complaint = complaint
        self._way_out: Callable[[], object] | None = None
        """Back to the folder that the open file was entered from."""
        self.explorer = self._explorer_for(document, start, against) if document else None

    def _explorer_for(
        self, document: Document, start: Node | str | None = None, against: Document | None = None
    ) -> Explorer:
        workspace = Workspace(document, self.keymap, self.open_file)
        workspace.entered.subscribe(self._enter)
        return Explorer(workspace, self._commands, start, against, self._complaint)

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
        """With any names that the user has given since the start."""
        document = self._opener(name)
        if self.explorer:
            settings_of(document.root).names = settings_of(self.explorer.document.root).names
            document.refresh()
        return document

    def pick_file(self) -> None:
        from calview.tui.dialogs.file_picker import FilePicker

        cancelled = self.exit if self.explorer is None else None

        def load(name: str) -> Callable[[], None]:
            return partial(self._show, self.open_file(name))

        self.push_screen(FilePicker("Open a file", load, cancelled, offers_folders=True))

    def _show(self, document: Document) -> None:
        self.workers.cancel_group(self, JOBS)
        self.explorer, self._way_out = self._explorer_for(document), None
        # The first screen can never be taken off the stack, so later ones lie over it.
        while len(self.screen_stack) > 1:
            self.pop_screen()
        self.push_screen(self.explorer)

    def _enter(self, visit: Visit) -> None:
        """The folder waits beneath. Only this one file can have edits, and leaving it asks about them."""
        folder = self.explorer
        assert folder is not None

        def go_back() -> None:
            self.workers.cancel_group(self, JOBS)
            self.explorer, self._way_out = folder, None
            while self.screen is not folder:
                self.pop_screen()
            folder.guarded(visit.ended)

        self.workers.cancel_group(self, JOBS)
        self.explorer, self._way_out = Explorer(visit.workspace, self._commands, visit=visit), go_back
        self.push_screen(self.explorer)

    def _quit(self) -> None:
        self._leave(self._way_out or self.exit, "go back" if self._way_out else "quit")

    def _leave(self, go: Callable[[], object], verb: str) -> None:
        if self.explorer is None:
            go()
        else:
            self.explorer.workspace.shell.perform("leave", go, verb)

    def switch_theme(self) -> None:
        self.theme = _LIGHT.name if self.current_theme.dark else _DARK.name

    def _remember_theme(self, theme: Theme) -> None:
        if theme.name != self._remembered:
            self._remembered = theme.name
            try:
                remember_theme(settings_path(), theme.name)
            except CalviewError as error:
                if self.explorer:
                    self.explorer.workspace.shell.say(f"The theme will not be remembered. {error}", "error")

    async def action_quit(self) -> None:
        """Textual binds Ctrl-Q to this on every screen, so the guard for unsaved edits belongs here."""
        self._quit()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, WorkspaceScreen):
            for command in (one for name, commands in SECTIONS.items() if name != "Move" for one in commands):
                if command.id not in ("palette", "cancel"):
                    keys = "  ".join(self.keymap.keys_of(command.id)).replace("[", "\\[")
                    yield SystemCommand(command.title, keys, partial(screen.perform, command.id))
        yield SystemCommand("Choose a theme", "It is remembered", self.action_change_theme)


def explore(
    document: Document | None, open_file: Opener, start: Node | str | None = None, against: Document | None = None
) -> int:
    app = ExplorerApp(document, open_file, start, against)
    app.run()
    return 2 if app.return_code else 0
