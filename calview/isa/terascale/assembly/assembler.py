"""A whole program, or a few loose instructions, as bytes."""

from collections.abc import Sequence

from calview.core.errors import SourceError
from calview.isa.terascale.assembly.blocks import Block, Group, add_to_groups, blocks_of, check_numbering
from calview.isa.terascale.assembly.bundles import blame, encode_bundles
from calview.isa.terascale.assembly.jumps import label_places, place_of, resolve_jumps
from calview.isa.terascale.assembly.layout import Part, lay_out
from calview.isa.terascale.assembly.locks import lock_constants, locks_of
from calview.isa.terascale.fragments import AMD_PADDING
from calview.isa.terascale.instructions import FETCH_SIZE, SLOT_SIZE
from calview.isa.terascale.syntax.reader import ADDRESS_BITS, read_source
from calview.isa.terascale.syntax.statement import Source, Statement
from calview.isa.terascale.tables import FAMILIES

_ALU_SLOTS = 128
_FETCHES = {"r600": 8, "r700": 16, "evergreen": 64, "cayman": 64}
"""What COUNT can hold."""


def assemble(family: str, text: str, is_whole: bool = True) -> bytes:
    """Unless `is_whole`, the text may also be instructions without their clause, or control flow without its end."""
    return assemble_source(read_source(family, text), is_whole)


def reading_of(family: str, text: str) -> str:
    """Which of `READINGS` gives back what `assemble` made of loose text."""
    return _reading(read_source(family, text))


def _reading(source: Source) -> str:
    places = [statement.place for statement in source.statements]
    if places and places[0] != "cf":
        return places[0]
    return "cf" if set(places) == {"cf"} else "program"


def assemble_source(source: Source, is_whole: bool = True) -> bytes:
    if not source.statements:
        if not any(raw.data for raw in source.raw):
            raise SourceError("There is no instruction in this text.")
        return b"".join(raw.data for raw in source.raw)
    reading = "program" if is_whole else _reading(source)
    if reading in ("alu", "fetch"):
        return _loose_clause(source, reading)
    blocks = blocks_of(source.statements)
    if reading == "cf":
        heads = [block.head for block in blocks]
        resolve_jumps(heads, label_places(heads, source.end_labels), is_whole=False)
        return b"".join(map(_loose_step, heads))
    for block in blocks:
        check_numbering(block)
    return assemble_blocks(source, blocks, is_whole)


def assemble_blocks(source: Source, blocks: list[Block], must_end: bool = True) -> bytes:
    """A block with no groups keeps the code that it has. The statements are completed, so they serve only once."""
    blocks[:] = lock_constants(blocks)
    heads = [block.head for block in blocks]
    labels = label_places(heads, source.end_labels)
    resolve_jumps(heads, labels, is_whole=True)
    for index, block in enumerate(blocks):
        if block.groups:
            block.code = _clause(source, block, heads[index - 1] if index else None)
    if must_end:
        _check_end(heads)
    return _program(source, blocks, labels)


def fetch_padding(layout: str) -> int:
    """The reserved bits of a fetch that states none."""
    return AMD_PADDING << 96 if layout == "amd" else 0


def _fetch(source: Source, statement: Statement) -> bytes:
    if statement.reserved is None:
        statement.reserved = fetch_padding(source.layout)
    return statement.encoded().data


def _clause(source: Source, block: Block, before: Statement | None) -> bytes:
    groups, most = block.groups, _FETCHES[source.family]
    if block.head.role == "fetch":
        if len(groups) > most:
            fetches = [group[0] for group in groups]
            reason = (
                f"A fetch clause on {FAMILIES[source.family]} holds {most} instructions. Start another for the rest."
            )
            raise blame(fetches, most).error(reason)
        return b"".join(_fetch(source, group[0]) for group in groups)
    bundles, slots = encode_bundles(groups, locks_of(block.head, before)), 0
    for position, bundle in enumerate(bundles):
        slots += len(bundle) // SLOT_SIZE
        if slots > _ALU_SLOTS:
            needed = sum(map(len, bundles)) // SLOT_SIZE
            reason = f"An ALU clause holds {_ALU_SLOTS} slots, literals included, and this one needs {needed}."
            raise groups[position][0].error(f"{reason} Start another for the rest.")
    return b"".join(bundles)


