"""Copies and bodies in the store, under a size limit. What was used longest ago goes first.

Each write lists the slots that it touched in a numbered batch, and stamps them with that number.
Eviction goes through the oldest batch, and removes the slots that still bear its stamp.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from googlebotlike.policy.cache import CacheRequest, Copy
from googlebotlike.store.base import Store
from googlebotlike.zstandard import zstd

SPACE = "cache"
USAGE = "ledger"
ROW_OVERHEAD = 150  # about what a store spends on a record besides its value
TIME_STEP, TIMES_KEPT = 600.0, 24
MOST_BATCHES_EVICTED = 20  # in one go, so that a lowered limit does not stall the crawl


class Usage(Struct):
    oldest: int = 0
    next: int = 0
    size: int = 0
    times: list[tuple[int, float]] = []  # the batches before this number were written by this time


class Slot(Struct, array_like=True):
    """A page's copies. One without any stands for a body, or for a host that has pages here."""

    stamp: int = 0
    size: int = 0
    copies: list[Copy] = []


class CacheWrite(NamedTuple):
    ask: CacheRequest
    revise: Callable[[list[Copy]], list[Copy]]
    body: str = ""  # the digest of a body that comes with it
    packed: bytes = b""


_SLOT = msgspec.json.Decoder(Slot)
_encode = msgspec.json.encode


def read_copies(store: Store, asks: Sequence[CacheRequest]) -> tuple[dict[str, list[Copy]], set[str]]:
    """The copies by key, and the hosts of which nothing at all is stored."""
    hosts = {ask.host for ask in asks}
    found = store.get(SPACE, [*{ask.key for ask in asks}, *map(_host_key, hosts)])
    copies = {ask.key: _SLOT.decode(found[ask.key]).copies for ask in asks if ask.key in found}
    return copies, {host for host in hosts if _host_key(host) not in found}


def read_bodies(store: Store, digests: Iterable[str]) -> dict[str, bytes]:
    digests_by_key = {_content_key(_body_key(digest)): digest for digest in digests}
    found = store.get(SPACE, list(digests_by_key)) if digests_by_key else {}
    return {digests_by_key[key]: zstd.decompress(packed) for key, packed in found.items()}


def write(store: Store, edits: Sequence[CacheWrite], limit: int, unused_since: float = 0.0) -> None:
    """What has not been used since that time goes too, whatever the size."""
    pages = {edit.ask.key for edit in edits}
    hosts = {_host_key(edit.ask.host) for edit in edits}
    reused = [edit.ask for edit in edits if not edit.body]
    held = read_copies(store, reused)[0].values() if reused else ()
    bodies = {edit.body for edit in edits if edit.body} | {copy.body for copies in held for copy in copies}
    usage = Usage()

    def change(found: Mapping[str, bytes], now: float) -> dict[str, bytes | None]:
        nonlocal usage
        usage = _usage_in(found)
        earlier = [(stamp, at) for stamp, at in usage.times if at // TIME_STEP < now // TIME_STEP]
        usage.times = [*earlier[-TIMES_KEPT:], (usage.next + 1, now)]
        return _apply(edits, hosts, found, usage)

    store.update(SPACE, [USAGE, *pages, *hosts, *map(_body_key, bodies)], change)
    first_kept = max((stamp for stamp, at in usage.times if at < unused_since), default=0)
    for _ in range(MOST_BATCHES_EVICTED):
        if usage.oldest < first_kept:
            usage = _evict(store, usage, 0)
        elif usage.size > limit and usage.oldest < usage.next:
            usage = _evict(store, usage, limit)


def _apply(
    edits: Sequence[CacheWrite], hosts: set[str], found: Mapping[str, bytes], usage: Usage
) -> dict[str, bytes | None]:
    slots = {key: _SLOT.decode(value) for key, value in found.items() if key != USAGE}
    usage.size -= sum(slot.size for slot in slots.values())
    writes: dict[str, bytes | None] = {}
    touched: dict[str, None] = {}
    for ask, revise, body, packed in edits:
        copies = revise(slots.pop(ask.key).copies if ask.key in slots else [])
        if not copies:
            writes[ask.key] = None
            continue
        slots[ask.key], touched[ask.key] = Slot(0, len(_encode(copies)) + ROW_OVERHEAD, copies), None
        for copy in copies:
            key = _body_key(copy.body)
            if copy.body == body and key not in slots:
                slots[key], writes[_content_key(key)] = Slot(0, len(packed) + 2 * ROW_OVERHEAD), packed
            touched[key] = None
    # Hosts come last, so that each outlasts its pages.
    slots |= {key: Slot(0, ROW_OVERHEAD) for key in hosts}
    keys = [key for key in (*touched, *hosts) if key in slots]
    for key in keys:
        slots[key].stamp = usage.next
        writes[key] = _encode(slots[key])
    writes[_batch_key(usage.next)] = batch = _encode(keys)
    usage.next += 1
    usage.size += sum(slot.size for slot in slots.values()) + len(batch) + ROW_OVERHEAD
    return writes | {USAGE: _encode(usage)}


def _evict(store: Store, usage: Usage, limit: int) -> Usage:
    stamp, batch_key = usage.oldest, _batch_key(usage.oldest)
    batch = store.get(SPACE, [batch_key]).get(batch_key)
    keys = msgspec.json.decode(batch or b"[]", type=list[str])

    def change(found: Mapping[str, bytes], now: float) -> dict[str, bytes | None]:
        nonlocal usage
        usage = _usage_in(found)
        if batch is None or found.get(batch_key) != batch:
            return {}  # another process was quicker
        writes: dict[str, bytes | None] = {}
        left = []
        for key in keys:
            if usage.size <= limit:
                left.append(key)
            elif key in found and (slot := _SLOT.decode(found[key])).stamp == stamp:
                usage.size -= slot.size
                writes[key] = writes[_content_key(key)] = None
        writes[batch_key] = rest = _encode(left) if left else None
        usage.size -= len(batch) - len(rest) if rest else len(batch) + ROW_OVERHEAD
        usage.oldest += not left
        return writes | {USAGE: _encode(usage)}

    store.update(SPACE, [USAGE, batch_key, *keys], change)
    return usage


def _usage_in(found: Mapping[str, bytes]) -> Usage:
    return msgspec.json.decode(found.get(USAGE, b"{}"), type=Usage)


def _host_key(host: str) -> str:
    return f"host {host}"


def _body_key(digest: str) -> str:
    return f"body {digest}"


def _content_key(body_key: str) -> str:
    return f"{body_key}+"


def _batch_key(number: int) -> str:
    return f"batch {number}"
