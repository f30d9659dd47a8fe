"""With DEVICE=both, revisits some of mobile's pages as desktop, and records how the two differ."""

import asyncio
from collections import deque
from dataclasses import dataclass

import msgspec
from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.exceptions import DontCloseSpider
from scrapy.http import Response
from scrapy.signalmanager import SignalManager

from googlebotlike import signals
from googlebotlike.config import Config
from googlebotlike.errors import StoreError
from googlebotlike.http.meta import FROM_PUBLIC, TRUNCATED
from googlebotlike.http.responses import body_format, redirect_target
from googlebotlike.page.model import Analysis
from googlebotlike.policy.devices import View, differences, is_sampled, same_place
from googlebotlike.policy.verdict import LONGEST_REFRESH
from googlebotlike.politeness.fetcher import SideFetcher, side_request
from googlebotlike.politeness.robots_cache import RobotsCache
from googlebotlike.runtime.analyser import Analyser
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import Entry, Spaces

# Roughly the bytes that waiting pages may take. Seeds have a reserve, so that other pages cannot crowd them out.
ROOM, ROOM_FOR_SEEDS = 32 * 2**20, 128 * 2**20
OVERLOADED = (429, 502, 503, 504)  # these say nothing about devices
STOP_CHECK = 0.1


@dataclass(slots=True)
class _DeviceSample:
    name: str
    url: str
    steps: list[tuple[Request, View | None]]  # as mobile asks, and what it got, if that is known
    size: int


class DesktopSampler:
    """Each host has a line of its own, and one request at a time, so a slow host holds up no other."""

    def __init__(
        self,
        bus: SignalManager,
        config: Config,
        store: StoreClient,
        spaces: Spaces,
        robots: RobotsCache,
        fetcher: SideFetcher,
        analyser: Analyser,
        lifecycle: Lifecycle,
    ) -> None:
        self._config, self._store, self._space, self._robots = config, store, spaces.devices, robots
        self._fetcher, self._analyser, self._lifecycle = fetcher, analyser, lifecycle
        self._lines: dict[str, deque[_DeviceSample]] = {}
        self._workers: dict[str, asyncio.Task[None]] = {}
        self._size = 0
        bus.connect(self._start, scrapy_signals.spider_opened)
        bus.connect(self._page_read, signals.page_read)
        bus.connect(self._hold_open, scrapy_signals.spider_idle)

    def _start(self) -> None:
        self._lifecycle.spawn(self._quit_when_stopping())

    async def _quit_when_stopping(self) -> None:
        # Scrapy has no signal for the start of a stop, and would wait for our downloads.
        while not self._lifecycle.stopping:
            await asyncio.sleep(STOP_CHECK)
        for worker in self._workers.values():
            worker.cancel()

    def _hold_open(self) -> None:
        if self._workers:
            raise DontCloseSpider

    def _page_read(self, entry: Entry, response: Response, analysis: Analysis) -> None:
        is_seed = entry.page.depth == 0
        if self._lifecycle.stopping or not is_sampled(entry.key, is_seed=is_seed):
            return
        size = 2000 + len(analysis.text) + 300 * len(analysis.links)
        if self._size + size > (ROOM_FOR_SEEDS if is_seed else ROOM):
            self._lifecycle.count("desktop/skipped")
            return
        self._size += size
        sample = _DeviceSample(entry.name, entry.page.url, self._steps(entry, response, analysis), size)
        self._lines.setdefault(entry.host, deque()).append(sample)
        if entry.host not in self._workers:
            self._workers[entry.host] = self._lifecycle.spawn(self._work(entry.host))

    def _steps(
        self, entry: Entry, response: Response, analysis: Analysis
    ) -> list[tuple[Request, View | None]]:
        page, mobile = entry.page, response.request
        assert mobile
        last = side_request(response.url, mobile)
        if b"Cookie" in mobile.headers:
            last.headers[b"Cookie"] = mobile.headers[b"Cookie"]
        # Like is compared with like: documents as they are served, before any script has run.
        as_served = self._config.render == "off"
        view = View(response.status, None, analysis, TRUNCATED in response.flags) if as_served else None
        if page.url == response.url:
            return [(last, view)]
        first = side_request(page.url, mobile)
        first.meta[FROM_PUBLIC] = page.from_public
        return [(first, None), (last, view)]

    async def _work(self, host: str) -> None:
        line = self._lines[host]
        while line:
            sample = line.popleft()
            await self._compare(sample)
            self._size -= sample.size
        del self._lines[host], self._workers[host]

    async def _compare(self, sample: _DeviceSample) -> None:
        found: list[str] = []
        for request, known in sample.steps:
            mobile = known or await self._view(request.copy())
            request.headers[b"User-Agent"] = self._config.user_agent("desktop")
            if not (mobile and (desktop := await self._view(request))):
                self._lifecycle.count("desktop/skipped")
                return
            if found := await asyncio.to_thread(differences, mobile, desktop):
                break
        record = msgspec.json.encode({"url": sample.url, "at": self._store.now(), "differences": found})
        await self._store.run(
            lambda store: store.update(self._space, [sample.name], lambda *_: {sample.name: record})
        )
        self._lifecycle.count("desktop/different" if found else "desktop/alike")

    async def _view(self, request: Request) -> View | None:
        """None if we may not ask, or get no telling answer."""
        try:
            if not await self._robots.allows(request.url, request):
                return None
            response = await self._fetcher.fetch(request)
        except StoreError:
            raise
        except Exception:
            return None
        if response.status in OVERLOADED:
            return None
        if target := redirect_target(response):
            return View(response.status, target.url)
        page = None
        if response.status < 300 and body_format(response):
            page = await self._analyser.analysis_if_any(response)
        refresh = page.refresh if page else None
        if refresh and refresh.delay <= LONGEST_REFRESH and not same_place(refresh.url, response.url):
            return View(response.status, refresh.url)
        return View(response.status, page=page, truncated=TRUNCATED in response.flags)
