"""What every screen over a workspace has: the bars, the prompt, and the way from a key to its action."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, cast

from textual import events
from textual.screen import ModalScreen, Screen
from textual.timer import Timer

from calview.core.errors import CalviewError, NoRoomError
from calview.core.node import Node, explain_failure
from calview.core.storage import LARGE_FILE, reason
from calview.core.text import printable, shorten
from calview.tui import dispatch
from calview.tui.drawing.canvas import Covered, CursorPane
from calview.tui.jobs import Job
from calview.tui.key_order import OrderedKeysApp
from calview.tui.keymap import SECTIONS
from calview.tui.state.question import Question
from calview.tui.widgets.key_bar import Hint, KeyBar
from calview.tui.widgets.prompt import Prompt
from calview.tui.widgets.status_bar import StatusBar
from calview.tui.widgets.title_bar import TitleBar
from calview.tui.workspace import Movement, Workspace

Commands = Mapping[str, Callable[[], object]]

_FAR = 1 << 62
_PAUSE = 0.12


class WorkspaceScreen(Screen[None], Covered):
    """It is the workspace's `Shell` while it is in use."""

    pane: CursorPane
    """The one that the keys go to."""

    def __init__(self, workspace: Workspace, app_commands: Commands) -> None:
        super().__init__()
        self.workspace, self.document, workspace.shell = workspace, workspace.document, self
        self.title_bar, self.status, self.key_bar = TitleBar(workspace), StatusBar(workspace), KeyBar()
        self.prompt = Prompt(self._prompt_closed, self._prompt_refused)
        self.app_commands = app_commands
        self.commands: Commands = {
            "up": lambda: self.pane.move(-1),
            "down": lambda: self.pane.move(1),
            "left": lambda: self.pane.sideways(-1),
            "right": lambda: self.pane.sideways(1),
            "page_up": lambda: self.pane.move(-self.pane.page),
            "page_down": lambda: self.pane.move(self.pane.page),
            "top": lambda: self.pane.move(-_FAR),
            "bottom": lambda: self.pane.move(_FAR),
            "activate": lambda: self.pane.activate(),
            "back": workspace.go_back,
            **app_commands,
            **self.own_commands(),
        }
        self._pause: Timer | None = None
        self._is_tally_lasting = False
        workspace.moved.subscribe(self._moved)
        workspace.overlays_changed.subscribe(self.show_hints)

    def own_commands(self) -> Commands:
        return {}

    def offers(self) -> Iterable[tuple[str, str, object]]:
        """For the footer: a command, a word for it, and whether it makes sense at the cursor."""
        raise NotImplementedError

    @property
    def keys_app(self) -> OrderedKeysApp:
        return cast(OrderedKeysApp, self.app)

    # Keys

    def take_key(self, event: events.Key) -> bool:
        if self.prompt.question:
            self.guarded(partial(self.prompt.take_key, event))
            return True
        if self.status.message:
            self.say("")
        if not (
            self.is_in_bytes and self.guarded(partial(dispatch.run, self.workspace, "type_digit", event.character))
        ):
            if self.status.tally and not self._is_tally_lasting:
                self.show_tally("")
            if command := self.workspace.keymap.command_for(event.key, event.character):
                self.perform(command.id)
        return True

    def on_paste(self, event: events.Paste) -> None:
        """Pasted text is never taken for commands."""
        if self.prompt.question:
            self.guarded(partial(self.prompt.paste, event.text))
        elif self.is_in_bytes:
            self.perform("paste_bytes", event.text)

    def perform(self, command: str, *details: object) -> None:
        if command in self.commands:
            self.guarded(self.commands[command])
        elif command in dispatch.ACTIONS:
            self.guarded(partial(dispatch.run, self.workspace, command, *details))
        elif any(command == one.id for one in SECTIONS["Code"]):
            self.say(f"This is for the code screen, which {self.workspace.key_of('code')} opens.")

    def guarded(self, action: Callable[[], object]) -> object:
        try:
            return action()
        except CalviewError as error:
            self._refuse(error)
        except Exception as error:  # A bug in one command must not cost the user their edits.
            if self.app.is_headless:
                raise
            self.say(f"{explain_failure(error)} Your edits are intact.", "error")
        return True

    def _refuse(self, error: CalviewError) -> None:
        if isinstance(error, NoRoomError):
            self.perform("offer_extraction", error)
        else:
            self.say(str(error), "error")

    # What actions may ask

    @property
    def is_idle(self) -> bool:
        return self.app.screen is self and not self.prompt.question

    @property
    def is_in_bytes(self) -> bool:
        return False

    @property
    def scope(self) -> Node | None:
        return None

    def enter_bytes(self) -> None:
        raise CalviewError("These are plain bytes. The tree has a pane in which to type over them.")

    def say(self, message: str, role: str = "") -> None:
        self.status.say(message, role, self.app.size.width)

    def show_tally(self, tally: str, *, is_lasting: bool = False) -> None:
        self.status.tally, self._is_tally_lasting = tally, is_lasting
        self.status.redraw()

    def ask(self, question: Question) -> None:
        self.status.display = False
        self.prompt.open(question)
        self.show_hints()

    def show_dialog(self, dialog: ModalScreen[None]) -> None:
        """One that has an ID is never shown twice."""
        if dialog.id is None or dialog.id != self.app.screen.id:
            self.app.push_screen(dialog)

    def run_job(self, job: Job[Any], *, waited_for: bool = True) -> None:
        job.start(self.app, waited_for=waited_for)

    def patiently(self, message: str, action: Callable[[], object]) -> None:
        """On a large file, say what is going on before it starts. Keys wait meanwhile."""
        if self.document.content.size <= LARGE_FILE:
            self.guarded(action)
            return
        release = self.keys_app.hold_keys()
        self.say(message)

        def run() -> None:
            self.say("")
            self.guarded(action)
            release()

        self.app.set_timer(0.05, run)

    def after_a_pause(self, action: Callable[[], object]) -> None:
        if self._pause:
            self._pause.stop()
        self._pause = self.set_timer(_PAUSE, partial(self.guarded, action))

    def copy_text(self, text: str, what: str) -> None:
        """It may be pasted into a terminal, so of its control characters it keeps only line breaks and tabs."""
        safe = re.sub(r"[^\n\t]+", lambda match: printable(match[0]), text.replace("\r\n", "\n"))
        self.app.copy_to_clipboard(safe)
        self.say(f"Sent {what} to the terminal's clipboard (OSC 52): {shorten(safe, 60)}", "good")

    # The prompt and the footer

    def run_in_terminal(self, command: Sequence[str]) -> int:
        import subprocess

        try:
            with nullcontext() if self.app.is_headless else self.app.suspend():
                try:
                    return subprocess.run(command, check=False).returncode
                except OSError as error:
                    # Textual would not take the terminal back if this left the block.
                    failure = reason(error)
        finally:
            self.app.refresh(layout=True)
        raise CalviewError(f"Cannot start {command[0]}: {failure}. Set EDITOR to the editor that you use.")

    def _prompt_closed(self) -> None:
        self.status.display = True
        self.show_hints()

    def _prompt_refused(self, error: CalviewError) -> None:
        """An edit stays open, so that the value can be corrected. Other refusals need the room to be read."""
        preview = self.workspace.overlays.preview
        if preview and not isinstance(error, NoRoomError):
            preview.error = str(error)
            self.workspace.preview(preview)
            self.prompt.tell((f"✗ {error}", "error"))
            return
        self.prompt.close()
        self._refuse(error)

    def _moved(self, movement: Movement) -> None:
        if self.workspace.overlays.preview:
            # A click has taken the cursor away from what was being edited.
            self.prompt.close()
        self.show_hints()

    def show_hints(self) -> None:
        prompt, preview = self.prompt, self.workspace.overlays.preview
        if prompt.question:
            choose = [Hint("↑↓", "choose")] if preview and preview.choices else []
            self.key_bar.show([*choose, Hint("Enter", "accept", prompt.submit), Hint("Esc", "cancel", prompt.close)])
        elif self.workspace.shell is self:
            offered = [(command, words) for command, words, is_offered in self.offers() if is_offered]
            if self.workspace.folder_name:
                offered = [("quit", "folder"), *(offer for offer in offered if offer[0] != "quit")]
            key_of = self.workspace.keymap.key_of
            self.key_bar.show([Hint(key_of(name), words, partial(self.perform, name)) for name, words in offered])
