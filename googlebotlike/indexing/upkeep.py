"""Work on the whole store that goes on beside a crawl: ranking pages, and expiring the change log."""

import asyncio
import logging

from googlebotlike.config import Config
from googlebotlike.indexing.link_graph import LinkGraph
from googlebotlike.indexing.ranking import RANKED_PAGES, rank_pages
from googlebotlike.runtime.subprocesses import StoreWorker
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import Lane, Spaces

logger = logging.getLogger(__name__)

CHANGE_LOG_DAYS = 30
LOOK_INTERVAL = 15.0
QUICK_TO_RANK = 20_000  # pages; a larger graph is not ranked while the user waits for the run to end


class Upkeep:
    def __init__(
        self, config: Config, store: StoreClient, crawler: str, graph: LinkGraph, worker: StoreWorker
    ) -> None:
        self._config, self._store, self._crawler, self._graph, self._worker = (
            config,
            store,
            crawler,
            graph,
            worker,
        )
        self._pages = 0
        self._ranked = 0  # the changes of the graph that the last ranking knew of

    async def keep_up(self) -> None:
        config, crawler, now = self._config, self._crawler, self._store.now
        self._pages = await self._store.load(Spaces(crawler).notes, RANKED_PAGES, int) or 0
        retention, ranked_at = CHANGE_LOG_DAYS * (config.day if config.continuous else 86400.0), now()
        while True:
            await self._store.run(lambda store: store.expire_changes(crawler, store.now() - retention))
            await asyncio.sleep(LOOK_INTERVAL)
            changes = self._graph.changes - self._ranked
            if changes > 20 + self._pages / 10:
                await self._count_backlog()
            if changes > 20 + self._pages / 10 or (changes and now() > ranked_at + config.day):
                await self._rank()
                ranked_at = now()

    async def _count_backlog(self) -> None:
        """Ranking reads every URL, so a long queue that has not been ranked yet calls for as many changes."""
        crawler = self._crawler
        backlog = await self._store.run(
            lambda store: sum(store.count(crawler, store.hosts(crawler), Lane.DISCOVERY))
        )
        if backlog >= QUICK_TO_RANK:
            self._pages = max(self._pages, backlog)

    async def _rank(self) -> None:
        changes = self._graph.changes
        failed, pages, errors = await self._worker.run("googlebotlike.indexing.ranking", self._crawler)
        if failed:
            logger.warning("Ranking failed, so pages keep their weights: %s", errors)
        else:
            self._pages, self._ranked = int(pages), changes

    async def finish(self) -> None:
        changes = self._graph.changes - self._ranked
        if changes and self._pages < QUICK_TO_RANK:
            await self._count_backlog()
        if changes > self._pages / 100 and max(changes + self._pages, len(self._graph.seen)) < QUICK_TO_RANK:
            await self._store.run(lambda store: rank_pages(store, self._crawler))
