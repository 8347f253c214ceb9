"""What a CAL programinfo note says twice, other than a kernel's resources."""

import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from calview.core.bitfields import BitField, bits
from calview.core.node import Node
from calview.core.text import shorten
from calview.formats.cal.encoding import Encoding
from calview.formats.cal.layout import NoteType
from calview.formats.cal.proginfo import USER_ELEMENT_COUNT, USER_ELEMENT_KEYS, ProgramInfo, user_data_end
from calview.formats.model.image import gpu_of
from calview.formats.model.kernel import Kernel
from calview.formats.model.pairs import Pair, read_pairs
from calview.formats.opencl.container import ContainedKernel
from calview.gpu.meanings import named_codec
from calview.gpu.registers import hardware_register
from calview.reports.check.findings import Finding, Mend, was_edited

_COMPUTE_PGM_RSRC2 = 0x2E13
_PROGRAM_REGISTERS = range(0xA210, 0xA240)
_STACK_SIZE_USED = 0x80000084
_UAV_OP_MASK, _FIRST_UAV_MASK = 0x8000001F, 0x80001843
_GROUP_SIZE = (0x8000001C, 0x8000001D, 0x8000001E)
_NUM_VGPRS = 0x80001041
_IMM_UAV = 4
# By kind of user data, the SGPRs that it takes: a descriptor of a buffer or an image, or a pointer to a table of them.
_WIDTHS = {0: (4, 8), 1: (4,), 2: (4,), 3: (4,), _IMM_UAV: (4, 8)} | dict.fromkeys(range(16, 29), (2,))
_UAV_ENTRY = struct.Struct("<I12x")


class _Place(NamedTuple):
    """A pair's value, or a field of it. It is found by key and by AMD's layout, whatever the user has named."""

    pair: Pair
    field: BitField

    @property
    def code(self) -> int:
        return self.field.extract(self.pair.code)

    @property
    def node(self) -> Node:
        is_shown = any((shown.name, shown.mask) == (self.field.name, self.field.mask) for shown in self.pair.fields)
        return (is_shown and self.pair.child(self.field.name)) or self.pair

    def __str__(self) -> str:
        return (
            f"{self.pair.name}/{self.field.name} is {self.code}"
            if self.field.name
            else f"{self.pair.name} is {self.pair.text}"
        )

    def mend(self, code: int) -> Mend:
        value = self.field.insert(self.pair.code, code) if self.node is self.pair else code
        return ((self.node.path, str(value)),) if code < 1 << self.field.width else ()


def _whole(note: ProgramInfo, key: int) -> _Place | None:
    pair = note.pair(key)
    return _Place(pair, BitField("", bits(0, 31))) if pair else None


def _field(note: ProgramInfo, keys: Iterable[int], name: str) -> _Place | None:
    gpu = gpu_of(note)
    for key in keys if gpu else ():
        register, pair = gpu and hardware_register(gpu, key), note.pair(key)
        for field in register.fields if register else ():
            if pair and field.name == name:
                return _Place(pair, field)
    return None


def check_proginfo(note: ProgramInfo, edited: Sequence[Node]) -> Iterator[Finding]:
    pairs = read_pairs(note.payload)
    values = dict(pairs)
    yield from _check_repeats(note, pairs)
    if _NUM_VGPRS in values:
        yield from _check_user_sgprs(note, values)
        yield from _check_user_data(note, values)
        outcome = "The driver may not bind a buffer that the kernel uses."
        yield from _check_twins(_whole(note, _UAV_OP_MASK), _whole(note, _FIRST_UAV_MASK), outcome, edited)
    elif _STACK_SIZE_USED in values:
        stack = _field(note, (key for key in values if key in _PROGRAM_REGISTERS), "STACK_SIZE")
        outcome = "The hardware follows the register, so the runtime will report a size that is not in use."
        yield from _check_twins(stack, _whole(note, _STACK_SIZE_USED), outcome, edited)


