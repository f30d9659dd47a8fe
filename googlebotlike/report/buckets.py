"""Traffic counts over time. Each width of bucket has a ring of slots, so the store levels off."""

from collections.abc import Iterable, Mapping
from itertools import chain

import msgspec
from msgspec import Struct

from googlebotlike.store.base import Store

WIDTHS = (1, 15, 300, 3600, 86400)  # seconds
SLOTS = 400


class Bucket(Struct, omit_defaults=True):
    first: int  # the first and last second with any traffic
    last: int
    requests: int = 0
    received: int = 0  # bytes of bodies as sent, before decompression
    answers: int = 0
    seconds: float = 0.0  # that those answers took, in all
    cached: int = 0  # answers from the cache, for which no request was sent
    statuses: dict[str, int] = {}  # "0" for no answer
    types: dict[str, int] = {}
    purposes: dict[str, int] = {}
    peak: int = 0  # the most requests in one second

    @property
    def least_peak(self) -> int:
        """Also for a bucket that was stored without its peak."""
        return max(self.peak, -(-self.requests // (self.last - self.first + 1)))

    def add(self, other: "Bucket") -> None:
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        self.requests += other.requests
        self.peak = max(self.peak, other.least_peak)
        self.received += other.received
        self.answers += other.answers
        self.seconds += other.seconds
        self.cached += other.cached
        for ours, theirs in (
            (self.statuses, other.statuses),
            (self.types, other.types),
            (self.purposes, other.purposes),
        ):
            for name, count in theirs.items():
                ours[name] = ours.get(name, 0) + count


def traffic_space(crawler: str) -> str:
    """Not among the crawler's own spaces, which a project's spider clears for each pass."""
    return f"traffic of {crawler}"


def total(buckets: Iterable[Bucket]) -> Bucket | None:
    whole = None
    for bucket in buckets:
        whole = whole or Bucket(bucket.first, bucket.last)
        whole.add(bucket)
    return whole


def save(store: Store, crawler: str, seconds: Iterable[Bucket]) -> None:
    """Add buckets of one second each to those of every width."""
    slots: dict[str, tuple[int, list[Bucket]]] = {}
    for bucket in seconds:
        for width in WIDTHS:
            slots.setdefault(_key(width, bucket.first // width), (width, []))[1].append(bucket)

    def merge(found: Mapping[str, bytes], now: float) -> dict[str, bytes]:
        merged: dict[str, bytes] = {}
        # Several processes may have sent requests in one second.
        busiest: dict[int, int] = {}
        for key, (width, fresh) in sorted(slots.items(), key=lambda slot: slot[1][0]):
            stored = [msgspec.json.decode(found[key], type=Bucket)] if key in found else []
            turn = max(bucket.first for bucket in chain(stored, fresh)) // width
            current = (bucket for bucket in chain(stored, fresh) if bucket.first // width == turn)
            whole = total(current)
            assert whole
            if width == 1:
                busiest[whole.first] = whole.requests
            whole.peak = max(whole.peak, *(busiest.get(bucket.first, 0) for bucket in fresh))
            merged[key] = msgspec.json.encode(whole)
        return merged

    store.update(traffic_space(crawler), list(slots), merge)


def load(store: Store, crawler: str, width: int) -> list[Bucket]:
    """The buckets of one width. Slots that the ring passed by in a quiet time hold older ones."""
    found = store.get(traffic_space(crawler), [_key(width, slot) for slot in range(SLOTS)])
    return [msgspec.json.decode(value, type=Bucket) for value in found.values()]


def _key(width: int, turn: int) -> str:
    return f"{width} {turn % SLOTS}"
