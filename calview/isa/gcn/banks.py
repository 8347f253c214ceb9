"""Which 256 of gfx1250's 1,024 VGPRs each operand reaches.

s_set_vgpr_msb gives two more bits for the number of each of three sources, and of the destination. They hold until the
next one, so an instruction's registers depend on the way to it. After AMDGPULowerVGPREncoding.cpp in LLVM.
"""

import re
from collections.abc import Callable, Iterator

from calview.isa.gcn.dialects import Dialect
from calview.isa.gcn.forms import Form

Walk = Callable[[bytes], Iterator[tuple[int, Form | None, int]]]

# The upper bytes of s_set_vgpr_msb and of s_setreg_imm32_b32, but for the one that LLVM starts every kernel with.
_MAY_SELECT = re.compile(rb"\x86\xbf|\x80\xb9(?<!\x41\x06\x80\xb9)|\x80\xb9(?!\x01\0\0\0)")
_NEVER_GO_ON = frozenset(("s_branch", "s_endpgm", "s_code_end", "s_set_pc_i64", "s_add_pc_i64", "s_rfe_i64"))
_MODE, _BANKS_IN_MODE = 1, 12
# Each round carries the banks over one more backward branch, into code that nothing runs into from above.
_MOST_ROUNDS = 4


def banks_after(dialect: Dialect, name: str, word: int, banks: int) -> int:
    """The MODE register holds the banks too, with the destination's first."""
    if name == "s_set_vgpr_msb":
        return word & 0xFF
    if name != "s_setreg_imm32_b32" or word & 63 != _MODE:
        return banks
    first, count, value = word >> 6 & 31, (word >> 11 & 31) + 1, word >> 32
    # gfx1250 takes them from the literal whichever bits the instruction names.
    mask, value = (-1, value) if dialect.model == "gfx1250" else ((1 << count) - 1 << first, value << first)
    old = (banks << 2 | banks >> 6) << _BANKS_IN_MODE
    new = (old & ~mask | value & mask) >> _BANKS_IN_MODE & 0xFF
    return (new >> 2 | new << 6) & 0xFF


def banks_along(dialect: Dialect, code: bytes, walk: Walk) -> dict[int, int]:
    """Where paths with different banks meet, the one from the instruction above counts. A function starts with 0."""
    if not _MAY_SELECT.search(code):
        return {}
    rows = [(offset, form, form.operations[0].row.name, word) for offset, form, word in walk(code) if form]
    found: dict[int, int] = {}
    brought: dict[int, int] = {}
    for _ in range(_MOST_ROUNDS):
        found, banks, is_entered, awaited = {}, 0, True, set[int]()
        for offset, form, name, word in rows:
            if not is_entered:
                banks, is_entered = brought.get(offset, 0), offset in brought or name == "s_set_vgpr_msb"
                if not is_entered:
                    awaited.add(offset)
            if name.startswith("s_"):
                banks = banks_after(dialect, name, word, banks)
                if is_entered and (distance := form.distance(word)) is not None:
                    brought.setdefault(offset + distance, banks)
                is_entered &= name not in _NEVER_GO_ON
            elif banks:
                found[offset] = banks
        if awaited.isdisjoint(brought):
            break
    return found
