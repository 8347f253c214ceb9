"""MessagePack's maps and arrays as nodes. The C unpacker finds where each item ends, so opening one is cheap."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import msgpack

from calview.core.content import Splice
from calview.core.errors import DecodeError, EditError
from calview.core.leaves import Blob
from calview.core.node import Node, Write, splices_of
from calview.core.text import counted, encode_text, printable, shorten
from calview.formats.metadata.packing import (
    DEEPEST_METADATA,
    FAILURES,
    kernel_name,
    load,
    pack,
    parse_value,
    split_entry,
    summarise,
    unpacker_for,
)
from calview.formats.metadata.scalars import Boolean, Integer, Item, Other, Real, Slot, String

_MAPS, _ARRAYS = {*range(0x80, 0x90), 0xDE, 0xDF}, {*range(0x90, 0xA0), 0xDC, 0xDD}


class Collection(Item):
    """A map or an array. Its first child is the marker: its own key, and the count of what follows."""

    is_elastic = True

    def __init__(self, parent: Node, slot: Slot, is_map: bool) -> None:
        super().__init__(parent, slot.name, slot.offset, slot.end - slot.offset)
        self.take(slot)
        self.is_map = is_map

    @cached_property
    def _marker(self) -> tuple[int, int]:
        """The stated count, and where the items start."""
        unpacker = unpacker_for(
            self.source.content.read(self.slot.value_offset, min(5, self.end - self.slot.value_offset))
        )
        try:
            count = unpacker.read_map_header() if self.is_map else unpacker.read_array_header()
        except FAILURES:
            raise DecodeError(f"The count of {self.name} at offset 0x{self.slot.value_offset:x} is cut off.") from None
        return count, self.slot.value_offset + unpacker.tell()

    @property
    def summary(self) -> str:
        value = load(self.data[self.slot.value_offset - self.offset :]) if self.size < 1024 else None
        if isinstance(value, list | dict):
            return summarise(value)
        try:
            return counted(self._marker[0], "entry", "entries") if self.is_map else counted(self._marker[0], "item")
        except DecodeError:
            return ""

    def may_hold(self, word: str) -> bool:
        if word in "marker true false null error gap":
            return True
        return encode_text(word) in self.data.lower() or not word.isascii() or "\\" in word

    def may_contain(self, kind: type[Node]) -> bool:
        return issubclass(kind, Item)

    def slots(self) -> Iterator[Slot]:
        """If an item is malformed, it is given all the bytes that are left, so that it can show where it breaks."""
        count, start = self._marker
        unpacker = unpacker_for(self.source.content.read(start, self.end - start))
        for index in range(count):
            offset, key = start + unpacker.tell(), None
            if offset >= self.end:
                at = self.slot.value_offset
                raise DecodeError(f"{self.name} at offset 0x{at:x} claims {count:,} items, but ends after {index:,}.")
            try:
                key = unpacker.unpack() if self.is_map else None
            except FAILURES:
                raise DecodeError(f"The key at offset 0x{offset:x} in {self.name} is not valid MessagePack.") from None
            value_offset = start + unpacker.tell()
            name = str(index)
            if self.is_map:
                name = key if isinstance(key, str) else shorten(str(key), 80)
            try:
                unpacker.skip()
            except FAILURES:
                yield Slot(name, key, offset, value_offset, self.end)
                return
            yield Slot(name, key, offset, value_offset, start + unpacker.tell())

    def decode(self) -> Iterable[Node]:
        if sum(isinstance(node, Collection) for node in self.lineage()) > DEEPEST_METADATA:
            raise DecodeError(f"{self.name} at offset 0x{self.offset:x} is nested more than {DEEPEST_METADATA} deep.")
        about = "MessagePack's framing: the key, if there is one, and how many items follow."
        marker = Blob(self, "marker", self.offset, self._marker[1] - self.offset, about)
        marker.is_minor = True
        yield marker
        for slot in self.slots():
            yield self.make_item(self._renamed(slot))

    def make_item(self, slot: Slot) -> Node:
        """A subclass makes the nodes that its format knows more about, such as PAL's registers."""
        return item_node(self, slot, type(self))

    def _renamed(self, slot: Slot) -> Slot:
        """A kernel goes by its name rather than by its place in the list."""
        if self.slot.key == "amdhsa.kernels" and not self.is_map:
            kernel = load(self.source.content.read(slot.offset, slot.end - slot.offset))
            return slot._replace(name=kernel_name(kernel) or slot.name)
        return slot

    def pack_entry(self, text: str) -> bytes:
        if not self.is_map:
            return pack(parse_value(text))
        return self.pack_pair(*split_entry(text))

    @cached_property
    def _keys(self) -> set[Any]:
        return {slot.key for slot in self.slots() if isinstance(slot.key, str | int)}

    def pack_pair(self, key: Any, value: Any) -> bytes:
        if key in self._keys:
            raise EditError(f"{self.label} already has the key {printable(str(key))}.")
        return pack(key) + pack(value)

    def insert(self, text: str) -> Sequence[Write]:
        """Into a map or an array; after it only if it is itself an item of an array and `text` has no key."""
        if isinstance(self.parent, Collection) and not self.parent.is_map and text.lstrip().startswith(("{", "[")):
            return super().insert(text)
        return self.insert_after(self.children[-1], text)

    def insert_after(self, item: Node, text: str) -> Sequence[Write]:
        return [self._recount(1), Write(item, [Splice(item.end, 0, self.pack_entry(text))])]

    def remove_item(self, item: Node) -> Sequence[Write]:
        return [self._recount(-1), Write(item, [Splice(item.offset, item.size, b"")])]

    @cached_property
    def _is_malformed(self) -> bool:
        return any(child.error for child in self.children)

    def _recount(self, change: int) -> Write:
        """A note to `mend`, which adds up all the changes to the count."""
        if self._is_malformed:
            raise EditError(f"{self.label} is malformed, so entries cannot be added or removed.")
        return Write(_Recount(self, change), [Splice(self.offset, 0, b"")])

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        splices = splices_of(write for write in writes if not isinstance(write.node, _Recount))
        change = sum(len(write.splices) * write.node.change for write in writes if isinstance(write.node, _Recount))
        if change:
            count, start = self._marker
            packer = msgpack.Packer()
            marker = (packer.pack_map_header if self.is_map else packer.pack_array_header)(count + change)
            splices.insert(0, Splice(self.slot.value_offset, start - self.slot.value_offset, marker))
        return splices


