"""Endless URL spaces: which URLs of a host get less of the budget, and which get none."""

from googlebotlike.policy.trap_ledger import Record, Traps, mark
from googlebotlike.policy.trap_lessons import learn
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


def share(traps: Traps, url: str) -> float:
    """The factor for a newly found URL's priority: 1 until half the patience is gone, then down to 0.1."""
    if all(2 * record.debt <= record.patience for record in traps.patterns.values()):
        return 1.0
    shape = shape_of(url, traps.sections)
    record = _closed_record(traps, shape) or traps.patterns.get(shape.pattern)
    if record is None or _is_excused(traps, url):
        return 1.0
    return min(1.0, max(0.1, 2 - 2 * record.debt / record.patience))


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
    return _REASONS[shape.kind].format(shape.family or shape.pattern.removesuffix(DATES))


def reprieved(traps: Traps) -> bool:
    """True once after a pattern with refused URLs has reopened."""
    reopened, traps.reopened = traps.reopened, False
    return reopened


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
