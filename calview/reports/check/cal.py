"""What a CAL programinfo note says twice, other than a kernel's resources."""

from collections import Counter
from collections.abc import Iterator, Sequence

from calview.core.node import Node
from calview.core.numbers import Number
from calview.core.text import shorten
from calview.formats.cal.proginfo import ProgramInfo, user_data_end
from calview.formats.kernel import Kernel
from calview.formats.opencl.container import ContainedKernel
from calview.formats.pairs import read_pairs
from calview.reports.check.findings import Finding, brief, was_edited

_COMPUTE_PGM_RSRC2 = 0x2E13
_STACK_SIZE_USED = 0x80000084
_UAV_OP_MASK, _FIRST_UAV_MASK = 0x8000001F, 0x80001843
_GROUP_SIZE = (0x8000001C, 0x8000001D, 0x8000001E)
_NUM_VGPRS = 0x80001041


def check_proginfo(note: ProgramInfo, edited: Sequence[Node]) -> Iterator[Finding]:
    pairs = read_pairs(note.payload)
    values = dict(pairs)
    yield from _check_repeats(note, pairs)
    if _NUM_VGPRS in values:
        yield from _check_user_sgprs(note, values)
        outcome = "The driver may not bind a buffer that the kernel uses."
        yield from _check_twins(_pair(note, _UAV_OP_MASK), _pair(note, _FIRST_UAV_MASK), outcome, edited)
    else:
        registers = (pair for pair in note.children if pair.name.startswith("SQ_PGM_RESOURCES"))
        stack = next(filter(None, (register.child("STACK_SIZE") for register in registers)), None)
        outcome = "The hardware follows the register, so the runtime will report a size that is not in use."
        yield from _check_twins(stack, _pair(note, _STACK_SIZE_USED), outcome, edited)


def check_group_size(kernel: Kernel, edited: Sequence[Node]) -> Iterator[Finding]:
    """On GCN, three keys repeat the size of work-group that an OpenCL container's metadata requires."""
    parts = kernel.parts() if isinstance(kernel, ContainedKernel) else {}
    note, metadata = parts.get("proginfo"), parts.get("metadata")
    line = metadata and metadata.child("cws")
    if not isinstance(note, ProgramInfo) or not line or not _pair(note, _NUM_VGPRS):
        return
    pairs = [pair for key in _GROUP_SIZE if (pair := _pair(note, key))]
    stated, stored = line.text.split(":"), [str(pair.value) for pair in pairs]
    if len(pairs) != len(_GROUP_SIZE) or stated == stored:
        return
    message = (
        f"The ;cws: line is {shorten(line.text, 40)}, but the programinfo has {':'.join(stored)}. "
        "The kernel will be launched in groups of another size than it was compiled for."
    )
    if was_edited(line, edited) and len(stated) == len(pairs) and all(map(str.isdecimal, stated)):
        mend = tuple((pair.path, size) for pair, size in zip(pairs, stated, strict=True))
    else:
        mend = ((line.path, ":".join(stored)),)
    yield Finding(line.path, "warning", message, mend, "copies")


def _pair(note: ProgramInfo, key: int) -> Node | None:
    return next(reversed(note.pairs(key)), None)


def _check_twins(first: Node | None, second: Node | None, outcome: str, edited: Sequence[Node]) -> Iterator[Finding]:
    if isinstance(first, Number) and isinstance(second, Number) and first.code != second.code:
        leader, other = (second, first) if was_edited(second, edited) else (first, second)
        message = f"{brief(leader)} is {leader.text}, but {brief(other)} is {other.text}. {outcome}"
        mend = ((other.path, str(leader.code)),) * (leader.code < 1 << other.width)
        yield Finding(leader.path, "warning", message, mend, "copies")


def _check_repeats(note: ProgramInfo, pairs: list[tuple[int, int]]) -> Iterator[Finding]:
    for key, count in Counter(key for key, _ in set(pairs)).items():
        if count > 1:
            message = f"Key 0x{key:X} has {count} different values here, and it is not known which the driver takes."
            yield Finding((_pair(note, key) or note).path, "warning", message, rule="copies")


def _check_user_sgprs(note: ProgramInfo, values: dict[int, int]) -> Iterator[Finding]:
    register = _pair(note, _COMPUTE_PGM_RSRC2)
    field = register and register.child("USER_SGPR")
    needed = user_data_end(values) or 0
    if isinstance(field, Number) and field.code < needed:
        message = (
            f"USER_SGPR is {field.code}, but the user data takes {needed} SGPRs. The last of it will not be set, and "
            "the work-group IDs will be in other registers."
        )
        mend = ((field.path, str(needed)),) * (needed < 1 << field.width)
        yield Finding(field.path, "error", message, mend, "user-sgprs")
