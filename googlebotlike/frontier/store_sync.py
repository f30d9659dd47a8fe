"""One trip to the store for the frontier: commit, lease hosts, set thresholds, and read the heads of queues."""

import math
from dataclasses import dataclass, field
from itertools import takewhile, zip_longest
from typing import NamedTuple

import msgspec

from googlebotlike.policy import admission
from googlebotlike.store.base import Batch, Store, Want
from googlebotlike.store.records import Entry, HostState, Lane, Spaces

_STATE = msgspec.json.Decoder(HostState)
EVERYTHING = 2**31 - 1


class RefillRequest(NamedTuple):
    size: int
    revisit_first: bool
    threshold: float
    servable: int  # how many new URLs the host's budget allows


@dataclass(slots=True)
class SyncRequest:
    batch: Batch
    until: float  # pages that fall due later are left
    floor: float | None = None
    leases: list[str] = field(default_factory=list)
    refills: dict[str, RefillRequest] = field(default_factory=dict)
    reviews: dict[str, int] = field(default_factory=dict)  # how many new URLs each host can be served


class Lease(NamedTuple):
    state: HostState
    popularity: float
    unfinished: list[Entry]


class Refill(NamedTuple):
    entries: list[Entry]
    more: bool
    next_due: float
    refused: str | None  # why its best new URL that is left was not admitted


class SyncResult(NamedTuple):
    leases: dict[str, Lease]
    refills: dict[str, Refill]
    reviews: dict[str, tuple[int, float]]  # backlog and threshold


def sync_store(store: Store, crawler: str, worker: str, request: SyncRequest) -> SyncResult:
    if request.batch:
        store.commit(crawler, worker, request.batch)
    leases = _lease(store, crawler, worker, request.leases) if request.leases else {}
    heads = _read_heads(store, crawler, request) if request.refills else {}
    # A threshold that would leave a host with nothing to do is worked out afresh: it may have fallen.
    doubted = {
        host: wanted.servable
        for host, wanted in request.refills.items()
        if (new := heads[host, Lane.DISCOVERY]) and admission.refusal(-new[0].rank, wanted.threshold, None)
    }
    reviews = _review(store, crawler, request.reviews | doubted) if request.reviews or doubted else {}
    refills = {
        host: _refill(request, host, heads, reviews[host][1] if host in reviews else wanted.threshold)
        for host, wanted in request.refills.items()
    }
    return SyncResult(leases, refills, reviews)


def _lease(store: Store, crawler: str, worker: str, wanted: list[str]) -> dict[str, Lease]:
    spaces = Spaces(crawler)
    hosts = store.lease(crawler, worker, wanted)
    states, popularity = store.get(spaces.hosts, hosts), store.get(spaces.popularity, hosts)
    unfinished = store.peek(crawler, [Want(host, Lane.TAKEN, EVERYTHING) for host in hosts])
    return {
        host: Lease(_STATE.decode(states.get(host, b"{}")), float(popularity.get(host, 1)), entries)
        for host, entries in zip(hosts, unfinished, strict=True)
    }


_Heads = dict[tuple[str, Lane], list[Entry]]


def _read_heads(store: Store, crawler: str, request: SyncRequest) -> _Heads:
    def peek(wants: list[Want]) -> _Heads:
        heads = store.peek(crawler, wants) if wants else []
        return {(want.host, want.lane): head for want, head in zip(wants, heads, strict=True)}

    sizes = {host: wanted.size + 1 for host, wanted in request.refills.items()}
    # Most known pages are not due, so only the first is read until it shows otherwise.
    wants = [Want(host, Lane.DISCOVERY, size) for host, size in sizes.items()]
    heads = peek(wants + [Want(host, Lane.REFRESH, 1) for host in sizes])
    due = [host for host in sizes if (head := heads[host, Lane.REFRESH]) and head[0].rank <= request.until]
    return heads | peek([Want(host, Lane.REFRESH, sizes[host]) for host in due])


def _refill(request: SyncRequest, host: str, heads: _Heads, threshold: float) -> Refill:
    wanted, new, known = request.refills[host], heads[host, Lane.DISCOVERY], heads[host, Lane.REFRESH]
    admitted = list(
        takewhile(lambda entry: not admission.refusal(-entry.rank, threshold, request.floor), new)
    )
    left = new[len(admitted) :]
    due = [entry for entry in known if entry.rank <= request.until]
    # Taking turns is what keeps discovery and refresh from starving each other.
    pairs = zip_longest(due, admitted) if wanted.revisit_first else zip_longest(admitted, due)
    ready = [entry for pair in pairs for entry in pair if entry]
    # Once the admitted ones have been taken, the threshold may fall to the next.
    may_fall = bool(admitted and left) and not admission.refusal(-left[0].rank, 0.0, request.floor)
    return Refill(
        ready[: wanted.size],
        more=len(ready) > wanted.size or may_fall,
        next_due=known[len(due)].rank if len(known) > len(due) else math.inf,
        refused=admission.refusal(-left[0].rank, threshold, request.floor) if left else None,
    )


def _review(store: Store, crawler: str, servable: dict[str, int]) -> dict[str, tuple[int, float]]:
    backlogs = dict(zip(servable, store.count(crawler, list(servable), Lane.DISCOVERY), strict=True))
    over = [host for host, backlog in backlogs.items() if backlog > servable[host]]
    lasts = store.peek(crawler, [Want(host, Lane.DISCOVERY, 1, servable[host] - 1) for host in over])
    thresholds = {host: -last[0].rank for host, last in zip(over, lasts, strict=True) if last}
    return {host: (backlog, thresholds.get(host, 0.0)) for host, backlog in backlogs.items()}
