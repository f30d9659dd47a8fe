"""Snapshots of a crawler's findings, by which a later report tells the new and the fixed."""

from itertools import islice
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from googlebotlike.report.inventory import Inventory
from googlebotlike.report.kinds import KINDS
from googlebotlike.report.runs import load_runs
from googlebotlike.report.table import Numbers
from googlebotlike.store.base import Batch, Store
from googlebotlike.store.records import Spaces

DAY = 86400
DAYS_KEPT = 30
MOST_URLS_BEFORE_A_RUN = 25_000
_TIMES = "times"  # the record that lists the others
_FAILURES = ("server_errors", "broken_links", "client_errors", "soft_404s")


class _Snapshot(Struct):
    keys: dict[str, bytes]  # for each kind that was checked, the keys of its URLs


class FindingsDiff(NamedTuple):
    new: set[int]  # by their numbers in the inventory
    fixed: list[int]
    fixed_count: int  # with those that the inventory no longer knows


def snapshot_times(store: Store, crawler: str) -> list[float]:
    stored = store.get(Spaces(crawler).findings, [_TIMES])
    return msgspec.json.decode(stored.get(_TIMES, b"[]"), type=list[float])


def catch_up(store: Store, crawler: str) -> None:
    """Save the last run's findings, unless a report has, or the crawl is too large to be kept waiting."""
    runs = load_runs(store, crawler)
    last_active = max((run.traffic.last if run.traffic else run.started for run in runs[-1:]), default=0.0)
    if max(snapshot_times(store, crawler), default=0.0) > last_active + 1:
        return
    if next(islice(store.entries(crawler), MOST_URLS_BEFORE_A_RUN, None), None) is None:
        save_snapshot(Inventory(store, crawler))


def save_snapshot(inventory: Inventory) -> None:
    """Kept are the last of each day, and the last before the latest run."""
    store, space, now = inventory.store, inventory.spaces.findings, inventory.store.now()
    times = [*snapshot_times(store, inventory.crawler), now]
    started = max((run.started for run in load_runs(store, inventory.crawler)), default=0.0)
    kept = {*{at // DAY: at for at in times if at > now - DAYS_KEPT * DAY}.values()}
    kept.update([at for at in times if at <= started][-1:])
    snapshot = _Snapshot({kind: _keys(inventory, kind).tobytes() for kind in _checked(inventory)})
    batch = Batch(records={(space, repr(at)): None for at in times if at not in kept})
    batch.records[space, repr(now)] = msgspec.msgpack.encode(snapshot)
    batch.records[space, _TIMES] = msgspec.json.encode(sorted(kept))
    store.commit(inventory.crawler, None, batch)


def compare(inventory: Inventory, since: float) -> tuple[float, dict[str, FindingsDiff]] | None:
    """With the last snapshot up to a time, whose own time is returned too."""
    at = max((at for at in snapshot_times(inventory.store, inventory.crawler) if at <= since), default=None)
    stored = inventory.store.get(inventory.spaces.findings, [repr(at)]) if at else None
    if not (at and stored):
        return None
    before = msgspec.msgpack.decode(stored[repr(at)], type=_Snapshot).keys
    pairs = {
        kind: (np.frombuffer(before[kind], "<i8"), _keys(inventory, kind))
        for kind in _checked(inventory)
        if kind in before
    }
    new = {
        kind: set(np.array(list(inventory.findings.found[kind]), np.int64)[~np.isin(now, old)].tolist())
        for kind, (old, now) in pairs.items()
    }
    # A page that lacked a title and now does not answer at all has not been fixed.
    worse = {number for kind in _FAILURES for number in new.get(kind, ())}
    differences = {}
    for kind, (old, now) in pairs.items():
        left = [n for n in inventory.table.numbers_of(old[~np.isin(old, now)]).tolist() if n not in worse]
        differences[kind] = FindingsDiff(new[kind], [number for number in left if number >= 0], len(left))
    return at, differences


def _checked(inventory: Inventory) -> list[str]:
    unfinished = "audits" if inventory.unaudited else None
    return [name for name, kind in KINDS.items() if inventory.findings.ran(name) and kind.basis != unfinished]


def _keys(inventory: Inventory, kind: str) -> Numbers:
    urls = inventory.table.urls
    return np.array([urls[number].key for number in inventory.findings.found[kind]], "<i8")
