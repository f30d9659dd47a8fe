"""Delivery at least once: a result stays marked in the store until the feeds that hold it are safe."""

import asyncio
from collections.abc import Callable, Collection

from googlebotlike.crawl.feeds import Feeds
from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.session import Session
from googlebotlike.store.base import Store
from googlebotlike.store.records import split_name

CHECKPOINT_INTERVAL = 0.5


class Delivery:
    def __init__(self, session: Session, frontier: Frontier, feeds: Feeds) -> None:
        self._session, self._frontier, self._feeds = session, frontier, feeds
        self._space = frontier.spaces.undelivered
        self._written: dict[str, bool] = {}
        self._securing: dict[str, bool] = {}

    def expect(self, name: str) -> None:
        """Mark a page, in the batch that holds its result."""
        self._frontier.batch.records[self._space, name] = self._frontier.worker.encode()
        self._written.pop(name, None)
        self._securing.pop(name, None)

    def handed_over(self, name: str, *, then_remove: bool = False) -> None:
        """The page's items have been through the pipelines and into the feeds' buffers."""
        self._written[name] = then_remove

    async def keep_confirming(self) -> None:
        while True:
            await asyncio.sleep(CHECKPOINT_INTERVAL)
            if self._written and self._feeds.safe_before_close:
                self._securing |= self._written
                self._written = {}
                await self._feeds.secure()
                self._confirm(self._securing)

    def confirm_all(self) -> None:
        self._confirm(self._securing)
        self._confirm(self._written)

    def _confirm(self, pages: dict[str, bool]) -> None:
        if not self._session.failure:
            batch = self._frontier.batch
            for name, remove in pages.items():
                batch.records[self._space, name] = None
                if remove:
                    batch.removals.append(split_name(name))
        pages.clear()

    async def orphans(self, live_workers: Collection[str], in_scope: Callable[[str], bool]) -> list[str]:
        """The pages whose worker ended before its feeds were safe."""

        def scan(store: Store) -> list[str]:
            marks = store.scan(self._space)
            return [name for name, worker in marks if worker.decode() not in live_workers]

        return [name for name in await self._session.store.run(scan) if in_scope(split_name(name)[0])]
