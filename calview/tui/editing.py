"""Making edits from the explorer."""

from collections.abc import Callable, Sequence
from pathlib import Path
from string import hexdigits
from typing import TYPE_CHECKING

from textual.timer import Timer

from calview.core.codecs import Choice
from calview.core.content import Splice
from calview.core.errors import CalviewError, EditError
from calview.core.history import Edit
from calview.core.leaves import parse_hex_bytes
from calview.core.node import Node
from calview.core.selectors import ByteRange
from calview.core.text import counted
from calview.core.walking import follow, locate, trail_to
from calview.formats.code.from_file import replacement_for
from calview.formats.code.listing import Instruction
from calview.formats.pairs import Pair
from calview.reports.pasted import decimal_warning
from calview.tui.marks import Preview
from calview.tui.previewing import outcome_of, preview_of, previewed_instruction
from calview.tui.prompt import Question

if TYPE_CHECKING:
    from calview.tui.screen import Explorer

_PAUSE = 0.12


class Editor:
    def __init__(self, explorer: "Explorer") -> None:
        self._explorer = explorer
        self._document = explorer.document
        self._timer: Timer | None = None
        self._is_typing_bytes = False

    def _require_writable(self) -> None:
        if self._document.read_only:
            raise EditError("The file was opened read-only.")

    def apply(self, change: Callable[[], Sequence[Edit]], verb: str = "") -> Sequence[Edit]:
        """Make a change as one undo step, and bring the screen up to date."""
        with self._document.transaction():
            edits = change()
        self._explorer.edited(edits, verb)
        return edits

    # The value under the cursor

    def edit(self) -> None:
        explorer = self._explorer
        node = explorer.node.owner
        if explorer.pane is explorer.hex_pane:
            self._ask_bytes()
        elif node.is_text and not node.text:
            explorer.tools.view_text()
        elif not node.editable:
            self._require_writable()
            raise EditError(node.error or f"{node.label} has no value of its own. Unfold it and choose a field.")
        elif node.size and not node.text and isinstance(node.value, bytes):
            self._require_writable()
            explorer.focus_pane(explorer.hex_pane)
            explorer.say("These are plain bytes: type hexadecimal digits over them. Tab leaves the pane.")
        else:
            self._require_writable()
            initial = node.text.strip() if isinstance(node, Instruction) else node.text
            label = f"{node.name} ="

            def changed(text: str) -> None:
                self._show(preview_of(node, text, all_choices=text == initial))

            explorer.ask(
                Question(label, lambda text: self._commit(node, text), initial, "", changed, self._step, self._end)
            )

    def _show(self, preview: Preview) -> None:
        self._explorer.show_preview(preview)
        self._explorer.prompt.tell(*outcome_of(preview))
        if self._timer:
            self._timer.stop()
        if preview.node.nearest(Instruction) and preview.splices:
            self._timer = self._explorer.set_timer(_PAUSE, lambda: self._show_instruction(preview))

    def _show_instruction(self, preview: Preview) -> None:
        if self._explorer.marks.preview is preview:
            preview.holder_text = previewed_instruction(self._document, preview)
            self._explorer.tree_pane.restyle()

    def _step(self, direction: int) -> None:
        preview = self._explorer.marks.preview
        if preview and preview.choices:
            index = 0 if preview.chosen is None else max(min(preview.chosen + direction, len(preview.choices) - 1), 0)
            self._explorer.prompt.fill(preview.choices[index].name)
            stepped = preview_of(preview.node, preview.choices[index].name, all_choices=True)
            stepped.choices, stepped.chosen = preview.choices, index
            self._show(stepped)

    def choose(self, choice: Choice) -> None:
        self._explorer.prompt.fill(choice.name)
        self._explorer.prompt.submit()

    def _commit(self, node: Node, text: str) -> None:
        preview = preview_of(node, text, all_choices=False)
        if preview.word is None and not preview.error and preview.choices:
            # Part of a name takes the entry that the list has marked.
            text = preview.choices[0].name
        self.apply(lambda: self._document.set(node, text))

    def _end(self) -> None:
        self._explorer.show_preview(None)

    # Bytes

    def _byte_range(self, size: int) -> Node:
        pane = self._explorer.hex_pane
        if pane.cursor + size > pane.whole.size:
            raise EditError(f"There is room for only {counted(pane.whole.size - pane.cursor, 'byte')} from here.")
        return ByteRange(pane.whole, pane.cursor, size)

    def _ask_bytes(self) -> None:
        self._require_writable()
        first = self._byte_range(1)

        def changed(text: str) -> None:
            try:
                data = parse_hex_bytes(text)
                place = self._byte_range(len(data))
                self._show(Preview(place, splices=[Splice(place.offset, place.size, data)]))
            except EditError as error:
                self._show(Preview(first, str(error)))

        label = f"Bytes at 0x{first.offset:x} ="
        self._explorer.ask(
            Question(label, lambda text: self._write(parse_hex_bytes(text)), first.text, "", changed, None, self._end)
        )

    def _write(self, data: bytes) -> None:
        pane, place = self._explorer.hex_pane, self._byte_range(len(data))
        self.apply(lambda: self._document.set(place, data))
        self._explorer.show_byte(pane.cursor)

    def paste_bytes(self, text: str) -> None:
        self._ask_bytes()
        self._explorer.prompt.type_text(" ".join(text.split()))

    def type_digit(self, character: str | None) -> bool:
        """Whether the hex pane took the key. `e` edits, unless digits are being typed."""
        pane, was_typing = self._explorer.hex_pane, self._is_typing_bytes
        is_digit = character is not None and character in hexdigits and (character != "e" or was_typing)
        self._is_typing_bytes = is_digit and not self._document.read_only
        first, pane.half_typed = pane.half_typed, ""
        if character and self._is_typing_bytes and first:
            self._write(bytes.fromhex(first + character))
            pane.put_cursor(pane.cursor + 1)
        elif character and self._is_typing_bytes:
            pane.half_typed = character.lower()
        if first or pane.half_typed:
            pane.redraw()
        return self._is_typing_bytes

    def replace_from_file(self) -> None:
        self._require_writable()
        node = self._explorer.node.owner
        if not (node.editable and isinstance(node.value, bytes)):
            raise EditError("Only code and other raw bytes can be replaced from a file.")

        def replace(name: str) -> None:
            data = replacement_for(node, Path(name.strip()).expanduser())
            self.apply(lambda: self._document.set(node, data))

        self._explorer.ask(Question(f"Replace {node.label} with the file", replace))

    # Entries

    def _entry(self) -> Node:
        """A field stands for the pair that it is part of."""
        self._require_writable()
        node = self._explorer.node.owner
        return node.nearest(Pair) or (node.parent if node.is_minor and node.parent else node)

    def insert(self) -> None:
        node = self._entry()
        if type(node).insert is Node.insert:
            raise EditError("Nothing can be inserted here. Move to a pair, a metadata entry, or a note or map of them.")

        def changed(text: str) -> None:
            try:
                node.insert(text)
                doubt = decimal_warning(text.partition("=")[2])
                self._explorer.prompt.tell((doubt, "changed") if doubt else ("Enter adds it", "good"))
            except EditError as error:
                self._explorer.prompt.tell(
                    (str(error), "error") if "=" in text or " " in text.strip() else ("KEY=VALUE", "dim")
                )

        label = f"Insert {'after' if node.value is not None else 'at'} {node.name}:"
        self._explorer.ask(Question(label, lambda text: self._insert(node, text), "", "KEY=VALUE", changed))

    def _insert(self, node: Node, text: str) -> None:
        self.apply(lambda: self._document.insert(node, text))
        # Everything up to the new entry is where it was, counted from the node that it went after or into.
        now = follow(self._document.root, trail_to(node))
        if now.size > node.size:
            added = locate(now, now.offset + node.size)
            self._explorer.tree_pane.show(added.nearest(Pair) or now.children[-1])
        elif now.parent is not None:
            added = locate(now.parent.parent or now.parent, now.end)
            siblings = now.parent.children
            self._explorer.tree_pane.show(added.nearest(Pair) or siblings[min(now.index + 1, len(siblings) - 1)])

    def duplicate(self) -> None:
        pair = self._pair("duplicated")
        self._insert(pair, f"0x{pair.key:X}=0x{pair.code:X}")

    def _pair(self, done: str) -> Pair:
        pair = self._entry()
        if not isinstance(pair, Pair):
            raise EditError(f"Only a pair can be {done}.")
        return pair

    def move(self, direction: int) -> None:
        """Swap a pair with its neighbour, which needs no size mended."""
        pair, whole = self._pair("moved"), self._explorer.hex_pane.whole
        offset = pair.offset + direction * pair.size
        other = locate(whole, offset).nearest(Pair)
        if other is None or other.offset != offset:
            raise EditError(f"This is already the {'last' if direction > 0 else 'first'} pair.")
        first, second = (pair, other) if direction > 0 else (other, pair)
        both = ByteRange(whole, first.offset, 2 * pair.size)
        self.apply(lambda: self._document.set(both, second.data + first.data))
        self._show_pair_at(offset)
        self._explorer.say(f"Moved {pair.label} {'down' if direction > 0 else 'up'}.")

    def _show_pair_at(self, offset: int) -> None:
        if pair := locate(self._explorer.hex_pane.whole, offset).nearest(Pair):
            self._explorer.tree_pane.show(pair)

    def remove(self) -> None:
        """An instruction is not taken out, since that would move branch targets. It is made to do nothing."""
        node = self._entry()
        if instruction := node.nearest(Instruction):
            self.apply(lambda: self._document.set(instruction, instruction.nop_text()))
        else:
            self.apply(lambda: self._document.remove(node))

    def undo(self) -> None:
        self._travel(self._document.undo(), "Undid", "There is nothing to undo.")

    def redo(self) -> None:
        self._travel(self._document.redo(), "Redid", "There is nothing to redo.")

    def _travel(self, edits: Sequence[Edit], verb: str, otherwise: str) -> None:
        if not edits:
            raise CalviewError(otherwise)
        self._explorer.edited(edits, verb)
