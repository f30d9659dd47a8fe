"""What a host's URL patterns owe: one for each page that gave nothing but more URLs of its kind.

A pattern is closed while its debt is at its patience. Every table here is bounded.
"""

from typing import Any, NamedTuple, TypeVar
from zlib import crc32

from msgspec import Struct, field

from googlebotlike.page.model import Analysis
from googlebotlike.policy.novelty import Memory
from googlebotlike.policy.urlshapes import Kind, Shape, sections_of

T = TypeVar("T")

PATIENCE: dict[Kind, int] = {"plain": 64, "calendar": 36, "facets": 24, "repeats": 20}

_SECTION_PAGES = 6  # fetched under a folder before it gets patterns of its own
_MAX_PATTERNS, _MAX_SECTIONS, _MAX_PASSES = 128, 96, 64


class Record(Struct, array_like=True):
    patience: int
    debt: int = 0
    fetched: int = 0
    fruitful: int = 0  # listings that gave something new
    excuses: int = 0  # pages that had only new text to speak for them
    spawns: list[int] = []  # tags of the other patterns that its pages were first to link to
    asked: int = 0  # URLs that came up while it was closed
    waiting: bool = False  # some were refused since it last reopened
    steps: int = 0  # taken by scouts since it closed
    dead_ends: int = 0  # met in a row since it closed

    @property
    def closed(self) -> bool:
        return self.debt >= self.patience


class Traps(Struct):
    patterns: dict[str, Record] = {}
    sections: set[str] = set()
    choices: set[str] = set()  # filters that are spelled as folders, each after its first folder
    folders: dict[str, int] = {}  # pages fetched under each would-be section
    memory: Memory = field(default_factory=Memory)
    marks: dict[int, int] = {}  # URLs found lately on branching pages, each with a tag of its finder
    scouts: dict[int, str] = {}  # each with the pattern that sent it
    passes: list[int] = []  # URLs that a worthwhile page vouches for
    reopened: bool = False


class FirstFetch(NamedTuple):
    """The first fetch of a page."""

    url: str
    shape: Shape
    record: Record
    page: Analysis
    wasted: bool
    found: dict[str, Shape]  # a sample of its new links
    found_count: int


def record_for(traps: Traps, pattern: str, kind: Kind) -> Record:
    patterns = traps.patterns
    if pattern not in patterns:
        if len(patterns) >= _MAX_PATTERNS:
            by_worth = sorted(patterns, key=lambda name: (patterns[name].waiting, abs(patterns[name].debt)))
            for name in by_worth[: _MAX_PATTERNS // 4]:
                del patterns[name]
        patterns[pattern] = Record(PATIENCE[kind])
    return patterns[pattern]


def charge(traps: Traps, record: Record, amount: int) -> None:
    """Change a debt. Good pages pay it off, but lay nothing by: a pattern can turn endless late."""
    set_debt(traps, record, max(record.debt + amount, min(record.debt, 0)))


def set_debt(traps: Traps, record: Record, debt: int) -> None:
    record.debt = min(debt, record.patience)
    if not record.closed:
        traps.reopened |= record.waiting
        record.waiting, record.steps, record.dead_ends = False, 0, 0


def vouch(traps: Traps, links: list[str]) -> None:
    """Let the last links of a worthwhile page, where its next page is, pass even if their pattern closes."""
    traps.passes += map(mark, links[-2:])
    del traps.passes[:-_MAX_PASSES]


def count_folders(traps: Traps, url: str, depth: int) -> None:
    if len(traps.sections) >= _MAX_SECTIONS:
        return
    for section in sections_of(url)[:depth]:
        if section not in traps.sections:
            count = traps.folders.pop(section, 0) + 1
            if count >= _SECTION_PAGES:
                traps.sections.add(section)
            else:
                traps.folders[section] = count
    forget_oldest(traps.folders, _MAX_SECTIONS)


def forget_oldest(table: dict[Any, Any], most: int) -> None:
    while len(table) > most:
        del table[next(iter(table))]


def spread(items: list[T], most: int) -> list[T]:
    """An even sample."""
    return items[:: -(-len(items) // most)] if len(items) > most else items


def mark(text: str) -> int:
    return crc32(text.encode())
