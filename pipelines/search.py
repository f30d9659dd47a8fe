"""Keeps the search index close behind a long crawl, so that `search` has little to catch up on."""

import asyncio
import logging
from typing import Self, TypeVar

from scrapy.crawler import Crawler

from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.runtime.subprocesses import StoreWorker
from googlebotlike.scheduler import scheduler_of
from googlebotlike.services import Services

logger = logging.getLogger(__name__)
Item = TypeVar("Item")


class SearchIndexPipeline:
    """The index follows the change log, in another process. Items only show that there is news."""

    interval = 30.0  # seconds of rest before each round

    def __init__(self, crawler: Crawler, worker: StoreWorker, lifecycle: Lifecycle) -> None:
        self._crawler, self._worker, self._lifecycle = crawler, worker, lifecycle
        self._has_news = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        services = Services.of(crawler)
        return cls(crawler, services.store_worker, services.lifecycle)

    def open_spider(self) -> None:
        if scheduler := scheduler_of(self._crawler):
            self._lifecycle.spawn(self._keep_warm(scheduler.run.name))

    def process_item(self, item: Item) -> Item:
        self._has_news = True
        return item

    async def _keep_warm(self, crawler: str) -> None:
        while True:
            await asyncio.sleep(self.interval)
            if self._has_news:
                self._has_news = False
                failed, _, errors = await self._worker.run("googlebotlike.search.follow", crawler)
                if failed:
                    logger.warning("The search index is left for `search` to bring up to date: %s", errors)
                    return
