"""The list of a zip archive's files, and their bytes.

https://pkware.cachefly.net/webdocs/casestudies/APPNOTE.TXT
"""

import io
import posixpath
import struct
import zipfile
import zlib
from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

from calview.core.content import Content
from calview.core.errors import DecodeError, LimitError
from calview.core.node import Node
from calview.formats.neighbours import ArchivedFiles
from calview.formats.offload.allowance import claim_allowance, place_of

_LOCAL_HEADER = struct.Struct("<4s22xHH")
_ENCRYPTED = 1
_STEP, _HEAD_STEP = 256 << 10, 1 << 10
_FAILURES = (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, OSError, struct.error)


class Entry(NamedTuple):
    """One file. From `offset` to `end` are its local header, its data and perhaps a descriptor."""

    info: zipfile.ZipInfo
    offset: int
    end: int

    @property
    def path(self) -> str:
        return posixpath.normpath(self.info.filename.replace("\\", "/")).lstrip("/")


class _Stream(io.RawIOBase):
    """A node's bytes, for `zipfile`."""

    def __init__(self, node: Node) -> None:
        self._node, self._position = node, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._node.size)[whence]
        if position < 0:
            raise OSError("an offset lies before the start of the file")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        left = self._node.size - self._position
        data = self._node.source.content.read(self._node.offset + self._position, left if size < 0 else min(size, left))
        self._position += len(data)
        return data


class ZipDirectory(ArchivedFiles):
    def __init__(self, archive: Node) -> None:
        self._archive = archive
        try:
            with zipfile.ZipFile(_Stream(archive)) as opened:
                infos = sorted(opened.infolist(), key=lambda info: info.header_offset)
                self.offset = archive.offset + opened.start_dir
        except _FAILURES as error:
            raise DecodeError(
                f"The list of files that should end the zip archive at offset 0x{archive.end:x} cannot be read "
                f"({error}). The archive may be cut short."
            ) from None
        starts = [min(max(archive.offset + info.header_offset, archive.offset), self.offset) for info in infos]
        self.entries = list(map(Entry, infos, starts, [*starts[1:], self.offset]))

    @cached_property
    def _by_path(self) -> dict[str, Entry]:
        return {entry.path: entry for entry in self.entries if not entry.info.filename.endswith("/")}

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for folder, name in map(posixpath.split, sorted(self._by_path)):
            names.setdefault(folder, []).append(name)
        return names

    def names_in(self, folder: str) -> list[str]:
        return self._by_folder.get(folder, [])

    def has(self, path: str) -> bool:
        return path in self._by_path

    def head(self, path: str, size: int) -> bytes:
        return self.head_of(self._by_path[path], size)

    def content(self, path: str) -> Content:
        return self.content_of(self._by_path[path])

    def head_of(self, entry: Entry, size: int) -> bytes:
        """Its first bytes, without unpacking the rest."""
        start, head = self._data_offset(entry), b""
        if entry.info.compress_type == zipfile.ZIP_STORED:
            return self._archive.source.content.read(start, min(size, entry.info.compress_size))
        for chunk in self._inflated(entry, start, _HEAD_STEP):
            if len(head := head + chunk) >= size:
                break
        return head[:size]

    def content_of(self, entry: Entry) -> Content:
        """A deflated file is unpacked once, piece by piece, into a temporary file."""
        archive, start, info = self._archive, self._data_offset(entry), entry.info
        if info.compress_type == zipfile.ZIP_STORED:
            return archive.source.content.window(start, info.compress_size)
        claim_allowance(archive, start, info.file_size, f"The file at offset 0x{entry.offset:x}")
        key = place_of(archive, start), info.CRC, info.file_size
        return archive.source.context.spool.content(key, partial(self._verified, entry, start))

    def _data_offset(self, entry: Entry) -> int:
        info, where = entry.info, f"The file at offset 0x{entry.offset:x}"
        if info.flag_bits & _ENCRYPTED:
            raise LimitError(f"{where} is encrypted.")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise LimitError(f"{where} is compressed by method {info.compress_type}, and calview reads only deflate.")
        magic, name_size, extra_size = _LOCAL_HEADER.unpack(
            self._archive.read(entry.offset, _LOCAL_HEADER.size, "A file's header")
        )
        start: int = entry.offset + _LOCAL_HEADER.size + name_size + extra_size
        if magic != b"PK\3\4":
            raise DecodeError(f"{where} does not start with a header.")
        if start + info.compress_size > entry.end:
            raise DecodeError(f"{where} reaches into the next part of the archive, which starts at 0x{entry.end:x}.")
        return start

    def _inflated(self, entry: Entry, start: int, step: int) -> Iterator[bytes]:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        try:
            for packed in self._archive.source.content.chunks(start, entry.info.compress_size, step):
                while not inflater.eof and (chunk := inflater.decompress(packed, step)):
                    yield chunk
                    packed = inflater.unconsumed_tail
                if inflater.eof:
                    break
        except zlib.error as error:
            raise DecodeError(f"The deflated data at offset 0x{start:x} is damaged ({error}).") from None

    def _verified(self, entry: Entry, start: int) -> Iterator[bytes]:
        size = checksum = 0
        for chunk in self._inflated(entry, start, _STEP):
            size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
            if size > entry.info.file_size:
                break
            yield chunk
        if (size, checksum) != (entry.info.file_size, entry.info.CRC):
            raise DecodeError(f"The deflated data at offset 0x{start:x} is damaged: its size or its checksum is wrong.")
