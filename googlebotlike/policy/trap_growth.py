"""Link farms and loops, which can make their content up and so are judged by structure.

A real site has leaves, lists, and links that meet again. The top of a big tree has none of these, so
scouts follow a few links of a closed pattern downwards, and reopen it if they reach the bottom.
"""

import re
from collections import Counter

from googlebotlike.policy.novelty import count_new
from googlebotlike.policy.trap_listings import judge_chain
from googlebotlike.policy.trap_records import (
    FirstFetch,
    Record,
    Traps,
    charge,
    forget_oldest,
    mark,
    record_for,
    set_debt,
    spread,
)
from googlebotlike.policy.urlshapes import Shape, serial_of

_SCOUTS, _SCOUT_STEPS = 2, 24
_LIST_LENGTH = 8  # new links to one other pattern that make a page a list of its items
_MEETING_CREDIT = 40
_SMALL_SERIAL = 200_000
_MAX_MARKS, _MAX_SCOUTS = 600, 32
_TOKEN = re.compile(r"[^\W_]+")


def judge_growth(traps: Traps, visit: FirstFetch, sender: str | None) -> None:
    record = visit.record
    scouted = traps.patterns.get(sender or "", record)
    loops = any(o.kind == "repeats" and o.repeats > visit.shape.repeats for o in visit.found.values())
    if loops and visit.wasted:
        charge(traps, record, 4)
        return
    kin = _kin(traps, visit)
    if _credit_listed(traps, visit, kin) or not kin:
        _reach_dead_end(traps, scouted, sender)
    elif len(kin) == 1 and not (sender or visit.wasted or loops):
        judge_chain(traps, visit, kin[0])
    elif _links_meet(traps, visit, kin) and not _only_adds(visit.url, kin):
        charge(traps, scouted, -_MEETING_CREDIT)
    else:
        charge(traps, record, 1)
        if sender:
            scouted.dead_ends = 0
        _warn(traps, {visit.found[link].pattern for link in kin} - {visit.shape.pattern}, visit.shape)
        _send_scouts(traps, sender or visit.shape.pattern, kin)


def _kin(traps: Traps, visit: FirstFetch) -> list[str]:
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
    # A few subpages that every page has, such as print/ and reviews/, are not made up.
    tails = [link[len(visit.url) :] for link in nested]
    if len(tails) > 1 and (count_new(traps.memory, tails) > 1 or visit.found_count >= _LIST_LENGTH):
        kin += nested
    return kin


def _credit_listed(traps: Traps, visit: FirstFetch, kin: list[str]) -> bool:
    """If the page lists items of another pattern, let that pattern fetch as many more."""
    if visit.found_count < _LIST_LENGTH or (len(kin) > 1 and visit.record.fetched > 3):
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


def _links_meet(traps: Traps, visit: FirstFetch, kin: list[str]) -> bool:
    """Whether the page shows that its links are drawn from a limited stock."""
    serials = [serial_of(link) or _SMALL_SERIAL for link in (visit.url, *kin)]
    if max(serials) < _SMALL_SERIAL and min(serials) < serials[0]:
        return True
    parent = traps.marks.pop(mark(visit.url), None)
    finders = {traps.marks.pop(mark(link.url), parent) for link in spread(visit.page.links, 48)}
    traps.marks.update(dict.fromkeys(map(mark, kin), _tag(visit.url)))
    forget_oldest(traps.marks, _MAX_MARKS)
    return bool(finders - {parent})  # a generator can link siblings, but not strangers


def _only_adds(url: str, kin: list[str]) -> bool:
    """Combinations, such as /tags/a+b+c, meet all the time and are still too many."""
    tokens = set(_TOKEN.findall(url))
    return all(tokens <= set(_TOKEN.findall(link)) for link in kin)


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
    out = sum(sender == pattern for sender in traps.scouts.values())
    for link in kin[: min(_SCOUTS - out, _SCOUT_STEPS - record.steps)]:
        traps.scouts[mark(link)] = pattern
        record.steps += 1
    forget_oldest(traps.scouts, _MAX_SCOUTS)


def _reach_dead_end(traps: Traps, record: Record, sender: str | None) -> None:
    if not record.closed:
        charge(traps, record, -2)
        return
    record.dead_ends += 1
    if record.dead_ends >= _SCOUTS or (sender and sender not in traps.scouts.values()):
        set_debt(traps, record, -record.fetched)


def _tag(text: str) -> int:
    return mark(text) % 10_000
