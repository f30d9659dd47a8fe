"""One trip to the store for the frontier: commit, lease hosts, and fetch the heads of their queues."""

import math
from dataclasses import dataclass, field
from itertools import zip_longest

import msgspec

from googlebotlike.store.base import Batch, Store, Want
from googlebotlike.store.records import Entry, HostState, Lane, Spaces

_STATE = msgspec.json.Decoder(HostState)
EVERYTHING = 2**31 - 1


@dataclass(slots=True)
class Order:
    batch: Batch
    until: float  # pages that fall due later are left
    leases: list[str]
    refills: dict[str, tuple[int, bool]]  # how many, and whether a revisit goes first
    reviews: dict[str, int]  # how many new URLs the host can be given


@dataclass(slots=True)
class Lease:
    state: HostState
    popularity: float
    unfinished: list[Entry]


@dataclass(slots=True)
class Refill:
    entries: list[Entry]
    more: bool
    refresh_at: float


@dataclass(slots=True)
class Reply:
    leases: dict[str, Lease] = field(default_factory=dict)
    refills: dict[str, Refill] = field(default_factory=dict)
    reviews: dict[str, tuple[int, float]] = field(default_factory=dict)  # backlog and threshold


def exchange(store: Store, crawler: str, worker: str, order: Order) -> Reply:
    if order.batch:
        store.commit(crawler, worker, order.batch)
    reply = Reply()
    if order.leases:
        reply.leases = _lease(store, crawler, worker, order.leases)
    if order.refills:
        reply.refills = _refill(store, crawler, order)
    if order.reviews:
        reply.reviews = _review(store, crawler, order.reviews)
    return reply


def _lease(store: Store, crawler: str, worker: str, wanted: list[str]) -> dict[str, Lease]:
    spaces = Spaces(crawler)
    hosts = store.lease(crawler, worker, wanted)
    states, popularity = store.get(spaces.hosts, hosts), store.get(spaces.popularity, hosts)
    unfinished = store.peek(crawler, [Want(host, Lane.TAKEN, EVERYTHING) for host in hosts])
    return {
        host: Lease(_STATE.decode(states.get(host, b"{}")), float(popularity.get(host, 1)), entries)
        for host, entries in zip(hosts, unfinished, strict=True)
    }


def _refill(store: Store, crawler: str, order: Order) -> dict[str, Refill]:
    sizes = {host: size + 1 for host, (size, _) in order.refills.items()}
    # Most known pages are not due, so only the first is read until it shows otherwise.
    wants = [Want(host, Lane.DISCOVERY, size) for host, size in sizes.items()]
    wants += [Want(host, Lane.REFRESH, 1) for host in sizes]
    heads = _heads(store, crawler, wants)
    if wants := [
        Want(host, lane, sizes[host])
        for (host, lane), head in heads.items()
        if lane is Lane.REFRESH and head and head[0].rank <= order.until
    ]:
        heads |= _heads(store, crawler, wants)
    refills = {}
    for host, (size, refresh_first) in order.refills.items():
        new, known = heads[host, Lane.DISCOVERY], heads[host, Lane.REFRESH]
        due = [entry for entry in known if entry.rank <= order.until]
        # Taking turns is what keeps discovery and refresh from starving each other.
        pairs = zip_longest(due, new) if refresh_first else zip_longest(new, due)
        ready = [entry for pair in pairs for entry in pair if entry]
        refresh_at = known[len(due)].rank if len(known) > len(due) else math.inf
        refills[host] = Refill(ready[:size], len(ready) > size, refresh_at)
    return refills


def _heads(store: Store, crawler: str, wants: list[Want]) -> dict[tuple[str, Lane], list[Entry]]:
    return {
        (want.host, want.lane): head for want, head in zip(wants, store.peek(crawler, wants), strict=True)
    }


def _review(store: Store, crawler: str, servable: dict[str, int]) -> dict[str, tuple[int, float]]:
    backlogs = dict(zip(servable, store.count(crawler, list(servable), Lane.DISCOVERY), strict=True))
    over = [host for host, backlog in backlogs.items() if backlog > servable[host]]
    lasts = store.peek(crawler, [Want(host, Lane.DISCOVERY, 1, servable[host] - 1) for host in over])
    thresholds = {host: last[0].priority for host, last in zip(over, lasts, strict=True) if last}
    return {host: (backlog, thresholds.get(host, 0.0)) for host, backlog in backlogs.items()}
