"""The explorer's screen: the tree, the bytes and the inspector."""

import gc
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from textual import events
from textual.app import ComposeResult

from calview import api
from calview.core.document import Document
from calview.core.node import Node
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import GpuScope, Image
from calview.formats.model.kernel import Kernel
from calview.formats.model.listing import Code, InstructionNode
from calview.tui import dispatch
from calview.tui.drawing.canvas import Covered, CursorPane
from calview.tui.screens.base import Commands, WorkspaceScreen
from calview.tui.widgets.hex_pane import HexPane, width_for
from calview.tui.widgets.inspector import Inspector
from calview.tui.widgets.tree_pane import TreePane
from calview.tui.workspace import Visit, Workspace

_WIDE, _WIDER = 110, 150
_NARROWEST_SIDE = 50


class Explorer(WorkspaceScreen):
    AUTO_FOCUS = "#tree"

    def __init__(
        self,
        workspace: Workspace,
        app_commands: Commands,
        start: Node | str | None = None,
        against: Document | None = None,
        complaint: str = "",
        visit: Visit | None = None,
    ) -> None:
        super().__init__(workspace, app_commands)
        self.tree_pane, self.hex_pane, self.inspector = TreePane(workspace), HexPane(workspace), Inspector(workspace)
        self.pane = self.tree_pane
        self._panes = Covered(self.tree_pane, self.hex_pane, self.inspector, id="panes")
        self._start, self._against, self._complaint = start, against, complaint
        self._visit = visit
        workspace.previewed.subscribe(self._share_room)
        workspace.reloaded.subscribe(self._start_watchers)

    def own_commands(self) -> Commands:
        return {
            "fold": lambda: self.tree_pane.toggle(),
            "next_pane": partial(self._cycle_panes, 1),
            "previous_pane": partial(self._cycle_panes, -1),
            "cancel": self._cancel,
            "code": self._open_code,
        }

    def offers(self) -> Iterable[tuple[str, str, object]]:
        node, document, overlays = self.workspace.node, self.document, self.workspace.overlays
        is_code = isinstance(node.owner, Code | InstructionNode | Kernel)
        scope, writable = node.nearest(GpuScope), not document.read_only
        is_folder = self.workspace.is_folder
        return (
            ("mend", "mend", overlays.mendable),
            ("gpu", "choose GPU", scope is not None and scope.gpu is None),
            ("edit", "edit", writable),
            ("code", "code", is_code),
            ("name", "name", node.is_unnamed),
            ("view", "read", node.is_text),
            ("follow", "follow", node.owner is not node or (isinstance(node, InstructionNode) and node.leads_to)),
            ("next_difference", "difference", overlays.differences),
            ("side_by_side", "side by side", overlays.compared_with and is_code),
            ("search", "search", True),
            ("filter", "filter", node.key is not None),
            ("go_to", "go to", True),
            ("undo", "undo", writable and not is_folder),
            ("save", "save", writable and not is_folder),
            ("kernels", "kernels", scope is not None or not isinstance(document.root, CodeObject)),
            ("targets", "targets", scope is None and not isinstance(document.root, CodeObject)),
            ("name", "name", not node.is_unnamed and node.key is not None),
            ("zeros", "zeros", node.key is not None or self.workspace.folding.hides_zeros),
            ("next_pane", "pane", True),
            ("problems", "problems", True),
            ("next_unnamed", "unnamed", True),
            ("copy", "copy", True),
            ("palette", "palette", True),
            ("help", "help", True),
            ("quit", "quit", True),
        )

    # Starting

    def compose(self) -> ComposeResult:
        self._fit_panes(self.app.size.width)
        self.guarded(self._go_to_start)
        self.say(self._complaint or api.notice_of(self.document), "error" if self._complaint else "changed")
        yield from (self.title_bar, self._panes, self.status, self.prompt, self.key_bar)

    def _go_to_start(self) -> None:
        self.workspace.put_cursor(self.workspace.place)
        if self._visit and self._visit.is_placed:
            return
        start = self._start if isinstance(self._start, Node) else api.image_of(self.document).landmark()
        # In a library, the first thing to see is which code objects there are.
        is_overview = isinstance(start, CodeObject) or (self.workspace.is_folder and isinstance(start, Image))
        self.workspace.show(start, unfold=start is self._start or not is_overview)

    def on_mount(self) -> None:
        self.call_after_refresh(self._after_first_frame, self.keys_app.hold_keys())

    def _after_first_frame(self, release_keys: Callable[[], None]) -> None:
        if not (self.app.is_headless or self._visit):
            # What start-up made lives to the end. From here on, collections are kept too short to be felt.
            gc.freeze()
            gc.set_threshold(20_000)
        if isinstance(self._start, str):
            self.perform("go_to_place", self._start)
        if self._against:
            self.perform("compare_with", self._against)
        if self.document.path:
            self.perform("offer_recovery")
            self.perform("look_for_damage")
        if self.workspace.is_folder:
            self.perform("scan_folder")
        self._take_steps(self._visit.steps if self._visit else (), release_keys)

    def _take_steps(self, steps: Sequence[Callable[[], object]], release_keys: Callable[[], None]) -> None:
        """An offer to recover edits comes before all of them, and then they are dropped."""
        if steps and self.workspace.shell.is_idle:
            self.guarded(steps[0])
            self.app.screen.call_after_refresh(self._take_steps, steps[1:], release_keys)
        else:
            self.keys_app.settle()
            release_keys()

    def _start_watchers(self) -> None:
        """Their modules load only once something has changed, and in time to hear of it."""
        dispatch.start_watchers(self.workspace)

    # Layout

    def on_resize(self, event: events.Resize) -> None:
        self._fit_panes(event.size.width)

    def _fit_panes(self, width: int) -> None:
        is_wide = self.hex_pane.divided = self.inspector.divided = width >= _WIDE
        side = width_for(16, self.document.content.size) + 2 if width >= _WIDER else _NARROWEST_SIDE
        self._panes.set_styles(f"grid-columns: 1fr {side};" if is_wide else "grid-columns: 1fr;")
        self._share_room()

    def _share_room(self) -> None:
        preview = self.workspace.overlays.preview
        pane = self.inspector if preview and preview.choices else self.pane
        classes = {"-wide"} if self.hex_pane.divided else {f"-on-{pane.id}"}
        if classes != self._panes.classes:
            self._panes.set_classes(classes)

    # The pane in use

    @property
    def is_in_bytes(self) -> bool:
        return self.pane is self.hex_pane

    def enter_bytes(self) -> None:
        self._focus_pane(self.hex_pane)

    def _focus_pane(self, pane: CursorPane) -> None:
        self.pane = pane
        self.set_focus(pane)
        self._share_room()
        self.show_hints()

    def _cycle_panes(self, direction: int) -> None:
        panes: tuple[CursorPane, ...] = (self.tree_pane, self.hex_pane, self.inspector)
        self._focus_pane(panes[(panes.index(self.pane) + direction) % len(panes)])

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """A click moves the focus too. While the prompt is open, the panes keep the place that it is about."""
        widget = event.widget
        if widget is self.focused and widget is not self.pane and isinstance(widget, CursorPane):
            self._focus_pane(self.pane if self.prompt.question else widget)

    def _cancel(self) -> None:
        self.workspace.cancelled()
        self._focus_pane(self.tree_pane)

    def _open_code(self) -> None:
        from calview.tui.screens.code import CodeScreen

        self._focus_pane(self.tree_pane)
        self.app.push_screen(CodeScreen(self.workspace, self.app_commands, self))
