"""A 128-byte summary of a text, for estimating overlap: one-permutation MinHash over byte shingles.

Shingles are 12 bytes of UTF-8, about two English words or four Chinese characters, so no language
needs its words found.
"""

import numpy as np

from googlebotlike.urls import digest

_SHINGLE = 12
_BINS = 64
_BANDS = 4
_BAND_ROWS = 8
_CHUNK = 1 << 13  # shingles hashed at once, so that they stay in the processor's cache
_EMPTY = 0xFFFF
_MIX = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
_FOLD = bytes(range(256)).lower().replace(b"\n", b" ")


def sketch_of(text: bytes) -> bytes:
    if not text:
        return b""
    data = text.translate(_FOLD).ljust(_SHINGLE)
    count = len(data) - _SHINGLE + 1
    windows = np.ndarray(count + 4, "<u8", data, strides=(1,))
    least = np.full(_BINS, (1 << 64) - 1, np.uint64)
    for start in range(0, count, _CHUNK):
        chunk = windows[start : start + _CHUNK + 4] * _MIX[0]
        chunk ^= chunk >> np.uint64(32)
        hashes = chunk[:-4] * _MIX[1]
        hashes += chunk[4:]
        np.minimum.at(least, (hashes >> np.uint64(58)).view(np.int64), hashes)
    return (least >> np.uint64(16)).astype("<u2").tobytes()


def overlap(a: bytes, b: bytes) -> float:
    """The estimated Jaccard similarity of two sketched texts; 0 where either is empty."""
    if not a or not b:
        return 0.0
    pairs = zip(memoryview(a).cast("H"), memoryview(b).cast("H"), strict=True)
    matches = [x == y for x, y in pairs if x & y != _EMPTY]
    return sum(matches) / len(matches) if matches else 0.0


def bands(sketch: bytes) -> list[int]:
    """Keys of which near-duplicates very likely share one, and unrelated texts none."""
    if not sketch:
        return []
    # A short text leaves bins empty, and those say nothing about it.
    size = len(sketch) // _BANDS
    rows = [_filled(sketch[start : start + size]) for start in range(0, len(sketch), size)]
    return [
        digest(bytes([band]) + (row[: 2 * _BAND_ROWS] or b"".join(rows))) for band, row in enumerate(rows)
    ]


def _filled(bins: bytes) -> bytes:
    if b"\xff\xff" not in bins:
        return bins
    values = np.frombuffer(bins, "<u2")
    return bytes(values[values != _EMPTY])
