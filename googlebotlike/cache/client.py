"""The event loop's side of the cache: reads in batches, and writes behind."""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from googlebotlike.cache import storage
from googlebotlike.cache.lookup import LookupResult, look_up
from googlebotlike.cache.pending import Fetched, Served
from googlebotlike.cache.single_flight import Claims, Peers
from googlebotlike.config import Config
from googlebotlike.errors import StoreError
from googlebotlike.policy.cache import CacheRequest
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.runtime.waiting import wait_at_most
from googlebotlike.store.base import Store
from googlebotlike.store.client import StoreClient

logger = logging.getLogger(__name__)

TICK = 0.25
QUICK_TICK = 0.02  # while others may be waiting for us
FLUSH_AT = 4 * 1024**2
MOST_UNWRITTEN = 64 * 1024**2
LARGEST_BODY = 16 * 1024**2
SIZE_IN_MEMORY = 64 * 1024**2
MOST_KEYS_NOTED = 100_000
_NOTHING = LookupResult()


class CacheClient:
    def __init__(
        self,
        config: Config,
        store: StoreClient,
        lifecycle: Lifecycle,
        crawler: str,
        under_way: Callable[[], set[str]],
        *,
        only_for_others: bool,
    ) -> None:
        """under_way gives the keys that are being looked up or fetched. With no crawler, the store is in memory.

        A crawler that keeps its own validators fills the cache `only_for_others`. While the store has
        no others, it keeps only what one that came now could use without asking the server.
        """
        self._store, self._lifecycle, self._under_way = store, lifecycle, under_way
        self._limit = config.cache_size if crawler else min(config.cache_size, SIZE_IN_MEMORY)
        self._crawler, self._life = crawler, config.cache_ttl if only_for_others else 0.0
        self._claims = Claims(crawler, reuses=config.cache_ttl > 0)
        self._peers: Peers | None = None
        self._asking: list[tuple[CacheRequest, asyncio.Future[LookupResult]]] = []
        self._reader: asyncio.Task[None] | None = None
        self._notes: list[Fetched | Served] = []
        self._noted_bytes = 0
        self._unwritten: set[str] = set()
        # Of a host that was new to the cache, a lone crawler can find only what it has put there.
        self._new_hosts: set[str] = set()
        self._noted_keys: set[str] = set()
        self._syncing, self._hurry = asyncio.Lock(), asyncio.Event()
        self._ticker = lifecycle.spawn(self._keep_syncing())

    async def find(self, ask: CacheRequest) -> LookupResult:
        if ask.host in self._new_hosts and ask.key not in self._noted_keys:
            return _NOTHING
        while self._peers is None or ask.key in self._unwritten:
            async with self._syncing:
                if self._peers is None or ask.key in self._unwritten:
                    await self._sync()
        found: asyncio.Future[LookupResult] = asyncio.get_running_loop().create_future()
        self._asking.append((ask, found))
        self._reader = self._reader or asyncio.create_task(self._read_all())
        return await found

    def has_room_for(self, body: bytes) -> bool:
        return len(body) <= min(LARGEST_BODY, self._limit // 2) and self._noted_bytes < MOST_UNWRITTEN

    def note(self, note: Fetched | Served, size: int = 0) -> None:
        self._notes.append(note)
        self._noted_bytes += size
        self._unwritten.add(note.ask.key)
        if len(self._noted_keys) >= MOST_KEYS_NOTED:
            self._new_hosts.clear()
            self._noted_keys = set(self._unwritten)
        self._noted_keys.add(note.ask.key)
        if self._noted_bytes > FLUSH_AT or (self._peers and self._peers.needs_claims):
            self._hurry.set()

    async def close(self) -> None:
        async with self._syncing:
            self._ticker.cancel()
            try:
                if not self._lifecycle.failure:
                    await self._sync()
                    await self._store.run(self._claims.leave)
            except StoreError as error:
                self._lifecycle.fail(error)

    async def _read_all(self) -> None:
        while self._asking:
            asking, self._asking = self._asking, []
            try:
                findings = await self._read([ask for ask, _ in asking])
            except Exception as error:
                self._lifecycle.fail(error)
                findings = [_NOTHING] * len(asking)
            for (_, waiter), finding in zip(asking, findings, strict=True):
                if not waiter.done():
                    waiter.set_result(finding)
        self._reader = None

    async def _read(self, asks: list[CacheRequest]) -> list[LookupResult]:
        peers = self._peers
        assert peers
        claims = self._claims if peers.needs_claims and peers.ready else None
        trip = partial(look_up, asks=asks, claims=claims, now=self._store.now())
        findings = await self._store.run(trip)
        if not peers.ready:
            return [finding._replace(must_wait=not finding.is_hit) for finding in findings]
        if self._peers and not self._peers.present:
            self._new_hosts.update(ask.host for ask, new in zip(asks, findings, strict=True) if new.new_host)
        return findings

    async def _keep_syncing(self) -> None:
        while True:
            await asyncio.sleep(QUICK_TICK)
            await wait_at_most(self._hurry, TICK)
            self._hurry.clear()
            async with self._syncing:
                await self._sync()

    async def _sync(self) -> None:
        notes, self._notes, self._noted_bytes = self._notes, [], 0
        # Compressing on the store's thread would hold up the frontier and the throttle.
        edits = await asyncio.to_thread(lambda: [note.edit() for note in notes]) if notes else []
        claiming = bool(self._peers and self._peers.needs_claims)
        held = self._under_way() | self._noted_since()
        now = self._store.now()

        def sync(store: Store) -> Peers:
            if edits:
                expires = self._life and store.crawlers() == [self._crawler]
                storage.write(store, edits, self._limit, now - self._life if expires else 0.0)
            self._claims.hold_only(store, held if claiming else set())
            return self._claims.heartbeat(store, now, claiming=claiming)

        self._peers = peers = await self._store.run(sync)
        if peers.needs_claims != claiming:
            logger.debug("Pages are %s claimed against other crawlers", "no longer" if claiming else "now")
        self._unwritten = self._noted_since()
        if peers.present:
            self._new_hosts.clear()
        if peers.needs_claims != claiming or not peers.ready:
            self._hurry.set()

    def _noted_since(self) -> set[str]:
        return {note.ask.key for note in self._notes}
