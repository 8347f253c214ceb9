"""Choosing what to extract, and naming the files for it."""

import re
from collections.abc import Iterable, Iterator
from itertools import count, groupby

from calview.core.errors import CalviewError
from calview.core.node import Node
from calview.formats.elf import constants
from calview.formats.elf.file import ElfFile
from calview.formats.model.code_object import CodeObject
from calview.formats.model.image import Image
from calview.formats.offload.intermediate import Bitcode, SpirV
from calview.formats.offload.members import MemberFile
from calview.gpu.targets import parse_target
from calview.reports.targets import TargetRow, bundle_of, is_device_code, surroundings, target_row

# The punctuation that every file system takes, and no shell minds.
_UNSAFE = re.compile(r"[^A-Za-z0-9_.+-]+")
_LONGEST_STEM = 180
_SUFFIXES: dict[type[Node], str] = {Bitcode: ".bc", SpirV: ".spv"}


def device_code(places: Iterable[Node]) -> Iterator[Image]:
    """The code objects and the bitcode in `places`."""
    nodes = (node for place in places for node in surroundings(place.owner))
    return (node for node in nodes if isinstance(node, Image) and is_device_code(node))


def whole_file(node: Node) -> Node:
    """For a member of a zip or a thin archive, the file itself and not the form in which the archive has it."""
    if not isinstance(node, MemberFile):
        return node
    if error := node.children[0].error:
        raise CalviewError(f"{node.path}: {error}")
    return node.children[0]


def for_target(images: Iterable[Image], text: str) -> Iterator[Image]:
    """From each bundle, what is built for that processor or, failing that, what else it could load."""
    for _, bundle in groupby(images, lambda image: bundle_of(image).path):
        ranked = [(_rank(target_row(image), text), image) for image in bundle]
        best = max(rank for rank, _ in ranked)
        yield from (image for rank, image in ranked if rank == best > 0)


def _rank(row: TargetRow, text: str) -> int:
    if text in (row.entry_id, row.listed_as) and row.listed_target is None:
        return 2
    try:
        wanted = parse_target(text)
    except CalviewError:
        return 0
    return (1 + any(target.gpu == wanted.gpu for target in row.targets)) if row.runs_on(wanted) else 0


class FileNames:
    """Gives each node a name of its own, with no separator in it, whatever the input calls the node."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def name_for(self, node: Node) -> str:
        is_member = isinstance(node.parent, MemberFile)
        root, *lineage = node.lineage()[: -1 if is_member else None]
        kept = [part for part in lineage[:-1] if isinstance(part, Image) and not _is_only_a_wrapper(part)]
        words = [
            part.aliases[0] if part.aliases and isinstance(part, Image) else part.name
            for part in (*kept, *lineage[-1:])
        ]
        words = [_UNSAFE.sub("_", word).strip(".")[:_LONGEST_STEM] for word in (root.name, *words)]
        suffix = "" if is_member else _suffix(node)
        stem = ".".join(filter(None, words)).removesuffix(suffix)[-_LONGEST_STEM:].lstrip(".-") or "part"
        names = (f"{stem}{f'.{number}' if number > 1 else ''}{suffix}" for number in count(1))
        name = next(name for name in names if name.lower() not in self._taken)
        self._taken.add(name.lower())
        return name


def _is_only_a_wrapper(image: Image) -> bool:
    """A section, or the plain bundle inside a compressed one."""
    return image.name.startswith(".") or (image.parent is not None and image.parent.source is not image.source)


def _suffix(node: Node) -> str:
    if not (isinstance(node, CodeObject) and isinstance(node, ElfFile)):
        return _SUFFIXES.get(type(node), ".bin")
    if node.source.content.read(node.offset + 16, 1)[0] == constants.ET_REL:
        return ".o"
    return ".hsaco" if node.format.startswith("HSA") else ".elf"
