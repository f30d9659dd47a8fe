"""The store's contents as rows for people and other programs."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, TypeVar

import msgspec

from googlebotlike.errors import UserError
from googlebotlike.policy.pace import Pace
from googlebotlike.policy.robots import RobotsFile, Standing, standing
from googlebotlike.store.base import Store
from googlebotlike.store.records import PACE, ROBOTS, Entry, HostState, Lane, Spaces, unpack
from googlebotlike.urls import origin_of
from googlebotlike.wording import iso_time

T = TypeVar("T")
Row = dict[str, Any]


def load(store: Store, space: str, key: str, kind: type[T]) -> T:
    """A JSON record; a missing one has its defaults."""
    return msgspec.json.decode(store.get(space, [key]).get(key, b"{}"), type=kind)


def timestamp(seconds: float | None) -> str | None:
    return None if seconds is None else iso_time(seconds)


def indexed_pages(store: Store, crawler: str) -> Iterator[Row]:
    for _, packed in store.scan(Spaces(crawler).documents):
        if (document := unpack(packed)).event != "gone":
            yield msgspec.structs.asdict(document)


def changes_since(store: Store, crawler: str, since: int) -> Iterator[Row]:
    expired, last = store.change_range(crawler)
    if since < expired:
        raise UserError(
            f"The changes up to {expired} have expired. Run `export` for all pages, then go on with --since {last}."
        )
    if since > last:
        raise UserError(f"The change log ends at {last}, before {since}. Is this the same store and crawler?")
    return (
        {"seq": seq, **msgspec.structs.asdict(unpack(packed))}
        for seq, packed in store.changes(crawler, since)
    )


class HostFacts:
    """What it takes to say why a host's unfetched URLs are still waiting."""

    def __init__(self, store: Store, crawler: str, host: str) -> None:
        self._store, self._now = store, store.now()
        self.state = load(store, Spaces(crawler).hosts, host, HostState)
        self.pace = load(store, PACE, host, Pace)
        self._robots: dict[str, RobotsFile] = {}

    def robots(self, origin: str) -> RobotsFile:
        if origin not in self._robots:
            self._robots[origin] = load(self._store, ROBOTS, origin, RobotsFile)
        return self._robots[origin]

    def state_of(self, entry: Entry) -> tuple[str, str]:
        page, threshold = entry.page, self.state.budget.threshold
        waiting = entry.lane in (Lane.DISCOVERY, Lane.TAKEN) and not page.fetches and page.history is None
        if (page.scripted and page.scripted.waiting) or (page.state != "queued" and not waiting):
            return page.state, page.reason
        if entry.lane is Lane.DISCOVERY and threshold and -entry.rank < threshold - 1e-12:
            return (
                "below_threshold",
                f"its priority {entry.priority:.3g} is under the host's threshold {threshold:.3g}",
            )
        if entry.host and (robots := self.robots(origin_of(page.url + "/"))).failing_since:
            verdict, reason = standing(robots, self._now)
            if verdict is Standing.WAIT:
                return "queued", reason
        if self.pace.paused_until > self._now:
            return "queued", f"the host is paused: {self.pace.cause}"
        return "queued", "waiting for its turn"


def known_urls(store: Store, crawler: str) -> Iterator[Row]:
    for host, entries in groupby(store.entries(crawler), key=lambda entry: entry.host):
        facts = HostFacts(store, crawler, host)
        for entry in entries:
            page = entry.page
            state, reason = facts.state_of(entry)
            last = page.fetches[-1] if page.fetches else None
            yield {
                "url": page.url,
                "state": state,
                "reason": reason,
                "priority": entry.priority,
                "tier": page.tier,
                "status": last.status if last else None,
                "fetched_at": timestamp(last.at if last else None),
                "next_visit": timestamp(page.due if entry.lane is Lane.REFRESH else None),
                "source": page.source,
                "referrer": page.referrer or None,
                "target": page.target or None,
            }
