"""The bytes."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from calview.core.numbers import Number
from calview.tui.drawing.canvas import CursorPane
from calview.tui.drawing.text_layout import Line, Piece, fit
from calview.tui.workspace import Movement, Workspace

_CHARACTERS = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))
_FRAME = 5
"""The spaces and the sign in a row, besides its offset, its digits and its characters."""


def width_for(bytes_in_row: int, size: int) -> int:
    return _digits(size) + _FRAME + 4 * bytes_in_row


def _digits(size: int) -> int:
    return max(len(f"{max(size - 1, 0):x}"), 6)


class HexPane(CursorPane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(id="hex")
        self._workspace, self._cursor = workspace, workspace.byte_cursor
        self._document, self._overlays = workspace.document, workspace.overlays
        workspace.moved.subscribe(self._follow)
        workspace.previewed.subscribe(self.redraw)
        self._lit: Sequence[tuple[int, int]] = ()
        self._near = (0, 0)
        self._per_row = 16
        self._page = 0

    def _follow(self, movement: Movement) -> None:
        """Light the node's bytes, and more faintly the rest of its word."""
        node = self._workspace.node.owner
        self._lit = [(offset, offset + size) for offset, size in node.spans if size]
        holder = node.holder if isinstance(node, Number) else None
        self._near = (holder.word_offset, holder.word_offset + holder.word_size) if holder else (0, 0)
        row = self._cursor.offset // self._per_row
        below = 0 if movement.is_from_bytes else max((node.end - 1) // self._per_row - row, 0)
        self.bring_into_view(row, below if below < self.page else 0)
        self.redraw()

    def title(self) -> Sequence[Piece]:
        packed = self._cursor.whole.source.packed_in
        what = "Unpacked bytes" if packed and packed.size else "Bytes"
        return (
            (what, "bold"),
            (f" · 0x{self._cursor.offset:x} of 0x{self._cursor.whole.size:x}" if self.is_active else "", "dim"),
        )

    @property
    def row_count(self) -> int:
        return -(-self._cursor.whole.size // self._per_row)

    def prepare(self, width: int) -> None:
        per_row = next((count for count in (32, 16, 8) if width_for(count, self._cursor.whole.size) <= width), 4)
        if (per_row, self.page) != (self._per_row, self._page):
            self._per_row, self._page = per_row, self.page
            self.top = max(self._cursor.offset // per_row - self.page // 3, 0)

    def rows(self, first: int, count: int, width: int) -> Sequence[Line]:
        source, per_row = self._cursor.whole.source, self._per_row
        start = first * per_row
        page = bytearray(source.content.read(start, count * per_row))
        previewed = self._overlays.preview.bytes_in(source, start, start + len(page)) if self._overlays.preview else {}
        for offset, byte in previewed.items():
            page[offset - start] = byte
        differences, digits = self._document.differences(source), _digits(self._cursor.whole.size)
        marked = [
            *self._lit,
            self._near,
            (self._cursor.offset, self._cursor.offset + self.is_active),
            *((at, at + 1) for at in previewed),
        ]
        lines = []
        for offset in range(start, start + len(page), per_row):
            data, end = bytes(page[offset - start : offset - start + per_row]), offset + per_row
            changed = (
                {at for at in range(offset, end) if differences.touch(at, 1)}
                if differences.touch(offset, per_row)
                else set()
            )
            if changed or any(low < end and offset < high for low, high in marked):
                body = self._marked_row(offset, data, changed | previewed.keys())
            else:
                text = data.translate(_CHARACTERS).decode()
                body = [(f" {data.hex(' '):<{3 * per_row}} ", ""), (text, "dim")]
            lines.append(fit([(f" {offset:0{digits}x}", "dim"), ("●" if changed else " ", "changed"), *body], width))
        return lines

    def _marked_row(self, offset: int, data: bytes, changed: set[int]) -> list[Piece]:
        """Brackets mark the lit bytes, and an underline the changed ones, where there are no colours."""

        def is_lit(at: int) -> bool:
            return any(low <= at < high for low, high in self._lit)

        digits: list[Piece] = []
        characters: list[Piece] = []
        was_lit = is_lit(offset - 1)
        for at, byte in enumerate(data, offset):
            lit = is_lit(at)
            role = "near" if self._near[0] <= at < self._near[1] else ""
            if lit:
                role = "lit"
            if lit != was_lit:
                closing = "]" if at > offset else " "
                digits.append(("[" if lit else closing, "accent"))
            else:
                digits.append((" ", role if at > offset and at != self._near[0] else ""))
            is_cursor = at == self._cursor.offset and self.is_active
            role += (" changed underline" if at in changed else "") + (" reverse" if is_cursor else "")
            digits.append(
                (f"{self._cursor.half_typed}_" if is_cursor and self._cursor.half_typed else f"{byte:02x}", role)
            )
            characters.append((chr(_CHARACTERS[byte]), role or "dim"))
            was_lit = lit
        digits.append(("]" if was_lit and not is_lit(offset + len(data)) else " ", "accent"))
        digits.append((" " * (3 * (self._per_row - len(data)) + 1), ""))
        runs = groupby(digits + characters, itemgetter(1))
        return [("".join(text for text, _ in run), role) for role, run in runs]

    def move(self, rows: int) -> None:
        if abs(rows) > 1:
            self.top = max(self.top + rows, 0)
        target = self._cursor.offset + rows * self._per_row
        self._workspace.show_byte(
            target if abs(rows) > 1 or 0 <= target < self.row_count * self._per_row else self._cursor.offset
        )

    def sideways(self, direction: int) -> None:
        self._workspace.show_byte(self._cursor.offset + direction)

    def activate(self) -> None:
        self._workspace.shell.perform("edit")

    def clicked(self, row: int, column: int, twice: bool) -> None:
        column -= _digits(self._cursor.whole.size) + 3
        characters = 3 * self._per_row + 1
        index = column - characters if column >= characters else column // 3
        self._workspace.show_byte(row * self._per_row + max(min(index, self._per_row - 1), 0))
        if twice:
            self._workspace.shell.perform("edit")
