"""Delivery at least once: a result stays marked in the store until the feeds that hold it are safe."""

import asyncio
from collections.abc import Callable, Collection

from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.session import Session
from googlebotlike.frontier.feeds import Feeds
from googlebotlike.store.base import Batch, Store
from googlebotlike.store.records import split_name

CHECKPOINT_INTERVAL = 0.5


class Delivery:
    def __init__(self, session: Session, frontier: Frontier, feeds: Feeds) -> None:
        self._session, self._frontier, self._feeds = session, frontier, feeds
        self._space = frontier.spaces.undelivered
        # What to write once the feeds are safe: for items in their buffers, and for those being synced.
        self._written = Batch()
        self._securing = Batch()

    def expect(self, name: str) -> None:
        """Mark a page, in the batch that holds its result."""
        self._frontier.batch.records[self._space, name] = self._frontier.worker.encode()
        for waiting in (self._written, self._securing):
            waiting.records.pop((self._space, name), None)

    def handed_over(self, name: str, *, then_remove: bool = False) -> None:
        """The page's items have been through the pipelines and into the feeds' buffers."""
        self.once_safe(self._space, name, None)
        if then_remove:
            self._written.removals.append(split_name(name))

    def once_safe(self, space: str, key: str, value: bytes | None) -> None:
        """Write a record when all that the feeds have been given so far is safe."""
        self._written.records[space, key] = value

    async def keep_confirming(self) -> None:
        while True:
            await asyncio.sleep(CHECKPOINT_INTERVAL)
            if self._written and self._feeds.safe_before_close:
                self._securing, self._written = self._written, Batch()
                await self._feeds.secure()
                self._confirm(self._securing)

    def confirm_all(self) -> None:
        self._confirm(self._securing)
        self._confirm(self._written)

    def _confirm(self, safe: Batch) -> None:
        if not self._session.failure:
            self._frontier.batch.records |= safe.records
            self._frontier.batch.removals += safe.removals
        safe.records, safe.removals = {}, []

    async def orphans(self, live_workers: Collection[str], in_scope: Callable[[str], bool]) -> list[str]:
        """The pages whose worker ended before its feeds were safe."""

        def scan(store: Store) -> list[str]:
            marks = store.scan(self._space)
            return [name for name, worker in marks if worker.decode() not in live_workers]

        return [name for name in await self._session.store.run(scan) if in_scope(split_name(name)[0])]
