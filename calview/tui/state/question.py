"""What the prompt asks, and what it does with the answer."""

from collections.abc import Callable
from typing import NamedTuple

LINE_BREAK = "⏎"


class Question(NamedTuple):
    label: str
    submit: Callable[[str], object]
    """May raise CalviewError, which keeps the prompt open."""
    initial: str = ""
    hint: str = ""
    changed: Callable[[str], object] | None = None
    step: Callable[[int], object] | None = None
    """Up and down."""
    closed: Callable[[], object] | None = None
    takes_lines: bool = False
    """Pasted lines are joined with `LINE_BREAK`, and not with spaces."""
