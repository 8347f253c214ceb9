"""How one node looks as a row of the tree."""

import re
from functools import lru_cache
from itertools import cycle

from calview.core.document import Document
from calview.core.node import Node
from calview.core.numbers import Number
from calview.formats.model.demangling import short_name
from calview.formats.model.listing import InstructionNode
from calview.formats.model.pairs import Pair
from calview.gpu.registers import LOADER_PREFIX
from calview.tui.drawing.text_layout import Line, Piece, cut, cut_start, line_width, spread, width_of
from calview.tui.state.changed_rows import is_changed
from calview.tui.state.folding import Row
from calview.tui.state.overlays import Overlays

_VALUE_COLUMN = 48
_ROOM_FOR_A_WORD = len("0x00000000 ≠ ●") + 2
_MARGINS = len("▌▸ ") + 2
_NAMES_MEASURED = 500
_TEXT_WIDTHS = {"gcn": 44, "terascale": 76, "il": 50}
_LABEL_MARGIN = len("label_0000: ")
_ASSEMBLY = re.compile(
    r"(?P<value>(?<![\w.])-?(?:0x[0-9a-fA-F]+|\d+(?:\.\d+)?(?:e[+-]\d+)?f?)\b)"
    r"|(?P<good>\b(?:[vsa](?:\d+|\[\d+:\d+\])|[Rr]\d+\b))"
    r"|(?P<bold>^[\s\d]*(?:[xyzwt]: )?[A-Za-z_.]\w*)"
)
_ASSEMBLY_ROLES = ("", *_ASSEMBLY.groupindex)


def edits_on_enter(node: Node) -> bool:
    """A pair with no fields unfolds only to show its key, so it counts as a leaf."""
    return node.is_leaf or (isinstance(node, Pair) and not node.fields)


