"""Endless URL spaces: which of a host's URL patterns have stopped repaying their fetches.

Each pattern runs up a debt, one for each page that gives nothing but more URLs of its kind, and is
closed when the debt reaches its patience. Calendars, facets and repeating paths are suspected by
their shape and judged by content. Link farms make content up, so they are judged by structure: a
real site has leaves, lists, and links that meet again. The top of a big tree has none of these, so
scouts follow a few links of a closed pattern downwards, and reopen it if they reach the bottom.
"""

from collections import Counter
from typing import TypeVar
from zlib import crc32

from msgspec import Struct, field

from googlebotlike.page.model import Analysis
from googlebotlike.policy.novelty import Memory, count_new, has_new_phrases, has_new_words
from googlebotlike.policy.urlshapes import Kind, Shape, sections_of, serial_of, shape_of

T = TypeVar("T")

PATIENCE: dict[Kind, int] = {"plain": 80, "calendar": 36, "facets": 30, "repeats": 20}
MAX_TRAIL = 25_000
MAX_REPEATS = 16

_SECTION_PAGES = 6  # fetched under a folder before it gets patterns of its own
_SCOUTS, _SCOUT_STEPS = 3, 36
_LIST_LENGTH = 8  # new links to one other pattern that make a page a list of its items
_MEETING_CREDIT = 40
_SMALL_SERIAL = 200_000
_MAX_PATTERNS, _MAX_SECTIONS, _MAX_MARKS, _MAX_PASSES = 128, 96, 600, 64

_REASONS: dict[Kind, str] = {
    "plain": "endless generated pages: those like {} only ever lead to more of their kind",
    "calendar": "endless calendar: pages like {} have stopped giving anything new",
    "facets": "facet combinations: pages like {} only filter and reorder known items",
    "repeats": "repeating path segments: such pages have stopped giving anything new",
}


class Record(Struct, array_like=True):
    patience: int
    debt: int = 0
    fetched: int = 0
    fruitful: bool = False
    asked: int = 0  # URLs that came up while it was closed
    waiting: bool = False  # some were refused since it last reopened
    steps: int = 0  # taken by scouts since it closed
    dead_ends: int = 0  # that they met in a row

    @property
    def closed(self) -> bool:
        return self.debt >= self.patience


class Traps(Struct):
    patterns: dict[str, Record] = {}
    sections: set[str] = set()
    folders: dict[str, int] = {}  # pages fetched under each would-be section
    memory: Memory = field(default_factory=Memory)
    marks: dict[int, int] = {}  # URLs found lately on branching pages, each with a tag of its finder
    scouts: dict[int, str] = {}  # each with the pattern that sent it
    passes: list[int] = []  # URLs that a worthwhile page of a closed pattern vouches for
    reopened: bool = False


def share(traps: Traps, url: str) -> float:
    """The factor for a newly found URL's priority."""
    if not traps.patterns or _is_excused(traps, url):
        return 1.0
    shape = shape_of(url, traps.sections)
    record = traps.patterns.get(shape.pattern) or traps.patterns.get(shape.family)
    return 1.0 if record is None else min(1.0, max(0.1, 2 - 2 * record.debt / record.patience))


def refusal(traps: Traps, url: str, trail: int) -> str | None:
    """Why a URL should not have its first fetch, if it should not."""
    if trail > MAX_TRAIL:
        return f"endless chain: more than {MAX_TRAIL:,} links from a seed"
    shape = shape_of(url, traps.sections)
    if shape.repeats > MAX_REPEATS:
        return f"repeating path segments: more than {MAX_REPEATS} repeats"
    record = _closed_record(traps, shape)
    if record is None or _is_excused(traps, url):
        return None
    record.asked += 1
    if record.asked >= 4 and record.asked.bit_count() == 1:
        return None
    record.waiting = True
    return _REASONS[shape.kind].format(shape.family or shape.pattern.partition(" ")[0])


def reprieved(traps: Traps) -> bool:
    """True once after a pattern with refused URLs has reopened."""
    reopened, traps.reopened = traps.reopened, False
    return reopened


