"""Tells, without decoding anything, that a word cannot occur in a listing. A search of a library depends on that."""

import re
from functools import cache

from calview.isa.gcn.dialects import read_table

_LETTERS = re.compile(r"[a-z]{3,}")
_HEXADECIMAL = re.compile(r"x?[a-f]*")
# What the pieces write besides the words of the tables. A test keeps this complete.
_OTHER_WORDS = """
    label long byte raw lit ttmp off attr invalid param target gpr idx src dst mul div quad perm
    word dword pad sext preserve rsrc img cube array msaa dev sys bypass cascade return
    vmcnt expcnt lgkmcnt hold cnt sdst vdst ssrc vsrc instid instskip valu dep trans fma accum cycle salu same next skip
    gfx bit mdp fft rotate swap reverse broadcast bitmask
"""
_SWIZZLE_MASK = re.compile(r"[pi]*")


@cache
def _vocabulary(table: str) -> str:
    cells = (cell for name in (table, "names") for row in read_table(name) for cell in row)
    return " ".join({*_LETTERS.findall(" ".join(cells).lower()), *_OTHER_WORDS.split()})


def may_occur(table: str, word: str) -> bool:
    """False only if no instruction of the table has the lower-case `word` in its text."""
    return all(
        _HEXADECIMAL.fullmatch(run) or _SWIZZLE_MASK.fullmatch(run) or run in _vocabulary(table)
        for run in _LETTERS.findall(word)
    )
