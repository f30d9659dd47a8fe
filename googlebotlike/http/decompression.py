"""Decodes a body as it streams in, never holding much more of it than a limit."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import brotli

from googlebotlike.zstandard import zstd

ENCODINGS = (b"gzip", b"x-gzip", b"deflate", b"br", b"zstd")
MAX_LAYERS = 3
ERRORS = (zlib.error, brotli.error, zstd.ZstdError)

Decode = Callable[[bytes, int], bytes]  # (data, room) gives about `room` bytes at most


def _members(new_decoder: Callable[[], Any]) -> Decode:
    """gzip and zstd bodies may be several streams, end to end."""
    decoder = new_decoder()

    def decode(data: bytes, room: int) -> bytes:
        nonlocal decoder
        parts = []
        while data and room > 0:
            if decoder.eof:
                decoder = new_decoder()
            parts.append(decoder.decompress(data, room))
            room -= len(parts[-1])
            data = decoder.unused_data if decoder.eof else b""
        return b"".join(parts)

    return decode


def _deflate() -> Decode:
    decoder = None

    def decode(data: bytes, room: int) -> bytes:
        nonlocal decoder
        # Some servers leave out the zlib header, whose first byte always ends in 8.
        decoder = decoder or zlib.decompressobj(15 if data[0] & 0x8F == 8 else -15)
        return b"" if decoder.eof else decoder.decompress(data, room)

    return decode


def _brotli() -> Decode:
    decoder = brotli.Decompressor()

    def decode(data: bytes, room: int) -> bytes:
        # Brotli overshoots its limit by up to as much again, so ask for a little at a time.
        parts = []
        while room > 0 and (part := decoder.process(data, output_buffer_limit=min(room, 1 << 18))):
            parts.append(part)
            data, room = b"", room - len(part)
        return b"".join(parts)

    return decode


def _decoder(encoding: bytes) -> Decode:
    if encoding == b"br":
        return _brotli()
    if encoding == b"deflate":
        return _deflate()
    return _members(zstd.ZstdDecompressor if encoding == b"zstd" else lambda: zlib.decompressobj(31))


class Inflater:
    def __init__(self, encodings: Sequence[bytes], limit: int) -> None:
        self._layers = [_decoder(encoding) for encoding in reversed(encodings)]
        self._produced = [0] * len(encodings)
        self._limit = limit
        self._parts: list[bytes] = []
        self.overflowed = False

    def feed(self, data: bytes) -> None:
        """May raise one of ERRORS."""
        for index, decode in enumerate(self._layers):
            if not data:
                return
            data = decode(data, self._limit + 1 - self._produced[index])
            self._produced[index] += len(data)
            self.overflowed |= self._produced[index] > self._limit
        self._parts.append(data)

    def body(self) -> bytes:
        body = b"".join(self._parts)
        self._parts.clear()
        return body[: self._limit]
