"""Putting new text in place of some pieces of a function. A line that is as it was keeps its piece."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import takewhile

from calview.core.aligning import align
from calview.core.errors import SourceError
from calview.formats.code.rewriting.dissection import Dissection
from calview.formats.code.rewriting.spelling import text_of
from calview.formats.code.rewriting.symbols import FileSymbols
from calview.formats.model.image import kernel_name_of
from calview.isa.gcn.source import Piece, PieceReader
from calview.isa.gcn.statements import PADDINGS, Statement, function_in, is_padding, spelt, statements_in
from calview.isa.gcn.tokens import without_banks


def with_whole_text(dissection: Dissection, text: str) -> list[Piece]:
    statements = _without_listed_padding(dissection, function_in(text))
    if not any(statement.kind in ("instruction", "data") for statement in statements):
        raise SourceError("The text holds no instruction, and a function needs at least one.")
    own_names = [spelt(name).strip('"') for name in (kernel_name_of(dissection.code) or "kernel", dissection.code.name)]
    statements = [one for one in statements if one.kind != "label" or one.text not in own_names]
    symbols = FileSymbols(dissection)
    reader = PieceReader(dissection.isa, statements, symbols.place_of)
    # A label of the old code goes to wherever the text has its name.
    reader.labels |= {label.name: label for label in dissection.labels.values() if label.name in reader.labels}
    pieces = _merged(dissection, dissection.instructions, statements, reader, symbols)
    return _with_lost_labels(dissection, pieces)


def _without_listed_padding(dissection: Dissection, statements: list[Statement]) -> list[Statement]:
    """llvm-objdump lists what lies between two functions as a part of the first. Padding that it had stays."""
    content = [one for one in statements if one.kind != "label"]
    listed = list(takewhile(lambda one: one.number is not None and is_padding(one), reversed(content)))
    own = sum(1 for _ in takewhile(lambda piece: piece.data in PADDINGS, reversed(dissection.instructions)))
    dropped = set(listed[: max(len(listed) - own, 0)])
    return [one for one in statements if one not in dropped] if dropped else statements


def with_symbols(dissection: Dissection, text: str) -> str:
    """A listing gives the way to another function as a number, which holds only until that function moves."""
    lines = text.split("\n")
    for statement, piece in _unchanged(dissection, dissection.instructions, function_in(text)).items():
        target = piece.address.target if piece.address else piece.branch
        if target and not target.name and statement.kind == "instruction":
            line = statement.line - 1
            lines[line] = lines[line].replace(statement.text, text_of(dissection, piece), 1)
    return "\n".join(lines)


def with_replaced(dissection: Dissection, index: int, text: str, *, is_after: bool) -> list[Piece]:
    """With `is_after` the instruction stays, and the text follows it."""
    statements, symbols = statements_in(text), FileSymbols(dissection)
    labels = {label.name: label for label in dissection.labels.values()}

    def place_of(name: str, use: str) -> Piece | None:
        found = labels.get(name) or dissection.label_named(name) if use == "rel" else None
        return found or symbols.place_of(name, use)

    old, reader = dissection.instructions[index], PieceReader(dissection.isa, statements, place_of)
    new = _merged(dissection, [] if is_after else [old], statements, reader, symbols)
    pieces = list(dissection.pieces())
    at = pieces.index(old)
    pieces[at + is_after : at + 1] = new
    if not any(piece.data for piece in pieces):
        raise SourceError("A function needs at least one instruction.")
    return pieces


def _merged(
    dissection: Dissection, old: Sequence[Piece], statements: list[Statement], reader: PieceReader, symbols: FileSymbols
) -> list[Piece]:
    kept, pieces = _unchanged(dissection, old, statements), list[Piece]()
    for statement in statements:
        if same := kept.get(statement):
            pieces += _kept(same, statement, reader, has_relocation=same in dissection.relocated)
        else:
            pieces.append(reader.piece_for(statement))
            symbols.relocate(pieces[-1])
            if statement.kind == "instruction" and statement.data == pieces[-1].data:
                dissection.foreign.add(pieces[-1])
    return pieces


def _kept(piece: Piece, statement: Statement, reader: PieceReader, *, has_relocation: bool) -> Iterator[Piece]:
    piece.line = statement.line
    if statement.number is not None or (piece.branch and piece.branch.name and not has_relocation):
        # The branches of a pasted listing lead to its addresses, and those of other text to its labels.
        read = reader.piece_for(statement, piece.data)
        piece.branch = piece.branch if has_relocation else read.branch or piece.branch
        read.data, read.branch = b"", None
        yield read
    yield piece


def _unchanged(dissection: Dissection, old: Sequence[Piece], statements: list[Statement]) -> dict[Statement, Piece]:
    lines = [statement for statement in statements if statement.kind in ("instruction", "data")]
    before = [text_of(dissection, piece) for piece in old]
    after = [without_banks(" ".join(line.text.split())) for line in lines]
    kept = {
        lines[j]: old[i] for i, j in align(before, after) if i is not None and j is not None and before[i] == after[j]
    }
    # What is left may have been moved, or be spelt as a disassembler spells it.
    taken, waiting = set(kept.values()), defaultdict[str | bytes, deque[Piece]](deque)
    for index, piece in enumerate(old):
        if piece not in taken:
            waiting[piece.data].append(piece)
            for spelling in {before[index], dissection.stored_text(piece)}:
                waiting[spelling].append(piece)
    for line, text in zip(lines, after, strict=True):
        candidates = waiting.get(line.data if line.kind == "data" else text)
        while candidates and line not in kept:
            if (piece := candidates.popleft()) not in taken:
                kept[line] = piece
                taken.add(piece)
    return kept


def _with_lost_labels(dissection: Dissection, pieces: list[Piece]) -> list[Piece]:
    """A symbol or a kept instruction may need a label that the text has not. It stays with its old instruction."""
    present = set(pieces)
    survivors = [piece for piece in dissection.instructions if piece in present]
    before: defaultdict[Piece | None, list[Piece]] = defaultdict(list)
    for offset, label in dissection.labels.items():
        if label not in present:
            index = bisect_left(survivors, offset, key=lambda piece: piece.start)
            before[survivors[index] if index < len(survivors) else None].append(label)
    return [one for piece in pieces for one in (*before.get(piece, ()), piece)] + before[None]
