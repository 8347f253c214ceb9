"""An instruction as it was written. The assembler fills in what the text leaves out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from calview.core.errors import SourceError
from calview.isa.terascale.instructions import ALU_KINDS, FETCH_KINDS, TeraScaleInstruction, encode
from calview.isa.terascale.tables import Opcode

UNCHECKED = "UNCHECKED"
"""Marks a bundle that is to be written as it stands, whatever rule it breaks."""


class Constant(NamedTuple):
    """CB1[37]: a constant that is named by its buffer, for which a window has yet to be locked."""

    buffer: int
    number: int


@dataclass(eq=False)
class Statement:
    family: str
    kind: str
    name: str
    opcode: Opcode | None
    codes: dict[str, int]
    """The fields that are stated, and later those that have been worked out."""
    line: int = 0
    column: int = 0
    labels: list[str] = field(default_factory=list)
    number: int | None = None
    """What a listing puts before a control-flow instruction or a bundle."""
    starts_bundle: bool = False
    slot: str = ""
    address: str | int | None = None
    """Of its clause, or of where it jumps to."""
    count: int | None = None
    literals: dict[int, int] = field(default_factory=dict)
    """By source."""
    stored_literals: dict[int, int] = field(default_factory=dict)
    """By channel: LITERAL_X(…) gives a dword that no operand shows."""
    constants: dict[int, Constant] = field(default_factory=dict)
    """By source."""
    swizzle_is_scalar: bool | None = None
    """Whether a stated bank swizzle was one of those of the t slot."""
    forwarded_from: set[int] = field(default_factory=set)
    """The numbers of the bundles that it names, as PV4.x does."""
    reserved: int | None = None
    is_unchecked: bool = False
    whereabouts: str = ""
    """For a message about a statement that stands on no line that the user has seen."""
    is_adaptable: bool = False
    """It comes from existing code, so its slot and its bank swizzle may give way to an edit beside it."""

    @property
    def place(self) -> str:
        """cf, alu or fetch."""
        if self.kind in ALU_KINDS:
            return "alu"
        return "fetch" if self.kind in FETCH_KINDS else "cf"

    @property
    def role(self) -> str:
        return self.opcode.role if self.opcode else ""

    @property
    def starts_clause(self) -> bool:
        return self.role in ("alu", "fetch")

    @property
    def slots(self) -> str:
        """Those that can run it, as the table of opcodes words them."""
        return self.opcode.slots if self.opcode else "any"

    @property
    def source_count(self) -> int:
        """Of an ALU instruction."""
        if self.opcode:
            return self.opcode.sources
        return 2 if self.kind == "ALU_OP2" else 3

    @property
    def ends_routine(self) -> bool:
        return self.role == "end" or bool(self.codes.get("END_OF_PROGRAM"))

    def encoded(self) -> TeraScaleInstruction:
        return encode(self.family, self.kind, self.codes, self.slot, self.reserved or 0)

    def error(self, reason: str) -> SourceError:
        return SourceError(f"{self.whereabouts}: {reason}" if self.whereabouts else reason, self.line, self.column)


@dataclass
class RawData:
    """Words that no instruction points at."""

    data: bytearray
    address: int | None
    """In slots."""


@dataclass
class Source:
    family: str
    statements: list[Statement] = field(default_factory=list)
    end_labels: list[str] = field(default_factory=list)
    """Those after the last instruction."""
    layout: str = "packed"
    raw: list[RawData] = field(default_factory=list)
