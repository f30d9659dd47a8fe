"""Fetches what pages ask for by the crawler's own rules, and keeps it a while for other pages."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakValueDictionary

from msgspec import structs
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from googlebotlike.config import Config
from googlebotlike.errors import StoreError
from googlebotlike.exceptions import GivenUp, PrivateAddress
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.http.dns import Resolver
from googlebotlike.http.meta import ANONYMOUS, FROM_PUBLIC, MAX_BYTES, SIDE, TRUNCATED
from googlebotlike.http.responses import describe, redirect_target
from googlebotlike.indexing.redirects import MAX_HOPS
from googlebotlike.politeness.fetcher import side_request
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.politeness.robots_cache import RobotsCache
from googlebotlike.render.model import (
    ResourceRequest,
    ResourceResponse,
    ResourceUnavailable,
    TryLater,
    Withheld,
    headers_of,
)
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.urls import BadUrl, Target, locate, origin_of

MEMORY = 64 * 1024 * 1024
DOWNLOAD_TIMEOUT = 20.0
LONGEST_GAP = 60.0  # between requests to another host than the page's own
SHORT_PAUSE = 5.0  # a tab does not wait for a host that is paused for longer

_CODE = ("script", "stylesheet")
_NOT_PASSED_ON = re.compile(r"sec-|proxy-|if-|(?:user-agent|host|connection|accept-encoding|content-length)$")
_CREDENTIALS = ("cookie", "authorization")
_NOT_FOR_OTHERS = re.compile(r"no-store|no-cache|private|max-age=0\b", re.IGNORECASE)


class Resources:
    def __init__(
        self,
        crawler: Crawler,
        config: Config,
        frontier: Frontier,
        rates: HostRates,
        robots: RobotsCache,
        resolver: Resolver,
        lifecycle: Lifecycle,
        now: Callable[[], float],
    ) -> None:
        self._crawler, self._config, self._frontier, self._rates = crawler, config, frontier, rates
        self._robots, self._resolver, self._lifecycle = robots, resolver, lifecycle
        self._now = now
        # Shorter than any wait for a revisit, which must see what has changed.
        self._lifetime = self._config.tiers[0] / 2
        self._kept: dict[str, tuple[float, ResourceResponse]] = {}
        self._size = 0
        self._fetching: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._on_sent: dict[Request, Callable[[], None]] = {}
        self._crawler.signals.connect(self._sent, signals.request_reached_downloader)

    async def get(self, ask: ResourceRequest, page: "PageSupplier") -> ResourceResponse:
        is_code = ask.kind in _CODE
        if ask.method != "GET" or not (is_code or ask.headers.keys().isdisjoint(_CREDENTIALS)):
            return await self._follow(ask, page)
        varying = [] if is_code else sorted(item for item in ask.headers.items() if item[0] != "referer")
        is_own = ask.url.partition("://")[2].startswith(f"{page.host}/")
        key = repr((ask.url, is_own, page.from_public, ask.headers.get("origin"), varying))
        lock = self._fetching.setdefault(key, asyncio.Lock())
        async with lock:
            until, reply = self._kept.get(key, (0.0, None))
            if reply and until > self._now():
                self._lifecycle.count("render/resources/reused")
                return reply
            reply = await self._follow(ask, page)
            if reply.status == 200 and (is_code or _is_for_all(reply)):
                self._keep(key, reply)
            return reply

    def _keep(self, key: str, reply: ResourceResponse) -> None:
        self._forget(key)
        headers = {name: value for name, value in reply.headers.items() if name != "set-cookie"}
        self._kept[key] = (self._now() + self._lifetime, structs.replace(reply, headers=headers))
        self._size += _weight(key, reply)
        while self._size > MEMORY:
            self._forget(next(iter(self._kept)))

    def _forget(self, key: str) -> None:
        if kept := self._kept.pop(key, None):
            self._size -= _weight(key, kept[1])

    async def _follow(self, ask: ResourceRequest, page: "PageSupplier") -> ResourceResponse:
        """The browser would follow a redirect unseen, so it gets only the end of the chain."""
        try:
            target, from_public = locate(ask.url), page.from_public
        except BadUrl as error:
            raise Withheld(error) from None
        for _ in range(MAX_HOPS + 1):
            request = self._request(target, ask, from_public)
            # Or one site's scripts could read another's private pages.
            request.meta[ANONYMOUS] = target.host != page.host
            response = await self._fetch(request, target.host, page)
            if (hop := redirect_target(response)) is None:
                if TRUNCATED in response.flags:
                    raise Withheld("it is over the size limit")
                return ResourceResponse(response.status, headers_of(response), response.body)
            if response.status not in (307, 308):
                ask = structs.replace(ask, method="GET", body=b"")
            if origin_of(hop.url) != origin_of(target.url):
                ask = structs.replace(
                    ask,
                    headers={name: value for name, value in ask.headers.items() if name not in _CREDENTIALS},
                )
            target, from_public = hop, from_public or await self._resolver.is_public(target.host)
        raise Withheld("too many redirects")

    def _request(self, target: Target, ask: ResourceRequest, from_public: bool) -> Request:
        headers = {name: value for name, value in ask.headers.items() if not _NOT_PASSED_ON.match(name)}
        request = self.own_request(target.url, from_public).replace(method=ask.method, body=ask.body)
        request.headers.update(headers)
        del request.meta[SIDE]  # so that the crawl cache sees it
        return request

    def own_request(self, url: str, from_public: bool) -> Request:
        request = side_request(url, Request(url, meta={FROM_PUBLIC: from_public}))
        request.meta.update({MAX_BYTES: self._config.max_bytes, "download_timeout": DOWNLOAD_TIMEOUT})
        return request

    async def _fetch(self, request: Request, host: str, page: "PageSupplier") -> Response:
        try:
            await self._resolver.guard(request)
            self._check_pause(host)
            if self._robots.is_obeyed:
                permission = await self._robots.permission(request, patient=True)
                if not permission.rules:
                    raise ResourceUnavailable(permission.reason)
                if not permission.rules.allows(request.url):
                    self._lifecycle.count("render/resources/forbidden")
                    raise Withheld("robots.txt forbids it")
            if host != page.host and self._rates[host].gap > LONGEST_GAP:
                raise Withheld("its host is crawled too slowly to wait for")
            return await self._download(request, host, page)
        except (ResourceUnavailable, StoreError):
            raise
        except PrivateAddress as error:
            raise Withheld(error) from None
        except Exception as error:
            if isinstance(error, GivenUp) and host == page.host:
                raise TryLater from None
            raise ResourceUnavailable(describe(error)) from None

    def _check_pause(self, host: str) -> None:
        if self._rates[host].pause[0] > self._now() + SHORT_PAUSE or self._lifecycle.stopping:
            raise GivenUp(f"{host} is paused")

    async def _download(self, request: Request, host: str, page: "PageSupplier") -> Response:
        sent = asyncio.Event()
        # The throttle serves those who wait at it before the scheduler, so we leave it every other turn.
        turn = self._turns.setdefault(host, asyncio.Lock())
        async with turn:
            if (queue := self._frontier.existing_queue(host)) and len(queue):
                await asyncio.sleep(self._rates[host].gap)
            self._check_pause(host)
            download = asyncio.create_task(self._crawler.engine.download_async(request))
            download.add_done_callback(lambda _: self._ended(download, request))
            self._on_sent[request] = sent.set
            await sent.wait()
        self._lifecycle.count("render/resources/fetched")
        page.waiting -= 1
        try:
            # A download goes on to its end even if its page does not, so that the throttle hears of it.
            return await asyncio.shield(download)
        finally:
            page.waiting += 1

    def _sent(self, request: Request) -> None:
        if tell := self._on_sent.pop(request, None):
            tell()

    def _ended(self, download: asyncio.Task[Response], request: Request) -> None:
        self._sent(request)
        with suppress(asyncio.CancelledError):
            download.exception()  # nobody may be left to ask


class PageSupplier:
    """One page's use of the resources."""

    def __init__(self, resources: Resources, host: str, from_public: bool) -> None:
        self._resources, self.host, self.from_public = resources, host, from_public
        self.waiting = 0
        self._tasks: set[asyncio.Task[ResourceResponse]] = set()

    async def get(self, ask: ResourceRequest) -> ResourceResponse:
        task = asyncio.create_task(self._resources.get(ask, self))
        self._tasks.add(task)
        self.waiting += 1
        try:
            await asyncio.wait([task])
        finally:
            self.waiting -= 1
            self._tasks.discard(task)
        if task.cancelled():
            raise Withheld("its page is closed")
        return task.result()

    def close(self) -> None:
        """What has not been sent yet never will be."""
        for task in self._tasks:
            task.cancel()


def _is_for_all(reply: ResourceResponse) -> bool:
    headers = reply.headers
    personal = "set-cookie" in headers or re.search(r"referer|\*", headers.get("vary", ""), re.IGNORECASE)
    return not (personal or _NOT_FOR_OTHERS.search(headers.get("cache-control", "")))


def _weight(key: str, reply: ResourceResponse) -> int:
    return len(key) + len(reply.body) + 2000
