"""The compressed offload bundle (CCOB): a header, then one whole plain bundle as zlib or zstd."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from calview.core.codecs import Enum
from calview.core.content import Content, Splice
from calview.core.errors import DecodeError
from calview.core.field_types import U16, U32, U64, FieldType, raw_bytes
from calview.core.node import Node, Source, Write, splices_of
from calview.core.ownership import source_of
from calview.core.packed import Packed
from calview.core.records import Field, Record, RecordNode
from calview.core.text import counted
from calview.formats.model.image import Image
from calview.formats.offload.allowance import claim_allowance, require_plausible
from calview.formats.offload.bundle import Bundle
from calview.formats.offload.compression import METHODS, Method
from calview.formats.offload.entries import CLANG
from calview.formats.offload.members import is_within_compressed_code
from calview.formats.offload.room import Slots
from calview.formats.probes import BUNDLE_MAGIC

_UNPACKED_ON_OPENING = 16 << 20
_LARGEST_PACKED_HARDEST = 2 << 20
# One block of zstd, which must be whole before any of it comes out, and enough for a list of entries.
_HEAD_PACKED, _HEAD_UNPACKED = 132 << 10, 16 << 10


class _StartRow(NamedTuple):
    version: int
    method: int


class _HeaderRow(NamedTuple):
    total_size: int = 0
    uncompressed_size: int = 0
    hash: bytes = b""


_START = Record(
    Field("magic", raw_bytes(4), "Marks a compressed offload bundle: the letters CCOB."),
    Field("version", U16, "The layout of this header: 1 has no total size, 2 has 32-bit sizes, 3 has 64-bit ones."),
    Field("method", U16, "How the bundle is compressed.", Enum({code: one.name for code, one in METHODS.items()})),
    row=_StartRow,
    origin=CLANG,
)


def _header(size_type: FieldType, *, has_total: bool) -> Record[_HeaderRow]:
    total = Field("total_size", size_type, "Bytes in this header and the compressed data together.")
    return Record(
        *_START.fields,
        *([total] if has_total else []),
        Field("uncompressed_size", size_type, "Bytes in the bundle once it is unpacked."),
        Field("hash", raw_bytes(8), "The first 8 bytes of the MD5 digest of the unpacked bundle."),
        row=_HeaderRow,
        origin=CLANG,
    )


_HEADERS = {
    1: _header(U32, has_total=False),
    2: _header(U32, has_total=True),
    3: _header(U64, has_total=True),
}


class _Header:
    def __init__(self, holder: Node, start: int) -> None:
        self.version, method = _START.read(holder, start)
        if self.version not in _HEADERS:
            raise DecodeError(f"version at offset 0x{start + 4:x} is {self.version}, and calview knows 1 to 3.")
        if method not in METHODS:
            raise DecodeError(f"method at offset 0x{start + 6:x} is {method}, which is neither zlib (0) nor zstd (1).")
        self._holder = holder
        self.method: Method = METHODS[method]
        self.record = _HEADERS[self.version]
        self.row = self.record.read(holder, start)
        self.end = start + self.record.size

    def packed_size(self, holder: Node) -> int:
        if self.version == 1:
            self.require_within_limits(holder.end - self.end)
            return self.method.measure(holder, self.end, self.row.uncompressed_size)
        if self.row.total_size <= self.record.size:
            where = self.end - self.record.size + self.record.offsets["total_size"]
            raise DecodeError(f"total_size at offset 0x{where:x} is {self.row.total_size}, which leaves no data.")
        return self.row.total_size - self.record.size

    def require_within_limits(self, packed_size: int) -> None:
        size = self.row.uncompressed_size
        where = self.end - self.record.size + self.record.offsets["uncompressed_size"]
        require_plausible(f"uncompressed_size at offset 0x{where:x} is {size:,}", size, packed_size)
        self.claim_allowance()

    def claim_allowance(self) -> None:
        what = f"The bundle at offset 0x{self.end - self.record.size:x}"
        claim_allowance(self._holder, self.end, self.row.uncompressed_size, what)


def measure(holder: Node, start: int) -> int:
    header = _Header(holder, start)
    if not holder.source.content.read(header.end, 4).startswith(header.method.starts):
        raise DecodeError(f"No {header.method.name} data starts at offset 0x{header.end:x}.")
    return header.record.size + header.packed_size(holder)


def stated_size(holder: Node, start: int) -> int | None:
    """What the bundle at `start` unpacks to, by its header."""
    try:
        return _Header(holder, start).row.uncompressed_size
    except DecodeError:
        return None


def hash_of(content: Content) -> bytes:
    import hashlib  # Loading OpenSSL would slow the start of every library.

    digest = hashlib.md5(usedforsecurity=False)
    for chunk in content.chunks():
        digest.update(chunk)
    return digest.digest()[:8]


class CompressedBundle(Image):
    about = "A compressed offload bundle. An edit inside it is compressed again, with a new hash."

    @cached_property
    def header(self) -> _Header:
        return _Header(self, self.offset)

    @property
    def format(self) -> str:
        return "compressed bundle"

    def traits(self) -> Iterable[str]:
        header = self.header
        yield f"version {header.version}, {header.method.name}"
        packed = self.source.content.read(header.end, min(self.end - header.end, _HEAD_PACKED))
        head = Content(header.method.unpack(packed, _HEAD_UNPACKED)[0])
        yield from Bundle(source_of(head, self.source.context), "", 0, head.size).traits()

    @property
    def payload(self) -> "Payload | None":
        return next((child for child in self.children if isinstance(child, Payload)), None)

    @property
    def hash_is_right(self) -> bool | None:
        """None if the bundle cannot be unpacked, which an error node reports."""
        payload = self.payload
        try:
            return None if payload is None else hash_of(payload.inner.content) == self.header.row.hash
        except DecodeError:
            return None

    def holding(self, plain: bytes) -> bytes:
        """A whole compressed bundle of the same version and method."""
        record, data = self.header.record, next(self.header.method.packings(plain))
        sizes = record.patch(0, total_size=record.size + len(data), uncompressed_size=len(plain))
        start = Content(self.source.content.read(self.offset, record.offsets["hash"])).spliced(sizes)
        return start.read(0, start.size) + hash_of(Content(plain)) + data

    def landmark(self) -> Node:
        payload = self.payload
        if payload is None or self.header.row.uncompressed_size > _UNPACKED_ON_OPENING:
            return payload or super().landmark()
        bundle = payload.children[0]
        return bundle.landmark() if isinstance(bundle, Image) else bundle

    def decode(self) -> Iterable[Node]:
        version = int.from_bytes(self.source.content.read(self.offset + 4, 2), "little")
        about = "Says how the bundle is compressed, and how large it is."
        record: Record[object] = _HEADERS.get(version) or _START
        yield RecordNode(self, "header", self.offset, record, about)
        yield Payload(self, self.header.packed_size(self))

    def mend(self, writes: Sequence[Write]) -> Sequence[Splice]:
        splices = splices_of(writes)
        for write in writes:
            if isinstance(write.node, Payload) and write.splices and write.causes[0].node.source is not self.source:
                plain, record = write.node.edited(write.causes), self.header.record
                total_size = record.size + write.node.size + write.growth
                splices += record.patch(self.offset, total_size=total_size, uncompressed_size=plain.size)
                splices.append(Splice(self.offset + record.offsets["hash"], 8, hash_of(plain)))
        return splices


class Payload(Packed):
    about = "The compressed bytes. Offsets below this node count in the unpacked bundle."

    def __init__(self, bundle: CompressedBundle, size: int) -> None:
        super().__init__(bundle, "payload", bundle.header.end, size)
        self._bundle = bundle
        self._header = bundle.header

    @property
    def summary(self) -> str:
        return f"{counted(self.size, 'byte')}, {self._header.row.uncompressed_size:,} unpacked"

    def unpack(self, data: bytes) -> bytes:
        if is_within_compressed_code(self):
            raise DecodeError("This compressed bundle lies inside another, and calview unpacks only one level.")
        self._header.require_within_limits(len(data))
        size = self._header.row.uncompressed_size
        plain, has_ended = self._header.method.unpack(data, size + 1)
        if len(plain) <= size and not has_ended:
            raise DecodeError(f"The compressed data at offset 0x{self.offset:x} is cut off.")
        self._require_stated_size(len(plain))
        return plain

    def _require_stated_size(self, actual: int) -> None:
        stated = self._header.row.uncompressed_size
        if actual != stated:
            found = "more" if actual > stated else f"{actual:,}"
            raise DecodeError(f"uncompressed_size is {stated:,}, but the data at 0x{self.offset:x} unpacks to {found}.")

    def pack(self, plain: bytes) -> bytes:
        """The first packing that fits, or else the smallest, so that the refusal gives the true shortfall."""
        holder = self._bundle.parent
        spare = holder.spare_after(self._bundle) if isinstance(holder, Slots) else None
        # The hardest packing takes a second for each megabyte, and a move takes no time.
        may_move = isinstance(holder, Slots) and holder.can_move_parts and len(plain) > _LARGEST_PACKED_HARDEST
        attempts = []
        for data in islice(self._header.method.packings(plain), 2 if may_move else None):
            if spare is None or len(data) <= self.size + spare:
                return data
            attempts.append(data)
        return min(attempts, key=len)

    def open(self, source: Source) -> Node:
        # The bytes may have been unpacked for a bundle just like this one, or before an edit to the header.
        self._header.claim_allowance()
        self._require_stated_size(source.content.size)
        if source.content.read(0, len(BUNDLE_MAGIC)) != BUNDLE_MAGIC:
            raise DecodeError(f"The data at offset 0x{self.offset:x} unpacks to something other than a bundle.")
        return Bundle(source, "unpacked", 0, source.content.size)