def _indent(depth: int, width: int) -> int:
    return min(depth * (2 if width >= 60 else 1), width // 4)


def indent_of(row: Row, width: int) -> int:
    return _indent(len(row.place) - 1, width)


def _usual_column(width: int) -> int:
    return min(_VALUE_COLUMN, width * 3 // 5)


def value_column(holder: Node, depth: int, width: int) -> int:
    """Where the values of one list would start. A number needs little room, so its name may take more."""
    column, margin = _usual_column(width), _indent(depth, width) + _MARGINS
    for child in () if holder.is_bulk and not isinstance(holder.children, list) else holder.children[:_NAMES_MEASURED]:
        if isinstance(child, Number):
            column = max(column, min(margin + len(child.label), width - _ROOM_FOR_A_WORD))
        else:
            column = max(column, min(margin + len(child.name), width * 3 // 5))
    return column


def draw_row(
    row: Row, width: int, document: Document, overlays: Overlays, background: str = "", column: int = 0
) -> Line:
    node = row.node
    fold = _fold_sign(row)
    start = [("▌" if background else " ", "accent"), (" " * indent_of(row, width) + fold, "dim")]
    changed = _is_changed(node, document)
    signs = _signs(node, changed, overlays)
    indent = line_width(start)
    room = width - indent - 2 * len(signs)
    if isinstance(node, InstructionNode):
        return spread(start + _instruction(node, room, changed, overlays), signs, width, background)
    value = _value(node, changed, document, overlays)
    column = (column or _usual_column(width)) - indent
    label = _label(node, (column if line_width(value) else room) - 2)
    role = _label_role(node)
    padding = " " * max(column - width_of(label), 2)
    return spread([*start, (label, role), (padding, ""), *value], signs, width, background)


def _fold_sign(row: Row) -> str:
    if row.node.is_leaf:
        return "  "
    if row.is_open:
        return "▾ "
    return "▹ " if edits_on_enter(row.node) else "▸ "


def _label_role(node: Node) -> str:
    if node.error:
        return "error"
    if node.is_filler or node.is_minor:
        return "dim"
    return "accent" if node.is_unnamed else ""


def _label(node: Node, width: int) -> str:
    """Long names differ at their ends, so they are shortened rather than cut."""
    if node.name.startswith("_Z") and node.ordinal == 1 and not node.name.endswith(".kd"):
        return short_name(node.name, width)
    label = node.label + (" →" if node.owner is not node else "")
    if width_of(label) > width:
        label = label.replace(LOADER_PREFIX, "…", 1)
    if width_of(label) <= width:
        return label
    return cut(label, width - width // 3) + cut_start(label, width // 3 + 1)[1:]


def _is_changed(node: Node, document: Document) -> bool:
    if not document.modified:
        return False
    if node.is_view and node.editable and node.owner is node:
        return _old_text(node, document) is not None
    return is_changed(document, node)


def _old_text(node: Node, document: Document) -> str | None:
    was = document.as_saved(node.owner)
    return was.text if was is not None and was.text != node.text else None


def _signs(node: Node, changed: bool, overlays: Overlays) -> list[Piece]:
    path = node.owner.path if overlays.findings or overlays.differences or overlays.damaged else ""
    differs = path in overlays.differences or path in overlays.above_differences
    signs = (
        ("!", "error", node.error or path in overlays.findings or path in overlays.damaged),
        ("≠", "accent", differs),
        ("●", "changed", changed),
    )
    return [(f" {sign}", role) for sign, role, shown in signs if shown]


def _value(node: Node, changed: bool, document: Document, overlays: Overlays) -> list[Piece]:
    if node.error:
        return [(node.error, "error")]
    code = overlays.preview.code_of(node.owner) if overlays.preview else None
    if isinstance(node.owner, Number) and code is not None and code != node.owner.code:
        new = node.owner.codec.show(code, node.owner.width)
        return [(new, "changed underline"), (f"  {node.owner.codec.meaning(code)}", "dim")]
    text, pieces = node.text, []
    if text:
        role = "dim" if node.is_filler or node.is_minor else "value"
        pieces.append((text, "changed" if changed else role))
        old = _old_text(node, document) if changed else None
        pieces.append((f" (was {cut(old, 24)})  " if old else "  ", "dim"))
    if node.is_unnamed or (node.origin and node.origin.confidence == "user"):
        pieces.append(("no name  " if node.is_unnamed else "your name  ", "accent"))
    return [*pieces, (node.summary, "dim")]


def _instruction(node: InstructionNode, room: int, changed: bool, overlays: Overlays) -> list[Piece]:
    """Address, words, label and text, as in a listing."""
    shown = max(min((room - _TEXT_WIDTHS[node.listing.isa]) // 9, 2), 0)
    words = " ".join(node.data[at : at + 4][::-1].hex().upper() for at in range(0, min(node.size, 4 * shown), 4))
    words += "…" if 0 < 4 * shown < node.size else ""
    pieces = [(f"{node.address:06x} ", "dim"), (words.ljust(9 * shown + (shown > 0)), "changed" if changed else "dim")]
    margin = _LABEL_MARGIN if node.listing.isa == "gcn" and room >= 80 else 0
    pieces += [
        ((f"{cut(node.mark, 20)}: " if node.mark else "").ljust(margin), "accent"),
        ("  " * min(node.depth, 8), ""),
    ]
    preview = overlays.preview
    if (
        preview
        and preview.holder_text
        and preview.node.source is node.source
        and node.offset <= preview.node.offset < node.end
    ):
        return [*pieces, (preview.holder_text, "changed underline")]
    pieces += _highlighted(node.text) if node.known else [(node.text, "error")]
    comment = node.error or node.summary
    return [*pieces, (f"  ; {comment}", "dim")] if comment else pieces


@lru_cache(maxsize=1024)
def _highlighted(text: str) -> list[Piece]:
    """`split` gives the text before each match, and then one item for each group, of which one is filled."""
    return [piece for piece in zip(_ASSEMBLY.split(text), cycle(_ASSEMBLY_ROLES)) if piece[0]]
