"""ROCm's kpack archive: the code objects that were taken out of libraries, with a table of contents in MessagePack.

https://github.com/ROCm/rocm-kpack
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from calview.core.bitfields import Origin
from calview.core.codecs import OFFSET
from calview.core.content import Content, Splice
from calview.core.errors import DecodeError, EditError
from calview.core.field_types import U32, U64, raw_bytes
from calview.core.groups import Group
from calview.core.node import Node, Problem, Source, Write, splices_of
from calview.core.numbers import Number
from calview.core.packed import Packed
from calview.core.propagation import Shifts
from calview.core.records import Field, Record, RecordNode
from calview.core.selectors import resolve
from calview.core.text import counted, printable, shorten
from calview.formats.metadata import packing
from calview.formats.metadata.messagepack import Collection, document_nodes
from calview.formats.model.image import Image
from calview.formats.offload.allowance import claim_allowance, require_plausible
from calview.formats.offload.compression import Zstd
from calview.formats.offload.entries import Container, EntryId, EntryName, open_entry
from calview.formats.offload.members import is_within_compressed_code
from calview.formats.offload.room import require_intact

LARGEST_TABLE = 32 << 20
_STORED, _ZSTD = "none", "zstd-per-kernel"
_WORD = 4


class _HeaderRow(NamedTuple):
    version: int
    toc_offset: int


HEADER = Record(
    Field("magic", raw_bytes(4), "Marks a kpack archive: the letters KPAK."),
    Field("version", U32, "The version of the format, which is 1."),
    Field("toc_offset", U64, "Where the table of contents starts. It runs to the end of the file.", OFFSET),
    row=_HeaderRow,
    origin=Origin("ROCm's kpack"),
)


class _Row(NamedTuple):
    key: str
    """The host file's path in the install tree, then # and the number of its bundle."""
    target: str
    original_size: int
    offset: int
    size: int
    rank: int
    """Counts the rows of one key, from 1."""


def _field(holder: Any, key: str, kind: type) -> Any:
    value = holder.get(key) if isinstance(holder, dict) else None
    if type(value) is not kind or (kind is int and value < 0):  # type: ignore[operator]
        raise DecodeError(f"The kpack archive's table of contents lacks a valid {key}.")
    return value


def _listed(table: Any) -> Iterator[tuple[str, str, Any]]:
    """The key, the target and the entry of each code object."""
    for key, entries in _field(table, "toc", dict).items():
        for target, entry in entries.items() if isinstance(entries, dict) else [("", None)]:
            yield str(key), str(target), entry