def learn(traps: Traps, url: str, page: Analysis | None, *, wasted: bool, new_links: list[str]) -> None:
    """Take the lesson of a URL's first fetch."""
    shape = shape_of(url, traps.sections)
    sender = traps.scouts.pop(_mark(url), None)
    if page is None:
        return
    sample = _spread(new_links, 8 if shape.kind == "plain" else 64)
    found = {link: shape_of(link, traps.sections) for link in sample}
    kin = [link for link, other in found.items() if _are_kin(url, shape, link, other)]
    record = _record(traps, shape.pattern, shape.kind)
    record.fetched += 1
    if not record.closed:
        _count_folders(traps, url)

    looping = any(other.kind == "repeats" for other in found.values())
    if shape.kind in ("calendar", "facets"):
        _judge_listing(traps, record, shape, page, wasted, found)
    elif kin and (wasted or looping) and not _says_more(traps, shape, page, wasted, found):
        _charge(traps, record, 1)
    elif wasted:
        return
    elif _credit_listed(traps, shape, found, len(new_links)) or not kin:
        _reach_dead_end(traps, traps.patterns.get(sender or "", record))
        return
    elif len(kin) == 1 and sender is None:
        _vouch(traps, record, kin)
        return
    elif _links_meet(traps, url, page, kin):
        _charge(traps, record, -_MEETING_CREDIT)
    else:
        _charge(traps, record, 1)
    if shape.kind in ("plain", "repeats"):
        _send_scouts(traps, sender or shape.pattern, kin)