def check_group_size(kernel: Kernel, edited: Sequence[Node]) -> Iterator[Finding]:
    """On GCN, three keys repeat the size of work-group that an OpenCL container's metadata requires."""
    parts = kernel.parts() if isinstance(kernel, ContainedKernel) else {}
    note, metadata = parts.get("proginfo"), parts.get("metadata")
    line = metadata and metadata.child("cws")
    if not isinstance(note, ProgramInfo) or not line or not note.pair(_NUM_VGPRS):
        return
    pairs = [pair for key in _GROUP_SIZE if (pair := note.pair(key))]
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


def _check_twins(
    first: _Place | None, second: _Place | None, outcome: str, edited: Sequence[Node]
) -> Iterator[Finding]:
    if first and second and first.code != second.code:
        leader, other = (second, first) if was_edited(second.node, edited) else (first, second)
        yield Finding(
            leader.node.path, "warning", f"{leader}, but {other}. {outcome}", other.mend(leader.code), "copies"
        )


def _check_repeats(note: ProgramInfo, pairs: list[tuple[int, int]]) -> Iterator[Finding]:
    for key, count in Counter(key for key, _ in sorted(set(pairs))).items():
        if count > 1:
            message = f"Key 0x{key:X} has {count} different values here, and it is not known which the driver takes."
            yield Finding((note.pair(key) or note).path, "warning", message, rule="copies")


def _check_user_sgprs(note: ProgramInfo, values: dict[int, int]) -> Iterator[Finding]:
    given, needed = _field(note, [_COMPUTE_PGM_RSRC2], "USER_SGPR"), user_data_end(values) or 0
    if given and given.code < needed:
        message = (
            f"USER_SGPR is {given.code}, but the user data takes {needed} SGPRs. The last of it will not be set, and "
            "the work-group IDs will be in other registers."
        )
        yield Finding(given.node.path, "error", message, given.mend(needed), "user-sgprs")


def _check_user_data(note: ProgramInfo, values: dict[int, int]) -> Iterator[Finding]:
    """Each element is four keys: its kind, its slot, its first SGPR and how many it takes."""
    taken: list[tuple[int, range]] = []
    for number, key in enumerate(USER_ELEMENT_KEYS[: values.get(USER_ELEMENT_COUNT, 0)]):
        if not all(key + offset in values for offset in range(4)):
            message = f"User-data element {number} is counted, but lacks some of its four keys."
            yield Finding(_path_of(note, USER_ELEMENT_COUNT), "error", message, rule="user-data")
            return
        kind, slot, first, count = (values[key + offset] for offset in range(4))
        name = f"User-data element {number} ({named_codec('user-data-kind').meaning(kind) or kind})"
        if count not in _WIDTHS.get(kind, (count,)):
            widths, path = _WIDTHS[kind], _path_of(note, key + 3)
            message = (
                f"{name} takes {count} SGPRs, but one of its kind has {' or '.join(map(str, widths))}. "
                "The kernel will get only a part of it, or more than it expects."
            )
            yield Finding(path, "warning", message, ((path, str(widths[0])),), "user-data")
        for other, sgprs in taken:
            if count and sgprs and first < sgprs.stop and sgprs.start < first + count:
                message = f"{name} and element {other} both go into s{max(first, sgprs.start)}, so one will be lost."
                yield Finding(_path_of(note, key + 2), "error", message, rule="user-data")
        taken.append((number, range(first, first + count)))
        if kind == _IMM_UAV and not _is_declared_uav(note, values, slot):
            message = f"{name} is UAV {slot}, which neither the UAV note nor the mask declares. Nothing will be bound."
            yield Finding(_path_of(note, key + 1), "error", message, rule="user-data")


def _path_of(note: ProgramInfo, key: int) -> str:
    inside = (pair for child in note.children for pair in (child, *child.children) if pair.key == key)
    return next(inside, note).path


def _is_declared_uav(note: ProgramInfo, values: dict[int, int], slot: int) -> bool:
    """AMD's drivers leave the UAV for printf out of the note."""
    encoding = note.nearest(Encoding)
    listed = encoding.note(NoteType.UAV) if encoding else None
    payload = listed.payload if listed else b""
    entries = _UAV_ENTRY.iter_unpack(payload[: len(payload) - len(payload) % _UAV_ENTRY.size])
    return (slot,) in entries or (slot < 1024 and bool(values.get(_FIRST_UAV_MASK + slot // 32, 0) >> slot % 32 & 1))
