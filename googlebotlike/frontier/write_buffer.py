"""Writes that wait for the next commit, and reads that see them.

Whatever is written between two awaits lands in one commit.
"""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import structs

from googlebotlike.store.base import Batch, Ref
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import Entry, Lane


@dataclass(eq=False, slots=True)
class _Pending:
    batch: Batch = field(default_factory=Batch)
    over: asyncio.Event = field(default_factory=asyncio.Event)
    lost: bool = False
    later: "_Pending | None" = None


class WriteBuffer:
    def __init__(self, store: StoreClient, crawler: str) -> None:
        self._store, self._crawler = store, crawler
        self._open = self._oldest = _Pending()  # they differ while a commit is on its way

    def __bool__(self) -> bool:
        return bool(self._open.batch)

    @property
    def hosts_with_work(self) -> set[str]:
        """Those for which the open batch may hold a URL to fetch."""
        batch = self._open.batch
        return {host for host, _ in (*batch.offers, *batch.moves, *batch.puts)}

    def offer(self, entry: Entry) -> None:
        self._open.batch.offers.setdefault(entry.ref, entry)

    def credit(self, ref: Ref, weight: float) -> None:
        batch = self._open.batch
        batch.credits[ref] = batch.credits.get(ref, 0.0) + weight
        # The store applies credits before offers, of which only one finds a page to act on.
        if offered := batch.offers.get(ref):
            offered.weight += weight
            offered.rank -= weight * (offered.lane is Lane.DISCOVERY)

    def put(self, entry: Entry) -> None:
        batch, ref = self._open.batch, entry.ref
        batch.moves.pop(ref, None)
        batch.patches.pop(ref, None)
        batch.puts[ref] = _copy(entry)  # so that no later edit is committed by halves

    def move(self, ref: Ref, lane: Lane, rank: float) -> None:
        batch = self._open.batch
        if put := batch.puts.get(ref):
            put.lane, put.rank = lane, rank
        else:
            batch.moves[ref] = (lane, rank)

    def patch(self, ref: Ref, fields: dict[str, Any]) -> None:
        self._open.batch.patches.setdefault(ref, {}).update(fields)

    def remove(self, ref: Ref) -> None:
        self._open.batch.removals.append(ref)

    def write(self, space: str, key: str, value: bytes | None) -> None:
        self._open.batch.records[space, key] = value

    def log_change(self, change: bytes) -> None:
        self._open.batch.changes.append(change)

    def release(self, host: str, wake: float | None) -> None:
        self._open.batch.releases[host] = wake

    async def read(self, space: str, keys: Sequence[str]) -> dict[str, bytes]:
        """The records as they are at the moment it returns."""
        since = self._oldest
        found: dict[str, bytes | None] = dict(await self._store.get(space, keys))
        for batch in _batches(since):
            found |= {key: batch.records[space, key] for key in keys if (space, key) in batch.records}
        return {key: value for key, value in found.items() if value is not None}

    async def find(self, refs: Sequence[Ref]) -> dict[Ref, Entry]:
        """Copies of the pages as they are at the moment it returns, but for pending credits."""
        since = self._oldest
        found = await self._store.run(lambda store: store.find(self._crawler, refs))
        for batch in _batches(since):
            found = {ref: entry for ref in refs if (entry := _after(batch, ref, found.get(ref)))}
        return found

    def current(self, stored: Entry) -> Entry | None:
        """A page that was read along with the last commit, as it is now."""
        return _after(self._open.batch, stored.ref, stored)

    async def committed(self) -> bool:
        """Wait until all that has been written is in the store. False if it never will be."""
        pending = self._open if self._open.batch else self._oldest
        if pending.batch:
            await pending.over.wait()
        return not pending.lost

    def seal(self) -> Batch:
        """The batch to commit. `confirm` or `discard` must follow before the next."""
        self._oldest.later = self._open = _Pending()
        return self._oldest.batch

    def confirm(self) -> None:
        self._oldest.over.set()
        self._oldest = self._open

    def discard(self) -> None:
        """Drop all that is pending, but for new URLs, which anyone may add."""
        fresh = _Pending()
        for pending in (self._oldest, self._open):
            fresh.batch.offers |= pending.batch.offers
            pending.lost = True
            pending.over.set()
        self._open.later = fresh
        self._open = self._oldest = fresh


def _batches(pending: _Pending | None) -> Iterator[Batch]:
    while pending:
        if not pending.lost:
            yield pending.batch
        pending = pending.later


def _after(batch: Batch, ref: Ref, entry: Entry | None) -> Entry | None:
    if ref in batch.puts or (entry is None and ref in batch.offers):
        entry = _copy(batch.puts.get(ref) or batch.offers[ref])
    if entry is None or (batch.removals and ref in batch.removals):
        return None
    if ref in batch.moves and ref not in batch.puts:
        entry.lane, entry.rank = batch.moves[ref]
    if ref in batch.patches:
        entry.page = structs.replace(entry.page, **batch.patches[ref])
    return entry


def _copy(entry: Entry) -> Entry:
    return structs.replace(entry, page=structs.replace(entry.page))
