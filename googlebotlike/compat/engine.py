"""What we need from Scrapy's engine, and it has no public name for."""

from collections.abc import Callable
from typing import Any

import scrapy
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future

from googlebotlike.errors import UserError


class _ReportingSet(set[Request]):
    def __init__(self, on_remove: Callable[[Request], None]) -> None:
        self._on_remove = on_remove

    def remove(self, request: Request) -> None:
        try:
            self._on_remove(request)
        finally:
            super().remove(request)  # or the engine would wait for it for ever


def report_finished_requests(crawler: Crawler, on_finished: Callable[[Request], None]) -> None:
    """For an engine that is opening its spider. A request is finished once its items' pipelines are."""
    slot: Any = getattr(crawler.engine, "_slot", None)
    for owner, name in ((slot, "inprogress"), (slot, "nextcall"), (crawler.engine, "_stop_mode")):
        if not hasattr(owner, name):
            raise UserError(
                f"googlebotlike needs Scrapy 2.20, and Scrapy {scrapy.__version__} has no engine attribute {name}."
            )
    slot.inprogress = _ReportingSet(on_finished)


def wake_engine(crawler: Crawler) -> None:
    """Left alone, the engine asks the scheduler again only every 5 seconds."""
    if (slot := crawler.engine._slot) and not slot.closing:
        slot.nextcall.schedule()


def is_dropping_downloads(crawler: Crawler) -> bool:
    return crawler.engine._stop_mode == "fast"


def is_downloading(crawler: Crawler, request: Request) -> bool:
    """Whether the request is in the downloader or its middlewares."""
    return request in crawler.engine.downloader.active


async def process_item(crawler: Crawler, item: Any, response: Response) -> None:
    """Send an item through the pipelines and feeds, as if a callback had yielded it."""
    await crawler.engine.scraper.start_itemproc_async(item, response=response)


async def scrape(crawler: Crawler, response: Response, request: Request) -> None:
    """Give a response to its callback, as if it had just been downloaded."""
    await maybe_deferred_to_future(crawler.engine.scraper.enqueue_scrape(response, request))
