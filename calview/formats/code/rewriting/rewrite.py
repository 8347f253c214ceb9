"""From a function's new pieces to what must be written in the file."""

from collections.abc import Iterator

from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.node import Write, splices_of
from calview.core.text import counted
from calview.formats.code.function import PRELOAD_ENTRY
from calview.formats.code.rewriting.dissection import Dissection
from calview.formats.code.rewriting.following import Callers, mended_symbols
from calview.formats.code.rewriting.moves import Move
from calview.formats.code.rewriting.placing import MOVED_SECTION, Placement, is_padding, trimmed
from calview.formats.code.rewriting.relocations import Relocations
from calview.formats.code.rewriting.settling import Settled
from calview.formats.code.sections import CodeSection
from calview.formats.elf.resizing import require_sound, shift_parts
from calview.formats.elf.stale_lines import blanked_lines
from calview.isa.gcn.source import Piece


def rewrite(dissection: Dissection, pieces: list[Piece]) -> Write:
    code, holder = dissection.code, dissection.code.parent
    if code.size % 4:
        raise EditError("The code does not end on a whole dword, so it is damaged and cannot be rewritten.")
    try:
        if isinstance(holder, CodeSection):
            return _in_section(dissection, pieces, holder)
        return _alone(dissection, pieces)
    except DecodeError as error:
        raise EditError(f"Code cannot be rewritten in a damaged file: {error}") from None


def _alone(dissection: Dissection, pieces: list[Piece]) -> Write:
    """Nothing refers to the code, and its container makes room."""
    code = dissection.code
    start, end = code.address, code.address + code.size
    settled = Settled(dissection, pieces, lambda size: Move(start, start, end, start, start + size, size - code.size))
    remark = "; ".join(_remarks(dissection, settled))
    return Write(code, [trimmed(code, code.size, settled.code)], remark=remark, is_sole=True)


def _in_section(dissection: Dissection, pieces: list[Piece], holder: CodeSection) -> Write:
    elf, placement = holder.elf, Placement(dissection.code, holder, dissection.isa)
    settled = Settled(dissection, pieces, placement.move_for)
    move, remarks = settled.move, list(_remarks(dissection, settled))
    is_resized = move.new_end - move.new_start != move.end - move.start
    if is_resized:
        require_sound(elf, [*elf.children, *holder.children])
        _require_an_end(dissection, holder)
    callers = Callers(dissection, holder, move, has_shifted=settled.has_shifted)
    relocations = Relocations(dissection, holder, move, callers.addends)
    splices, grown = placement.writes(move, relocations.unapplied(settled.pieces, settled.code))
    writes = [*grown, *relocations.writes()]
    splices += [*splices_of(writes), *callers.splices]
    splices += holder.mended_entries(move.of) if move.is_disturbing else ()
    splices += mended_symbols(holder, move, placement)
    if move.new_start != move.start:
        name = placement.section.name if placement.section else MOVED_SECTION
        remarks.append(f"it had no room, and moved to {move.new_start:#x} in {name}")
    if settled.has_shifted or is_resized:
        blanked = _stale_lines(holder, move)
        splices += blanked
        remarks += ["its source lines are stale, and no longer shown"] if blanked else []
    if grown := [write for write in writes if write.growth]:
        splices += shift_parts(elf, grown)
    return Write(elf, splices, remark="; ".join(remarks), is_sole=True)


def _require_an_end(dissection: Dissection, holder: CodeSection) -> None:
    routine = dissection.function.routine
    last = routine.graph.blocks[-1]
    if last.is_reachable and last.runs_off and not routine.start.is_from_llvm and dissection.code.end < holder.end:
        following = holder.child_at(dissection.code.end)
        if following and not is_padding(following):
            cited = dissection.cited(dissection.instructions[-1])
            raise EditError(f"A wave runs on past {cited} into {following.label}, so the length cannot change.")


def _stale_lines(holder: CodeSection, move: Move) -> list[Splice]:
    """Where later functions shift, theirs are stale too."""
    start = holder.section.header.sh_addr
    end = holder.size if move.shift else move.end - start
    return blanked_lines(holder.elf, holder.section, move.start - start, end)


def _lost_relocations(dissection: Dissection, settled: Settled) -> int:
    remaining = sum(piece in dissection.relocated for piece in settled.pieces) if dissection.relocated else 0
    return len(dissection.function.linked.relocations) - remaining


def _bank_remarks(dissection: Dissection, settled: Settled) -> Iterator[str]:
    """On gfx1250 the same bytes name other VGPRs in another place, which the text that was typed does not show."""
    isa = dissection.isa
    old, new = isa.banks_in(dissection.function.linked.data), isa.banks_in(settled.code)
    changed = []
    for piece in settled.pieces if old or new else ():
        before = 0 if piece.origin is None else old.get(piece.origin, 0)
        if piece.data and (after := new.get(piece.start, 0)) != before:
            was, now = (isa.decode(piece.data, 0, banks).text for banks in (before, after))
            changed += [now] if was != now else []
    if changed:
        more = f", and likewise {len(changed) - 1:,} more" if len(changed) > 1 else ""
        yield f"with the banks of s_set_vgpr_msb, an instruction now reads '{changed[0]}'{more}"


def _remarks(dissection: Dissection, settled: Settled) -> Iterator[str]:
    if settled.long_branches:
        yield f"{counted(settled.long_branches, 'branch', 'branches')} made long"
    if (lost := _lost_relocations(dissection, settled)) > 0:
        yield f"{counted(lost, 'relocation')} removed"
    for piece, _, target in settled.numbers[:1]:
        place = dissection.function.linked.place_at(target)
        where = place.referent if place else "nothing"
        yield f"{dissection.cited(piece)} gives an address as a number, which leads to {where}"
    yield from _bank_remarks(dissection, settled)
    routine, entry = dissection.function.routine, dissection.labels.get(PRELOAD_ENTRY)
    if (
        entry
        and entry.alignment
        and any(one.origin is None and one.data and one.start < entry.start for one in settled.pieces)
    ):
        yield f"waves with preloaded arguments start at {entry.name}, and do not run what stands before it"
    if dissection.isa.dialect.generation < 10 or not settled.has_shifted:
        return
    instructions = [piece for piece in settled.pieces if piece.data]
    for index, piece in enumerate(instructions):
        old = routine.index_at(piece.origin) if piece.origin is not None and piece.data[3:4] == b"\xbf" else None
        if old is not None and routine.effects[old].behaviour.name == "s_clause":
            count = (piece.data[0] & 0x3F) + 1
            if instructions[index + 1 : index + 1 + count] != dissection.instructions[old + 1 : old + 1 + count]:
                yield f"{dissection.cited(piece)} now covers other instructions, so look at its count"
