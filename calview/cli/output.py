"""Printing. Results go to standard output and remarks to standard error, and text from a file is only ever text."""

import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from calview.cli.streams import has_reader
from calview.core.codecs import parse_integer
from calview.core.history import Edit, Effect
from calview.core.text import printable, shorten

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_STYLES |= {"red marked": "31;7", "green marked": "32;7"}
_LONGEST_VALUE = 200


def paint(text: str, style: str = "") -> str:
    """Made safe to print, and coloured if a person is looking."""
    text = printable(text)
    if not (style and text and sys.stdout.isatty()) or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def remark(text: str) -> None:
    if text:
        sys.stdout.flush()
        print(printable(text), file=sys.stderr)


def print_rows(rows: Iterable[Any]) -> None:
    """A JSON list with a row on each line, written as the rows come."""
    import json

    opening = "[\n"
    for row in rows:
        sys.stdout.write(opening + json.dumps(row))
        opening = ",\n"
        if not has_reader():
            break
    print("[]" if opening == "[\n" else "\n]")


def _values(change: Edit | Effect) -> dict[str, Any]:
    """What reads as a whole number is a JSON number."""
    texts = {"old": change.old, "new": change.new}
    return {key: (text or None) if (number := parse_integer(text)) is None else number for key, text in texts.items()}


def print_edits(edits: Sequence[Edit], *, as_json: bool = False) -> None:
    if as_json:
        print_rows(
            {"action": edit.action, "path": edit.path, **_values(edit), "remark": edit.remark or None}
            | {"copies": [{"path": effect.path, **_values(effect)} for effect in edit.effects]}
            for edit in edits
        )
        return
    for edit in edits:
        note = f"  ({edit.remark})" if edit.remark else ""
        print(f"{paint(edit.path, 'bold')}: {paint(edit.describe(_LONGEST_VALUE))}{paint(note, 'dim')}")
        for effect in edit.effects:
            print(
                paint(
                    f"  {effect.path}: {shorten(effect.old, 60) or 'none'} → {shorten(effect.new, 60) or 'none'}", "dim"
                )
            )
