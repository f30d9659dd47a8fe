"""Carries a visit through Scrapy's middlewares, handler, callback and pipelines in one task.

Scrapy's engine spends several tasks and Deferreds on each request, to allow for delays and
spider middlewares. A visit needs neither: the gate has paced it, and it yields only items.
"""

import asyncio
from collections.abc import Callable
from inspect import iscoroutine
from typing import Any
from weakref import WeakValueDictionary

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError
from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.python.failure import Failure

from googlebotlike.crawl.listeners import is_familiar
from googlebotlike.crawl.scrapy_internals import EngineHooks
from googlebotlike.crawl.session import Session
from googlebotlike.site.defaults import BriefLogFormatter

# Only Scrapy's own downloader carries these out in full.
_NEED_THE_ENGINE = ("DOWNLOAD_DELAY", "CONCURRENT_REQUESTS_PER_IP")
_SWITCHED_TO_THE_ENGINE = ("AUTOTHROTTLE_ENABLED", "DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS")


def goes_unnoticed(crawler: Crawler) -> bool:
    """Whether the crawl has no part or setting that would miss the engine's own way."""
    downloader, scraper, settings = crawler.engine.downloader, crawler.engine.scraper, crawler.settings
    managers = (downloader.middleware, scraper.itemproc, crawler.extensions)
    parts = [part for manager in managers for part in getattr(manager, "middlewares", ())]
    return (
        all(map(is_familiar, (downloader, *managers, *parts)))
        and isinstance(crawler.logformatter, BriefLogFormatter)
        and not scraper.spidermw.middlewares
        and not settings.getdict("DOWNLOAD_SLOTS")
        and not any(map(settings.getfloat, _NEED_THE_ENGINE))
        and not any(map(settings.getbool, _SWITCHED_TO_THE_ENGINE))
    )


class Courier:
    def __init__(self, session: Session, hooks: EngineHooks) -> None:
        self._session, self._hooks, self._engine = session, hooks, session.crawler.engine
        self._tell, self._downloader = session.listeners.tell, self._engine.downloader
        self._before = self._methods("process_request")
        self._after = self._methods("process_response")[::-1]
        self._on_error = self._methods("process_exception")[::-1]
        self._most_bytes = session.crawler.settings.getint("RESPONSE_MAX_ACTIVE_SIZE")
        self._held: dict[Request, int] = {}  # the size of each answer that is not yet done with
        self._held_bytes = 0
        self._transfers: set[asyncio.Task[Any] | None] = set()
        self._slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        session.on_drop = self._cancel_transfers

    def _methods(self, name: str) -> list[Callable[..., Any]]:
        return [getattr(it, name) for it in self._downloader.middleware.middlewares if hasattr(it, name)]

    @property
    def is_full(self) -> bool:
        return 0 < self._most_bytes <= self._held_bytes or self._engine.needs_backout()

    def take(self, request: Request) -> None:
        self._hooks.begin(request)
        self._downloader.active.add(request)
        self._session.spawn(self._carry(request))

    async def _carry(self, request: Request) -> None:
        try:
            result = await self._outcome(request)
            if isinstance(result, Response):
                await self._scrape(request, result)
            elif isinstance(result, Request):
                self._engine.crawl(result)
            elif not (self._session.gate.shut and isinstance(result.value, DownloadCancelledError)):
                await maybe_deferred_to_future(self._engine.scraper.enqueue_scrape(result, request))
        finally:
            self._held_bytes -= self._held.pop(request, 0)
            self._hooks.end(request)

    async def _outcome(self, request: Request) -> Request | Response | Failure:
        """Scrapy clears the frames of a Failure, so it must be made in one that is over by then."""
        try:
            return await self._download(request)
        except Exception:
            return Failure()  # type: ignore[no-untyped-call]
        finally:
            self._downloader.active.remove(request)

    async def _download(self, request: Request) -> Request | Response:
        try:
            result = await _first_answer(self._before, request) or await self._transfer(request)
        except Exception as error:
            if not (result := await _first_answer(self._on_error, request, error)):
                raise
        counted = None
        for method in self._after:
            if isinstance(result, Request):
                break
            if result is not counted:
                counted, size = result, len(result.body)
                self._held_bytes += size - self._held.get(request, 0)
                self._held[request] = size
            if iscoroutine(result := method(request, result)):
                result = await result
        return result

    async def _transfer(self, request: Request) -> Response:
        if self._session.gate.shut:
            raise DownloadCancelledError("The crawl is stopping")
        task = asyncio.current_task()
        # The gate counts connections to each port, and CONCURRENT_REQUESTS_PER_DOMAIN is for all of them.
        name = request.meta["download_slot"] = self._downloader.get_slot_key(request)
        slot = self._slots.get(name) or self._slots.setdefault(
            name, asyncio.Semaphore(self._downloader.domain_concurrency)
        )
        self._tell(signals.request_reached_downloader, request=request)
        self._transfers.add(task)
        try:
            async with slot:
                response = await self._downloader.handlers.download_request_async(request)
        except asyncio.CancelledError:
            if task and self._session.gate.shut and not task.uncancel():
                raise DownloadCancelledError("The crawl is stopping") from None
            raise
        else:
            self._tell(signals.response_downloaded, response=response, request=request)
            return response
        finally:
            self._transfers.discard(task)
            self._tell(signals.request_left_downloader, request=request)

    def _cancel_transfers(self) -> None:
        while self._transfers:
            if task := self._transfers.pop():
                task.cancel()

    async def _scrape(self, request: Request, response: Response) -> None:
        response.request = request
        self._tell(signals.response_received, response=response, request=request)
        assert request.callback
        try:
            for item in await request.callback(response):
                item = await self._engine.scraper.itemproc.process_item_async(item)
                await self._session.listeners.tell_async(signals.item_scraped, item=item, response=response)
        except Exception as error:
            self._hooks.report_spider_error(error, request, response)


async def _first_answer(methods: list[Callable[..., Any]], *arguments: Any) -> Any:
    for method in methods:
        if (result := method(*arguments)) and iscoroutine(result):
            result = await result
        if result:
            return result
    return None
