"""What a rule reports."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from calview.core.node import Node

Severity = Literal["error", "warning", "note"]
Mend = tuple[tuple[str, str], ...]
INCOMPLETE = ("limit", "missing-file", "unknown", "internal")
"""The rules whose findings say that a part of the file could not be looked at."""


class Finding(NamedTuple):
    path: str
    severity: Severity
    message: str
    """What is wrong, and what will come of it."""
    mend: Mend = ()
    """The (path, value) edits that would settle it."""
    rule: str = ""

    @property
    def essence(self) -> str:
        """The message without the addresses of instructions, which an edit may have shifted."""
        return re.sub(r"' at [0-9a-f]{6,}", "'", self.message)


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
