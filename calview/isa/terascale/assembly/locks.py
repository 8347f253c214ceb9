"""Locking in the constant cache the lines that an ALU clause reads."""

from dataclasses import replace

from calview.isa.terascale.assembly.blocks import Block
from calview.isa.terascale.fields import CONSTANTS_PER_LINE
from calview.isa.terascale.operands import WINDOWS, cached_constant, windows_of
from calview.isa.terascale.syntax.reader import statement_from
from calview.isa.terascale.syntax.statement import Statement

_BUFFERS, _LINES = 16, 256
_OF_THE_EXTENSION = ("2", "3")
Locks = dict[str, int]
"""The KCACHE fields of a clause's own instruction and of the ALU_EXT before it."""


def lock_constants(blocks: list[Block]) -> list[Block]:
    """The same blocks, with an ALU_EXT before each clause that needs more than two windows."""
    done: list[Block] = []
    for block in blocks:
        head = block.head
        if head.role == "alu" and block.groups:
            extension = done[-1].head if done and done[-1].head.name == "ALU_EXT" else None
            locks = locks_of(head, extension)
            _lock_named_windows(block, locks)
            _lock_named_buffers(block, locks)
            further = {name: code for name, code in locks.items() if name.endswith(_OF_THE_EXTENSION)}
            head.codes |= {name: code for name, code in locks.items() if name not in further and "INDEX" not in name}
            if further and extension is None:
                extension = replace(statement_from(head.family, "ALU_EXT"), labels=head.labels, number=head.number)
                head.labels, head.number = [], None
                done.append(Block(extension))
            if extension:
                extension.codes |= further
        done.append(block)
    return done


def locks_of(head: Statement, before: Statement | None) -> Locks:
    codes = (before.codes if before and before.name == "ALU_EXT" else {}) | head.codes
    return {name: code for name, code in codes.items() if name.startswith("KCACHE_")}


def _lock_named_windows(block: Block, locks: Locks) -> None:
    """KC1[5] with no lock means constant 5 of buffer 1."""
    stated = {window for window in range(len(WINDOWS)) if locks.get(f"KCACHE_MODE{window}")}
    for group in block.groups:
        if any(statement.is_unchecked for statement in group):
            continue
        selects = (one.codes.get(f"SRC{number}_SEL", 0) for one in group for number in range(one.source_count))
        for window, index in filter(None, (cached_constant(block.head.family, select) for select in selects)):
            if window not in stated:
                locks.setdefault(f"KCACHE_BANK{window}", window)
                lines = max(locks.get(f"KCACHE_MODE{window}", 0), index // CONSTANTS_PER_LINE + 1)
                locks[f"KCACHE_MODE{window}"] = lines


def _lock_named_buffers(block: Block, locks: Locks) -> None:
    """In rising order, so that two neighbouring lines share a window."""
    uses = [(*use, statement) for statement in block.statements() for use in statement.constants.items()]
    windows = len(windows_of(block.head.family))
    for number, (buffer, index), statement in sorted(uses, key=lambda use: use[1]):
        line = index // CONSTANTS_PER_LINE
        if buffer >= _BUFFERS or line >= _LINES:
            raise statement.error(f"There are {_BUFFERS} constant buffers of {_LINES * CONSTANTS_PER_LINE} constants.")
        window = _window_for(locks, windows, buffer, line)
        if window is None:
            reason = f"A clause can lock {windows} windows of 32 constants, and CB{buffer}[{index}] needs one more."
            raise statement.error(f"{reason} Start another clause for it.")
        first = locks.get(f"KCACHE_ADDR{window}", 0) * CONSTANTS_PER_LINE
        statement.codes[f"SRC{number}_SEL"] = WINDOWS[window] + index - first


def _window_for(locks: Locks, windows: int, buffer: int, line: int) -> int | None:
    """One that holds the line, or can be widened to, or else a free one."""
    fitting: list[tuple[int, int, int, int]] = []
    for window in range(windows):
        mode, distance = locks.get(f"KCACHE_MODE{window}", 0), line - locks.get(f"KCACHE_ADDR{window}", 0)
        if locks.get(f"KCACHE_BANK_INDEX_MODE{window}"):
            continue
        if mode in (1, 2) and locks.get(f"KCACHE_BANK{window}", 0) == buffer and distance in (0, 1):
            fitting.append((distance >= mode, window, max(mode, distance + 1), line - distance))
        elif not mode:
            fitting.append((2, window, 1, line))
    if not fitting:
        return None
    _, window, lines, first = min(fitting)
    locks |= {f"KCACHE_MODE{window}": lines, f"KCACHE_BANK{window}": buffer, f"KCACHE_ADDR{window}": first}
    return window