class _Recount(Node):
    def __init__(self, collection: Collection, change: int) -> None:
        super().__init__(collection, f"count{change:+}", collection.offset, 0)
        self.change = change


def item_node(parent: Node, slot: Slot, collection: type[Collection]) -> Node:
    data = parent.source.content.read(slot.value_offset, min(1, slot.end - slot.value_offset))
    if data and (data[0] in _MAPS or data[0] in _ARRAYS):
        return collection(parent, slot, data[0] in _MAPS)
    try:
        value = unpacker_for(parent.source.content.read(slot.value_offset, slot.end - slot.value_offset)).unpack()
    except FAILURES:
        raise DecodeError(f"{slot.name} at offset 0x{slot.value_offset:x} is not valid MessagePack.") from None
    if isinstance(value, bool):
        return Boolean(parent, slot)
    if isinstance(value, int):
        return Integer(parent, slot, value)
    if isinstance(value, float):
        return Real(parent, slot)
    return String(parent, slot, value) if isinstance(value, str) else Other(parent, slot, value)


def document_nodes(parent: Node, offset: int, size: int, collection: type[Collection] = Collection) -> Iterator[Node]:
    """The root item of a payload, named `metadata`. Only zeros may follow it."""
    data = parent.source.content.read(offset, size)
    unpacker = unpacker_for(data)
    try:
        unpacker.skip()
        end = offset + unpacker.tell()
    except FAILURES:
        end = offset + size
    yield item_node(parent, Slot("metadata", None, offset, offset, end), collection)
    if data[end - offset :].strip(b"\0"):
        raise DecodeError(f"The metadata ends at offset 0x{end:x}, but {offset + size - end:,} more bytes follow it.")
