"""The store's contents as rows for people and other programs."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from googlebotlike.errors import UserError
from googlebotlike.policy import admission
from googlebotlike.policy.blocks import SuspectedBlock
from googlebotlike.policy.budget import Budget
from googlebotlike.policy.pace import Pace
from googlebotlike.policy.robots import RobotsFile, Standing, standing
from googlebotlike.store.base import Store
from googlebotlike.store.items import item_of
from googlebotlike.store.records import (
    PACE,
    ROBOTS,
    RUN_SETTINGS,
    Entry,
    HostState,
    Lane,
    RunSettings,
    Spaces,
    unpack,
)
from googlebotlike.urls import origin_of
from googlebotlike.wording import iso_time

T = TypeVar("T")
Row = dict[str, Any]
_READ_AHEAD = 2000  # entries, whose hosts' records are then read together


def load(store: Store, space: str, key: str, kind: type[T]) -> T:
    """A JSON record; a missing one has its defaults."""
    return msgspec.json.decode(store.get(space, [key]).get(key, b"{}"), type=kind)


def timestamp(seconds: float | None) -> str | None:
    return None if seconds is None else iso_time(seconds)


def _has_markdown(store: Store, crawler: str) -> bool:
    return load(store, Spaces(crawler).notes, RUN_SETTINGS, RunSettings).markdown


def indexed_pages(store: Store, crawler: str, *, markdown: bool = False) -> Iterator[Row]:
    """The rows have Markdown if it is asked for, or if the last run's items had it."""
    markdown = markdown or _has_markdown(store, crawler)
    for _, packed in store.scan(Spaces(crawler).documents):
        if (document := unpack(packed)).event != "gone":
            yield item_of(document, markdown=markdown)


def changes_since(store: Store, crawler: str, since: int, *, markdown: bool = False) -> Iterator[Row]:
    markdown = markdown or _has_markdown(store, crawler)
    expired, last = store.change_range(crawler)
    if since < expired:
        raise UserError(
            f"The changes up to {expired} have expired. Run `export` for all pages, then go on with --since {last}."
        )
    if since > last:
        raise UserError(f"The change log ends at {last}, before {since}. Is this the same store and crawler?")
    return (
        {"seq": seq, **item_of(unpack(packed), markdown=markdown)}
        for seq, packed in store.changes(crawler, since)
    )


class HostOutline(Struct):
    """The small part of a HostState that says whether the host is being crawled."""

    budget: Budget = field(default_factory=Budget)
    block: SuspectedBlock | None = None


_OUTLINE, _PACE = msgspec.json.Decoder(HostOutline), msgspec.json.Decoder(Pace)
_ROBOTS = msgspec.json.Decoder(RobotsFile)


class HostFacts:
    """What it takes to say why a host's unfetched URLs are still waiting."""

    def __init__(self, store: Store, crawler: str, host: str, read: "_HostRecords | None" = None) -> None:
        read = read or _HostRecords(store, crawler, [host])
        self.host, self._now, self._floor = host, read.now, read.min_priority
        self._state = read.states.get(host, b"{}")
        self.outline, self.pace = _OUTLINE.decode(self._state), _PACE.decode(read.rates.get(host, b"{}"))
        self._files: Mapping[str, bytes] = read.robots
        self._robots: dict[str, RobotsFile] = {}

    @cached_property
    def state(self) -> HostState:
        return msgspec.json.decode(self._state, type=HostState)

    def robots(self, origin: str) -> RobotsFile:
        """For one of the host's two origins."""
        if origin not in self._robots:
            self._robots[origin] = _ROBOTS.decode(self._files.get(origin, b"{}"))
        return self._robots[origin]

    def state_of(self, entry: Entry) -> tuple[str, str]:
        page, threshold = entry.page, self.outline.budget.threshold
        waiting = not page.fetches and page.history is None and entry.lane in (Lane.DISCOVERY, Lane.TAKEN)
        if (page.scripted and page.scripted.waiting) or (page.state != "queued" and not waiting):
            if page.held:
                return (
                    page.state,
                    f"{page.reason}; held back, as much of the host turned at once: {page.held}",
                )
            return page.state, page.reason
        if entry.lane is Lane.DISCOVERY and (why := admission.refusal(-entry.rank, threshold, self._floor)):
            return "below_threshold", why
        if entry.host and (robots := self.robots(origin_of(page.url + "/"))).failing_since:
            verdict, reason = standing(robots, self._now)
            if verdict is Standing.WAIT:
                return "queued", reason
        if self.pace.paused_until > self._now:
            return "queued", f"the host is paused: {self.pace.cause}"
        return "queued", "waiting for its turn"


class _HostRecords:
    def __init__(self, store: Store, crawler: str, hosts: list[str]) -> None:
        self.now = store.now()
        self.min_priority = load(store, Spaces(crawler).notes, RUN_SETTINGS, RunSettings).min_priority
        self.states, self.rates = store.get(Spaces(crawler).hosts, hosts), store.get(PACE, hosts)
        self.robots = store.get(
            ROBOTS, [f"{scheme}://{host}" for host in hosts for scheme in ("https", "http")]
        )


def entries_with_hosts(store: Store, crawler: str) -> Iterator[tuple[Entry, HostFacts]]:
    """Every entry, host by host. The entries of a host share one HostFacts."""
    entries, facts = store.entries(crawler), None
    while some := list(islice(entries, _READ_AHEAD)):
        read = _HostRecords(store, crawler, list({entry.host for entry in some}))
        for entry in some:
            if facts is None or facts.host != entry.host:
                facts = HostFacts(store, crawler, entry.host, read)
            yield entry, facts


def known_url(entry: Entry, state: str, reason: str) -> Row:
    page = entry.page
    last = page.fetches[-1] if page.fetches else None
    return {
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


def known_urls(store: Store, crawler: str) -> Iterator[Row]:
    return (known_url(entry, *facts.state_of(entry)) for entry, facts in entries_with_hosts(store, crawler))
