"""What the listings of all instruction sets share."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Generic, Literal, NamedTuple, TypeVar

from calview.core.codecs import HEX, Value, parse_integer
from calview.core.content import Splice
from calview.core.errors import EditError, SourceError
from calview.core.groups import Table
from calview.core.history import Effect
from calview.core.leaves import parse_hex_bytes
from calview.core.node import Listing, Node, Write
from calview.core.numbers import Number
from calview.core.selectors import MADE_UP_LABEL
from calview.core.text import counted, printable
from calview.core.walking import follow, trail_to, walk
from calview.formats.model.image import KernelPart, gpu_of
from calview.gpu.processors import Gpu
from calview.isa.model import Decoded

Isa = Literal["gcn", "terascale", "il"]


_HEXADECIMAL_BYTES = re.compile(r"(?:0[xX]|[0-9a-fA-F\s,:_])*")


class Line(NamedTuple):
    """One row of `calview disasm`."""

    offset: int
    """In the source."""
    data: bytes
    text: str
    known: bool
    path: str
    """From the listing down."""
    mark: str = ""
    """A label that stands at this instruction."""
    depth: int = 0
    """How far the text is indented."""
    target: int | None = None
    """Where it branches to, from the start of the listing."""
    target_label: str = ""
    """For the last operand, which is a distance."""
    refers_to: str = ""
    """The symbol behind a relocation, a call or a PC-relative address."""


Row = TypeVar("Row")
Shape = Callable[[bytes, str, bool, int], Row]
"""Is given the `data`, `text`, `known` and `depth` of a `Line`. It must return neither None nor a dictionary."""


class Shaped(NamedTuple, Generic[Row]):
    """A whole listing at once, where a `Line` for each of millions of rows would cost too much."""

    starts: Sequence[int]
    """From the start of the code."""
    rows: list[Row]
    path_of: Callable[[int], str]
    """Here and below, a row goes by its index."""
    marks: Mapping[int, str]
    targets: Mapping[int, tuple[int | None, str, str]]
    """The `target`, `target_label` and `refers_to` of the rows that have any."""


class SourceLine(NamedTuple):
    """One line of `calview disasm --asm`."""

    text: str
    start: int | None = None
    """Of the instruction on this line, from the start of the listing."""


def joined(lines: Iterable[SourceLine]) -> str:
    return "".join(f"{line.text}\n" for line in lines)


def made_up_label(start: int) -> str:
    return f"{MADE_UP_LABEL}{start:04x}"


class InstructionNode(Number):
    """One instruction as a little-endian integer, with its fields as children. By itself, a raw word.

    It is named by its offset in the listing, so that its path survives an edit. Its mnemonic belongs in `aliases`.
    """

    about = "A word of code that calview cannot decode."
    known = False
    mark = ""
    depth = 0

    def __init__(self, parent: Node, offset: int, size: int) -> None:
        code = parent.nearest(Code)
        assert code is not None
        super().__init__(parent, f"0x{offset - code.offset:04x}", offset, size, HEX)
        self.listing = code

    @property
    def address(self) -> int:
        return self.listing.address + self.offset - self.listing.offset

    @property
    def value(self) -> Value:
        return self.text

    @property
    def text(self) -> str:
        """The instruction as assembly."""
        return f".long {super().text}"

    @property
    def summary(self) -> str:
        """A comment to show after the text."""
        return ""

    @property
    def target(self) -> int | None:
        """Where it branches to, from the start of the listing."""
        return None

    def searched_texts(self) -> Iterable[str]:
        return (self.text, self.mark)

    def encode(self, text: str) -> Sequence[Write]:
        """Retype the instruction."""
        return super().encode(text.strip().removeprefix(".long"))

    def spell(self, value: Value) -> str:
        """Bytes, or a number, are the instruction's own bits."""
        if isinstance(value, bytes):
            if len(value) != self.size:
                raise EditError(f"It takes exactly {counted(self.size, 'byte')}, not {len(value)}.")
            value = int.from_bytes(value, "little")
        return super().spell(value)

    def holds(self, text: str) -> bool:
        return Node.holds(self, text)

    def nop_text(self) -> str:
        """What to retype the instruction as, so that it does nothing and keeps its length."""
        raise EditError("calview cannot turn this into a no-op.")

    def effects_since(self, before: Node) -> Iterable[Effect]:
        return self.listing.growth_since(before.listing) if isinstance(before, InstructionNode) else ()

    def found_again(self, root: Node) -> Node | None:
        code = self.listing.found_again(root)
        return code and follow(code, trail_to(self)[len(self.listing.lineage()) - 1 :])

    def _place_in_source(self) -> tuple[list[SourceLine], int]:
        lines, start = list(self.listing.source_lines()), self.offset - self.listing.offset
        index = next((index for index, line in enumerate(lines) if line.start == start), None)
        if index is None:
            raise EditError("This is worked out from the instructions around it, so it has no line of its own.")
        return lines, index

    @property
    def statement(self) -> str:
        """The instruction as `insert` takes it."""
        lines, index = self._place_in_source()
        return lines[index].text.strip()

    def rewrite(self, text: str, *, is_kept: bool = False) -> Sequence[Write]:
        """Assemble the listing with `text` in place of this instruction, or after it."""
        lines, index = self._place_in_source()
        first, typed = index + is_kept, [SourceLine(f"\t{line}") for line in text.splitlines()]
        lines[first : index + 1] = typed
        try:
            return self.listing.encode_source(joined(lines))
        except SourceError as error:
            # The line numbers are those of a text that the user has not seen.
            is_typed = first < error.line <= first + len(typed)
            line = error.line - first if is_typed and len(typed) > 1 else 0
            raise SourceError(error.reason, line, max(error.column - 1, 0) if is_typed else 0) from None

    def insert(self, text: str) -> Sequence[Write]:
        if not text.strip():
            raise EditError("An instruction is needed.")
        return self.rewrite(text, is_kept=True)

    def remove(self) -> Sequence[Write]:
        return self.rewrite("")

    def start_after_insert(self, text: str) -> int | None:
        """Where in the listing `text` would come to stand, if that need not be the next row."""
        return None

    def start_after_move(self, direction: int) -> int | None:
        """Where in the listing this would come to stand, if that need not be its neighbour's row."""
        return None

    def remarks_on_move(self, direction: int) -> Sequence[str]:
        """What else must be rewritten for the code to keep its meaning."""
        return ()

    def source_after_move(self, direction: int) -> str:
        """The listing's source, with this instruction and its neighbour swapped."""
        lines, index = self._place_in_source()
        others = range(index + direction, len(lines) if direction > 0 else -1, direction)
        other = next((other for other in others if lines[other].start is not None), None)
        if other is None:
            raise EditError(f"This is already the {'last' if direction > 0 else 'first'} instruction.")
        lines.insert(other, lines.pop(index))
        return joined(lines)


