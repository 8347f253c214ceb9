"""The wait counters: which of them a memory operation raises, and what a wait asks of them.

After SIInsertWaitcnts.cpp in LLVM.
"""

from bisect import bisect_right
from functools import cache

from calview.isa.gcn.decoder import GcnInstruction
from calview.isa.gcn.dialects import Dialect
from calview.isa.gcn.syntax.packed import WaitCounts

# By the `event` of effects.tsv: its counter up to gfx9, on gfx10 and gfx11, and from gfx12 on.
_COUNTERS = {
    "load": ("vmcnt", "vmcnt", "loadcnt"),
    "sample": ("vmcnt", "vmcnt", "samplecnt"),
    "ray": ("vmcnt", "vmcnt", "bvhcnt"),
    "store": ("vmcnt", "vscnt", "storecnt"),
    "lds": ("lgkmcnt", "lgkmcnt", "dscnt"),
    "gds": ("lgkmcnt", "lgkmcnt", "dscnt"),
    "scalar": ("lgkmcnt", "lgkmcnt", "kmcnt"),
    "message": ("lgkmcnt", "lgkmcnt", "kmcnt"),
    "export": ("expcnt", "expcnt", "expcnt"),
    "parameter": ("expcnt", "expcnt", "expcnt"),
    "async": ("asynccnt",) * 3,
    "tensor": ("tensorcnt",) * 3,
}
ALL_COUNTERS = (*dict.fromkeys(name for names in _COUNTERS.values() for name in names), "xcnt")
_FIELDS_OF_WAITCNT = {"VM_CNT": "vmcnt", "EXP_CNT": "expcnt", "LGKM_CNT": "lgkmcnt"}
_PAIRED_COUNT = 63

Waits = tuple[tuple[str, int], ...]
"""For each counter, how many of its newest operations may still be in flight afterwards."""


@cache
def counters_of(event: str, generation: int, is_flat: bool = False) -> tuple[str, ...]:
    """A flat address may lead to memory or to LDS, so it raises the counters of both."""
    column = bisect_right((10, 12), generation)
    events = [event, "lds"] if is_flat else [event]
    return tuple(_COUNTERS[name][column] for name in events if name)


def capacity_of(counter: str, generation: int) -> int:
    """The most that it can count. A wave stalls rather than start another operation then."""
    if counter in ("expcnt", "bvhcnt"):
        return 7
    if counter == "kmcnt":
        return 31
    widened_in = 9 if counter == "vmcnt" else 10
    return 15 if generation < widened_in else 63


def counters_at_a_call(dialect: Dialect) -> tuple[str, ...]:
    """Those that LLVM has a function drain as it starts. Its callers rely on that."""
    events = ("load", "lds", "scalar") if dialect.is_gfx125 else ("load", "sample", "ray", "lds", "scalar", "export")
    return tuple(dict.fromkeys(counters_of(event, dialect.generation)[0] for event in events))


def wait_text(counter: str, count: int, generation: int) -> str:
    """The instruction that waits until no more than `count` operations are in flight."""
    if generation >= 12:
        return f"s_wait_{counter} {count:#x}"
    return f"s_waitcnt_vscnt null, {count:#x}" if counter == "vscnt" else f"s_waitcnt {counter}({count})"


def waits_of(instruction: GcnInstruction) -> Waits:
    form, word = instruction.form, instruction.word
    name = form.operations[0].row.name if form else ""
    if form is None or not (name.startswith("s_wait") or form.layout.name == "VINTERP"):
        return ()
    if name == "s_wait_idle" or (name == "s_waitcnt" and instruction.isa.dialect.generation >= 12):
        return tuple((counter, 0) for counter in ALL_COUNTERS)
    if form.layout.name == "VINTERP":
        count = form.layout.fields["WAIT_EXP"]
        return (("expcnt", count.extract(word)),) if ~word & count.mask else ()
    operand = form.operands[-1]
    if isinstance(operand, WaitCounts):
        return tuple(
            (_FIELDS_OF_WAITCNT[part.name], part.extract(word)) for part in operand.parts() if ~word & part.mask
        )
    counters, number = [part for part in name.split("_") if part in ALL_COUNTERS], operand.field.extract(word)
    if len(counters) == 2:
        counts = zip(counters, (number >> 8 & _PAIRED_COUNT, number & _PAIRED_COUNT), strict=True)
        return tuple((counter, count) for counter, count in counts if count < _PAIRED_COUNT)
    return tuple((counter, number) for counter in counters)