def _loose_clause(source: Source, place: str) -> bytes:
    groups: list[Group] = []
    for statement in source.statements:
        if statement.place != place:
            raise statement.error("Instructions of different kinds need their clauses: start with ALU: or TEX:.")
        if statement.constants:
            raise statement.error("A constant that is named by its buffer needs a clause to lock it: start with ALU:.")
        add_to_groups(groups, statement)
    if place == "alu":
        return b"".join(encode_bundles(groups, None))
    return b"".join(_fetch(source, statement) for statement in source.statements)


def _loose_step(head: Statement) -> bytes:
    if head.starts_clause:
        if not isinstance(head.address, int) or head.count is None:
            raise head.error(f"{head.name} needs the instructions of its clause, or else ADDR(…) and CNT(…).")
        most = _ALU_SLOTS if head.role == "alu" else _FETCHES[head.family]
        if not 1 <= head.count <= most:
            raise head.error(f"CNT goes from 1 to {most} here.")
        _point(head, head.address, head.count)
    return head.encoded().data


def _point(head: Statement, address: int, count: int) -> None:
    head.codes |= {"ADDR": address, "COUNT": count - 1}
    if head.family == "r700" and head.role == "fetch":
        head.codes["COUNT_3"], head.codes["COUNT"] = divmod(count - 1, 8)


def _check_end(heads: Sequence[Statement]) -> None:
    """Nothing stores the length of the control flow, so what follows its end must be reached by a jump."""
    furthest, has_ended = 0, False
    for index, head in enumerate(heads):
        ends = head.ends_routine
        # LLVM closes a program that has already ended with one more end mark.
        if has_ended and index > furthest and not (ends and head.name in ("NOP", "CF_END")):
            raise head.error(f"This {head.name} would never run: the program has ended, and nothing jumps this far.")
        furthest, has_ended = max(furthest, head.codes["ADDR"] if head.role == "jump" else 0), ends
    if not has_ended:
        mark = "CF_END" if heads[-1].family == "cayman" else "END_OF_PROGRAM"
        raise heads[-1].error(f"The program does not end: add {mark} on a last line of its own.")


def _program(source: Source, blocks: Sequence[Block], labels: dict[str, int]) -> bytes:
    owners = [block for block in blocks if block.code]
    addresses = [block.head.address if isinstance(block.head.address, int) else None for block in owners]
    parts = [Part(block.head.role, len(block.code), address) for block, address in zip(owners, addresses, strict=True)]
    parts += [Part("raw", len(raw.data), raw.address) for raw in source.raw]
    offsets, size = lay_out(source.layout, len(blocks) * SLOT_SIZE, parts)
    if size > SLOT_SIZE << ADDRESS_BITS:
        raise SourceError("The program is longer than the 32 MiB that it can address.")
    starts, addressed = dict(zip(owners, offsets, strict=False)), dict(zip(addresses, owners, strict=True))
    for block in blocks:
        if block.head.starts_clause:
            owner = block if block.code else _owner_of_shared(block.head, blocks, labels, addressed)
            unit = SLOT_SIZE if block.head.role == "alu" else FETCH_SIZE
            _point(block.head, starts[owner] // SLOT_SIZE, len(owner.code) // unit)
    program = bytearray(b"".join(block.head.encoded().data for block in blocks).ljust(size, b"\0"))
    contents = [*(block.code for block in owners), *(bytes(raw.data) for raw in source.raw)]
    for offset, content in zip(offsets, contents, strict=True):
        program[offset : offset + len(content)] = content
    return bytes(program)


def _owner_of_shared(
    head: Statement, blocks: Sequence[Block], labels: dict[str, int], addressed: dict[int | None, Block]
) -> Block:
    """A clause with no instructions of its own runs those of the clause that its address names."""
    owner = None
    if isinstance(head.address, str) and (index := place_of(head, head.address, labels)) < len(blocks):
        owner = blocks[index]
    elif isinstance(head.address, int):
        owner = addressed.get(head.address)
    if owner is None or not owner.code or owner.head.role != head.role:
        raise head.error(f"This {head.name} clause has no instructions.")
    return owner
