"""The explorer's screen: three panes that move together."""

import gc
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

from textual import events
from textual.app import ComposeResult
from textual.screen import Screen

from calview import api
from calview.core.document import Document
from calview.core.errors import CalviewError, NoRoomError
from calview.core.history import Edit
from calview.core.node import Node, explain_failure
from calview.core.storage import LARGE_FILE
from calview.core.text import counted
from calview.core.walking import locate
from calview.formats.image import CodeObject
from calview.tui.bars import Hint, KeyBar, StatusBar, TitleBar
from calview.tui.canvas import Covered
from calview.tui.commands import COMMANDS, Command
from calview.tui.footer import hints_for
from calview.tui.hex_pane import HexPane, width_for
from calview.tui.inspector import Inspector
from calview.tui.marks import Marks, Preview
from calview.tui.prompt import Prompt, Question
from calview.tui.tree_pane import TreePane

if TYPE_CHECKING:
    from calview.tui.app import ExplorerApp
    from calview.tui.comparing import Comparison
    from calview.tui.damage import DamageWatch
    from calview.tui.editing import Editor
    from calview.tui.finding import Finder
    from calview.tui.reporting import Reports
    from calview.tui.saving import Saver
    from calview.tui.tools import Tools

_WIDE, _WIDER = 110, 150
_NARROWEST_SIDE = 50


