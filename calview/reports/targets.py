"""The code objects in a file, and whether a given GPU finds code that it can load."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from calview.core.errors import CalviewError
from calview.core.node import LimitReached, Node
from calview.core.text import counted
from calview.core.walking import walk
from calview.formats.elf.file import ElfFile
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image
from calview.formats.neighbours import Missing
from calview.formats.offload.bundle import Bundle
from calview.formats.offload.compressed import CompressedBundle
from calview.formats.offload.entries import Container, EntryName, entry_name_of
from calview.formats.offload.folder import DiskFile
from calview.formats.offload.hosts import Host
from calview.formats.offload.intermediate import Intermediate
from calview.formats.offload.members import MemberFile
from calview.gpu.targets import Target, can_load, same_instruction_set

if TYPE_CHECKING:
    from calview.reports.check import CodeBudget
_FOR_ANY_GPU = "amdgcnspirv"
_UNKNOWN = "unknown"


class TargetRow(NamedTuple):
    path: str
    bundle: str
    """The path of what a runtime chooses this from: its bundle, or else its host file, or else the whole file."""
    format: str
    targets: tuple[Target, ...]
    """What the code itself says or, where it says nothing, what its entry does."""
    entry_id: str | None
    listed_as: str
    """The target ID at the end of `entry_id`, which may name a processor that calview does not know."""
    listed_target: Target | None
    offset: int | None
    size: int
    is_whole: bool
    fault: str = ""
    """The first error that `check` finds in it. It is looked for only in code that a device has asked for."""

    @property
    def target_ids(self) -> list[str]:
        return list(filter(None, map(str, self.targets or [self.listed_as])))

    def runs_on(self, device: Target) -> bool:
        """The runtime picks by the entry's ID, and then the loader checks the code object itself."""
        if not self.is_whole or self.fault:
            return False
        if self.listed_as == _FOR_ANY_GPU:
            return True
        if self.listed_target:
            is_picked = can_load(self.listed_target, device)
        else:
            is_picked = not self.listed_as or EntryName(self.listed_as).has_known_processor
        return is_picked and any(can_load(target, device) for target in self.targets)

    def as_json(self) -> dict[str, Any]:
        gpu = self.targets[0].gpu.name if self.targets else None
        named = {"path": self.path, "gpu": gpu, "target": next(iter(self.target_ids), None), "format": self.format}
        return named | {"bundle": self.bundle, "entry_id": self.entry_id, "offset": self.offset, "size": self.size}


class Gap(NamedTuple):
    """A bundle, or a file, with nothing that the device could load."""

    path: str
    reason: str
    is_certain: bool = True
    """False where calview cannot tell: a part is beyond its limits, or for a GPU that it does not know."""


def is_device_code(node: Node) -> bool:
    return isinstance(node, CodeObject) or (isinstance(node, Intermediate) and node.is_gpu_file)


def surroundings(root: Node) -> Iterator[Node]:
    """All device code below `root`, and the nodes passed on the way to it, among which any damage shows."""

    def enter(node: Node) -> bool:
        if isinstance(node, CodeObject | Intermediate) or node.is_bulk or not node.may_contain(CodeObject):
            return False
        return not node.is_view or bool(node.error)

    return walk(root, enter)


def damage_at(node: Node) -> str | None:
    """A node's own error or, for a code object that is cut short, the first that follows from that."""
    if node.error or not (isinstance(node, CodeObject) and isinstance(node, ElfFile)):
        return node.error
    with suppress(CalviewError):
        tables = node.tables
        table_end = tables.section_table.offset + tables.section_table.rows * node.layout.section.size
        # Linkers put the section headers last, which spares a library the reading of all its segments.
        if table_end == node.end:
            return None
        ends = [table_end, *(segment.offset + segment.size for segment in tables.segments)]
        if max(ends) <= node.end and len(tables.segments) == tables.segment_table.rows:
            return None
    return next((part.error for part in walk(node, lambda part: not part.is_bulk) if part.error), None)


def damage_in(root: Node) -> list[tuple[str, str]]:
    """The path and the message of each part that may hide code."""
    return [(node.path, error) for node in surroundings(root) if (error := damage_at(node))]


def why_no_kernels(root: Node) -> str:
    """Nothing, unless all the device code that there is has yet to be compiled."""
    kinds: dict[str, Intermediate] = {}
    for node in surroundings(root):
        if isinstance(node, CodeObject):
            return ""
        if isinstance(node, Intermediate) and node.is_gpu_file:
            kinds[node.format] = node
    outcomes = " ".join(image.outcome for image in kinds.values())
    return f"It holds only {' and '.join(kinds)}, and so no machine code or kernels yet. {outcomes}" if kinds else ""


def bundle_of(node: Node) -> Node:
    """What a runtime chooses this from."""
    outer = node.nearest(CompressedBundle) or node.nearest(Bundle)
    former = (holder.former_bundle for holder in node.lineage() if isinstance(holder, Container))
    return (
        outer or next(filter(None, former), None) or node.nearest(Host) or node.nearest(DiskFile) or node.lineage()[0]
    )


def member_name_of(node: Node) -> str:
    """The path of the file that a node is in, within a folder or an archive. Else nothing."""
    holders = member.lineage()[1:] if (member := node.nearest(MemberFile)) else ()
    return "/".join(holder.name for holder in holders if not isinstance(holder.parent, MemberFile))


