"""LLVM's offload binary: images, each with strings that say what it is for. Version 1 holds only one.

https://clang.llvm.org/docs/ClangOffloadPackager.html
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from calview.core.codecs import HEX, OFFSET, Enum
from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.field_types import U16, U32, U64, raw_bytes
from calview.core.groups import Group
from calview.core.leaves import Text
from calview.core.node import Node, Problem, Write
from calview.core.propagation import Shifts
from calview.core.records import Field, Record, RecordNode
from calview.core.text import decode_text, printable, shorten
from calview.formats.model.image import Image
from calview.formats.offload.entries import CLANG, Container, EntryId, EntryName
from calview.formats.offload.room import Rearrangement
from calview.formats.registry import open_image

MOST_ENTRIES, MOST_STRINGS, LONGEST_STRING = 256, 256, 64 << 10
_ALIGNMENT = 8
_IMAGE_KIND = Enum(dict(enumerate(("none", "object", "bitcode", "cubin", "fatbinary", "PTX", "SPIR-V"))))
_OFFLOAD_KIND = Enum({0: "none", 1: "OpenMP", 2: "CUDA", 3: "HIP_old", 4: "HIP", 8: "SYCL"})


class _HeaderRow(NamedTuple):
    version: int
    size: int
    entry_offset: int
    entry_count: int = 1


class _EntryRow(NamedTuple):
    image_kind: int
    offload_kind: int
    string_offset: int
    string_count: int
    image_offset: int
    image_size: int


class _PairRow(NamedTuple):
    key_offset: int
    value_offset: int
    value_size: int | None = None


HEADER = Record(
    Field("magic", raw_bytes(4), "Marks an offload binary: 10 FF 10 AD."),
    Field("version", U32, "The version of the format."),
    Field("size", U64, "Bytes in the whole binary, with the padding at its end."),
    Field("entry_offset", U64, "Where the first entry starts. Every offset counts from the magic.", OFFSET),
    Field("entry_size", U64, "Bytes in the entry."),
    row=_HeaderRow,
    origin=CLANG,
)
_HEADERS = {
    1: HEADER,
    2: Record(
        *HEADER.fields[:-1], Field("entry_count", U64, "How many entries there are."), row=_HeaderRow, origin=CLANG
    ),
}
ENTRY = Record(
    Field("image_kind", U16, "What the image is.", _IMAGE_KIND),
    Field("offload_kind", U16, "The programming model. Older versions of LLVM number HIP 3.", _OFFLOAD_KIND),
    Field("flags", U32, "Flags for the image, usually 0.", HEX),
    Field("string_offset", U64, "Where the table of keys and values starts.", OFFSET),
    Field("string_count", U64, "How many pairs of a key and a value there are."),
    Field("image_offset", U64, "Where the image starts.", OFFSET),
    Field("image_size", U64, "Bytes in the image."),
    row=_EntryRow,
    origin=CLANG,
)
PAIR = Record(
    Field("key_offset", U64, "Where the key starts. NUL ends it.", OFFSET),
    Field("value_offset", U64, "Where the value starts. NUL ends it.", OFFSET),
    row=_PairRow,
    origin=CLANG,
)
_PAIRS = {
    1: PAIR,
    2: Record(
        *PAIR.fields, Field("value_size", U64, "Bytes in the value, without its NUL."), row=_PairRow, origin=CLANG
    ),
}
_ABOUT_KEYS = {"arch": "The target ID that the image is for.", "triple": "The LLVM triple that the image is for."}


class _String(NamedTuple):
    offset: int
    size: int
    """With its NUL."""
    text: str


class _Entry(NamedTuple):
    offset: int
    row: _EntryRow
    pairs: list[tuple[_String, _String]]
    failure: str
    """Why the strings cannot be read, if they cannot."""

    @property
    def arch(self) -> _String | None:
        return next((value for key, value in self.pairs if key.text == "arch"), None)

    @property
    def name(self) -> EntryName:
        return EntryName(self.arch.text if self.arch else "")


def _read_header(holder: Node, start: int) -> _HeaderRow:
    version = HEADER.read(holder, start).version
    if version not in _HEADERS:
        raise DecodeError(f"version at offset 0x{start + 4:x} is {version}, and calview knows only 1 and 2.")
    header = _HEADERS[version].read(holder, start)
    if header.size < HEADER.size + ENTRY.size:
        raise DecodeError(f"size at offset 0x{start + 8:x} is {header.size}, too small for a header and an entry.")
    return header


def measure(holder: Node, start: int) -> int:
    return _read_header(holder, start).size


class OffloadBinary(Container):
    about = "An LLVM offload binary: device images, each with the triple and the target that it is for."

    @property
    def format(self) -> str:
        return "offload binary"

    @cached_property
    def _header(self) -> _HeaderRow:
        return _read_header(self, self.offset)

    @property
    def _pair_record(self) -> Record[_PairRow]:
        return _PAIRS[self._header.version]

    @cached_property
    def _entries(self) -> list[_Entry]:
        count, start = self._header.entry_count, self.offset + self._header.entry_offset
        if count > MOST_ENTRIES:
            raise DecodeError(f"entry_count of {self.name} is {count:,}; the limit is {MOST_ENTRIES}.")
        return [self._entry(start + number * ENTRY.size) for number in range(count)]

    def _entry(self, offset: int) -> _Entry:
        row, record = ENTRY.read(self, offset), self._pair_record
        try:
            if row.string_count > MOST_STRINGS:
                raise DecodeError(f"string_count of {self.name} is {row.string_count:,}; the limit is {MOST_STRINGS}.")
            table = self.read(self.offset + row.string_offset, row.string_count * record.size, "The table of strings")
            pairs = [(self._string(key), self._string(value, size)) for key, value, size in record.unpack_all(table)]
        except DecodeError as error:
            return _Entry(offset, row, [], str(error))
        return _Entry(offset, row, pairs, "")

    @cached_property
    def _string(self) -> Callable[..., _String]:
        """The entries share their strings, so each is read once."""
        return cache(self._read_string)

    def _read_string(self, within: int, stated_size: int | None = None) -> _String:
        offset = self.offset + within
        data, nul, _ = self.source.content.read(offset, min(LONGEST_STRING, self.end - offset)).partition(b"\0")
        if len(data) == LONGEST_STRING:
            raise DecodeError(f"The string at offset 0x{offset:x} has no end within the limit of {len(data):,} bytes.")
        if not nul or offset + (stated_size or 0) >= self.end:
            raise DecodeError(f"The string at offset 0x{offset:x} has no end within {self.name}.")
        size = len(data) if stated_size is None else stated_size
        return _String(offset, size + 1, decode_text(data[:size]))

    @property
    def _pairs(self) -> list[tuple[_String, _String]]:
        return [pair for entry in self._entries for pair in entry.pairs]

    def traits(self) -> Iterable[str]:
        rows = [entry.row for entry in self._entries]
        yield from dict.fromkeys(_OFFLOAD_KIND.meaning(row.offload_kind).removesuffix("_old") for row in rows)
        yield from dict.fromkeys(_IMAGE_KIND.meaning(row.image_kind) for row in rows)
        yield printable(", ".join(filter(None, (entry.name.text for entry in self._entries))))

    def landmark(self) -> Node:
        images = [child for child in self.children if isinstance(child, Image)]
        if not images:
            return super().landmark()
        return images[0].landmark() if len(images) == 1 else images[0]

    def decode(self) -> Iterable[Node]:
        version = int.from_bytes(self.source.content.read(self.offset + 4, 4), "little")
        about = "Says how large the binary is, and where its entries are."
        yield RecordNode(self, "header", self.offset, _HEADERS.get(version, HEADER), about)
        for entry in self._entries:
            yield RecordNode(
                self, "entry", entry.offset, ENTRY, "Says what an image is, and where it and its strings are."
            )
            if entry.failure:
                yield Problem(self, entry.failure, entry.offset + ENTRY.size)
            elif entry.pairs:
                offset, size = self.offset + entry.row.string_offset, len(entry.pairs) * self._pair_record.size
                about = "Where each key and its value start."
                yield Group(self, "string_table", offset, size, partial(self._pair_nodes, entry), about)
        if strings := [string for pair in self._pairs for string in pair]:
            start, end = min(one.offset for one in strings), max(one.offset + one.size for one in strings)
            summary = printable(shorten(", ".join(dict.fromkeys(value.text for _, value in self._pairs)), 400))
            group = Group(self, "strings", start, end - start, self._string_nodes, "The keys and values.", summary)
            group.is_elastic = True
            yield group
        for entry in self._entries:
            if entry.row.image_size:
                image = open_image(self, entry.name.short, self.offset + entry.row.image_offset, entry.row.image_size)
                image.aliases = entry.name.aliases
                yield image

    def _pair_nodes(self, entry: _Entry, table: Node) -> Iterable[Node]:
        record = self._pair_record
        for number, (key, _) in enumerate(entry.pairs):
            offset = table.offset + number * record.size
            yield RecordNode(table, f"pair{number}", offset, record, "One key and its value.", printable(key.text))

    def _string_nodes(self, group: Node) -> Iterable[Node]:
        nodes: list[Text] = []
        for key, value in dict.fromkeys(self._pairs):
            about = _ABOUT_KEYS.get(key.text, "A value for the linker or the runtime.")
            nodes.append((EntryId if key.text == "arch" else Text)(group, key.text, value.offset, value.size, about))
        for key in dict.fromkeys(key for key, _ in self._pairs):
            nodes.append(Text(group, f"{key.text}.key", key.offset, key.size, "The name of a value."))
            nodes[-1].is_minor = True
        ends = set()
        for node in sorted(nodes, key=lambda node: node.offset):
            # LLVM stores a string that ends another only once.
            node.after, node.resizable, node.is_view = 1, True, node.end in ends
            ends.add(node.end)
            yield node

    def _entry_of(self, part: Node) -> _Entry | None:
        within = part.offset - self.offset
        return next(
            (entry for entry in self._entries if entry.row.image_size and entry.row.image_offset == within), None
        )

    def entry_name(self, part: Node) -> EntryName | None:
        entry = self._entry_of(part)
        return entry and entry.name

    def entry_id(self, part: Node) -> EntryId | None:
        entry, strings = self._entry_of(part), self.child("strings")
        if not (entry and entry.arch and strings):
            return None
        return next(
            (one for one in strings.children if isinstance(one, EntryId) and one.offset == entry.arch.offset), None
        )

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        texts = [cause for write in writes if write.node.name == "strings" for cause in write.causes]
        for node in (write.node for write in texts if isinstance(write.node, Text)):
            if sum(one.offset + one.size == node.end for pair in self._pairs for one in pair) > 1:
                raise EditError(f"{node.label} shares its bytes with another string, so it cannot change alone.")
        if not any(write.growth for write in (*writes, *texts)):
            return super().mend(writes)
        header, start = self._header, self.offset
        starts = [header.entry_offset, header.size]
        starts += (within for entry in self._entries for within in (entry.row.string_offset, entry.row.image_offset))
        moves = Rearrangement(self, writes, (start + within for within in starts), _ALIGNMENT)
        shifts, growths = Shifts.of(texts), {write.node.offset: write.growth for write in texts}

        def moved(within: int) -> int:
            return within + moves.shift_at(start + within)

        splices = moves.splices + HEADER.patch(start, size=moved(header.size), entry_offset=moved(header.entry_offset))
        for offset, row, pairs, _ in self._entries:
            size = row.image_size and row.image_size + moves.growth_at(start + row.image_offset)
            splices += ENTRY.patch(
                offset, string_offset=moved(row.string_offset), image_offset=moved(row.image_offset), image_size=size
            )
            for number, (key, value) in enumerate(pairs):
                key_at, value_at = (shifts.moved(one.offset) + moves.shift_at(one.offset) for one in (key, value))
                splices += self._pair_record.patch(
                    start + row.string_offset + number * self._pair_record.size,
                    key_offset=key_at - start,
                    value_offset=value_at - start,
                    value_size=value.size - 1 + growths.get(value.offset, 0),
                )
        return splices
