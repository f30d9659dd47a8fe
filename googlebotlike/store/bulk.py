"""Makes many stored pages due at once."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from googlebotlike.store.base import Batch, Store, Want
from googlebotlike.store.records import Entry, Lane

STEP = 2000
_LONG_AGO = -1e6


def place_when_due(entry: Entry) -> tuple[Lane, float]:
    """Where a page goes to be fetched now, in order of priority. The threshold is only for new URLs."""
    if entry.page.fetches:
        return Lane.REFRESH, _LONG_AGO - entry.priority
    return Lane.DISCOVERY, -entry.priority


def requeue_lane(store: Store, crawler: str, hosts: Iterable[str], lane: Lane) -> None:
    """For a lane in which pages are set aside."""
    wants = [Want(host, lane, STEP) for host in hosts]
    while wants:
        asked, wants = wants[:50], wants[50:]
        heads = store.peek(crawler, asked)
        make_due(store, crawler, (entry for head in heads for entry in head))
        wants += [want for want, head in zip(asked, heads, strict=True) if len(head) == want.limit]


def requeue_known(store: Store, crawler: str, in_scope: Callable[[str], bool]) -> None:
    """Make every page due that has a next visit."""
    known = (entry for entry in store.entries(crawler) if entry.lane is Lane.REFRESH and in_scope(entry.host))
    make_due(store, crawler, known)


def requeue_held(store: Store, crawler: str, host: str, until: float) -> int:
    """Make due the pages whose events the brake holds, all of which are due by some time. Returns their number."""
    held: list[Entry] = []
    for offset in range(0, 2**31, STEP):
        [head] = store.peek(crawler, [Want(host, Lane.REFRESH, STEP, offset)])
        held += [entry for entry in head if entry.page.held]
        if len(head) < STEP or head[-1].rank > until:
            break
    return make_due(store, crawler, held)


def make_due(
    store: Store,
    crawler: str,
    entries: Iterable[Entry],
    patch_of: Callable[[Entry], dict[str, Any]] = lambda entry: {},
) -> int:
    """`patch_of` gives fields of a page to set in the same commit."""
    remaining, total = iter(entries), 0
    while step := list(islice(remaining, STEP)):
        moves = {entry.ref: place_when_due(entry) for entry in step}
        patches = {entry.ref: patch for entry in step if (patch := patch_of(entry))}
        store.commit(crawler, None, Batch(moves=moves, patches=patches))
        total += len(step)
    return total
