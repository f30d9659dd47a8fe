"""One trip to the store for a batch of requests: choose their copies, read bodies, and claim the rest."""

from collections.abc import Sequence
from typing import NamedTuple

from googlebotlike.cache import storage
from googlebotlike.cache.single_flight import Claims
from googlebotlike.policy.cache import NO_COPY, CacheRequest, Choice, Use, choose
from googlebotlike.store.base import Store


class LookupResult(NamedTuple):
    choice: Choice = NO_COPY
    body: bytes = b""
    new_host: bool = False  # nothing of its host is stored
    must_wait: bool = False  # another crawler is fetching it, or may be

    @property
    def is_hit(self) -> bool:
        return self.choice.use in (Use.SERVE, Use.CONFIRM)


def look_up(
    store: Store, asks: Sequence[CacheRequest], claims: Claims | None, now: float
) -> list[LookupResult]:
    findings = _read(store, asks, now)
    missed = [index for index, finding in enumerate(findings) if not finding.is_hit]
    if claims and missed:
        taken = claims.take(store, {asks[index].key for index in missed})
        # A holder may have stored its copy and let go since the first reading.
        for index, finding in zip(missed, _read(store, [asks[index] for index in missed], now), strict=True):
            waits = asks[index].ttl > 0 and asks[index].key in taken and not finding.is_hit
            findings[index] = finding._replace(must_wait=waits)
    return findings


def _read(store: Store, asks: Sequence[CacheRequest], now: float) -> list[LookupResult]:
    copies, new_hosts = storage.read_copies(store, asks)
    choices = [choose(copies.get(ask.key, ()), ask, now) for ask in asks]
    # The body is in hand before a validator is sent, so eviction cannot leave a 304 without one.
    wanted = {choice.copy.body for choice in choices if choice.use in (Use.SERVE, Use.REVALIDATE)}
    bodies = storage.read_bodies(store, wanted)
    evicted = wanted - bodies.keys()
    return [
        LookupResult()
        if choice.copy.body in evicted
        else LookupResult(choice, bodies.get(choice.copy.body, b""), ask.host in new_hosts)
        for ask, choice in zip(asks, choices, strict=True)
    ]
