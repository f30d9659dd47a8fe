"""What one fetched page says of its URL pattern.

Calendars and facets are suspected by their shape and judged by their content. Link farms make
content up, so they and loops are judged by structure: a real site has leaves, lists, and links that
meet again. The top of a big tree has none of these, so scouts follow a few links of a closed pattern
downwards, and reopen it if they reach the bottom.
"""

import re
from collections import Counter
from typing import NamedTuple

from googlebotlike.page.model import Analysis
from googlebotlike.policy.novelty import count_new, has_new_phrases, has_new_words
from googlebotlike.policy.trap_ledger import (
    Record,
    Traps,
    charge,
    count_folders,
    forget_oldest,
    mark,
    record_for,
    set_debt,
    spread,
    vouch,
)
from googlebotlike.policy.urlshapes import DATES, Shape, serial_of, shape_of

_SCOUTS, _SCOUT_STEPS = 2, 24
_LIST_LENGTH = 8  # new links to one other pattern that make a page a list of its items
_MEETING_CREDIT = 40
_SMALL_SERIAL = 200_000
_MAX_MARKS, _MAX_SCOUTS = 600, 32
_PAGED = re.compile(r"(?:page[a-z]*|offset|start|[?&]p)[-/=]\d", re.IGNORECASE)


class Visit(NamedTuple):
    url: str
    shape: Shape
    record: Record
    page: Analysis
    wasted: bool
    found: dict[str, Shape]  # a sample of its new links
    found_count: int


def learn(traps: Traps, url: str, page: Analysis | None, *, wasted: bool, new_links: list[str]) -> None:
    """Take the lesson of a URL's first fetch."""
    sender = traps.scouts.pop(mark(url), None)
    if page is None:
        return
    shape = shape_of(url, traps.sections)
    record = record_for(traps, shape.pattern, shape.kind)
    record.fetched += 1
    sample = spread(new_links, 8 if shape.kind in ("plain", "repeats") else 48)
    found = {link: shape_of(link, traps.sections) for link in sample}
    visit = Visit(url, shape, record, page, wasted, found, len(new_links))
    if shape.kind == "calendar":
        _judge_calendar(traps, visit)
    elif shape.kind == "facets" and (wasted or _combines(traps, visit)):
        _judge_facets(traps, visit)
    else:
        _judge_growth(traps, visit, sender)
    if not record.closed:
        # A maze of nested folders must not win a fresh pattern with each one.
        count_folders(traps, url, depth=1 if any(link.startswith(url) for link in found) else 2)


def _judge_calendar(traps: Traps, visit: Visit) -> None:
    if not _leads_on(traps, visit) and not _lists_more(traps, visit):
        charge(traps, visit.record, 1)
        return
    # A day with something on it also speaks for the months that lead to it.
    for name, record in traps.patterns.items():
        is_coarser = len(name) < len(visit.shape.pattern) and name.startswith(visit.shape.section)
        if record is visit.record or (is_coarser and name.endswith(DATES)):
            charge(traps, record, -record.patience)


def _combines(traps: Traps, visit: Visit) -> bool:
    """Whether choices multiply here. Two that vary make only a grid, such as book and chapter."""
    own = set(visit.shape.facets)
    if len({facet.partition("=")[0] for facet in own}) < len(own):
        return True
    others = list(visit.found.values())
    if len(others) < 16:
        others += [shape_of(link.url, traps.sections) for link in spread(visit.page.links, 24)]
    changes = (own.symmetric_difference(o.facets) for o in others if o.family == visit.shape.family)
    return len({facet.partition("=")[0] for change in changes for facet in change}) > 2


def _judge_facets(traps: Traps, visit: Visit) -> None:
    family = record_for(traps, visit.shape.family, "facets")
    # A value never met before may be an item's id, so only new combinations of old values are charged.
    has_new_value = count_new(traps.memory, visit.shape.facets) > 0
    if _leads_on(traps, visit) or (not visit.wasted and has_new_words(traps.memory, visit.page.text)):
        visit.record.fruitful += 1
        vouch(traps, [link for link, other in visit.found.items() if other.form == visit.shape.form])
        amount = -4
    else:
        amount = 1 if visit.wasted or not has_new_value else 0
    charge(traps, visit.record, amount)
    charge(traps, family, amount)


def _leads_on(traps: Traps, visit: Visit) -> bool:
    return any(o.pattern != visit.shape.pattern and _is_sound(traps, o) for o in visit.found.values())


def _lists_more(traps: Traps, visit: Visit) -> bool:
    """Whether a listing has text or items of its own, even if other pages led to the items first."""
    if visit.wasted:
        return False
    known = [link.url for link in spread(visit.page.links, 48) if link.url not in visit.found]
    unmet = [shape_of(link, traps.sections) for link in known if count_new(traps.memory, [link])]
    return has_new_phrases(traps.memory, visit.page.text) or any(
        other.pattern != visit.shape.pattern and _is_sound(traps, other) for other in unmet
    )


