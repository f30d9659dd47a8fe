"""Replays a trace at a fixed pace of fetches, and measures how stale the copy gets."""

from bisect import bisect_right
from heapq import heapify, heapreplace

from msgspec import Struct

from googlebotlike.errors import UserError
from googlebotlike.policy.recrawl import DAY
from googlebotlike.simulation.policies import POLICIES, Policy
from googlebotlike.simulation.trace import Trace

MAX_FETCHES = 20_000_000


class Staleness(Struct):
    stale: float  # mean share of the pages that are out of date
    fetches: int


def compare(trace: Trace, every_days: float) -> dict[str, Staleness]:
    """Each policy's outcome, given the budget to visit every page once in `every_days`."""
    cycle = every_days * DAY
    if len(trace.pages) * trace.duration / cycle > MAX_FETCHES:
        raise UserError(f"--every {every_days:g} takes over {MAX_FETCHES:,} fetches on this trace; raise it")
    directories = [str(page.group) for page in trace.pages]
    return {name: replay(trace, build(directories, cycle), cycle) for name, build in POLICIES.items()}


def replay(trace: Trace, next_due: Policy, cycle: float) -> Staleness:
    """Fetches at even steps, as many in `cycle` seconds as there are pages, always the page first due.

    When no page is due the queue's clock is put forward to the first one. That spends the whole allowance
    and keeps the policy's intervals in proportion.
    """
    changes = [page.changes for page in trace.pages]
    seen = [0] * len(changes)  # how many of each page's changes the copy has
    queue = [(next_due(page, None, 0.0), page) for page in range(len(changes))]
    heapify(queue)
    fetches = int(len(changes) * trace.duration / cycle)
    stale_seconds = ahead = 0.0
    for fetch in range(1, fetches + 1):
        now = fetch * cycle / len(changes)
        due, page = queue[0]
        ahead = max(ahead, due - now)
        happened = bisect_right(changes[page], now)
        changed = happened > seen[page]
        if changed:
            stale_seconds += now - changes[page][seen[page]]
            seen[page] = happened
        heapreplace(queue, (next_due(page, changed, now) + ahead, page))
    for times, count in zip(changes, seen, strict=True):
        if count < len(times):
            stale_seconds += trace.duration - times[count]
    return Staleness(stale_seconds / trace.duration / len(changes), fetches)
