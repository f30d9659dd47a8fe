"""Drops a spider's duplicate requests as it yields them, before Scrapy spends time on each."""

from collections.abc import AsyncIterator
from functools import cached_property
from typing import Any

from pydispatch.dispatcher import getAllReceivers, liveReceivers
from scrapy import signals
from scrapy.http import Response

from .base import SessionMiddleware


class KnownLinksMiddleware(SessionMiddleware):
    """A spider middleware. On a typical site nine requests in ten are duplicates."""

    @cached_property
    def _goes_unnoticed(self) -> bool:
        """It stands aside wherever the project's own code could have seen or changed such a request."""
        crawler = self.session.crawler
        listeners = [
            listener
            for signal in (signals.request_scheduled, signals.request_dropped)
            for listener in liveReceivers(getAllReceivers(crawler, signal))
        ]
        parts = (*crawler.engine.scraper.spidermw.middlewares, *listeners, crawler.request_fingerprinter)
        stock = all(part is self or part.__module__.startswith("scrapy.") for part in parts)
        return stock and not crawler.settings.getlist("STICKY_META_KEYS")

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        assert self.session.scheduler
        is_known = self.session.scheduler.requests.is_known if self._goes_unnoticed else lambda output: False
        dropped = 0
        try:
            async for output in result:
                if is_known(output):
                    dropped += 1
                else:
                    yield output
        finally:
            if dropped:
                self.session.crawler.stats.inc_value("dupefilter/filtered", dropped)
