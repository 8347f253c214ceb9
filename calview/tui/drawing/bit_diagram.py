"""The bits of a word, drawn in the groups that its fields make."""

from itertools import pairwise

from calview.core.bitfields import runs_of
from calview.core.numbers import Number
from calview.tui.drawing.text_layout import Line, Piece


def bit_diagram(node: Number, width: int, new_word: int | None = None, *, ruler: bool = False) -> list[Line]:
    """The highest bit first, with brackets round the node's own. A long word is shown 32 bits at a time."""
    holder = node.holder
    size = 8 * holder.word_size if holder.width != 32 else 32
    old, mine = holder.word & (1 << size) - 1, node.layout.mask if node is not holder else 0
    word = old if new_word is None else new_word & (1 << size) - 1
    fields = (*holder.fields, *node.fields) if node is not holder else holder.fields
    masks = [field.mask for field in fields] + [mine]
    edges = {edge for mask in masks for run in runs_of(mask) for edge in (run.low, run.low + run.width)}
    lines: list[Line] = []
    for low in range(0, size, 32):
        high = min(low + 32, size)
        if mine and not mine >> low & 0xFFFFFFFF:
            continue
        if not fields and low and not (old | word) >> low:
            break
        inner = {edge for edge in (edges or range(0, size, 8)) if low < edge < high}
        if high - low + len(inner) + 2 > width:
            inner = {edge for run in runs_of(mine) for edge in (run.low, run.low + run.width) if low < edge < high}
        lines = _draw(sorted({low, high, *inner}, reverse=True), word, old ^ word, mine, ruler) + lines
    return lines


def _draw(edges: list[int], word: int, flipped: int, mine: int, ruler: bool) -> list[Line]:
    pieces: list[Piece] = []
    numbers = ""
    was_mine = False
    for high, low in pairwise(edges):
        is_mine = bool(mine >> low & 1)
        if pieces or is_mine:
            bracket = "[" if is_mine else "]"
            pieces.append((" " if is_mine == was_mine else bracket, "accent"))
        column = sum(len(text) for text, _ in pieces)
        if len(numbers) < column or not numbers:
            numbers = numbers.ljust(column) + str(high - 1)
        if high - low > 4:
            numbers = numbers.ljust(column + high - low - len(str(low))) + str(low)
        role = "dim" if mine else "value"
        if is_mine:
            role = "lit"
        digits = f"{word >> low & (1 << high - low) - 1:0{high - low}b}"
        if flipped >> low & (1 << high - low) - 1:
            for position, digit in enumerate(digits):
                pieces.append((digit, f"{role} changed underline" if flipped >> high - 1 - position & 1 else role))
        else:
            pieces.append((digits, role))
        was_mine = is_mine
    pieces.append(("]" if was_mine else "", "accent"))
    return ([((numbers, "dim"),)] if ruler else []) + [tuple(pieces)]
