"""Endless URL spaces: which URLs of a host get less of the budget, and which get none."""

from googlebotlike.page.model import Analysis
from googlebotlike.policy.trap_growth import judge_growth
from googlebotlike.policy.trap_listings import combines, judge_calendar, judge_facets, learn_choices
from googlebotlike.policy.trap_records import (
    FirstFetch,
    Record,
    Traps,
    count_folders,
    mark,
    record_for,
    spread,
)
from googlebotlike.policy.urlshapes import DATES, Kind, Shape, shape_of

__all__ = ["Traps", "learn", "refusal", "reprieved", "share"]

MAX_TRAIL = 25_000
MAX_REPEATS = 16

_REASONS: dict[Kind, str] = {
    "plain": "endless generated pages: those like {} only ever lead to more of their kind",
    "calendar": "endless calendar: pages like {} have stopped giving anything new",
    "facets": "facet combinations: pages like {} only filter and reorder known items",
    "repeats": "repeating path segments: pages like {} only ever lead to longer paths",
}


def learn(traps: Traps, url: str, page: Analysis | None, *, wasted: bool, new_links: list[str]) -> None:
    """Take the lesson of a URL's first fetch."""
    sender = traps.scouts.pop(mark(url), None)
    if page is None:
        return
    learn_choices(traps, url, page)
    shape = shape_of(url, traps.sections, traps.choices)
    record = record_for(traps, shape.pattern, shape.kind)
    record.fetched += 1
    sample = _sample(url, new_links, 8 if shape.kind in ("plain", "repeats") else 32)
    found = {link: shape_of(link, traps.sections, traps.choices) for link in sample}
    visit = FirstFetch(url, shape, record, page, wasted, found, len(new_links))
    if shape.kind == "calendar":
        judge_calendar(traps, visit)
    elif shape.kind == "facets" and (wasted or combines(traps, visit)):
        judge_facets(traps, visit)
    else:
        judge_growth(traps, visit, sender)
    if not record.closed:
        # A maze of nested folders must not win a fresh pattern with each one.
        count_folders(traps, url, depth=1 if any(link.startswith(url) for link in found) else 2)


def share(traps: Traps, url: str) -> float:
    """The factor for a newly found URL's priority: 1 until half the patience is gone, then down to 0.1."""
    if all(2 * record.debt <= record.patience for record in traps.patterns.values()):
        return 1.0
    shape = shape_of(url, traps.sections, traps.choices)
    record = _closed_record(traps, shape) or traps.patterns.get(shape.pattern)
    if record is None or _is_excused(traps, url):
        return 1.0
    return min(1.0, max(0.1, 2 - 2 * record.debt / record.patience))


def refusal(traps: Traps, url: str, trail: int) -> str | None:
    """Why a URL should not have its first fetch, if it should not."""
    if trail > MAX_TRAIL:
        return f"endless chain: more than {MAX_TRAIL:,} links from a seed"
    shape = shape_of(url, traps.sections, traps.choices)
    if shape.repeats > MAX_REPEATS:
        return f"repeating path segments: more than {MAX_REPEATS} repeats"
    record = _closed_record(traps, shape)
    if record is None or _is_excused(traps, url):
        return None
    record.asked += 1
    if record.asked >= 4 and record.asked.bit_count() == 1:
        return None
    record.waiting = True
    return _REASONS[shape.kind].format(shape.family or shape.pattern.removesuffix(DATES))


def reprieved(traps: Traps) -> bool:
    """True once after a pattern with refused URLs has reopened."""
    reopened, traps.reopened = traps.reopened, False
    return reopened


def _sample(url: str, links: list[str], size: int) -> list[str]:
    """Sample the page's own variants apart, lest a hundred filters hide its one new item."""
    if len(links) <= size:
        return links
    stem = url.partition("?")[0] + "?"
    variants = [link for link in links if link.startswith(stem)]
    others = [link for link in links if not link.startswith(stem)]
    next_page = sorted(variants, key=len)[:1]  # filters add to a query; paging does not
    return spread(variants, size) + next_page + spread(others, size)


def _is_excused(traps: Traps, url: str) -> bool:
    return mark(url) in traps.scouts or mark(url) in traps.passes


def _closed_record(traps: Traps, shape: Shape) -> Record | None:
    record = traps.patterns.get(shape.pattern)
    family = traps.patterns.get(shape.family)
    if family is None or not family.closed:
        return record if record and record.closed else None
    # Each pair of facets gets a try, as it may be the category and page that reach every item.
    tries = 8 if record and record.fruitful else 1 if len(shape.facets) == 2 else 0
    return family if (record.debt if record else 0) >= tries else None
