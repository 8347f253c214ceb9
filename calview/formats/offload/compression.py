"""The two ways in which a bundle may be compressed. Nothing here unpacks more than it is told to."""

import sys
import zlib
from collections.abc import Iterator
from typing import Any

from calview.core.errors import DecodeError
from calview.core.node import Node

_STEP = 64 << 10
# Runtimes that unpack as a stream refuse a window above 2**27, but a frame that LLVM wrote may state more.
_WINDOW_LOG_WRITTEN, _WINDOW_LOG_READ = 27, 30


class Method:
    name: str
    starts: tuple[bytes, ...]
    """How a stream may begin."""

    def unpack(self, data: bytes, most: int) -> tuple[bytes, bool]:
        """At most `most` bytes, and whether the stream ended."""
        decompressor, failure = self._decompressor()
        try:
            return decompressor.decompress(data, most), decompressor.eof
        except failure as error:
            raise DecodeError(f"The {self.name} data is damaged ({error}).") from None

    def packings(self, plain: bytes) -> Iterator[bytes]:
        """First at LLVM's own level, and then ever harder."""
        raise NotImplementedError

    def measure(self, holder: Node, start: int, plain_size: int) -> int:
        """The length of the stream at `start`, for the version of the header that does not state it."""
        raise NotImplementedError

    def _decompressor(self) -> tuple[Any, type[Exception]]:
        raise NotImplementedError

    def _endless(self, start: int) -> DecodeError:
        return DecodeError(f"The {self.name} data at offset 0x{start:x} is damaged or cut off.")


class Zlib(Method):
    name = "zlib"
    starts = tuple(bytes([window << 4 | 8]) for window in range(8))

    def _decompressor(self) -> tuple[Any, type[Exception]]:
        return zlib.decompressobj(), zlib.error

    def packings(self, plain: bytes) -> Iterator[bytes]:
        return (zlib.compress(plain, level) for level in (6, 9))

    def measure(self, holder: Node, start: int, plain_size: int) -> int:
        decompressor, size = zlib.decompressobj(), 0
        for data in holder.source.content.chunks(start, holder.end - start, _STEP):
            try:
                plain_size -= len(decompressor.decompress(data, plain_size + 1))
            except zlib.error:
                break
            size += len(data)
            if decompressor.eof:
                return size - len(decompressor.unused_data)
            if plain_size < 0:
                break
        raise self._endless(start)


class Zstd(Method):
    name = "zstd"
    starts = (b"\x28\xb5\x2f\xfd",)

    def _decompressor(self) -> tuple[Any, type[Exception]]:
        zstd = _zstd()
        options = {zstd.DecompressionParameter.window_log_max: _WINDOW_LOG_READ}
        return zstd.ZstdDecompressor(options=options), zstd.ZstdError

    def packings(self, plain: bytes) -> Iterator[bytes]:
        """The entries resemble each other from far apart, hence the long window."""
        zstd = _zstd()
        parameter = zstd.CompressionParameter
        options = {parameter.enable_long_distance_matching: 1, parameter.window_log: _WINDOW_LOG_WRITTEN}
        return (zstd.compress(plain, options=options | {parameter.compression_level: level}) for level in (3, 9, 19))

    def measure(self, holder: Node, start: int, plain_size: int) -> int:
        """A frame's blocks state their sizes, so nothing is unpacked."""
        zstd = _zstd()
        longest, size = min(holder.end - start, 2 * plain_size + _STEP), _STEP
        while True:
            try:
                return int(zstd.get_frame_size(holder.source.content.read(start, min(size, longest))))
            except zstd.ZstdError:
                if size >= longest:
                    raise self._endless(start) from None
                size *= 4


def _zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


METHODS = {0: Zlib(), 1: Zstd()}
