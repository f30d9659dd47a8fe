"""Rules out, all at once, the robots.txt patterns that need some text which a URL lacks.

Protego tries patterns one by one, which is too slow for thousands with wildcards. It still gives the
verdict: this only spares it the patterns that cannot match.
"""

import re
from collections.abc import Sequence
from urllib.parse import quote, unquote, urlsplit

import numpy as np

GRAM = 4  # bytes
_SLASH_OR_PERCENT = re.compile(r"(%2[Ff5])")


class Sieve:
    def __init__(self, patterns: Sequence[str]) -> None:
        needs = [_grams_needed(pattern) for pattern in patterns]
        self._starts = np.cumsum([0, *map(len, needs[:-1])])
        numbers = [int.from_bytes(gram) for grams in needs for gram in grams]
        self._grams, self._needs = np.unique(np.array(numbers, np.uint32), return_inverse=True)

    def candidates(self, url: str) -> list[int]:
        """The positions of the patterns that may match, in order."""
        parts = urlsplit(url)
        text = np.frombuffer(_spelled(f"/{parts.path}?{parts.query}"), np.uint8).astype(np.uint32)
        by_length = [text]
        for length in range(1, GRAM):
            by_length.append(by_length[-1][:-1] * np.uint32(256) + text[length:])
        found = np.sort(np.concatenate(by_length))
        places = np.searchsorted(self._grams, found).clip(max=len(self._grams) - 1)
        present = np.zeros(len(self._grams), bool)
        present[places[self._grams[places] == found]] = True
        return list(np.flatnonzero(np.logical_and.reduceat(present[self._needs], self._starts)).tolist())


def _grams_needed(pattern: str) -> set[bytes]:
    """Never empty, since every path has a slash."""
    literals = map(_spelled, filter(None, pattern.removesuffix("$").split("*")))
    return {b"/"} | {text[at : at + GRAM] for text in literals for at in range(max(1, len(text) - GRAM + 1))}


def _spelled(text: str) -> bytes:
    """With the escapes in which Protego compares."""
    pieces = _SLASH_OR_PERCENT.split(text)
    plain = "".join(piece.upper() if odd % 2 else unquote(piece) for odd, piece in enumerate(pieces))
    return quote(plain, safe="/%=").encode()
