"""What a check has left out, so that "No problems" never claims more than was looked at."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from calview.core.node import Node
from calview.core.text import counted
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image
from calview.formats.offload.intermediate import Intermediate
from calview.reports.check.findings import Finding

_USUAL_BUDGET = 4 << 20


@dataclass
class CodeBudget:
    """How many more bytes of code may be decoded. `check` has no limit, but an edit must not wait for a library."""

    left: float = _USUAL_BUDGET
    skipped: int = 0
    unread: Counter[str] = field(default_factory=Counter)
    """By reason, the kernels whose instructions could not be read at any budget."""
    unchecked: Counter[str] = field(default_factory=Counter)
    """By reason, the code objects that few rules or none apply to."""
    caveats: Counter[str] = field(default_factory=Counter)
    """By their `caveat`, the code objects that are sound, but do not load as they are."""

    def can_spend(self, size: int) -> bool:
        """If not, the code counts as skipped."""
        self.skipped += size > self.left
        return size <= self.left

    def spend(self, size: int) -> bool:
        if is_possible := self.can_spend(size):
            self.left -= size
        return is_possible

    def pass_by(self, node: Node) -> None:
        if isinstance(node, Intermediate) and node.is_gpu_file:
            self.unchecked[f"it is {node.format}, and not yet machine code"] += 1
        elif isinstance(node, CodeObject) and node.gpu is None:
            self.unchecked["its GPU is not known"] += 1
        if isinstance(node, Image) and node.caveat:
            self.caveats[node.caveat] += 1

    def absorb(self, other: "CodeBudget") -> None:
        self.unread += other.unread
        self.unchecked += other.unchecked
        self.caveats += other.caveats

    def omissions(self) -> Iterator[Finding]:
        """These are about calview rather than the file, so only a report on a whole check lists them."""
        for reason, count in self.unread.items():
            message = f"Not all the instructions of {counted(count, 'kernel')} were checked: {reason}."
            yield Finding("/", "note", message, rule="skipped")
        for reason, count in self.unchecked.items():
            message = f"The registers and instructions of {counted(count, 'code object')} were not checked: {reason}."
            yield Finding("/", "note", message, rule="skipped")

    def remarks(self) -> list[str]:
        return [
            f"{counted(count, 'code object is', 'code objects are')} {what}." for what, count in self.caveats.items()
        ]
