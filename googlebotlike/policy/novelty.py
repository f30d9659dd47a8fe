"""A small, forgetful memory of words and phrases, to tell whether a page says anything new."""

import re
from collections.abc import Iterable
from zlib import crc32

from msgspec import Struct

from googlebotlike.policy.urlshapes import MONTH_NAME

_BITS = 1 << 16
_SAMPLE = 800  # characters read from each end of a long text
_WORD = re.compile(r"[\u3040-\u9fff\u0e00-\u0e7f]|\w+(?:[.,]\d+)?")  # unspaced scripts go by character
_DATE_WORD = re.compile(
    rf"\d\d?(?:st|nd|rd|th)?|[12]\d\d\d|{MONTH_NAME}|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
)


class Memory(Struct):
    bits: bytearray = bytearray()
    filled: int = 0


def count_new(memory: Memory, items: Iterable[str]) -> int:
    """Remember the items, and count those not met before."""
    if not memory.bits or memory.filled > _BITS // 4:
        memory.bits, memory.filled = bytearray(_BITS // 8), 0
    bits, new = memory.bits, 0
    for item in items:
        byte, bit = divmod(crc32(item.encode(errors="replace")) % _BITS, 8)
        if not bits[byte] >> bit & 1:
            bits[byte] |= 1 << bit
            new += 1
    memory.filled += new
    return new


def has_new_words(memory: Memory, text: str) -> bool:
    """Blind to order, so a listing that is sorted or filtered anew has none."""
    words = set(_words(text))
    return count_new(memory, words) >= max(3, len(words) // 5)


def has_new_phrases(memory: Memory, text: str) -> bool:
    """Blind to dates, and to one changing word, which makes three new phrases."""
    words = [word for word in _words(text) if not _DATE_WORD.fullmatch(word)]
    if sum(map(str.isdigit, words)) < 8:  # a few numbers count pages; many are data
        words = [word for word in words if not word.isdigit()]
    return count_new(memory, map(" ".join, zip(words, words[1:], words[2:], strict=False))) > 3


def _words(text: str) -> list[str]:
    if len(text) > 2 * _SAMPLE:
        text = f"{text[:_SAMPLE].rpartition(' ')[0] or text[:_SAMPLE]} {text[-_SAMPLE:].split(' ', 1)[-1]}"
    return _WORD.findall(text.lower())
