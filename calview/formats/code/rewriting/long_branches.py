"""Replacing a branch that does not reach with a jump through a pair of SGPRs, as LLVM does."""

from collections.abc import Callable

from calview.analysis.liveness import Needed
from calview.analysis.routine import Routine
from calview.analysis.waits import Waits
from calview.core.errors import EditError
from calview.formats.code.rewriting.dissection import Dissection
from calview.isa.gcn.assembler import encode
from calview.isa.gcn.decoder import InstructionSet
from calview.isa.gcn.register_sets import SCC, RegisterSet, set_of
from calview.isa.gcn.source import Address, Piece, code_of
from calview.isa.model import Registers

_OPPOSITES = {"scc0": "scc1", "vccz": "vccnz", "execz": "execnz"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_SGPRS_OF_ALL_GPUS = 96
# gfx10.1 may overwrite an SGPR that a vector memory instruction has yet to read. From gfx11 on, vector instructions
# leave a like hazard. Both words are s_waitcnt_depctr, whose text differs between generations.
_WAIT_FOR_VECTOR_SOURCES, _WAIT_FOR_SCALAR_RESULTS = ".long 0xBFA3FFE3", ".long 0xBF88FFFE"


def lengthened(dissection: Dissection, pieces: list[Piece], far: list[Piece]) -> list[Piece]:
    """`pieces` are laid out, and `far` are their branches that do not reach."""
    routine = Routine(dissection.isa, code_of(pieces), dissection.function.routine.start)
    for piece in far:
        assert piece.branch is not None
        if (index := routine.index_at(piece.start)) is not None:
            routine.effects[index] = routine.effects[index]._replace(distance=piece.branch.start - piece.start)
    waits = Waits(routine)
    needed, long = Needed(routine, waits), {}
    for piece in far:
        target = routine.index_at(piece.branch.start) if piece.branch else None
        index, name = routine.index_at(piece.start), dissection.isa.decode(piece.data).text.split()[0]
        if target is None or index is None or not name.startswith(("s_branch", "s_cbranch")) or "fork" in name:
            raise _refusal(dissection, piece, "it has no long form that calview can make")
        busy = needed.before(target) | waits.in_flight[index]
        long[piece] = _long_form(dissection, piece, name, _Spare(dissection, piece, routine, busy))
    return [one for piece in pieces for one in long.get(piece, [piece])]


def _refusal(dissection: Dissection, piece: Piece, reason: str) -> EditError:
    return EditError(f"{dissection.cited(piece)} would no longer reach its target, and {reason}.")


class _Spare:
    """SGPRs that a jump may overwrite."""

    def __init__(self, dissection: Dissection, piece: Piece, routine: Routine, busy: RegisterSet) -> None:
        if not routine.start.is_kernel:
            # Its callers may keep values in any register that it did not write before.
            written = 0
            for effects in dissection.function.routine.effects:
                written |= effects.writes
            busy |= ~written
        self.busy, self._refusal = busy, _refusal(dissection, piece, "no SGPRs are free for a long jump")

    def take(self, count: int) -> int:
        runs = (Registers("s", first, count) for first in range(0, _SGPRS_OF_ALL_GPUS, count))
        if (free := next((run for run in runs if not set_of(run) & self.busy), None)) is None:
            raise self._refusal
        self.busy |= set_of(free)
        return free.first


def _jump(made: Callable[..., list[Piece]], isa: InstructionSet, target: Piece, spare: _Spare) -> list[Piece]:
    generation, low = isa.dialect.generation, spare.take(2)
    saved = spare.take(1) if spare.busy & SCC else None
    add, add_carry = ("s_add_co_u32", "s_add_co_ci_u32") if generation >= 12 else ("s_add_u32", "s_addc_u32")
    settle = [_WAIT_FOR_SCALAR_RESULTS] if generation >= 11 else []
    base, jump = Piece(), made(_WAIT_FOR_VECTOR_SOURCES) if isa.dialect.model.startswith("gfx101") else []
    jump += made(f"s_cselect_b32 s{saved}, 1, 0") if saved is not None else []
    jump += [*made(f"s_getpc_b64 s[{low}:{low + 1}]"), base, *made(*settle)]
    jump += made(f"{add} s{low}, s{low}, lit(0x0)", address=Address(target, 0, "lo", base))
    jump += made(f"{add_carry} s{low + 1}, s{low + 1}, lit(0x0)", address=Address(target, 0, "hi", base))
    jump += made(*settle) + (made(f"s_cmp_lg_u32 s{saved}, 0") if saved is not None else [])
    return jump + made(f"s_setpc_b64 s[{low}:{low + 1}]")


def _jump_with_a_long_literal(made: Callable[..., list[Piece]], target: Piece, spare: _Spare) -> list[Piece]:
    """Not s_add_pc_i64, which LLVM has stopped using on gfx1250 because the hardware gets it wrong."""
    pair, base = Registers("s", spare.take(2), 2), Piece()
    addition = made(f"s_add_nc_u64 {pair}, {pair}, lit64(0x0)", address=Address(target, 0, "whole", base))
    return [*made(f"s_get_pc_i64 {pair}"), base, *addition, *made(f"s_set_pc_i64 {pair}")]


def _long_form(dissection: Dissection, piece: Piece, name: str, spare: _Spare) -> list[Piece]:
    isa, target = dissection.isa, piece.branch
    assert target is not None

    def made(*texts: str, branch: Piece | None = None, address: Address | None = None) -> list[Piece]:
        return [Piece(encode(isa, text), line=piece.line, branch=branch, address=address) for text in texts]

    jump = _jump_with_a_long_literal(made, target, spare) if isa.dialect.is_gfx125 else _jump(made, isa, target, spare)
    here, after = Piece(origin=piece.origin), Piece()
    if name == "s_branch":
        return [here, *jump]
    if opposite := _OPPOSITES.get(name.removeprefix("s_cbranch_")):
        return [here, *made(f"s_cbranch_{opposite} 0", branch=after), *jump, after]
    piece.branch = Piece()
    return [piece, *made("s_branch 0", branch=after), piece.branch, *jump, after]
