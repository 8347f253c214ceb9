"""One open document, the cursor in it, and what is laid over it. There are no widgets here.

Actions change the workspace, and panes listen to it. Announcements are plain calls: Textual's messages arrive later,
and keys must act in the order typed.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, ParamSpec, Protocol, TypeVar

from calview.core.document import Document
from calview.core.errors import CalviewError, EditError
from calview.core.history import Edit
from calview.core.node import Listing, Node
from calview.core.numbers import Number
from calview.core.selectors import resolve
from calview.core.text import counted
from calview.core.walking import Waypoint, locate, source_root
from calview.formats.model.image import Image
from calview.tui.drawing.text_layout import Piece
from calview.tui.jobs import Job
from calview.tui.keymap import Keymap
from calview.tui.state.folding import Folding, Place
from calview.tui.state.overlays import Overlays
from calview.tui.state.question import Question

if TYPE_CHECKING:
    from textual.screen import ModalScreen

    from calview.tui.state.edit_preview import Preview

_Details = ParamSpec("_Details")
_Tool = TypeVar("_Tool", bound="Tool")


class PromptLine(Protocol):
    question: Question | None

    def tell(self, *pieces: Piece) -> None: ...
    def fill(self, text: str) -> None: ...
    def type_text(self, text: str) -> None: ...
    def submit(self) -> None: ...
    def close(self) -> None: ...


class Shell(Protocol):
    """All that an action may ask of the screen that it runs on."""

    @property
    def prompt(self) -> PromptLine: ...
    @property
    def is_idle(self) -> bool:
        """No dialog or prompt is open."""

    @property
    def is_in_bytes(self) -> bool:
        """Whether the keys go to the byte cursor."""

    @property
    def scope(self) -> Node | None:
        """The part of the file that the screen shows, if not all of it. A search stays within it."""

    def enter_bytes(self) -> None: ...
    def say(self, message: str, role: str = "") -> None: ...
    def show_tally(self, tally: str, *, is_lasting: bool = False) -> None:
        """A few words beside the status, until the next key unless they are lasting."""

    def ask(self, question: Question) -> None: ...
    def show_dialog(self, dialog: "ModalScreen[None]") -> None: ...
    def run_job(self, job: Job[Any], *, waited_for: bool = True) -> None: ...
    def perform(self, command: str, *details: object) -> None:
        """Run a command as its key would. A refusal is shown, and not raised."""

    def guarded(self, action: Callable[[], object]) -> object: ...
    def patiently(self, message: str, action: Callable[[], object]) -> None: ...
    def after_a_pause(self, action: Callable[[], object]) -> None:
        """Once typing has stopped for a moment. A later call takes the place of this one."""

    def copy_text(self, text: str, what: str) -> None: ...
    def run_in_terminal(self, command: Sequence[str]) -> int:
        """Hand the terminal to another program until it ends. Returns its exit status."""


class Announcement(Generic[_Details]):
    def __init__(self) -> None:
        self.listeners: list[Callable[_Details, object]] = []

    def subscribe(self, listener: Callable[_Details, object]) -> None:
        self.listeners.append(listener)

    def __call__(self, *details: _Details.args, **named: _Details.kwargs) -> None:
        for listener in tuple(self.listeners):
            listener(*details, **named)


class Movement(NamedTuple):
    below: int = 0
    """How many rows under the cursor should be in view too."""
    is_from_bytes: bool = False


@dataclass
class Edited:
    edits: Sequence[Edit]
    warnings: list[str] = field(default_factory=list)
    """Listeners add what the user should hear of."""


@dataclass
class ByteCursor:
    whole: Node
    """The node that covers the bytes on show: the file, or unpacked data."""
    offset: int = 0
    half_typed: str = ""


class Visit(NamedTuple):
    """To one file of a folder, which is opened on its own."""

    workspace: "Workspace"
    is_placed: bool
    """Its cursor is already where it should start."""
    steps: Sequence[Callable[[], object]]
    """What to do there first. Each waits until what the last has opened is on the screen."""
    ended: Callable[[], object]


class Workspace:
    shell: Shell
    """The screen that is in use."""

    def __init__(self, document: Document, keymap: Keymap, open_file: Callable[[str], Document]) -> None:
        self.document, self.keymap, self.open_file = document, keymap, open_file
        self.is_folder = isinstance(document.root, Image) and document.root.is_folder
        self.folder_name = ""
        """Of the folder that this file was opened from, and that leaving it returns to."""
        self.overlays = Overlays()
        self.folding = Folding(document.root)
        self.place: Place = (0,) if document.root.children else ()
        self.node = self.folding.nodes_along(self.place)[-1]
        self.byte_cursor = ByteCursor(document.root)
        self._way_back: list[tuple[Waypoint, ...]] = []
        self._tools: dict[type[Tool], Any] = {}

        self.moved = Announcement[[Movement]]()
        self.reloaded = Announcement[[]]()
        """The tree is a new one. `moved` follows."""
        self.edited = Announcement[[Edited]]()
        self.previewed = Announcement[[]]()
        self.overlays_changed = Announcement[[]]()
        self.renamed = Announcement[[]]()
        """The user has chosen another GPU or other names."""
        self.settled = Announcement[[]]()
        """The edits have been saved, or given up."""
        self.cancelled = Announcement[[]]()
        self.entered = Announcement[[Visit]]()

    def tool(self, kind: type[_Tool]) -> _Tool:
        """An action that has a state. It is made on first use."""
        if kind not in self._tools:
            self._tools[kind] = kind(self)
        tool: _Tool = self._tools[kind]
        return tool

    def unsubscribe(self, listeners: Collection[object]) -> None:
        """Every method of these objects."""
        for announcement in vars(self).values():
            if isinstance(announcement, Announcement):
                kept = (one for one in announcement.listeners if getattr(one, "__self__", None) not in listeners)
                announcement.listeners = list(kept)

    def key_of(self, command: str) -> str:
        return self.keymap.key_of(command)

    # The cursor

    def put_cursor(self, place: Place, movement: Movement | None = None) -> None:
        movement = movement or Movement()
        self.place, self.node = place, self.folding.nodes_along(place)[-1]
        node, cursor = self.node.owner, self.byte_cursor
        cursor.whole = source_root(node)
        if not movement.is_from_bytes:
            is_word = isinstance(node, Number) and node.holder is node
            cursor.offset = max(node.word_offset, node.offset) if isinstance(node, Number) and is_word else node.offset
        cursor.offset = max(min(cursor.offset, cursor.whole.size - 1), 0)
        self.moved(movement)

    def show(self, node: Node, *, unfold: bool = False, through_links: bool = True, from_bytes: bool = False) -> None:
        place = self.folding.place_of(node, self.place if through_links else ()) or self.place
        self.folding.reveal(place)
        if unfold and not node.is_leaf:
            self.folding.unfold(place)
        self.put_cursor(place, Movement(self.folding.rows_below(place) if unfold else 0, from_bytes))

    def show_byte(self, offset: int) -> None:
        """The tree follows to the byte's owner."""
        cursor = self.byte_cursor
        cursor.offset, cursor.half_typed = max(min(offset, cursor.whole.size - 1), 0), ""
        node = locate(cursor.whole, cursor.offset)
        if node.source is self.node.source and node.path == self.node.owner.path:
            self.put_cursor(self.place, Movement(is_from_bytes=True))
        else:
            self.show(node, from_bytes=True)

    def go_to(self, node: Node, *, unfold: bool = False, through_links: bool = True) -> None:
        """As `show`, with a way back."""
        self._way_back.append(self.folding.waypoints(self.place))
        self.show(node, unfold=unfold, through_links=through_links)

    def go_to_path(self, path: str, *, unfold_views: bool = False) -> None:
        """Or to the nearest node above it, if an edit has taken it away."""
        if self.is_folder:
            self.shell.perform("show_files_found")
        while (node := resolve(self.document.root, path)) is None or node.name.startswith("@0x"):
            path = path.rpartition("/")[0]
        self.go_to(node, unfold=unfold_views and node.is_view)

    def visit(self, path: str) -> None:
        """What a list does with the row that is chosen."""
        self.shell.guarded(lambda: self.go_to_path(path, unfold_views=True))

    def go_back(self) -> None:
        if not self._way_back:
            raise CalviewError("There is no earlier place to go back to.")
        place = self.folding.retrace(self._way_back.pop())
        self.folding.reveal(place)
        self.put_cursor(place)

    def adopt_view(self, other: "Workspace", depth: int) -> None:
        """Unfold what `other` has unfolded below the node at `depth` above its cursor, and start where it is."""
        self.folding.copy_from(other.folding, other.place[:depth], self.document.root)
        self.place = self.folding.retrace(other.folding.waypoints(other.place)[depth:]) or self.place
        self.folding.reveal(self.place)
        self.node = self.folding.nodes_along(self.place)[-1]

    # Edits

    def require_writable(self) -> None:
        if self.document.read_only:
            raise EditError("The file was opened read-only.")

    def preview(self, preview: "Preview | None") -> None:
        self.overlays.preview = preview
        self.previewed()

    def apply(self, change: Callable[[], Sequence[Edit]], verb: str = "", *, words: str = "") -> Sequence[Edit]:
        """Make a change as one undo step, and tell everyone. `words` stand in for the description of its edits."""
        with self.document.transaction():
            edits = change()
        self.announce(edits, verb, words)
        return edits

    def announce(self, edits: Sequence[Edit], verb: str = "", words: str = "") -> None:
        self.reload()
        self.edited(edited := Edited(edits))
        self.overlays_changed()
        if edits:
            warning = " ".join(edited.warnings)
            told = _told(edits, verb, is_code=self.node.owner.nearest(Listing) is not None)
            told = (words or told[0], *told[1:])
            self.shell.say(" · ".join(filter(None, (*told, warning))), "changed" if warning else "good")

    def reload(self) -> None:
        """Move to the tree that an edit, a save or new names have made. The cursor keeps its node."""
        root, waypoints = self.document.root, self.folding.waypoints(self.place)
        self.overlays.preview = None
        self.folding.move_to(root)
        self.place = self.folding.retrace(waypoints) or ((0,) if root.children else ())
        self.folding.unfold(self.place[:-1], passing=True)
        if not self.node.is_view and (moved := self.node.found_again(root)):
            self.place = self.folding.place_of(moved, self.place) or self.place
            self.folding.reveal(self.place)
        self.node = self.folding.nodes_along(self.place)[-1]
        self.reloaded()
        self.put_cursor(self.place, Movement(is_from_bytes=self.shell.is_in_bytes))


def _told(edits: Sequence[Edit], verb: str, *, is_code: bool) -> tuple[str, ...]:
    edit = edits[0]
    more = f"and {counted(len(edits) - 1, 'more edit')}" if len(edits) > 1 else ""

    copies = f"{counted(len(edit.effects), 'copy', 'copies')} written" if edit.effects and not is_code else ""
    if is_code and "//" in edit.new:
        # The comments of a pasted listing would leave no room for its instructions.
        edit = edit._replace(new="\n".join(line.partition("//")[0].strip() for line in edit.new.splitlines()))
    return f"{verb} {edit.path.rpartition('/')[2]}: {edit.describe(32)}".strip(), more, copies, edit.remark


class Tool:
    """An action that remembers something from one key to the next."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.document = workspace, workspace.document

    @property
    def shell(self) -> Shell:
        return self.workspace.shell