class KpackArchive(Image):
    about = "A kpack archive: the code objects of libraries, which the HIP runtime loads from here."

    @property
    def format(self) -> str:
        return "kpack archive"

    def traits(self) -> Iterable[str]:
        yield "zstd" if self._is_compressed else "not compressed"
        yield counted(len(self.rows), "code object")
        yield shorten(printable(", ".join(dict.fromkeys(row.target for row in self.rows))), 200)

    @cached_property
    def _table_offset(self) -> int:
        version, within = HEADER.read(self, self.offset)
        if version != 1:
            raise DecodeError(f"version at offset 0x{self.offset + 4:x} is {version}, and calview knows only 1.")
        where = f"toc_offset at offset 0x{self.offset + 8:x} is 0x{within:x}"
        if not HEADER.size <= within < self.size:
            raise DecodeError(f"{where}, but the archive ends at 0x{self.size:x}.")
        if self.size - within > LARGEST_TABLE:
            raise DecodeError(f"{where}, so the table of contents is beyond the limit of {LARGEST_TABLE:,} bytes.")
        return self.offset + within

    def _read_table(self, splices: Sequence[Splice] = ()) -> Any:
        content = self.source.content.spliced(splices)
        size = self.end - self._table_offset + content.size - self.source.content.size
        table = packing.load(content.read(self._table_offset, size))
        if not isinstance(table, dict):
            raise DecodeError(f"The table of contents at offset 0x{self._table_offset:x} is no MessagePack map.")
        return table

    def _table_after(self, renamed: Sequence[Write]) -> Any:
        """The runtime looks for a target among the entries only if it is in `gfx_arches`."""
        table = self._read_table(splices_of(renamed))
        targets = [target for _, target, _ in _listed(table)]
        if len(targets) != len(self.rows):
            raise EditError("The archive has code for that target already, and a runtime would take only one.")
        if renamed and isinstance(listed := table.get("gfx_arches"), list):
            old, new = {row.target for row in self.rows}, dict.fromkeys(targets)
            kept = [name for name in listed if not isinstance(name, str) or name in new or name not in old]
            table["gfx_arches"] = kept + [name for name in new if name not in old and name not in kept]
        return table

    @cached_property
    def _table(self) -> Any:
        return self._read_table()

    @property
    def _is_compressed(self) -> bool:
        scheme = self._table.get("compression_scheme", _STORED)
        if scheme not in (_STORED, _ZSTD):
            shown = shorten(printable(str(scheme)), 40)
            raise DecodeError(f"compression_scheme is '{shown}', and calview knows only {_STORED} and {_ZSTD}.")
        return bool(scheme == _ZSTD)

    def _places(self) -> Iterator[tuple[int, int]]:
        """By ordinal. There is no index of the frames, each of which follows its length."""
        if not self._is_compressed:
            for blob in _field(self._table, "blobs", list):
                yield self.offset + _field(blob, "offset", int), _field(blob, "size", int)
            return
        start = self.offset + _field(self._table, "zstd_offset", int)
        size = min(_field(self._table, "zstd_size", int), self._table_offset - start)
        region, at = Node(self, "the compressed data", start, size), start + _WORD
        count = int.from_bytes(region.read(start, _WORD, "The count of frames"), "little")
        for _ in range(count):
            size = _WORD + int.from_bytes(region.read(at, _WORD, "The length of a frame"), "little")
            if size == _WORD or at + size > region.end:
                raise DecodeError(f"The frame at offset 0x{at:x} is empty, or reaches past the compressed data.")
            yield at, size
            at += size

    @cached_property
    def rows(self) -> list[_Row]:
        places, rows, seen = list(self._places()), [], Counter[str]()
        for key, target, entry in _listed(self._table):
            if (ordinal := _field(entry, "ordinal", int)) >= len(places):
                shown = shorten(printable(key), 80)
                raise DecodeError(f"The ordinal of {shown} is {ordinal:,}, but there are {len(places):,} code objects.")
            seen[key] += 1
            offset, size = places[ordinal]
            rows.append(_Row(key, target, _field(entry, "original_size", int), offset, size, seen[key]))
        return rows

    @cached_property
    def row_at(self) -> dict[int, _Row]:
        return {row.offset: row for row in reversed(self.rows)}

    def landmark(self) -> Node:
        return next((child for child in self.children if isinstance(child, Entry)), None) or super().landmark()

    def decode(self) -> Iterable[Node]:
        yield RecordNode(self, "header", self.offset, HEADER, "Says where the table of contents is.")
        offset, about = self._table_offset, "Says which library and target each code object is for, and where it lies."
        table = Group(self, "toc", offset, self.end - offset, _table_nodes, about)
        # Its keys are the entries' names, and a selector that says `gfx1100` means the code object.
        table.is_elastic = table.is_bulk = True
        yield table
        rows = self.rows
        about = "The target that each entry is listed under. The runtime picks by these."
        ids = Group(self, "entry_ids", offset, table.size, partial(_id_nodes, table), about)
        ids.is_view = ids.is_elastic = ids.is_bulk = True
        yield ids
        if self._is_compressed:
            about = "How many frames follow, each after its length."
            yield Number(self, "frame_count", self.offset + self._table["zstd_offset"], _WORD, about=about)
        for row in rows:
            if self.row_at[row.offset] is not row:
                yield Problem(self, f"Two entries have the bytes at offset 0x{row.offset:x}.", row.offset, row.key)
            else:
                yield (CompressedEntry if self._is_compressed else Entry)(self, row.key, row.offset, row.size)

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        entries = [write for write in writes if isinstance(write.node, Entry)]
        sizes = {write.node.offset: sum(cause.growth for cause in write.causes) for write in entries}
        renamed = [write for write in writes if write.node.name == "entry_ids"]
        if not (renamed or any(write.growth or sizes[write.node.offset] for write in entries)):
            return splices_of(writes)
        if len(entries) + len(renamed) < len(writes):
            raise EditError("An entry and the table of contents would both change. Make these edits one by one.")
        require_intact(self, self.children)
        table, shifts = self._table_after(renamed), Shifts.of(entries)
        for (_, _, entry), row in zip(_listed(table), self.rows, strict=True):
            entry["original_size"] += sizes.get(row.offset, 0)
        growth = sum(write.growth for write in entries)
        if self._is_compressed:
            table["zstd_size"] += growth
        for blob in () if self._is_compressed else table["blobs"]:
            start = self.offset + blob["offset"]
            blob.update(offset=shifts.moved(start) - self.offset, size=blob["size"] + sizes.get(start, 0))
        return [
            *splices_of(entries),
            *HEADER.patch(self.offset, toc_offset=self._table_offset + growth - self.offset),
            Splice(self._table_offset, self.end - self._table_offset, packing.pack(table)),
        ]