def target_row(image: Image, *, is_whole: bool = True) -> TargetRow:
    entry = entry_name_of(image)
    listed = entry.target if entry else None
    stated: Iterable[Target] = ()
    with suppress(CalviewError):
        stated = image.targets if isinstance(image, CodeObject) else ()
    return TargetRow(
        image.path,
        bundle_of(image).path,
        image.format,
        tuple(stated or filter(None, [listed])),
        entry.text if entry else None,
        entry.target_id if entry else "",
        listed,
        image.file_offset,
        image.size,
        is_whole,
    )


class Inventory:
    """One file's device code, as plain data."""

    def __init__(self, file: str, format: str, nodes: Iterable[Node] = (), devices: Sequence[Target] = ()) -> None:
        """`nodes` are the `surroundings` of the file's root. The code that one of `devices` would pick is checked."""
        self.file = file
        self.format = format
        self.rows: list[TargetRow] = []
        self.bundles: dict[str, list[TargetRow]] = {}
        self.damage: list[tuple[str, str]] = []
        """The path and the message of each part that may hide more code."""
        self._devices = devices
        self._damaged_bundles: set[str] = set()
        self._unread_bundles: dict[str, str] = {}
        for node in nodes:
            self.add(node)

    def add(self, node: Node) -> None:
        if isinstance(node, Bundle | CompressedBundle):
            self.bundles.setdefault(bundle_of(node).path, [])
        if error := damage_at(node):
            self.damage.append((node.path, error))
            if isinstance(node, Missing):
                holder = node.nearest(Host) or node.parent or node
                self.bundles.setdefault(holder.path, [])
                self._unread_bundles[holder.path] = "has code that is out of calview's reach"
            elif isinstance(node, LimitReached):
                self._unread_bundles[bundle_of(node).path] = "goes beyond one of calview's limits"
            else:
                self._damaged_bundles.add(bundle_of(node).path)
        if isinstance(node, Image) and is_device_code(node):
            row = target_row(node, is_whole=not error)
            if any(map(row.runs_on, self._devices)):
                row = row._replace(fault=self._first_error(node))
            self.rows.append(row)
            self.bundles.setdefault(row.bundle, []).append(row)

    @cached_property
    def _budget(self) -> "CodeBudget":
        from calview.reports.check import CodeBudget

        return CodeBudget()

    def _first_error(self, image: Image) -> str:
        from calview.reports.check import findings_in

        return next((one.message for one in findings_in(image, self._budget) if one.severity == "error"), "")

    @property
    def remarks(self) -> list[str]:
        """On code that a device would pick, but that does not load as it is."""
        return self._budget.remarks() if self._devices else []

    @property
    def summary(self) -> str:
        """A target that only some of the bundles have is marked with how many."""
        count = len(self.bundles)
        having = Counter(name for rows in self.bundles.values() for name in _target_ids(rows))
        names = (name if number == count else f"{name} (in {number} of {count})" for name, number in having.items())
        where = f" in {count:,} bundles" if count > 1 else ""
        return counted(len(self.rows), "code object") + where + (f", for {', '.join(names)}" if having else "")

    def gaps(self, device: Target) -> list[Gap]:
        bundles = self.bundles or {"/": []}
        lacking = ((path, rows) for path, rows in bundles.items() if not any(row.runs_on(device) for row in rows))
        return [self._gap(path, rows, device) for path, rows in lacking]

    def _gap(self, path: str, rows: list[TargetRow], device: Target) -> Gap:
        if path in self._unread_bundles:
            return Gap(path, self._unread_bundles[path], is_certain=False)
        if any(row.is_whole and not row.target_ids for row in rows):
            return Gap(path, "has code that names no GPU that calview knows", is_certain=False)
        faulty = next((row for row in rows if row.fault and row._replace(fault="").runs_on(device)), None)
        if faulty:
            return Gap(path, f"has {', '.join(faulty.target_ids)}, but with an error. {faulty.fault.removesuffix('.')}")
        return Gap(path, self._reason(path, rows, device))

    def _reason(self, path: str, rows: list[TargetRow], device: Target) -> str:
        if not rows:
            return "is damaged" if path in self._damaged_bundles else "holds no device code"
        near_miss = next(filter(None, (_near_miss(row, device) for row in rows)), None)
        damage = "; a part of it is damaged" if path in self._damaged_bundles else ""
        return f"has only {', '.join(_target_ids(rows))}{f' ({near_miss})' if near_miss else ''}{damage}"


def _target_ids(rows: Iterable[TargetRow]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.target_ids or [_UNKNOWN]))


def _near_miss(row: TargetRow, device: Target) -> str | None:
    for code in row.targets:
        if can_load(code, device) and not row.is_whole:
            return f"{code} is cut short"
        if can_load(code, device):
            return f"{code} is listed as {row.listed_as}, so the runtime would not pick it"
        if can_load(Target(code.gpu), device):
            feature = "xnack" if {code.xnack, device.xnack} == {"on", "off"} else "sramecc"
            return f"{code} needs the GPU in the other {feature} mode"
        if same_instruction_set(code, device):
            return f"{code.gpu.name} has the same instructions, so see 'calview retarget'"
    return None
