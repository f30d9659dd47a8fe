"""The lines in which two versions of a page differ, short enough to store and to show."""

from bisect import bisect_left

import msgspec
from msgspec import Struct

from googlebotlike.zstandard import zstd

MOST_LINES = 10  # on each side
LONGEST_LINE = 300


class Edit(Struct):
    removed: list[str] = []
    added: list[str] = []
    more: int = 0  # lines that differ too


def pack_edit(old: str, new: str) -> bytes:
    before, after = (dict.fromkeys(filter(None, text.split("\n"))) for text in (old, new))
    removed, added = (
        [line for line in before if line not in after],
        [line for line in after if line not in before],
    )
    edit = Edit(_excerpts(removed, added), _excerpts(added, removed))
    edit.more = len(removed) + len(added) - len(edit.removed) - len(edit.added)
    return zstd.compress(msgspec.json.encode(edit), level=1)


def unpack_edit(packed: bytes) -> Edit:
    return msgspec.json.decode(zstd.decompress(packed), type=Edit)


def _excerpts(lines: list[str], others: list[str]) -> list[str]:
    """Of a long line, the part where it departs from the other version's."""
    excerpts = []
    for line in lines[:MOST_LINES]:
        start = 0
        if len(line) > LONGEST_LINE:
            shared = max((_shared_length(line, other) for other in others[:MOST_LINES]), default=0)
            start = max(0, shared - LONGEST_LINE // 3)
        end = start + LONGEST_LINE
        excerpts.append(f"{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}")
    return excerpts


def _shared_length(a: str, b: str) -> int:
    return bisect_left(range(min(len(a), len(b))), True, key=lambda at: a[: at + 1] != b[: at + 1])
