"""With DEVICE=both, revisits some of mobile's pages as desktop, and records how the two differ."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import msgspec
from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider, NotConfigured
from scrapy.http import Response

from googlebotlike import signals
from googlebotlike.crawl.answers import INDEXED_TYPES, media_type, redirect_target
from googlebotlike.crawl.meta import FROM_PUBLIC, TRUNCATED
from googlebotlike.crawl.session import Session
from googlebotlike.errors import StoreError
from googlebotlike.page.model import Analysis, PageTooComplex
from googlebotlike.policy.devices import View, differences, is_sampled, same_place
from googlebotlike.site.redirects import LONGEST_REFRESH
from googlebotlike.store.records import Entry
from googlebotlike.urls import origin_of

# Roughly the bytes that waiting pages may take. Seeds have a reserve, so that other pages cannot crowd them out.
ROOM, ROOM_FOR_SEEDS = 32 * 2**20, 128 * 2**20
OVERLOADED = (429, 502, 503, 504)  # these say nothing about devices
STOP_CHECK = 0.1


@dataclass(slots=True)
class _Sample:
    name: str
    url: str
    steps: list[tuple[Request, View]]  # what desktop asks for, and what mobile got there
    size: int


class DesktopSampler:
    """Each host has a line of its own, and one request at a time, so a slow host holds up no other."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._lines: dict[str, deque[_Sample]] = {}
        self._workers: dict[str, asyncio.Task[None]] = {}
        self._size = 0
        session.crawler.signals.connect(self._start, scrapy_signals.spider_opened)
        session.crawler.signals.connect(self._page_read, signals.page_read)
        session.crawler.signals.connect(self._hold_open, scrapy_signals.spider_idle)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        session = Session.of(crawler)
        if session.config.device != "both":
            raise NotConfigured
        return cls(session)

    def _start(self) -> None:
        self._session.spawn(self._quit_when_stopping())

    async def _quit_when_stopping(self) -> None:
        # Scrapy has no signal for the start of a stop, and would wait for our downloads.
        while not self._session.stopping:
            await asyncio.sleep(STOP_CHECK)
        for worker in self._workers.values():
            worker.cancel()

    def _hold_open(self) -> None:
        if self._workers:
            raise DontCloseSpider

    def _page_read(self, entry: Entry, response: Response, analysis: Analysis) -> None:
        is_seed = entry.page.depth == 0
        if self._session.stopping or not is_sampled(entry.key, is_seed=is_seed):
            return
        size = 2000 + len(analysis.text) + 300 * len(analysis.links)
        if self._size + size > (ROOM_FOR_SEEDS if is_seed else ROOM):
            self._session.count("desktop/skipped")
            return
        self._size += size
        sample = _Sample(entry.name, entry.page.url, self._steps(entry, response, analysis), size)
        self._lines.setdefault(entry.host, deque()).append(sample)
        if entry.host not in self._workers:
            self._workers[entry.host] = self._session.spawn(self._work(entry.host))

    def _steps(self, entry: Entry, response: Response, analysis: Analysis) -> list[tuple[Request, View]]:
        mobile, scheduler, page = response.request, self._session.scheduler, entry.page
        assert mobile and scheduler
        view = View(response.status, page=analysis, truncated=TRUNCATED in response.flags)
        steps = [(self._request(response.url, mobile), view)]
        job = scheduler.job_of(mobile)
        # Of a longer chain of temporary redirects, only the end is known.
        if job and job.chain and job.chain.hops == 1 and page.url != response.url:
            first = self._request(page.url, mobile)
            first.meta[FROM_PUBLIC] = page.from_public
            steps.insert(0, (first, View(302, response.url)))
        return steps

    def _request(self, url: str, mobile: Request) -> Request:
        request = self._session.side_request(url, mobile)
        request.headers[b"User-Agent"] = self._session.config.user_agent("desktop")
        for name in (b"Authorization", b"Cookie"):
            if name in mobile.headers and origin_of(url) == origin_of(mobile.url):
                request.headers[name] = mobile.headers[name]
        return request

    async def _work(self, host: str) -> None:
        line = self._lines[host]
        while line:
            sample = line.popleft()
            await self._compare(sample)
            self._size -= sample.size
        del self._lines[host], self._workers[host]

    async def _compare(self, sample: _Sample) -> None:
        session, found = self._session, []
        for request, mobile in sample.steps:
            if (desktop := await self._view(request)) is None:
                session.count("desktop/skipped")
                return
            if found := await asyncio.to_thread(differences, mobile, desktop):
                break
        assert session.scheduler
        space = f"{session.scheduler.frontier.crawler}/devices"
        record = msgspec.json.encode({"url": sample.url, "at": session.now(), "differences": found})
        await session.store.run(
            lambda store: store.update(space, [sample.name], lambda *_: {sample.name: record})
        )
        session.count("desktop/different" if found else "desktop/alike")

    async def _view(self, request: Request) -> View | None:
        """None if desktop may not ask, or gets no telling answer."""
        try:
            if not await self._session.robots.allows(request.url, request):
                return None
            response = await self._session.fetch(request)
        except StoreError:
            raise
        except Exception:
            return None
        if response.status in OVERLOADED:
            return None
        if target := redirect_target(response):
            return View(response.status, target.url)
        page = None
        if response.status < 300 and media_type(response.headers) in INDEXED_TYPES:
            with suppress(PageTooComplex):
                page = await self._session.analyse(response)
        refresh = page.refresh if page else None
        if refresh and refresh.delay <= LONGEST_REFRESH and not same_place(refresh.url, response.url):
            return View(response.status, refresh.url)
        return View(response.status, page=page, truncated=TRUNCATED in response.flags)
