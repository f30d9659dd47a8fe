"""Mends a frontier that was written while the clock was ahead. Its pages would not fall due until then."""

import logging
from itertools import islice

import msgspec

from googlebotlike.store.base import Batch, Store
from googlebotlike.store.records import CLOCK, Entry, HostState, Lane, Spaces
from googlebotlike.wording import duration

logger = logging.getLogger(__name__)

TOLERANCE = 60.0


def repair_if_set_back(store: Store, crawler: str) -> None:
    spaces, now = Spaces(crawler), store.now()
    ahead = float(store.get(spaces.notes, [CLOCK]).get(CLOCK, 0)) - now
    if ahead < TOLERANCE:
        return
    logger.warning(
        "The clock has gone back by %s. The pages fetched since then are due now.", duration(ahead)
    )
    early = (entry for entry in store.entries(crawler) if _bring_back(entry, now))
    while step := list(islice(early, 2000)):
        store.commit(crawler, None, Batch(puts={entry.ref: entry for entry in step}))
    batch = Batch(records={(spaces.notes, CLOCK): b"%d" % now})
    for host, stored in store.scan(spaces.hosts):
        state = msgspec.json.decode(stored, type=HostState)
        state.last_good = min(state.last_good, now)
        if state.block:
            state.block.since, state.block.until = min(state.block.since, now), min(state.block.until, now)
        batch.records[spaces.hosts, host] = msgspec.json.encode(state)
    store.commit(crawler, None, batch)


def _bring_back(entry: Entry, now: float) -> bool:
    page, history = entry.page, entry.page.history
    last_visit = max([fetch.at for fetch in page.fetches] + [history.planned if history else 0.0])
    if entry.lane is not Lane.REFRESH or last_visit <= now:
        return False
    for fetch in page.fetches:
        fetch.at = min(fetch.at, now)
    if history:
        history.compared, history.planned = history.compared and min(history.compared, now), now
    page.failing_since = page.failing_since and min(page.failing_since, now)
    entry.rank = page.due = now
    page.why_due = "the clock was ahead at its last visit"
    return True