def _table_nodes(table: Node) -> Iterable[Node]:
    return document_nodes(table, table.offset, table.size)


def _id_nodes(table: Node, ids: Node) -> Iterable[Node]:
    """In the order of the rows."""
    toc = resolve(table, "metadata/toc")
    for library in toc.children if toc else ():
        for slot in library.slots() if isinstance(library, Collection) else ():
            about = "The target that the entry is listed under."
            yield _TargetKey(ids, library.name, slot.offset, slot.value_offset - slot.offset, about)


class _TargetKey(EntryId):
    is_view = True

    @property
    def value(self) -> str:
        return str(packing.load(self.data))

    def encode(self, text: str) -> Sequence[Write]:
        return [Write(self, [Splice(self.offset, self.size, packing.pack(text))])] if super().encode(text) else []


class Entry(Container):
    """It is named for the bundle that its code object came from, so its namesakes are that bundle's other targets."""

    about = "One code object, listed under its library's path and the number of the bundle that it came from."
    is_elastic = True

    def __init__(self, archive: KpackArchive, name: str, offset: int, size: int) -> None:
        super().__init__(archive, name, offset, size)
        self.row = archive.row_at[offset]
        short = name.rpartition("/")[2]
        self.aliases = (short, short.rpartition("#")[0] or short)

    @property
    def format(self) -> str:
        return "kpack entry"

    @property
    def summary(self) -> str:
        return f"{printable(self.row.target)}, {counted(self.row.original_size, 'byte')}"

    def entry_name(self, part: Node) -> EntryName:
        return EntryName(self.row.target)

    def entry_id(self, part: Node) -> EntryId | None:
        ids = self.parent and self.parent.child("entry_ids")
        found = ids and ids.child(self.name, self.row.rank)
        return found if isinstance(found, EntryId) else None

    @property
    def former_bundle(self) -> Node | None:
        return self.parent and self.parent.child(self.name)

    def content(self) -> Content:
        return self.source.content.window(self.offset, self.size)

    def decode(self) -> Iterable[Node]:
        yield open_entry(self, EntryName(self.row.target), self.offset, self.size)


class CompressedEntry(Packed, Entry):
    about = f"{Entry.about} Offsets below this node count in the unpacked code object."

    def content(self) -> Content:
        """Whoever asks keeps it. A library that leads here has many entries, and must not hold them all."""
        content = self._checked_content()
        del self.inner
        return content

    def _checked_content(self) -> Content:
        size = self.row.original_size
        claim_allowance(self, self.offset, size, f"The entry at offset 0x{self.offset:x}")
        if self.inner.content.size != size:
            raise DecodeError(f"original_size is {size:,}, but the data at 0x{self.offset:x} unpacks to another size.")
        return self.inner.content

    def unpack(self, data: bytes) -> bytes:
        if is_within_compressed_code(self):
            raise DecodeError("This kpack archive lies inside compressed code, and calview unpacks only one level.")
        size = self.row.original_size
        require_plausible(f"original_size of the entry at offset 0x{self.offset:x} is {size:,}", size, len(data))
        plain, has_ended = Zstd().unpack(data[_WORD:], size + 1)
        if len(plain) <= size and not has_ended:
            raise DecodeError(f"The compressed data at offset 0x{self.offset:x} is cut off.")
        return plain

    def pack(self, plain: bytes) -> bytes:
        frame = next(Zstd().packings(plain))
        return len(frame).to_bytes(_WORD, "little") + frame

    def open(self, source: Source) -> Node:
        return open_entry(source, EntryName(self.row.target), 0, source.content.size)

    def decode(self) -> Iterable[Node]:
        self._checked_content()
        return super().decode()