def _is_sound(traps: Traps, shape: Shape) -> bool:
    record = traps.patterns.get(shape.pattern)
    return shape.kind == "plain" and (record is None or record.debt < record.patience // 2)


def _judge_growth(traps: Traps, visit: Visit, sender: str | None) -> None:
    record = visit.record
    scouted = traps.patterns.get(sender or "", record)
    loops = any(o.kind == "repeats" and o.repeats > visit.shape.repeats for o in visit.found.values())
    if loops and visit.wasted:
        charge(traps, record, 4)
        return
    kin = _kin(traps, visit)
    if _credit_listed(traps, visit) or not kin:
        _reach_dead_end(traps, scouted)
    elif len(kin) == 1 and not (sender or visit.wasted or loops):
        _judge_chain(traps, visit, kin)
    elif _links_meet(traps, visit, kin):
        charge(traps, scouted, -_MEETING_CREDIT)
    else:
        charge(traps, record, 1)
        _warn(traps, {visit.found[link].pattern for link in kin} - {visit.shape.pattern}, visit.shape)
        _send_scouts(traps, sender or visit.shape.pattern, kin)


def _kin(traps: Traps, visit: Visit) -> list[str]:
    """The new links by which a pattern could breed. A real page's link into a trap is not one."""
    record, pattern = visit.record, visit.shape.pattern
    kin, nested = [], []
    for link, other in visit.found.items():
        if other.pattern == pattern:
            kin.append(link)
        elif other.kind == visit.shape.kind:
            if _tag(other.pattern) not in record.spawns:
                record.spawns = [*record.spawns[-7:], _tag(other.pattern)]
            if other.pattern in traps.patterns and _tag(pattern) in traps.patterns[other.pattern].spawns:
                kin.append(link)
            elif link.startswith(visit.url):
                nested.append(link)
    # Subpages that every page has, such as print/ and reviews/, are not made up.
    if len(nested) > 1 and count_new(traps.memory, (link[len(visit.url) :] for link in nested)) > 1:
        kin += nested
    return kin


def _credit_listed(traps: Traps, visit: Visit) -> bool:
    """If the page lists items of another pattern, let that pattern fetch as many more."""
    if visit.found_count < _LIST_LENGTH:
        return False
    counts = Counter(other.pattern for other in visit.found.values())
    pattern, count = counts.most_common(1)[0]
    item = next(other for other in visit.found.values() if other.pattern == pattern)
    if counts[visit.shape.pattern] > 1 or count <= len(visit.found) // 2 or item.kind != "plain":
        return False
    visit.record.fruitful += 1
    record = record_for(traps, pattern, "plain")
    set_debt(traps, record, record.debt - visit.found_count * count // len(visit.found))
    return True


def _judge_chain(traps: Traps, visit: Visit, kin: list[str]) -> None:
    """A chain is followed however dull it is, unless it is a paged list that has run out of items."""
    record = visit.record
    if _PAGED.search(visit.url):
        if visit.found_count > 2 and _leads_on(traps, visit):
            record.fruitful += 1
        elif record.fruitful > 2 and not _leads_on(traps, visit) and not _lists_more(traps, visit):
            charge(traps, record, 2)
            return
        if record.fruitful > 2:
            charge(traps, record, -record.patience)
    if record.debt > 0:
        vouch(traps, kin)


def _links_meet(traps: Traps, visit: Visit, kin: list[str]) -> bool:
    """Whether the page shows that its links are drawn from a limited stock."""
    serials = [serial_of(link) or _SMALL_SERIAL for link in (visit.url, *kin)]
    if max(serials) < _SMALL_SERIAL and min(serials) < serials[0]:
        return True
    parent = traps.marks.pop(mark(visit.url), None)
    finders = {traps.marks.pop(mark(link.url), parent) for link in spread(visit.page.links, 48)}
    traps.marks.update(dict.fromkeys(map(mark, kin), _tag(visit.url)))
    forget_oldest(traps.marks, _MAX_MARKS)
    return bool(finders - {parent})  # a generator can link siblings, but not strangers


def _warn(traps: Traps, offspring: set[str], parent: Shape) -> None:
    """Pass a charge on to the other patterns that a page spawns, short of closing them."""
    for pattern in sorted(offspring):
        record = record_for(traps, pattern, parent.kind)
        if record.debt < record.patience * 3 // 4:
            record.debt += 1


def _send_scouts(traps: Traps, pattern: str, kin: list[str]) -> None:
    record = traps.patterns.get(pattern)
    if record is None or not record.closed:
        return
    record.dead_ends = 0
    out = sum(sender == pattern for sender in traps.scouts.values())
    for link in kin[: min(_SCOUTS - out, _SCOUT_STEPS - record.steps)]:
        traps.scouts[mark(link)] = pattern
        record.steps += 1
    forget_oldest(traps.scouts, _MAX_SCOUTS)


def _reach_dead_end(traps: Traps, record: Record) -> None:
    if not record.closed:
        charge(traps, record, -2)
        return
    record.dead_ends += 1
    if record.dead_ends >= _SCOUTS:
        set_debt(traps, record, -record.fetched)


def _tag(text: str) -> int:
    return mark(text) % 10_000
