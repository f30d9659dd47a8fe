"""Downloads a request of our own without Scrapy's stats, signals and limits, or the project, taking it for the spider's."""

import asyncio
from collections.abc import Callable, Iterable
from copy import copy
from typing import Any

from pydispatch.dispatcher import getAllReceivers, liveReceivers
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcache import HttpCacheMiddleware
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.downloadermiddlewares.stats import DownloaderStats
from scrapy.exceptions import DownloadCancelledError
from scrapy.http import Response
from scrapy.signalmanager import SignalManager
from scrapy.signals import bytes_received, headers_received
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.httpobj import urlparse_cached

from googlebotlike import signals
from googlebotlike.compat.engine import is_dropping_downloads

_Method = Callable[..., Any]


async def download_unseen(crawler: Crawler, request: Request) -> Response:
    """Every middleware prepares it, since any may choose its proxy. Only ours, and the cache, see the answer."""
    methods = crawler.engine.downloader.middleware.methods
    while True:
        try:
            result = await _send(crawler, request, _those(methods["process_request"], _prepares))
        except Exception as error:
            for method in _those(methods["process_exception"], _reads_answers):
                await _call(crawler, method, request=request, exception=error)
            raise
        for method in _those(methods["process_response"], _reads_answers):
            if isinstance(result, Response):
                result = await _call(crawler, method, request=request, response=result)
        if isinstance(result, Response):
            return result
        request = result


async def _send(crawler: Crawler, request: Request, preparing: list[_Method]) -> Request | Response:
    for method in preparing:
        if result := await _call(crawler, method, request=request):
            return result  # type: ignore[no-any-return]
    download = asyncio.create_task(_download(crawler, request))
    try:
        while not (await asyncio.wait([download], timeout=0.25))[0]:
            if is_dropping_downloads(crawler):
                raise DownloadCancelledError("The crawl is stopping")
    finally:
        download.cancel()
    crawler.signals.send_catch_log(signals.probe_answered, response=download.result(), request=request)
    return download.result()


async def _download(crawler: Crawler, request: Request) -> Response:
    """A handler signals what arrives. A copy of one of Scrapy's shares its connections, and signals only to us."""
    handlers = crawler.engine.downloader.handlers
    handler = handlers._get_handler(urlparse_cached(request).scheme)
    if not (handler and type(handler).__module__.startswith("scrapy.")) or "download_handler" in request.meta:
        return await handlers.download_request_async(request)
    handler, stand_in = copy(handler), copy(crawler)
    stand_in.signals = SignalManager(stand_in)
    for signal in (headers_received, bytes_received):
        for receiver in _those(liveReceivers(getAllReceivers(crawler, signal)), _is_ours):
            stand_in.signals.connect(receiver, signal)
    vars(handler).update(crawler=stand_in, _crawler=stand_in)
    return await handler.download_request(request)


async def _call(crawler: Crawler, method: _Method, **arguments: Any) -> Any:
    return await ensure_awaitable(crawler.engine.downloader.middleware._handle_mw_method(method, **arguments))


def _those(methods: Iterable[Any], is_wanted: Callable[[object], bool]) -> list[_Method]:
    return [method for method in methods if method and is_wanted(getattr(method, "__self__", None))]


def _prepares(middleware: object) -> bool:
    return not isinstance(middleware, DownloaderStats)


def _reads_answers(middleware: object) -> bool:
    return _is_ours(middleware) or isinstance(middleware, HttpCacheMiddleware | HttpCompressionMiddleware)


def _is_ours(component: object) -> bool:
    return any(kind.__module__.startswith("googlebotlike.") for kind in type(component).__mro__)
