"""Work on the whole store that goes on beside a crawl: ranking pages, and expiring the change log."""

import asyncio
import logging

from googlebotlike.crawl.apart import run_apart
from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.session import Session
from googlebotlike.indexing.ranking import RANKED_PAGES, rank_pages
from googlebotlike.site.discovery import Discovery

logger = logging.getLogger("googlebotlike")

CHANGE_LOG_DAYS = 30
LOOK_INTERVAL = 15.0
QUICK_TO_RANK = 20_000  # pages; a larger graph is not ranked while the user waits for the run to end


class Upkeep:
    def __init__(self, session: Session, frontier: Frontier, discovery: Discovery) -> None:
        self._session, self._frontier, self._discovery = session, frontier, discovery
        self._pages = 0

    async def keep_up(self) -> None:
        session, crawler = self._session, self._frontier.crawler
        self._pages = await session.store.load(self._frontier.spaces.notes, RANKED_PAGES, int) or 0
        ranked_at = session.now()
        while True:
            await session.store.run(
                lambda store: store.expire_changes(crawler, store.now() - self._retention)
            )
            await asyncio.sleep(LOOK_INTERVAL)
            changes = self._discovery.graph_changes
            if changes > 20 + self._pages / 10 or (
                changes and session.now() > ranked_at + session.config.day
            ):
                await self._rank_apart()
                ranked_at = session.now()

    @property
    def _retention(self) -> float:
        config = self._session.config
        return CHANGE_LOG_DAYS * (config.day if config.continuous else 86400.0)

    async def _rank_apart(self) -> None:
        changes = self._discovery.graph_changes
        failed, pages, errors = await run_apart(
            self._session, "googlebotlike.indexing.ranking", self._frontier.crawler
        )
        if failed:
            logger.warning("Ranking failed, so pages keep their weights: %s", errors)
        else:
            self._pages = int(pages)
            self._discovery.graph_changes -= changes

    async def finish(self) -> None:
        changes = self._discovery.graph_changes
        if (
            changes > self._pages / 100
            and changes + self._pages < QUICK_TO_RANK
            and self._discovery.met < QUICK_TO_RANK
        ):
            await self._session.store.run(lambda store: rank_pages(store, self._frontier.crawler))
