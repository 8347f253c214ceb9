"""Lines of the screen as plain data. Text is made printable here, and is never read as markup."""

import re
from collections.abc import Iterable
from functools import lru_cache
from operator import itemgetter

from rich.cells import cached_cell_len, chop_cells, set_cell_size

from calview.core.text import printable
from calview.formats.model.demangling import short_name

Piece = tuple[str, str]
"""Text, and the roles (see `styles.py`) that say how it looks."""
Line = tuple[Piece, ...]

_TEXT_OF = itemgetter(0)
_ONE_CELL_EACH = re.compile(r"[ -~▸►↑↓→─-╿]*").fullmatch
_WORDS = re.compile(r"[^ /]*[ /]*")


def width_of(text: str) -> int:
    return len(text) if text.isascii() else cached_cell_len(text)


def line_width(pieces: Iterable[Piece]) -> int:
    return sum(width_of(text) for text, _ in pieces)


def cut(text: str, width: int) -> str:
    return _cut(text[: max(width, 0) + 1], width)


@lru_cache(maxsize=1024)
def _cut(text: str, width: int) -> str:
    text = printable(text)
    if width_of(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def cut_start(text: str, width: int) -> str:
    """Keep the end, which is what tells paths apart."""
    return cut(printable(text)[::-1], width)[::-1]


def fit(pieces: Iterable[Piece], width: int, background: str = "") -> Line:
    """Exactly `width` cells wide."""
    pieces = tuple(pieces)
    whole = "".join(map(_TEXT_OF, pieces))
    # Most lines fit as they are, and then no piece need be looked at.
    if not background and len(whole) <= width and _ONE_CELL_EACH(whole):
        return (*pieces, (" " * (width - len(whole)), ""))
    line = []
    for text, role in pieces:
        if text and width > 0:
            if len(text) <= width and text.isascii() and text.isprintable():
                width -= len(text)
            else:
                width -= width_of(text := cut(text, width))
            line.append((text, f"{role} {background}" if background else role))
    if width > 0:
        line.append((" " * width, background))
    return tuple(line)


def spread(left: Iterable[Piece], right: Iterable[Piece], width: int, background: str = "") -> Line:
    """The right part is kept whole."""
    if not (right := tuple(right)):
        return fit(left, width, background)
    room = min(line_width(right), width)
    return fit(left, width - room, background) + fit(right, room, background)


def short_path(path: str, width: int) -> str:
    """C++ names are demangled and shortened first, since the parts round them say which GPU and which field it is."""
    if "_Z" in path:
        parts = path.split("/")
        room = min(max(width - sum(len(part) + 1 for part in parts if not part.startswith("_Z")), 28), 70)
        path = "/".join(short_name(part.removesuffix(".kd"), room) if part.startswith("_Z") else part for part in parts)
    return cut_start(path, width)


@lru_cache(maxsize=256)
def wrap(text: str, width: int) -> list[str]:
    """Breaks after spaces and slashes, and within a word only if it fills a whole line."""
    text, width = printable(text), max(width, 2)
    if width_of(text) <= width:
        return [text]
    lines = [""]
    for word in _WORDS.findall(text):
        if width_of(lines[-1] + word.rstrip()) <= width:
            lines[-1] += word
        else:
            lines += chop_cells(word, width) if width_of(word.rstrip()) > width else [word]
    return [line.rstrip() for line in lines if line.strip()]


def paragraph(text: str, width: int, role: str = "", label: str = "", indent: int = 0) -> list[Line]:
    """Wrapped text, with `label` in the margin of its first line."""
    margins = ((label.ljust(indent), "dim"), (" " * indent, ""))
    return [(margins[number > 0], (part, role)) for number, part in enumerate(wrap(text, width - indent))]
