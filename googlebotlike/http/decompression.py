"""Decodes a body as it streams in, never holding much more of it than a limit."""

import sys
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import brotli

from googlebotlike.zstandard import zstd

ENCODINGS = (b"gzip", b"x-gzip", b"deflate", b"br", b"zstd")
MAX_LAYERS = 3
ERRORS = (zlib.error, brotli.error, zstd.ZstdError)
MOST_KEPT = 512 * 1024  # of a larger body, only the size is kept while it arrives
MAX_CHECKED = 64 * 2**20  # bytes, decoded


class _Decoder(Protocol):
    finished: bool

    def decode(self, data: bytes, room: int) -> bytes:
        """Gives about `room` bytes at most."""


class _Members:
    """gzip and zstd bodies may be several streams, end to end."""

    def __init__(self, new_stream: Callable[[], Any]) -> None:
        self._new_stream, self._stream = new_stream, new_stream()
        self.finished = False

    def decode(self, data: bytes, room: int) -> bytes:
        parts = []
        while data and room > 0:
            if self._stream.eof:
                self._stream = self._new_stream()
            parts.append(self._stream.decompress(data, room))
            # Stray bytes after a stream are not the start of another until they give something.
            self.finished = self._stream.eof or (self.finished and not parts[-1])
            room -= len(parts[-1])
            data = self._stream.unused_data if self._stream.eof else b""
        return b"".join(parts)


class _Deflate:
    def __init__(self) -> None:
        self._stream: Any = None
        self.finished = False

    def decode(self, data: bytes, room: int) -> bytes:
        # Some servers leave out the zlib header, whose first byte always ends in 8.
        self._stream = self._stream or zlib.decompressobj(15 if data[0] & 0x8F == 8 else -15)
        part = b"" if self.finished else self._stream.decompress(data, room)
        self.finished = self._stream.eof
        return part


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()
        self.finished = False

    def decode(self, data: bytes, room: int) -> bytes:
        # Brotli overshoots its limit by up to as much again, so ask for a little at a time.
        parts = []
        while room > 0 and (part := self._stream.process(data, output_buffer_limit=min(room, 1 << 18))):
            parts.append(part)
            data, room = b"", room - len(part)
        self.finished = self._stream.is_finished()
        return b"".join(parts)


def _decoder(encoding: bytes) -> _Decoder:
    if encoding == b"br":
        return _Brotli()
    if encoding == b"deflate":
        return _Deflate()
    return _Members(zstd.ZstdDecompressor if encoding == b"zstd" else lambda: zlib.decompressobj(31))


class Inflater:
    def __init__(self, encodings: Sequence[bytes], limit: int, most_kept: int = MOST_KEPT) -> None:
        self._encodings, self._most_kept = encodings, most_kept
        self._layers = [_decoder(encoding) for encoding in reversed(encodings)]
        self._produced = [0] * len(encodings)
        self._limit, self._fed = limit, 0
        self._parts: list[bytes] = []
        self.overflowed = False

    @property
    def finished(self) -> bool:
        """Whether what was fed has the end that its compression calls for."""
        return self._layers[-1].finished

    @property
    def size(self) -> int:
        return self._produced[-1]

    def feed(self, data: bytes) -> None:
        """May raise one of ERRORS."""
        self._fed += len(data)
        for index, layer in enumerate(self._layers):
            if not data:
                return
            data = layer.decode(data, self._limit + 1 - self._produced[index])
            self._produced[index] += len(data)
            self.overflowed |= self._produced[index] > self._limit
        self._parts.append(data)
        if self.size > self._most_kept:
            self._parts.clear()

    def body(self, received: bytes) -> bytes:
        """`received` starts with all that was fed."""
        if self.size > self._most_kept:
            again = Inflater(self._encodings, self._limit, most_kept=sys.maxsize)
            again.feed(received[: self._fed])
            return again.body(b"")
        body = b"".join(self._parts)
        self._parts.clear()
        return body[: self._limit]


def inflater_for(content_encoding: Iterable[bytes], limit: int) -> Inflater | None:
    """None for a body that is not compressed, or not in a way that we know."""
    listed = b",".join(content_encoding).lower().replace(b",", b" ").split()
    encodings = [encoding for encoding in listed if encoding != b"identity"]
    known = 0 < len(encodings) <= MAX_LAYERS and all(encoding in ENCODINGS for encoding in encodings)
    return Inflater(encodings, limit) if known else None


def ends_early(content_encoding: Iterable[bytes], body: bytes) -> bool:
    """Whether a compressed body is sound as far as it goes, but lacks its end."""
    inflater = inflater_for(content_encoding, MAX_CHECKED)
    if inflater is None or not body:
        return False
    try:
        inflater.feed(body)
    except ERRORS:
        return False
    return not (inflater.finished or inflater.overflowed)
