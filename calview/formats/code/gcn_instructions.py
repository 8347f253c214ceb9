"""A GCN, CDNA or RDNA instruction as a node that unfolds into editable fields."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from calview.core.bitfields import BitField
from calview.core.codecs import Choice, Value
from calview.core.content import Splice
from calview.core.errors import EditError
from calview.core.history import Action
from calview.core.node import Fact, Node, Write
from calview.core.numbers import Bits
from calview.core.text import counted, printable
from calview.formats.code.addresses import Addressed
from calview.formats.code.places import Place
from calview.formats.model.code_object import kernel_of
from calview.formats.model.listing import Code, InstructionNode
from calview.isa.gcn import assembler, decoder
from calview.isa.gcn.field_codecs import FieldCodec
from calview.isa.gcn.fields import ORIGIN, field_names, fields_of
from calview.isa.gcn.source import without_names
from calview.isa.gcn.statements import NOP_BYTES, raw_words, spelt, statements_in
from calview.isa.gcn.usage import scalar_source_warning

if TYPE_CHECKING:
    from calview.formats.code.function import Function


class GcnInstructionNode(InstructionNode):
    origin = ORIGIN

    def __init__(self, code: Code, start: int, decoded: decoder.GcnInstruction, addressed: Addressed | None) -> None:
        super().__init__(code, code.offset + start, decoded.size)
        self.decoded, self._start = decoded, start
        self.known = decoded.known
        self._addressed = addressed
        self.mark = code.marks.get(start, "")
        if decoded.form:
            rows = [operation.row for operation in decoded.form.operations]
            self.aliases = tuple(dict.fromkeys(name for row in rows for name in (row.name, row.mnemonic)))
            self.about = f"An instruction in the {decoded.form.layout.name} encoding. Retype it, or set its fields."

    @property
    def word(self) -> int:
        return self.decoded.word

    @cached_property
    def fields(self) -> Sequence[BitField]:  # type: ignore[override]
        return fields_of(self.decoded)

    @property
    def is_leaf(self) -> bool:
        return not self.known

    def decode(self) -> Iterable[Node]:
        return _editable(self, super().decode())

    def may_hold(self, word: str) -> bool:
        return may_name_a_field(word)

    @property
    def target(self) -> int | None:
        if self._addressed:
            return self._addressed.target
        distance = self.decoded.branch_distance
        return None if distance is None else self._start + distance

    @property
    def _place(self) -> Place | None:
        return self._addressed.place if self._addressed and self.target is None else None

    @property
    def text(self) -> str:
        distance = self.decoded.branch_distance
        return self.listing.with_label(self.decoded.text, None if distance is None else self._start + distance)

    @property
    def summary(self) -> str:
        target = self.target
        if self._place:
            return f"→ {self._place.referent}"
        if target is None or (self.listing.labels.get(target) and not self._addressed):
            return ""
        return f"→ {self.listing.marks.get(target) or f'{self.listing.address + target:#x}, outside this code'}"

    @property
    def leads_to(self) -> Node | None:
        if self.target is None:
            return (self._place.held or self._place).node if self._place else None
        # A call or a long loop may leave this function for another in the same section.
        offset, holder = self.listing.offset + self.target, self.listing.parent
        code = self.listing if 0 <= self.target < self.listing.size else holder and holder.child_at(offset)
        return code.child_at(offset) if isinstance(code, Code) else None

    def facts(self) -> Iterable[Fact]:
        target = self.leads_to
        if self._place:
            yield Fact("Refers to", str(self._place.referent), target.path if target else None)
        elif target:
            yield Fact("Branches to", f"{target.name}  {target.text}", target.path)

    @property
    def allowed(self) -> str:
        return "an instruction in LLVM's syntax, or its dwords in hexadecimal"

    @property
    def choices(self) -> Sequence[Choice]:
        return _mnemonics(self.decoded.isa)

    def _function(self) -> "Function":
        from calview.formats.code.function import Function

        return Function(self.listing, self.decoded.isa, kernel_of(self.listing))

    @property
    def statement(self) -> str:
        from calview.formats.code.rewriting import editing

        if self._addressed is None:
            label = self.listing.marks.get(self.target, "") if self.target is not None else ""
            return f"{self.decoded.text.rpartition(' ')[0]} {spelt(label)}" if label else self.decoded.text
        return editing.statement_at(self._function(), self.index)

    def distance_to(self, label: str) -> int | None:
        return next((at - self._start for at, name in self.listing.marks.items() if printable(name) == label), None)

    def encode(self, text: str) -> Sequence[Write]:
        """A shorter instruction is padded with s_nop, so that no other moves."""
        from calview.formats.code.rewriting import editing

        data = self._alone(text := _with_breaks(text), self.decoded)
        if data is None or len(data) > self.size:
            return self.rewrite(text if data is None else raw_words(data))
        keeps_literal = self.decoded.isa.decode(data).size == self.size > 4
        data += NOP_BYTES * ((self.size - len(data)) // 4)
        if self._addressed and self._addressed.is_relocated and data != self.data and not keeps_literal:
            return self.rewrite(raw_words(data))
        sequel = editing.sequel_in_place(self.listing, self.decoded.isa, data)
        return [write._replace(sequel=sequel) for write in self.overwrite(self, data)]

    def _alone(self, text: str, like: decoder.GcnInstruction | None) -> bytes | None:
        """None for text that needs more than the instruction itself: several lines, or the place of a symbol."""
        try:
            return assembler.encode(self.decoded.isa, text, like, self.distance_to)
        except EditError:
            statements = statements_in(text)
            if len(statements) > 1 or (statements and (";" not in text or "@" in text or statements[0].data)):
                return None
            raise

    def rewrite(self, text: str, *, is_kept: bool = False) -> Sequence[Write]:
        from calview.formats.code.rewriting import editing

        text = _with_breaks(text)
        data = self._alone(text, None) if is_kept else None
        if data and self.decoded.isa.decode(data).branch_distance is None:
            text = raw_words(data)
        return editing.replace(self._function(), self.index, text, is_after=is_kept)

    def draft(self, text: str, action: Action = "set") -> Sequence[Write]:
        data = self._alone(text := _with_breaks(text), self.decoded if action == "set" else None)
        if data is None:
            data = without_names(self.decoded.isa, text)
        if action == "insert":
            return [Write(self, [Splice(self.end, 0, data)])]
        if len(data) > self.size:
            return [Write(self, [Splice(self.offset, self.size, data)])]
        return self.overwrite(self, data + NOP_BYTES * ((self.size - len(data)) // 4))

    def spell(self, value: Value) -> str:
        """Bytes, or a number, are the dwords of an instruction."""
        if type(value) is int and value >= 0:
            value = value.to_bytes(max(-(-value.bit_length() // 32), 1) * 4, "little")
        if not isinstance(value, bytes):
            return super().spell(value)
        if not value or len(value) % 4:
            raise EditError(f"It takes whole dwords, and this is {counted(len(value), 'byte')}.")
        return raw_words(value)

    def overwrite(self, cause: Node, data: bytes) -> Sequence[Write]:
        """Write only the bits that differ."""
        changed = int.from_bytes(data, "little") ^ self.word
        return [Write(cause, [Splice(self.offset, self.size, data, self.stored(changed))])]

    def nop_text(self) -> str:
        return assembler.NOP

    def consequence(self, before: Node) -> str:
        nops = (before.size - self.size) // 4
        padding = f"padded with {nops} × s_nop" if nops > 0 and self.known else ""
        return "; ".join(filter(None, (padding, scalar_source_warning(self.decoded))))


class GcnField(Bits):
    """An edit may reach beyond the field: into the literal, or by leaving a dword over for s_nop."""

    def __init__(self, parent: "GcnInstructionNode | GcnField", field: BitField) -> None:
        super().__init__(parent, field)
        self.instruction: GcnInstructionNode = parent.instruction if isinstance(parent, GcnField) else parent

    def decode(self) -> Iterable[Node]:
        return _editable(self, super().decode())

    @property
    def leads_to(self) -> Node | None:
        return self.instruction.leads_to if self.name == "SIMM16" else None

    def searched_texts(self) -> Iterable[str]:
        """The instruction's own text has these already, and a search should stop there once."""
        return ()

    def encode(self, text: str) -> Sequence[Write]:
        assert isinstance(self.codec, FieldCodec)
        distance = self.instruction.distance_to(text.strip()) if self.leads_to else None
        typed = text if distance is None else assembler.branch_text(distance)
        return self.instruction.overwrite(self, self.codec.edit(typed))

    def holds(self, text: str) -> bool:
        return Node.holds(self, text)

    def consequence(self, before: Node) -> str:
        if not isinstance(before, GcnField):
            return ""
        return "; ".join(filter(None, (self.instruction.text, self.instruction.consequence(before.instruction))))


def _with_breaks(text: str) -> str:
    """A shell's argument and the prompt are one line, and `check` prints its mends so."""
    return text.replace("\\n", "\n")


@cache
def _mnemonics(isa: decoder.InstructionSet) -> list[Choice]:
    return [Choice(-1, name) for name in assembler.completions(isa, "")]


def may_name_a_field(word: str) -> bool:
    return word in field_names() or word.startswith("bit")


def _editable(parent: GcnInstructionNode | GcnField, nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield GcnField(parent, node.layout) if isinstance(node, Bits) and not node.is_filler else node
