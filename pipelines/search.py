"""Keeps the search index close behind a long crawl, so that `search` has little to catch up on."""

import asyncio
import logging
from typing import Self, TypeVar

from scrapy.crawler import Crawler

from googlebotlike.crawl.apart import run_apart
from googlebotlike.crawl.session import Session

logger = logging.getLogger("googlebotlike")
Item = TypeVar("Item")


class SearchIndexPipeline:
    """The index follows the change log, in another process. Items only show that there is news."""

    interval = 30.0  # seconds of rest before each round

    def __init__(self, session: Session) -> None:
        self._session = session
        self._has_news = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Session.of(crawler))

    def open_spider(self) -> None:
        self._session.spawn(self._keep_warm())

    def process_item(self, item: Item) -> Item:
        self._has_news = True
        return item

    async def _keep_warm(self) -> None:
        session = self._session
        while True:
            await asyncio.sleep(self.interval)
            if self._has_news and session.scheduler is not None and session.scheduler.site:
                self._has_news = False
                crawler = session.scheduler.site.frontier.crawler
                failed, _, errors = await run_apart(session, "googlebotlike.search.follow", crawler)
                if failed:
                    logger.warning("The search index is left for `search` to bring up to date: %s", errors)
                    return
