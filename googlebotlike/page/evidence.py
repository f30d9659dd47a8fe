"""What change detection compares: a page's blocks with their structure, also those left out of its text.

`Analysis.evidence` holds only what `Analysis.text` lacks, so the two are stored side by side.
"""

from enum import StrEnum
from itertools import compress
from typing import NamedTuple

import msgspec

from googlebotlike.urls import digest


class BlockKind(StrEnum):
    PROSE = "p"
    HEADING = "h"
    ITEM = "l"  # of a list
    ROW = "r"  # of a table, with " | " between its cells
    CODE = "c"  # one line of a listing


_LEFT_OUT = dict.fromkeys(ord(kind.upper()) for kind in BlockKind)


class Block(NamedTuple):
    text: str
    kind: BlockKind = BlockKind.PROSE
    links: tuple[str, ...] = ()  # their targets; those on the page's own origin start at the path
    doubtful: bool = False  # left out of the text as mostly links, though it may be content


class Lines(msgspec.Struct, array_like=True):
    """The same as a list of blocks, in a form that is quick to build and small to store."""

    kinds: str = ""  # one letter for each line, in upper case if it is left out of the text
    links: dict[int, str] = {}  # by line, with spaces between
    texts: list[str] = []
    strict: list[int] = []  # lines that were left out, but are compared as strictly as the text

    def extend(self, more: "Lines") -> None:
        self.links |= {len(self.kinds) + number: targets for number, targets in more.links.items()}
        self.strict += [len(self.kinds) + number for number in more.strict]
        self.kinds += more.kinds
        self.texts += more.texts

    def text(self) -> str:
        if self.kinds.islower():
            return "\n".join(self.texts)
        return "\n".join(compress(self.texts, map(str.islower, self.kinds)))

    def text_kinds(self) -> str:
        return self.kinds.translate(_LEFT_OUT)

    def evidence(self) -> str:
        left_out = [] if self.kinds.islower() else list(compress(self.texts, map(str.isupper, self.kinds)))
        return (
            msgspec.json.encode(Lines(self.kinds, self.links, left_out, self.strict)).decode()
            if self.kinds
            else ""
        )

    def digest(self, title: str) -> int:
        """It stays the same when a line only moves into or out of the text."""
        return digest(msgspec.msgpack.encode((title, self.kinds.lower(), self.links, self.texts)))


def blocks_of(text: str, evidence: str, *, text_only: bool = False) -> list[Block]:
    """Every block, in page order. Without evidence, each line of the text is prose."""
    lines = text.split("\n") if text else []
    if not evidence:
        return [Block(line) for line in lines]
    stored = msgspec.json.decode(evidence, type=Lines)
    kept, left_out, strict = iter(lines), iter(stored.texts), set(stored.strict)
    return [
        Block(
            next(left_out if kind.isupper() else kept, ""),
            BlockKind(kind.lower()),
            tuple(stored.links.get(number, "").split()),
            kind.isupper() and number not in strict,
        )
        for number, kind in enumerate(stored.kinds)
        if not (text_only and kind.isupper())
    ]