class Explorer(Screen[None], Covered):
    AUTO_FOCUS = "#tree"

    def __init__(self, document: Document, start: Node | str | None = None, against: Document | None = None) -> None:
        super().__init__()
        self.document = document
        self.marks = Marks()
        edit = partial(self.perform, COMMANDS["edit"])
        self.tree_pane: TreePane = TreePane(document, self.marks, self._tree_moved, edit)
        self.hex_pane = HexPane(document, self.marks, self.show_byte, edit)
        self.inspector = Inspector(
            document, self.marks, lambda path: self.finder.jump_to_path(path), lambda choice: self.editor.choose(choice)
        )
        self.pane: TreePane | HexPane | Inspector = self.tree_pane
        self.prompt = Prompt(self._prompt_closed, self._prompt_refused)
        self.title_bar, self.status, self.key_bar = TitleBar(document), StatusBar(), KeyBar()
        self._panes = Covered(self.tree_pane, self.hex_pane, self.inspector, id="panes")
        self._start, self._against = start, against

    @property
    def explorer_app(self) -> "ExplorerApp":
        return cast("ExplorerApp", self.app)

    @property
    def node(self) -> Node:
        return self.tree_pane.node

    # These are not needed for the first frame, so they load on first use.

    @cached_property
    def editor(self) -> "Editor":
        from calview.tui.editing import Editor

        return Editor(self)

    @cached_property
    def finder(self) -> "Finder":
        from calview.tui.finding import Finder

        return Finder(self)

    @cached_property
    def saver(self) -> "Saver":
        from calview.tui.saving import Saver

        return Saver(self)

    @cached_property
    def reports(self) -> "Reports":
        from calview.tui.reporting import Reports

        return Reports(self)

    @cached_property
    def comparison(self) -> "Comparison":
        from calview.tui.comparing import Comparison

        return Comparison(self)

    @cached_property
    def damage(self) -> "DamageWatch":
        from calview.tui.damage import DamageWatch

        return DamageWatch(self)

    @cached_property
    def tools(self) -> "Tools":
        from calview.tui.tools import Tools

        return Tools(self)

    def compose(self) -> ComposeResult:
        self._fit_panes(self.app.size.width)
        self.guarded(self._go_to_start)
        complaint = self.explorer_app.complaint
        self.status.say(
            complaint or api.notice_of(self.document), "error" if complaint else "changed", self.app.size.width
        )
        yield from (self.title_bar, self._panes, self.status, self.prompt, self.key_bar)

    def _go_to_start(self) -> None:
        self._tree_moved()
        start = self._start if isinstance(self._start, Node) else api.image_of(self.document).landmark()
        # In a library, the first thing to see is which code objects there are.
        self.tree_pane.show(start, unfold=start is self._start or not isinstance(start, CodeObject))

    def on_mount(self) -> None:
        self.call_after_refresh(self._after_first_frame, self.explorer_app.hold_keys())

    def _after_first_frame(self, release_keys: Callable[[], None]) -> None:
        if not self.app.is_headless:
            # What start-up made lives to the end. From here on, collections are kept too short to be felt.
            gc.freeze()
            gc.set_threshold(20_000)
        if isinstance(self._start, str):
            self.guarded(partial(self.finder.go_to, self._start))
        if self._against:
            self.guarded(partial(self.comparison.start, self._against))
        if self.document.path:
            self.guarded(self.saver.offer_recovery)
            self.damage.scan(tell=True)
        self.explorer_app.settle()
        release_keys()

    def close(self) -> None:
        self.workers.cancel_node(self)

    # Layout

    def on_resize(self, event: events.Resize) -> None:
        self._fit_panes(event.size.width)

    def _fit_panes(self, width: int) -> None:
        is_wide = self.hex_pane.divided = self.inspector.divided = width >= _WIDE
        side = width_for(16, self.document.content.size) + 2 if width >= _WIDER else _NARROWEST_SIDE
        self._panes.set_styles(f"grid-columns: 1fr {side};" if is_wide else "grid-columns: 1fr;")
        self._share_room()

    def _share_room(self) -> None:
        preview = self.marks.preview
        pane = self.inspector if preview and preview.choices else self.pane
        classes = {"-wide"} if self.hex_pane.divided else {f"-on-{pane.id}"}
        if classes != self._panes.classes:
            self._panes.set_classes(classes)

    def focus_pane(self, pane: TreePane | HexPane | Inspector) -> None:
        self.pane = pane
        self.set_focus(pane)
        self._share_room()
        self._show_hints()

    def cycle_panes(self, direction: int) -> None:
        panes = (self.tree_pane, self.hex_pane, self.inspector)
        self.focus_pane(panes[(panes.index(self.pane) + direction) % len(panes)])

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """A click moves the focus too. While the prompt is open, the panes keep the place that it is about."""
        widget = event.widget
        if widget is self.focused and widget is not self.pane and isinstance(widget, TreePane | HexPane | Inspector):
            self.focus_pane(self.pane if self.prompt.question else widget)

    # Keys

    def take_key(self, event: events.Key) -> bool:
        if self.prompt.question:
            self.guarded(partial(self.prompt.take_key, event))
            return True
        if self.status.message:
            self.say("")
        if self.pane is not self.hex_pane or not self.guarded(partial(self.editor.type_digit, event.character)):
            command = self.explorer_app.keymap.command_for(event.key, event.character)
            if self.status.tally:
                self.finder.hide_tally()
            if command:
                self.perform(command)
        return True

    def on_paste(self, event: events.Paste) -> None:
        """Pasted text is never taken for commands."""
        if self.prompt.question:
            self.guarded(partial(self.prompt.type_text, " ".join(event.text.strip().splitlines())))
        elif self.pane is self.hex_pane:
            self.guarded(partial(self.editor.paste_bytes, event.text))

    def perform(self, command: Command) -> None:
        self.guarded(partial(command.run, self))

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

    def patiently(self, message: str, action: Callable[[], object]) -> None:
        """On a large file, say what is going on before it starts. Keys wait meanwhile."""
        if self.document.content.size <= LARGE_FILE:
            self.guarded(action)
            return
        release = self.explorer_app.hold_keys()
        self.say(message)

        def run() -> None:
            self.say("")
            self.guarded(action)
            release()

        self.app.set_timer(0.05, run)

    def cancel(self) -> None:
        self.finder.stop()
        self.comparison.stop()
        self.focus_pane(self.tree_pane)

    # The prompt and the bars

    def ask(self, question: Question) -> None:
        self.status.display = False
        self.prompt.open(question)
        self._show_hints()

    def _prompt_closed(self) -> None:
        self.status.display = True
        self._show_hints()

    def _prompt_refused(self, error: CalviewError) -> None:
        """An edit stays open, so that the value can be corrected. Other refusals need the room to be read."""
        preview = self.marks.preview
        if preview and not isinstance(error, NoRoomError):
            preview.error = str(error)
            self.show_preview(preview)
            self.prompt.tell((f"✗ {error}", "error"))
            return
        self.prompt.close()
        self._refuse(error)

    def _refuse(self, error: CalviewError) -> None:
        if isinstance(error, NoRoomError):
            self.tools.offer_extraction(error)
        else:
            self.say(str(error), "error")

    def say(self, message: str, role: str = "") -> None:
        self.status.say(message, role, self.size.width)

    def show_tally(self, tally: str) -> None:
        self.status.tally = tally
        self.status.redraw()

    def _show_hints(self) -> None:
        prompt = self.prompt
        if prompt.question:
            choose = [Hint("↑↓", "choose")] if self.marks.preview and self.marks.preview.choices else []
            self.key_bar.show([*choose, Hint("Enter", "accept", prompt.submit), Hint("Esc", "cancel", prompt.close)])
        else:
            self.key_bar.show(hints_for(self))

    # Keeping the panes together

    def _tree_moved(self, *, from_bytes: bool = False) -> None:
        node = self.node
        if self.marks.preview:
            # A click has taken the cursor away from what was being edited.
            self.prompt.close()
        self.hex_pane.show(node, keep_cursor=from_bytes)
        self.inspector.show(node)
        self.status.path = node.owner.path
        self.status.redraw()
        self.title_bar.show(node.nearest(CodeObject))
        self._show_hints()

    def show_byte(self, offset: int) -> None:
        whole = self.hex_pane.whole
        node = locate(whole, offset)
        if node.source is self.node.source and node.path == self.node.owner.path:
            self.hex_pane.show(node, keep_cursor=True)
            return
        self.tree_pane.show(node, quietly=True)
        self._tree_moved(from_bytes=True)

    def show_preview(self, preview: Preview | None) -> None:
        self.marks.preview = preview
        self.tree_pane.restyle(only_near_cursor=preview is not None)
        self.hex_pane.redraw()
        self.inspector.show(self.node)
        self._share_room()

    def restyle(self) -> None:
        """After the marks have changed."""
        self.tree_pane.restyle()
        self.inspector.show(self.node)
        self._show_hints()

    def reload(self) -> None:
        """Show the document as it now is, after an edit, a save, or another choice of GPU or names."""
        self.marks.preview = None
        self.tree_pane.reload()
        self._tree_moved(from_bytes=self.pane is self.hex_pane)
        self.title_bar.redraw()

    def edited(self, edits: Sequence[Edit], verb: str = "") -> None:
        edit = edits[0] if edits else None
        self.reload()
        warning = " ".join(filter(None, (self.saver.keep_safe(), self.reports.check_after(edits))))
        self.restyle()
        if edit and verb in ("Undid", "Redid") and edit.path != self.node.owner.path:
            self.finder.jump_to_path(edit.path)
        if edit:
            copies = f"{counted(len(edit.effects), 'copy', 'copies')} written" * bool(edit.effects)
            more = f"and {counted(len(edits) - 1, 'more edit')}" * (len(edits) > 1)
            words = (f"{verb} {edit.path.rpartition('/')[2]}: {edit.describe(32)}".strip(), more, copies, edit.remark)
            self.say(" · ".join(filter(None, (*words, warning))), "changed" if warning else "good")
        self.comparison.renew()
        self.damage.scan(tell=False)
