"""The code screen: one kernel at full width, with its loops, live registers and notes."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from textual.app import ComposeResult

from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.core.text import counted
from calview.formats.model.listing import Code
from calview.isa.model import Registers
from calview.reports.listings import code_near
from calview.reports.reading.base import overlap
from calview.tui.dialogs.code_lists import argument_lines, outline_of, rows_as_spots
from calview.tui.dialogs.dialog import Message
from calview.tui.dialogs.places import PlaceList
from calview.tui.drawing.canvas import Covered
from calview.tui.jobs import Job
from calview.tui.screens.base import Commands, WorkspaceScreen
from calview.tui.state.code_view import FILE_NAMES, CodeView
from calview.tui.state.folding import Place
from calview.tui.widgets.code_details import CodeDetails
from calview.tui.widgets.code_pane import CodePane
from calview.tui.widgets.inspector import Inspector
from calview.tui.workspace import Movement, Workspace


def _listing_at(workspace: Workspace) -> tuple[Code, Place] | None:
    """The listing that the cursor is on or in, and its place in the tree."""
    for depth, node in enumerate(workspace.folding.nodes_along(workspace.place)):
        if isinstance(node.owner, Code):
            return node.owner, workspace.place[:depth]
    return None


def _enter(workspace: Workspace) -> tuple[Code, Place]:
    code = code_near(workspace.node)
    if not code.children:
        raise CalviewError(f"{code.label} holds no code.")
    if _listing_at(workspace) is None or workspace.node.owner is code:
        workspace.go_to(code.children[0])
    found = _listing_at(workspace)
    assert found is not None
    return found


class CodeScreen(WorkspaceScreen):
    AUTO_FOCUS = "#code"

    def __init__(self, workspace: Workspace, app_commands: Commands, beneath: WorkspaceScreen) -> None:
        self.view = CodeView(*_enter(workspace))
        super().__init__(workspace, app_commands)
        self._beneath = beneath
        self.pane = self.code_pane = CodePane(workspace, self.view)
        self.details, self.inspector = CodeDetails(workspace, self.view), Inspector(workspace)
        self.inspector.can_focus = self.inspector.display = False
        self._study: Job[None] | None = None
        self.view.index = workspace.place[len(self.view.place)]
        workspace.previewed.subscribe(self._show_cursor)
        workspace.overlays_changed.subscribe(self.code_pane.restyle)
        workspace.overlays_changed.subscribe(self.details.redraw)

    def compose(self) -> ComposeResult:
        panes = Covered(self.code_pane, self.details, self.inspector, id="code-panes")
        yield from (self.title_bar, panes, self.status, self.prompt, self.key_bar)

    def on_mount(self) -> None:
        self.show_hints()
        self.call_after_refresh(self._start_study, self.keys_app.hold_keys())

    def own_commands(self) -> Commands:
        return {
            "fold": lambda: self.code_pane.toggle(),
            "cancel": self._leave,
            "code": self._leave,
            "loops": self._list_blocks,
            "branches_here": self._list_branches,
            "definition": self._go_to_definition,
            "next_use": self._go_to_next_use,
            "peak": self._go_to_peak,
            "live_file": self._count_next_file,
            "arguments": self._list_arguments,
            "view": self._toggle_source,
        }

    def offers(self) -> Iterable[tuple[str, str, object]]:
        reading, index, is_writable = self.view.reading, self.view.index, not self.document.read_only
        is_branch = reading.unit(index) == "branch" and index in reading.graph.exits
        return (
            ("mend", "mend", is_writable and self.workspace.overlays.mendable),
            ("cancel", "tree", True),
            ("next_difference", "difference", self.workspace.overlays.differences),
            ("side_by_side", "side by side", self.workspace.overlays.compared_with),
            ("edit", "edit", is_writable),
            ("follow", "follow", is_branch),
            ("back", "back", is_branch),
            ("branches_here", "from", index in reading.sources),
            ("definition", "written", not is_branch),
            ("next_use", "next read", not is_branch),
            ("loops", "loops", True),
            ("peak", "peak", reading.live),
            ("search", "search", True),
            ("insert", "insert", is_writable),
            ("delete", "delete", is_writable),
            ("edit_source", "editor", is_writable),
            ("fold", "fields", True),
            ("arguments", "arguments", reading.kernel),
            ("view", "source", reading.frames),
            ("undo", "undo", is_writable),
            ("save", "save", is_writable),
            ("help", "help", True),
            ("quit", "quit", True),
        )

    @property
    def scope(self) -> Node:
        return self.view.reading.code

    # Following the workspace

    def _moved(self, movement: Movement) -> None:
        found = _listing_at(self.workspace)
        if found is None or not found[0].children:
            self._leave()
            return
        code, place = found
        if self.workspace.place == place:
            self.workspace.show(code.children[0])
            return
        self.view.index = self.workspace.place[len(place)]
        old = self.view.reading.code
        if code.source is not old.source or code.offset != old.offset:
            self.view.read(code, place)
            self._start_study()
        self.view.place = place
        super()._moved(movement)
        self._show_cursor()

    def _show_cursor(self) -> None:
        """The inspector has the bits of a field, and the choices for it."""
        preview = self.workspace.overlays.preview
        is_in_field = len(self.workspace.place) > len(self.view.place) + 1
        inspects = is_in_field or bool(preview and preview.choices)
        if inspects != self.inspector.display:
            self.inspector.display, self.details.display = inspects, not inspects
        self.code_pane.follow()
        self.details.redraw()

    def _start_study(self, release_keys: Callable[[], None] | None = None) -> None:
        """The listing is up at once, and its notes fill in behind."""
        if self._study:
            self._study.stop()
        self._study = Job(self.view.reading.study(), self._studied)
        self.run_job(self._study)
        if release_keys:
            release_keys()

    def _studied(self) -> None:
        self.code_pane.restyle()
        self.details.redraw()
        self.show_hints()

    def _leave(self) -> None:
        if self._study:
            self._study.stop()
        self.workspace.cancelled()
        self.workspace.unsubscribe((self, self.code_pane, self.details, self.inspector, self.title_bar, self.status))
        self.workspace.shell = self._beneath
        self._beneath.show_hints()
        self.app.pop_screen()

    # Commands

    def _go_to_row(self, index: int, registers: Registers | None = None) -> None:
        """The cursor stays on the same registers."""
        mentions = enumerate(self.view.reading.mentions(index))
        self.view.operand = next((n for n, one in mentions if registers and overlap(one.registers, registers)), 0)
        self.workspace.go_to(self.view.reading.code.children[index])

    def _offer_rows(self, heading: str, rows: Sequence[int], registers: Registers | None = None) -> None:
        go = partial(self._go_to_row, registers=registers)
        if len(rows) == 1:
            go(rows[0])
        else:
            self.show_dialog(PlaceList(heading, rows_as_spots(self.view.reading, rows), go))

    def _registers(self) -> Registers:
        if (registers := self.view.registers) is None:
            raise CalviewError("This row names no register.")
        return registers

    def _go_to_definition(self) -> None:
        registers, reading = self._registers(), self.view.reading
        if not (rows := reading.definitions(self.view.index, registers)):
            raise CalviewError(f"Nothing before this writes {registers}. {' '.join(reading.preface[:1])}")
        self._offer_rows(f"Where {registers} may have been written", sorted(rows), registers)

    def _go_to_next_use(self) -> None:
        registers, index = self._registers(), self.view.index
        if not (rows := self.view.reading.next_uses(index, registers)):
            raise CalviewError(f"Nothing after this reads {registers}.")
        self._go_to_row(min(rows, key=lambda row: (row <= index, row)), registers)
        if len(rows) > 1:
            self.say(f"{registers} is next read here, or on {counted(len(rows) - 1, 'other path')}.")

    def _live_counts(self) -> list[str]:
        if not self.view.reading.live:
            is_coming = self._study and self._study.is_running
            raise CalviewError(
                "They are still being counted." if is_coming else "Live registers are counted for GCN only."
            )
        return list(self.view.reading.live)

    def _go_to_peak(self) -> None:
        view = self.view
        view.live_file = view.live_file if view.live_file in self._live_counts() else "v"
        count, row = view.peak(view.live_file)
        self._go_to_row(row)
        usage = view.reading.kernel.usage if view.reading.kernel else None
        given = getattr(usage, f"{view.live_file}gprs_allocated", None)
        live = (
            f"{counted(count, FILE_NAMES[view.live_file].removesuffix('s'))} {'is' if count == 1 else 'are'} live here"
        )
        self.say(f"{live}, of {given} allocated." if given else f"{live}.")

    def _count_next_file(self) -> None:
        files = self._live_counts()
        at = files.index(self.view.live_file) if self.view.live_file in files else -1
        self.view.live_file = files[(at + 1) % len(files)]
        self.code_pane.restyle()

    def _toggle_source(self) -> None:
        if not self.view.reading.frames:
            raise CalviewError("The file has no source lines for this code. Compile it with -g.")
        self.view.shows_source = not self.view.shows_source
        self.code_pane.restyle()

    def _list_blocks(self) -> None:
        self.show_dialog(PlaceList("Loops and blocks", outline_of(self.view.reading), self._go_to_row))

    def _list_branches(self) -> None:
        reading = self.view.reading
        first = reading.graph.block_of(self.view.index).first
        if not (rows := reading.sources.get(self.view.index) or reading.sources.get(first)):
            raise CalviewError("Nothing in this code branches to this block.")
        self._offer_rows(f"What branches to {reading.label(first)}", rows)

    def _list_arguments(self) -> None:
        self.show_dialog(Message("Arguments", partial(argument_lines, self.view.reading)))