class Code(KernelPart, Table, Listing):
    """A stretch of code. By itself it shows raw words, for a GPU that is unknown."""

    about = "Machine code. It is shown as raw words, because the GPU is not known."
    isa: Isa = "gcn"
    is_bulk = True
    editable = True
    row_size = 4
    row_noun, rows_noun = "word", "words"
    address = 0
    """Of the first byte, as a disassembler would print it."""
    wave32: bool | None = None
    """None where the file does not say."""
    labels: Mapping[int, str] = MappingProxyType({})
    """Symbols within the code, by offset from its start."""

    @property
    def notice(self) -> str:
        """Why the words are shown raw, if they are."""
        return "" if self.gpu or self.isa == "il" else "The GPU is not known, so these are raw words."

    @property
    def gpu(self) -> Gpu | None:
        return gpu_of(self)

    @property
    def summary(self) -> str:
        """Must not decode: it is shown for every folded listing."""
        return f"{counted(self.size, 'byte')} of {'IL' if self.isa == 'il' else 'code'}"

    @property
    def value(self) -> Value:
        return self.data

    @property
    def allowed(self) -> str:
        return "assembly text, or whole words of code as hexadecimal bytes in the order of the file"

    def encode(self, text: str) -> Sequence[Write]:
        """Replace all the code. Whether its length may change is for the container to say."""
        if not _HEXADECIMAL_BYTES.fullmatch(text):
            return self.encode_source(text)
        data = parse_hex_bytes(text)
        if len(data) % 4:
            raise EditError(f"Code is whole words of 4 bytes, and this is {counted(len(data), 'byte')}.")
        return [Write(self, [Splice(self.offset, self.size, data)])]

    def encode_source(self, text: str) -> Sequence[Write]:
        return [write._replace(is_sole=True) for write in self.assemble(text)]

    def effects_since(self, before: Node) -> Iterable[Effect]:
        from calview.formats.model.code_changes import changed_lines

        assert isinstance(before, Code)
        return [*changed_lines(self.path, list(before.lines()), list(self.lines())), *self.growth_since(before)]

    def growth_since(self, before: "Code") -> list[Effect]:
        sizes = (counted(code.size, "byte") for code in (before, self))
        return [Effect(self.path, *sizes)] if self.size != before.size else []

    def source_lines(self) -> Iterator[SourceLine]:
        """Text that `assemble` turns into these very bytes."""
        raise EditError(self.notice or "calview has no assembler for this code.")

    def assemble(self, text: str) -> Sequence[Write]:
        """What to write so that `text` is the code, and all that depends on the code follows."""
        raise EditError(self.notice or "calview has no assembler for this code.")

    def make_row(self, index: int) -> Node:
        return InstructionNode(self, self.row_offset(index), self.row_size)

    def row_named(self, name: str, ordinal: int) -> int | None:
        start = parse_integer(name)
        return self.row_at(self.offset + start) if start is not None and 0 <= start < self.size else None

    @property
    def marks(self) -> Mapping[int, str]:
        """The labels that the listing shows, by offset in the code."""
        return self.labels

    def rows_marked(self, mark: int | str, *, is_sole: bool = True) -> Iterable[Node]:
        """`is_sole` is false where other listings are searched too."""
        if isinstance(mark, int):
            starts = [mark - self.address]
        else:
            starts = [start for start, label in self.marks.items() if label == mark]
            # A block that nothing branches to has a label only in the list of blocks.
            start = parse_integer(f"0x{mark.removeprefix(MADE_UP_LABEL)}") if mark.startswith(MADE_UP_LABEL) else None
            starts = starts or ([start] if start is not None and is_sole else [])
        rows = (self.child_at(self.offset + start) for start in starts if 0 <= start < self.size)
        return [row for row in rows if row and row.offset - self.offset in starts]

    def with_label(self, text: str, target: int | None) -> str:
        """As llvm-objdump does, a branch names its target if a symbol stands there."""
        name = self.labels.get(target) if target is not None else None
        return f"{text.rpartition(' ')[0]} {printable(name)}" if name else text

    def instructions(self) -> Iterator[Decoded]:
        """As data, in the order of the listing."""
        return (Decoded(start, self.row_size, "") for start in range(0, self.size - self.row_size + 1, self.row_size))

    def may_contain(self, kind: type[Node]) -> bool:
        return issubclass(kind, InstructionNode)

    def may_spell(self, word: str) -> bool:
        """False only if no instruction of its set, and no field of one, can contain the lower-case `word`."""
        return True

    def shaped(self, shape: Shape[Row]) -> Shaped[Row]:
        """What `shape` makes of each of `lines`. A subclass may ask it only once for rows that are alike."""
        lines = list(self.lines())
        targets = ((line.target, line.target_label, line.refers_to) for line in lines)
        return Shaped(
            [line.offset - self.offset for line in lines],
            [shape(line.data, line.text, line.known, line.depth) for line in lines],
            lambda index: lines[index].path,
            {index: line.mark for index, line in enumerate(lines) if line.mark},
            {index: target for index, target in enumerate(targets) if target != (None, "", "")},
        )

    def lines(self) -> Iterator[Line]:
        """Every instruction, and every error. A subclass may do this faster without nodes."""
        skipped = len(self.path.rstrip("/")) + 1
        for node in walk(self, lambda node: not isinstance(node, InstructionNode) or node.may_contain(InstructionNode)):
            if isinstance(node, InstructionNode):
                path = node.path[skipped:]
                yield Line(node.offset, node.data, node.text, node.known, path, node.mark, node.depth, node.target)
            elif node.error:
                yield Line(
                    node.offset, node.data if node.is_leaf else b"", f"; {node.error}", False, node.path[skipped:]
                )
