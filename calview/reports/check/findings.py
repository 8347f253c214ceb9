"""What a rule reports."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from calview.core.node import Node

Severity = Literal["error", "warning", "note"]
Mend = tuple[tuple[str, str], ...]
INCOMPLETE = ("limit", "internal")
"""The rules whose findings say that a part of the file could not be looked at."""


class Finding(NamedTuple):
    path: str
    severity: Severity
    message: str
    """What is wrong, and what will come of it."""
    mend: Mend = ()
    """The (path, value) edits that would settle it."""
    rule: str = ""


def was_edited(node: Node, edited: Sequence[Node]) -> bool:
    """Whether one of the edited nodes is this one, or is a word or a run of bytes that holds it."""
    path = node.path
    for other in edited:
        if f"{path}/".startswith(f"{other.path}/") or other.path.startswith(f"{path}/"):
            return True
        is_raw = other.name.startswith("@") and other.source is node.source
        if is_raw and other.offset < node.end and node.offset < other.end:
            return True
    return False
