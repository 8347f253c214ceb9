"""LLVM's offload binary: one image, with strings that say what it is for.

https://clang.llvm.org/docs/ClangOffloadPackager.html
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from calview.core.codecs import HEX, OFFSET, Enum
from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.field_types import U16, U32, U64, raw_bytes
from calview.core.groups import Group
from calview.core.leaves import Text
from calview.core.node import Node, Write, attempt
from calview.core.propagation import Shifts
from calview.core.records import Field, Record, RecordNode
from calview.core.text import decode_text, printable
from calview.formats.model.image import Image
from calview.formats.offload.entries import CLANG, Container, EntryId, EntryName
from calview.formats.offload.room import Rearrangement
from calview.formats.registry import open_image

MOST_STRINGS, LONGEST_STRING = 256, 64 << 10
_ALIGNMENT = 8
_IMAGE_KIND = Enum(dict(enumerate(("none", "object", "bitcode", "cubin", "fatbinary", "PTX", "SPIR-V"))))
_OFFLOAD_KIND = Enum({0: "none", 1: "OpenMP", 2: "CUDA", 3: "HIP_old", 4: "HIP", 8: "SYCL"})


class _HeaderRow(NamedTuple):
    version: int
    size: int
    entry_offset: int
    entry_size: int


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


HEADER = Record(
    Field("magic", raw_bytes(4), "Marks an offload binary: 10 FF 10 AD."),
    Field("version", U32, "The version of the format."),
    Field("size", U64, "Bytes in the whole binary, with the padding at its end."),
    Field("entry_offset", U64, "Where the entry starts. Every offset counts from the magic.", OFFSET),
    Field("entry_size", U64, "Bytes in the entry."),
    row=_HeaderRow,
    origin=CLANG,
)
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
_ABOUT_KEYS = {"arch": "The target ID that the image is for.", "triple": "The LLVM triple that the image is for."}


class _String(NamedTuple):
    offset: int
    size: int
    """With its NUL."""
    text: str


def _read_header(holder: Node, start: int) -> _HeaderRow:
    header = HEADER.read(holder, start)
    if header.version != 1:
        raise DecodeError(f"version at offset 0x{start + 4:x} is {header.version}, and calview knows only 1.")
    if header.size < HEADER.size + ENTRY.size:
        raise DecodeError(f"size at offset 0x{start + 8:x} is {header.size}, too small for a header and an entry.")
    return header


def measure(holder: Node, start: int) -> int:
    return _read_header(holder, start).size


class OffloadBinary(Container):
    about = "An LLVM offload binary: one device image, with the triple and the target that it is for."

    @property
    def format(self) -> str:
        return "offload binary"

    @cached_property
    def _header(self) -> _HeaderRow:
        return _read_header(self, self.offset)

    @cached_property
    def _entry(self) -> _EntryRow:
        return ENTRY.read(self, self.offset + self._header.entry_offset)

    @cached_property
    def _pairs(self) -> list[tuple[_String, _String]]:
        count = self._entry.string_count
        if count > MOST_STRINGS:
            raise DecodeError(f"string_count of {self.name} is {count:,}; the limit is {MOST_STRINGS}.")
        table = self.read(self.offset + self._entry.string_offset, count * PAIR.size, "The table of strings")
        return [(self._string(key), self._string(value)) for key, value in PAIR.unpack_all(table)]

    def _string(self, within: int) -> _String:
        offset = self.offset + within
        data, nul, _ = self.source.content.read(offset, min(LONGEST_STRING, self.end - offset)).partition(b"\0")
        if len(data) == LONGEST_STRING:
            raise DecodeError(f"The string at offset 0x{offset:x} has no end within the limit of {len(data):,} bytes.")
        if not nul:
            raise DecodeError(f"The string at offset 0x{offset:x} has no end within {self.name}.")
        return _String(offset, len(data) + 1, decode_text(data))

    @cached_property
    def _name(self) -> EntryName:
        try:
            return EntryName(next((value.text for key, value in self._pairs if key.text == "arch"), ""))
        except DecodeError:
            return EntryName("")

    def traits(self) -> Iterable[str]:
        yield _OFFLOAD_KIND.meaning(self._entry.offload_kind).removesuffix("_old")
        yield _IMAGE_KIND.meaning(self._entry.image_kind)
        yield printable(self._name.text)

    def landmark(self) -> Node:
        image = next((child for child in self.children if isinstance(child, Image)), None)
        return image.landmark() if image else super().landmark()

    def decode(self) -> Iterable[Node]:
        yield RecordNode(self, "header", self.offset, HEADER, "Says how large the binary is, and where its entry is.")
        about = "Says what the image is, and where it and its strings are."
        yield RecordNode(self, "entry", self.offset + self._header.entry_offset, ENTRY, about)
        yield from attempt(self, self._string_tables)
        if self._entry.image_size:
            image = open_image(self, self._name.short, self.offset + self._entry.image_offset, self._entry.image_size)
            image.aliases = self._name.aliases
            yield image

    def _string_tables(self) -> Iterable[Node]:
        if not self._pairs:
            return
        table = self.offset + self._entry.string_offset
        about = "Where each key and its value start."
        yield Group(self, "string_table", table, len(self._pairs) * PAIR.size, self._pair_nodes, about)
        strings = [string for pair in self._pairs for string in pair]
        start, end = min(one.offset for one in strings), max(one.offset + one.size for one in strings)
        summary = printable(", ".join(value.text for _, value in self._pairs))
        group = Group(self, "strings", start, end - start, self._string_nodes, "The keys and values.", summary)
        group.is_elastic = True
        yield group

    def _pair_nodes(self, table: Node) -> Iterable[Node]:
        for number, (key, _) in enumerate(self._pairs):
            offset = table.offset + number * PAIR.size
            yield RecordNode(table, f"pair{number}", offset, PAIR, "One key and its value.", printable(key.text))

    def _string_nodes(self, group: Node) -> Iterable[Node]:
        nodes: list[Text] = []
        for key, value in self._pairs:
            about = _ABOUT_KEYS.get(key.text, "A value for the linker or the runtime.")
            nodes.append((EntryId if key.text == "arch" else Text)(group, key.text, value.offset, value.size, about))
            nodes.append(Text(group, f"{key.text}.key", key.offset, key.size, "The name of a value."))
            nodes[-1].is_minor = True
        ends = set()
        for node in sorted(nodes, key=lambda node: node.offset):
            # LLVM stores a string that ends another only once.
            node.after, node.resizable, node.is_view = 1, True, node.end in ends
            ends.add(node.end)
            yield node

    def entry_name(self, part: Node) -> EntryName:
        return self._name

    def entry_id(self, part: Node) -> EntryId | None:
        strings = self.child("strings")
        found = strings and strings.child("arch")
        return found if isinstance(found, EntryId) else None

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        texts = [cause for write in writes if write.node.name == "strings" for cause in write.causes]
        for node in (write.node for write in texts if isinstance(write.node, Text)):
            if sum(one.offset + one.size == node.end for pair in self._pairs for one in pair) > 1:
                raise EditError(f"{node.label} shares its bytes with another string, so it cannot change alone.")
        if not any(write.growth for write in (*writes, *texts)):
            return super().mend(writes)
        header, entry, start = self._header, self._entry, self.offset
        starts = (header.entry_offset, entry.string_offset, entry.image_offset, header.size)
        moves = Rearrangement(self, writes, (start + within for within in starts), _ALIGNMENT)

        def moved(within: int) -> int:
            return within + moves.shift_at(start + within)

        splices = moves.splices + HEADER.patch(start, size=moved(header.size), entry_offset=moved(header.entry_offset))
        splices += ENTRY.patch(
            start + header.entry_offset,
            string_offset=moved(entry.string_offset),
            image_offset=moved(entry.image_offset),
            image_size=entry.image_size + moves.growth_at(start + entry.image_offset),
        )
        shifts = Shifts.of(texts)
        for number, pair in enumerate(self._pairs):
            key, value = (shifts.moved(one.offset) + moves.shift_at(one.offset) - start for one in pair)
            splices += PAIR.patch(start + entry.string_offset + number * PAIR.size, key_offset=key, value_offset=value)
        return splices
