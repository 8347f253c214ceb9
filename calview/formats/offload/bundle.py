"""Clang's offload bundle: a list of IDs, each with the code object for one target.

https://clang.llvm.org/docs/ClangOffloadBundler.html
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from calview.core.codecs import OFFSET
from calview.core.content import Splice
from calview.core.errors import DecodeError
from calview.core.field_types import U64, raw_bytes
from calview.core.node import Node, Problem, Write, attempt, splices_of
from calview.core.records import Field, Record
from calview.core.text import counted, decode_text, printable
from calview.formats.model.image import Image
from calview.formats.offload.entries import CLANG, LONGEST_ID, Container, EntryId, EntryName, open_entry
from calview.formats.offload.room import Rearrangement, alignment_of
from calview.formats.probes import BUNDLE_MAGIC

MOST_ENTRIES = 4096
_USUAL_ID = 64


class _HeaderRow(NamedTuple):
    entry_count: int


class _EntryRow(NamedTuple):
    offset: int
    size: int
    id_size: int


HEADER = Record(
    Field("magic", raw_bytes(len(BUNDLE_MAGIC)), "Marks an offload bundle: the letters __CLANG_OFFLOAD_BUNDLE__."),
    Field("entry_count", U64, "How many entries are listed next."),
    row=_HeaderRow,
    origin=CLANG,
)
ENTRY = Record(
    Field("offset", U64, "Where the entry's bytes start, counted from the bundle's magic.", OFFSET),
    Field("size", U64, "The entry's size in bytes. The host's entry is usually empty."),
    Field("id_size", U64, "Bytes in the ID, which has no NUL."),
    row=_EntryRow,
    origin=CLANG,
)


class Entry(NamedTuple):
    """Offsets count in the source."""

    name: EntryName
    offset: int
    size: int
    row_offset: int
    row_end: int


def read_entries(holder: Node, start: int) -> Iterator[Entry]:
    count = HEADER.read(holder, start).entry_count
    at = start + HEADER.size
    if count > MOST_ENTRIES:
        where = start + HEADER.offsets["entry_count"]
        raise DecodeError(f"entry_count at offset 0x{where:x} is {count:,}; the limit is {MOST_ENTRIES:,}.")
    # Opening a library reads the list of every bundle, so that is read at once and not field by field.
    first = at
    table = holder.source.content.read(first, min(count * (ENTRY.size + _USUAL_ID), holder.end - first))
    for _ in range(count):
        is_at_hand = at + ENTRY.size <= first + len(table)
        offset, size, id_size = ENTRY.unpack(table, at - first) if is_at_hand else ENTRY.read(holder, at)
        if id_size > LONGEST_ID:
            where = at + ENTRY.offsets["id_size"]
            raise DecodeError(f"id_size at offset 0x{where:x} is {id_size:,}; the limit is {LONGEST_ID:,}.")
        row, at = at, at + ENTRY.size + id_size
        name = table[at - id_size - first : at - first]
        name = name if len(name) == id_size else holder.read(at - id_size, id_size, "An entry's ID")
        yield Entry(EntryName(decode_text(name)), start + offset, size, row, at)


def measure(holder: Node, start: int) -> int:
    """A bundle states no total, so it ends where its furthest entry does."""
    ends = (max(entry.offset + entry.size, entry.row_end) for entry in read_entries(holder, start))
    return max(ends, default=start + HEADER.size) - start


class Bundle(Container):
    about = "An offload bundle: the same code, compiled for several targets. The runtime picks one by its ID."

    @property
    def format(self) -> str:
        return "offload bundle"

    @cached_property
    def _listing(self) -> tuple[list[Entry], str]:
        """As many entries as can be read, and why there are no more if the list breaks off."""
        entries = []
        try:
            for entry in read_entries(self, self.offset):
                entries.append(entry)
        except DecodeError as error:
            return entries, str(error)
        return entries, ""

    @property
    def entries(self) -> list[Entry]:
        return self._listing[0]

    @property
    def device_entries(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.size and not entry.name.is_host]

    def traits(self) -> Iterable[str]:
        yield ", ".join(printable(entry.name.short) for entry in self.device_entries) or "no device code"

    @property
    def notice(self) -> str:
        return "" if self.device_entries else "This bundle lists no device code."

    def landmark(self) -> Node:
        images = [child for child in self.children if isinstance(child, Image) and child.is_gpu_file]
        if not images:
            return super().landmark()
        return images[0].landmark() if len(images) == 1 else images[0]

    def decode(self) -> Iterable[Node]:
        header = _Header(self)
        yield header
        filled = {entry.offset: entry for entry in reversed(self.entries) if entry.size}
        starts = sorted(filled)
        for entry in (entry for entry in self.entries if entry.size):
            if entry.offset < header.end or filled[entry.offset] is not entry:
                rival = "the header" if entry.offset < header.end else filled[entry.offset].name.short
                message = f"{entry.name.short} at offset 0x{entry.offset:x} overlaps {rival}."
                yield Problem(self, message, entry.offset, entry.name.short)
            else:
                after = bisect_right(starts, entry.offset)
                following = starts[after : after + 1]
                yield from attempt(self, partial(self._image, entry, min([*following, self.end])))
        if failure := self._listing[1]:
            yield Problem(self, failure, header.end)

    def _image(self, entry: Entry, limit: int) -> Iterable[Node]:
        name, size = entry.name.short, min(entry.size, limit - entry.offset)
        image = open_entry(self, entry.name, entry.offset, size) if size > 0 else Problem(self, "", name=name)
        image.aliases = entry.name.aliases
        if size < entry.size:
            image.error = (
                self.overrun(name, entry.offset, entry.size)
                if limit == self.end
                else f"{name} needs {counted(entry.size, 'byte')}, but the next entry starts at offset 0x{limit:x}."
            )
        yield image

    @cached_property
    def _numbers(self) -> dict[int, int]:
        """Of the first entry at each offset."""
        return {entry.offset: number for number, entry in reversed(list(enumerate(self.entries))) if entry.size}

    def entry_name(self, part: Node) -> EntryName | None:
        number = self._numbers.get(part.offset)
        return None if number is None else self.entries[number].name

    def entry_id(self, part: Node) -> EntryId | None:
        header = self.child("header")
        row = header and header.child(f"entry{self._numbers.get(part.offset)}")
        found = row and row.child("id")
        return found if isinstance(found, EntryId) else None

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        alignment = alignment_of(entry.offset - self.offset for entry in self.entries if entry.size)
        moves = Rearrangement(self, writes, (entry.offset for entry in self.entries), alignment)
        splices = moves.splices
        for entry in self.entries:
            if shift := moves.shift_at(entry.offset):
                splices += ENTRY.patch(entry.row_offset, offset=entry.offset + shift - self.offset)
            if entry.size and (growth := moves.growth_at(entry.offset)):
                splices += ENTRY.patch(entry.row_offset, size=entry.size + growth)
        return splices


class _Header(Node):
    about = "The list of the bundle's entries."
    is_elastic = True

    def __init__(self, bundle: Bundle) -> None:
        end = bundle.entries[-1].row_end if bundle.entries else min(bundle.offset + HEADER.size, bundle.end)
        super().__init__(bundle, "header", bundle.offset, end - bundle.offset)
        self._bundle = bundle

    @property
    def summary(self) -> str:
        return counted(len(self._bundle.entries), "entry", "entries")

    def may_contain(self, kind: type[Node]) -> bool:
        return issubclass(EntryId, kind)

    def decode(self) -> Iterable[Node]:
        yield from HEADER.nodes(self, self.offset)
        for number, entry in enumerate(self._bundle.entries):
            yield _Row(self, self._bundle, f"entry{number}", entry)


class _Row(Node):
    about = "Says which target one entry is for, and where its bytes are."

    def __init__(self, header: Node, bundle: Bundle, name: str, entry: Entry) -> None:
        super().__init__(header, name, entry.row_offset, entry.row_end - entry.row_offset)
        self._bundle = bundle
        self._entry = entry

    @property
    def summary(self) -> str:
        size = self._entry.size
        return f"{printable(self._entry.name.text)}, {counted(size, 'byte') if size else 'empty'}"

    @property
    def leads_to(self) -> Node | None:
        return self._bundle.child_at(self._entry.offset) if self._entry.size else None

    def decode(self) -> Iterable[Node]:
        yield from ENTRY.nodes(self, self.offset)
        about = "The kind of offloading, the triple and the target ID. The runtime picks an entry by this text."
        yield EntryId(self, "id", self.offset + ENTRY.size, self.size - ENTRY.size, about)

    def resize(self, writes: Sequence[Write]) -> Sequence[Splice]:
        id_size = self.size - ENTRY.size + sum(write.growth for write in writes)
        return splices_of(writes) + ENTRY.patch(self.offset, id_size=id_size)
