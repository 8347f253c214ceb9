"""What is laid over the nodes on screen: an edit being typed, findings, and differences from a second file."""

from collections.abc import Sequence

from calview.core.codecs import Choice
from calview.core.content import Splice
from calview.core.node import Node
from calview.core.numbers import Number
from calview.core.source import Source
from calview.formats.code.listing import Instruction


class Preview:
    """What the text in the edit prompt would do."""

    def __init__(self, node: Node, error: str = "", *, typed: str = "", splices: Sequence[Splice] = ()) -> None:
        self.node = node
        self.error = error
        self.typed = typed
        self.splices = splices
        """Those that keep their size. Others are told of in `notes`."""
        self.word: int | None = None
        """The new value of the register, or other word, that the node is part of."""
        self.holder_text = ""
        """That word as text, where only decoding it can tell."""
        self.notes: Sequence[str] = ()
        self.choices: Sequence[Choice] = ()
        self.chosen: int | None = None

    def bytes_in(self, source: Source, start: int, end: int) -> dict[int, int]:
        """The bytes of one range that would change."""
        changed: dict[int, int] = {}
        for splice in self.splices if source is self.node.source else ():
            for at in range(max(splice.offset, start), min(splice.offset + splice.size, end)):
                old = changed.get(at, source.content.read(at, 1)[0])
                mask = splice.mask[at - splice.offset] if splice.mask else 0xFF
                if (new := old & ~mask | splice.data[at - splice.offset] & mask) != old:
                    changed[at] = new
        return changed

    def code_of(self, node: Node) -> int | None:
        """The new bits of the edited node, of its register, or of another field of that."""
        edited = self.node
        if self.word is None or not (isinstance(node, Number) and isinstance(edited, Number)):
            return None
        same_word = node.source is edited.source and node.word_offset == edited.word_offset
        # In an instruction, one field can change what the others are, so only the edited one is sure.
        is_sure = node.name == edited.name or not isinstance(edited.holder, Instruction)
        return node.layout.extract(self.word) if same_word and is_sure else None


class Marks:
    def __init__(self) -> None:
        self.preview: Preview | None = None
        self.findings: dict[str, list[tuple[str, str]]] = {}
        """From a path to the severity and the message of each finding there."""
        self.can_mend = False
        self.damaged: set[str] = set()
        """The paths of error nodes, and of all that lies above them."""
        self.differences: dict[str, list[str]] = {}
        """From a path to how it differs from the second file."""
        self.above_differences: set[str] = set()
