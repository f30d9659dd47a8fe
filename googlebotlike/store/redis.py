"""The store for several machines. Its operations are in redis.lua."""

import secrets
import struct
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import msgspec

from googlebotlike.errors import StoreError
from googlebotlike.store.base import (
    Batch,
    Change,
    Heartbeat,
    LeaseLost,
    RecordName,
    Ref,
    Store,
    Want,
    encode_patch,
)
from googlebotlike.store.records import Entry, Lane
from googlebotlike.store.redis_connection import make_connection
from googlebotlike.store.redis_keepalive import KeepAlive
from googlebotlike.store.redis_link import RedisLink
from googlebotlike.store.redis_pages import by_host, entry_fields, pack_key, place_of, unpack_entry

WORKER_LIFE = 15.0  # seconds without a heartbeat, before a worker is taken for dead
SNAPSHOT_LIFE = 30.0  # seconds for which writers wait on a reader of a snapshot that has gone silent
_EVICTION_CHECK_INTERVAL = 2.0
_FRESH_READ = 0.25  # an update whose `now` is older than this is worked out again


class RedisStore(Store):
    def __init__(
        self, location: str, settings: Mapping[str, Any], *, create: bool, patience: Callable[[], float]
    ) -> None:
        self._link = link = RedisLink(make_connection(location, settings))
        link.open(create=create)
        link.patience, link.on_lost_writes = patience, self._end_own_workers
        self._call = link.call
        self._another_link = lambda: RedisLink(make_connection(location, settings), link.store_id)
        self._keepalives: dict[tuple[str, str], KeepAlive] = {}
        self._checked_at = time.monotonic()

    def now(self) -> float:
        return float(self._call("now"))

    def close(self) -> None:
        self._link.patience = lambda: 0.0
        with suppress(StoreError):
            self._end_own_workers()
            self._call("close")
        self._link.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Redis keeps no old versions, so writers wait."""
        self._call("hold_writers", SNAPSHOT_LIFE)
        try:
            yield
        finally:
            undisturbed = self._call("release_writers")
        if not undisturbed:
            raise StoreError(f"The store in {self._link.name} was written to while it was read. Try again.")

    def spaces(self) -> list[str]:
        return sorted(_texts(self._call("spaces")))

    def get(self, space: str, keys: Sequence[str]) -> dict[str, bytes]:
        return _present(keys, self._call("get", space, [*map(place_of, keys)])[1]) if keys else {}

    def scan(self, space: str) -> Iterator[tuple[str, bytes]]:
        for shard, field, value in self._walk(space, "shards", "records"):
            yield shard + field.decode(), value

    def update(self, space: str, keys: Sequence[str], change: Change) -> None:
        places, allowance = [*map(place_of, keys)], _FRESH_READ
        current = self._call("get", space, places)
        while current:
            now, values = current
            changed = change(_present(keys, values), float(now))
            records = _records(((space, key), value) for key, value in changed.items())
            current = records and self._call("swap", space, places, values, now + allowance, records)
            allowance *= 2

    def crawlers(self) -> list[str]:
        return sorted(name.decode() for name in self._call("crawlers"))

    def forget(self, crawler: str) -> None:
        self._call("forget", crawler, max(Lane).value)

    def join(self, crawler: str, status: str) -> tuple[str, int]:
        worker = secrets.token_hex(8)
        others = self._call("join", crawler, worker, status, WORKER_LIFE)
        self._keepalives[crawler, worker] = KeepAlive(self._another_link, crawler, worker, WORKER_LIFE)
        return worker, others

    def leave(self, crawler: str, worker: str) -> None:
        if keepalive := self._keepalives.pop((crawler, worker), None):
            keepalive.stop()
        self._call("leave", crawler, worker)

    def heartbeat(self, crawler: str, worker: str, status: str, until: float) -> Heartbeat:
        if time.monotonic() - self._checked_at > _EVICTION_CHECK_INTERVAL:
            self._link.refuse_eviction()
            self._checked_at = time.monotonic()
        due, next_wake, holders, workers = self._as_worker(
            "heartbeat", crawler, worker, status, until, WORKER_LIFE
        )
        return Heartbeat(
            _texts(due),
            float(next_wake) if next_wake else None,
            dict(_pairs(_texts(holders))),
            dict(_pairs(_texts(workers))),
        )

    def lease(self, crawler: str, worker: str, hosts: Sequence[str]) -> list[str]:
        return _texts(self._as_worker("lease", crawler, worker, [*dict.fromkeys(hosts)]))

    def commit(self, crawler: str, worker: str | None, batch: Batch) -> None:
        releases = [(host, False if wake is None else wake) for host, wake in batch.releases.items()]
        woken = batch.woken_hosts
        edits = [
            *by_host("credit", ((ref, [credit]) for ref, credit in batch.credits.items())),
            *by_host("offer", ((ref, entry_fields(entry)) for ref, entry in batch.offers.items())),
            *by_host("move", ((ref, [lane.value, rank]) for ref, (lane, rank) in batch.moves.items())),
            *by_host("put", ((ref, entry_fields(entry)) for ref, entry in batch.puts.items())),
            *by_host("patch", ((ref, [encode_patch(fields)]) for ref, fields in batch.patches.items())),
            *by_host("remove", ((ref, []) for ref in batch.removals)),
        ]
        records = _records(batch.records.items())
        changes = [
            (record[0], *place_of(record[1])) if record else item
            for item, record in batch.changes_with_records(crawler)
        ]
        self._as_worker("commit", crawler, worker or False, releases, [*woken], edits, records, changes)

    def weigh(self, crawler: str, weights: Mapping[Ref, float]) -> None:
        self._call("edit", crawler, by_host("weigh", ((ref, [weight]) for ref, weight in weights.items())))

    def hosts(self, crawler: str) -> list[str]:
        return [*{host for hosts in self._members(crawler, "hosts") for host in hosts}]

    def peek(self, crawler: str, wants: Sequence[Want]) -> list[list[Entry]]:
        asked = [(host, lane.value, limit, max(0, offset)) for host, lane, limit, offset in wants]
        heads = self._call("peek", crawler, asked) if asked else []
        return [
            [self._entry(want.host, *page) for page in head] for want, head in zip(wants, heads, strict=True)
        ]

    def count(self, crawler: str, hosts: Sequence[str], lane: Lane) -> list[int]:
        return list(self._call("count", crawler, hosts, lane.value))

    def find(self, crawler: str, refs: Sequence[Ref]) -> dict[Ref, Entry]:
        packed = [(host, pack_key(key)) for host, key in refs]
        found = zip(refs, packed, self._call("find", crawler, packed), strict=True)
        return {ref: self._entry(*place, stored) for ref, place, stored in found if stored}

    def entries(self, crawler: str) -> Iterator[Entry]:
        for page in self._walk(crawler, "hosts", "pages"):
            yield self._entry(*page)

    def changes_with_records(
        self, crawler: str, since: int
    ) -> Iterator[tuple[int, bytes, RecordName | None]]:
        while found := self._call("changes", crawler, max(0, since)):
            for since, item, *record in found:
                yield since, item, (record[0].decode(), b"".join(record[1:]).decode()) if record else None

    def change_range(self, crawler: str) -> tuple[int, int]:
        expired, last = self._call("change_range", crawler)
        return expired, last

    def start_changes(self, crawler: str, after: int) -> None:
        self._call("start_changes", crawler, str(after))

    def expire_changes(self, crawler: str, before: float) -> None:
        while self._call("expire_changes", crawler, before):
            pass

    def _as_worker(self, operation: str, *arguments: Any) -> Any:
        reply = self._call(operation, *arguments)
        if reply is False:
            raise LeaseLost
        return reply

    def _end_own_workers(self) -> None:
        """Also when Redis has lost writes: a worker that joins again forgets what it thought was stored."""
        keepalives, self._keepalives = self._keepalives, {}
        for keepalive in keepalives.values():
            keepalive.stop()
        for crawler, worker in keepalives:
            self._call("leave", crawler, worker)

    def _members(self, owner: str, index: str) -> Iterator[list[str]]:
        cursor = None
        while cursor != b"0":
            cursor, members = self._call("members", owner, index, cursor or 0)
            yield _texts(members)

    def _walk(self, owner: str, index: str, part: str) -> Iterator[tuple[str, bytes, bytes]]:
        """The host, field and value of everything in the hashes of the hosts that an index lists."""
        for hosts in self._members(owner, index):
            cursor = b"0"
            while hosts:
                finished, cursor, found = self._call("walk", owner, part, hosts, cursor)
                del hosts[:finished]
                for host, flat in found:
                    yield from ((host.decode(), field, value) for field, value in _pairs(flat))

    def _entry(self, host: str, key: bytes, stored: bytes) -> Entry:
        try:
            return unpack_entry(host, key, stored)
        except (msgspec.DecodeError, struct.error, IndexError, TypeError):
            raise StoreError(f"The store in {self._link.name} is damaged. Restore a copy.") from None


def _records(records: Iterable[tuple[tuple[str, str], bytes | None]]) -> list[Any]:
    return [(space, *place_of(key), False if value is None else value) for (space, key), value in records]


def _present(keys: Sequence[str], values: Sequence[Any]) -> dict[str, bytes]:
    return {key: value for key, value in zip(keys, values, strict=True) if value is not False}


def _texts(items: Iterable[bytes]) -> list[str]:
    return [item.decode() for item in items]


def _pairs(flat: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    return zip(flat[::2], flat[1::2], strict=True)