def _judge_listing(
    traps: Traps, record: Record, shape: Shape, page: Analysis, wasted: bool, found: dict[str, Shape]
) -> None:
    records = [record, _record(traps, shape.family, shape.kind)] if shape.family else [record]
    # A value never met before may be an item's id, so only new combinations of old values are charged.
    has_new_value = count_new(traps.memory, shape.facets) > 0
    if _says_more(traps, shape, page, wasted, found):
        record.fruitful = True
        _vouch(traps, records[-1], [link for link, other in found.items() if other.form == shape.form])
        for each in records:
            _charge(traps, each, -each.patience // (3 if shape.family else 1))
    elif wasted or not has_new_value:
        for each in records:
            _charge(traps, each, 1)


def _says_more(traps: Traps, shape: Shape, page: Analysis, wasted: bool, found: dict[str, Shape]) -> bool:
    """Whether a suspect page has new content, or leads to pages that are above suspicion."""
    if shape.kind in ("plain", "repeats"):
        return not wasted and shape.repeats < 3 and has_new_phrases(traps.memory, page.text)
    if any(_is_sound(traps, other) for other in found.values()):
        return True
    if wasted:
        return False
    if shape.kind == "facets":
        return has_new_words(traps.memory, page.text)
    # An archive's month lists posts of its own, even if other pages led to them first.
    links = [link.url for link in _spread(page.links, 64) if link.url not in found]
    unmet = [link for link in links if count_new(traps.memory, [link])]
    return has_new_phrases(traps.memory, page.text) or any(
        _is_sound(traps, shape_of(link, traps.sections)) for link in unmet
    )


def _is_sound(traps: Traps, shape: Shape) -> bool:
    record = traps.patterns.get(shape.pattern)
    if record is None:
        return shape.kind == "plain"
    return (
        record.debt < record.patience // 2 if shape.kind == "plain" else record.fruitful and not record.debt
    )


def _are_kin(url: str, shape: Shape, link: str, other: Shape) -> bool:
    return other.form == shape.form or other.section == shape.section != "/" or link.startswith(url)


def _credit_listed(traps: Traps, shape: Shape, found: dict[str, Shape], new_links: int) -> bool:
    """If the page lists items of another pattern, let that pattern fetch as many more."""
    if new_links < _LIST_LENGTH:
        return False
    counts = Counter(other.pattern for other in found.values() if other.kind == "plain")
    if not counts or counts[shape.pattern] > 1:
        return False
    pattern, count = counts.most_common(1)[0]
    if count <= len(found) // 2:
        return False
    record = _record(traps, pattern, "plain")
    _set_debt(traps, record, record.debt - new_links * count // len(found))
    return True


def _links_meet(traps: Traps, url: str, page: Analysis, kin: list[str]) -> bool:
    """Whether the page shows that its links are drawn from a limited stock."""
    serials = [serial_of(link) or _SMALL_SERIAL for link in (url, *kin)]
    if max(serials) < _SMALL_SERIAL and min(serials) < serials[0]:
        return True
    own_mark = _mark(url)
    parent = traps.marks.pop(own_mark, None)
    finders = {traps.marks.pop(_mark(link.url), parent) for link in _spread(page.links, 48)}
    traps.marks.update(dict.fromkeys(map(_mark, kin), own_mark % 1000))
    while len(traps.marks) > _MAX_MARKS:
        del traps.marks[next(iter(traps.marks))]
    return bool(finders - {parent})  # a generator can link siblings, but not strangers


def _send_scouts(traps: Traps, pattern: str, kin: list[str]) -> None:
    record = traps.patterns.get(pattern)
    if record is None or not record.closed:
        return
    record.dead_ends = 0
    out = sum(sender == pattern for sender in traps.scouts.values())
    for link in kin[: min(_SCOUTS - out, _SCOUT_STEPS - record.steps)]:
        traps.scouts[_mark(link)] = pattern
        record.steps += 1
    while len(traps.scouts) > _MAX_PASSES:
        del traps.scouts[next(iter(traps.scouts))]


def _reach_dead_end(traps: Traps, record: Record) -> None:
    if not record.closed:
        _charge(traps, record, -2)
        return
    record.dead_ends += 1
    if record.dead_ends > 1:
        _set_debt(traps, record, -record.fetched)


def _vouch(traps: Traps, record: Record, links: list[str]) -> None:
    if record.debt > record.patience // 2:
        traps.passes = [*traps.passes, *map(_mark, links[-2:])][-_MAX_PASSES:]


def _is_excused(traps: Traps, url: str) -> bool:
    mark = _mark(url)
    return mark in traps.scouts or mark in traps.passes


def _closed_record(traps: Traps, shape: Shape) -> Record | None:
    record = traps.patterns.get(shape.pattern)
    family = traps.patterns.get(shape.family)
    if family is None or not family.closed:
        return record if record and record.closed else None
    # Each pair of facets gets a try, as it may be the category and page that reach every item.
    tries = 8 if record and record.fruitful else 2 if len(shape.facets) == 2 else 0
    return family if (record.debt if record else 0) >= tries else None


def _charge(traps: Traps, record: Record, amount: int) -> None:
    """Change a debt. Good pages pay it off, but lay nothing by: a pattern can turn endless late."""
    _set_debt(traps, record, max(record.debt + amount, min(record.debt, 0)))


def _set_debt(traps: Traps, record: Record, debt: int) -> None:
    record.debt = min(debt, record.patience)
    if not record.closed:
        traps.reopened |= record.waiting
        record.waiting, record.steps, record.dead_ends = False, 0, 0


def _record(traps: Traps, pattern: str, kind: Kind) -> Record:
    patterns = traps.patterns
    if pattern not in patterns:
        if len(patterns) >= _MAX_PATTERNS:
            by_worth = sorted(patterns, key=lambda name: (patterns[name].waiting, abs(patterns[name].debt)))
            for name in by_worth[: _MAX_PATTERNS // 4]:
                del patterns[name]
        patterns[pattern] = Record(PATIENCE[kind])
    return patterns[pattern]


def _count_folders(traps: Traps, url: str) -> None:
    if len(traps.sections) >= _MAX_SECTIONS:
        return
    for section in sections_of(url):
        if section not in traps.sections:
            count = traps.folders.pop(section, 0) + 1
            if count >= _SECTION_PAGES:
                traps.sections.add(section)
            else:
                traps.folders[section] = count
    while len(traps.folders) > _MAX_SECTIONS:
        del traps.folders[next(iter(traps.folders))]


def _spread(items: list[T], most: int) -> list[T]:
    return items[:: -(-len(items) // most)] if len(items) > most else items


def _mark(url: str) -> int:
    return crc32(url.encode())
