"""The Scrapy extension that counts a crawl's requests into the store, for the report."""

import asyncio
from functools import lru_cache

from scrapy import Request, signals
from scrapy.http import Response
from scrapy.signalmanager import SignalManager

from googlebotlike.errors import StoreError
from googlebotlike.frontier.in_flight import InFlight
from googlebotlike.http.meta import CACHED, SIDE
from googlebotlike.http.responses import HTML_TYPES, body_size, media_type
from googlebotlike.report.buckets import Bucket, save
from googlebotlike.report.runs import add_to_run, begin_run
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.signals import probe_answered
from googlebotlike.store.base import Store
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import RUN_SETTINGS, Spaces

SAVE_INTERVAL = 3.0
# The first of these that is part of a media type names it. Servers may send anything, so the list is closed.
FILE_TYPES = {
    "image/": "Image",
    "video/": "Video",
    "audio/": "Audio",
    "font": "Font",
    "text/plain": "Text",
    "text/css": "CSS",
    "javascript": "JavaScript",
    "json": "JSON",
    "/pdf": "PDF",
    "/xml": "XML",
    "+xml": "XML",
}


class TrafficRecorder:
    def __init__(
        self, bus: SignalManager, store: StoreClient, crawler: str, in_flight: InFlight, lifecycle: Lifecycle
    ) -> None:
        self._store, self._crawler, self._in_flight, self._lifecycle = store, crawler, in_flight, lifecycle
        self._unsaved: dict[int, Bucket] = {}
        self._answered: set[Request] = set()
        bus.connect(self._start, signals.spider_opened)
        bus.connect(self._downloaded, signals.response_downloaded)
        bus.connect(self._left, signals.request_left_downloader)
        bus.connect(self._received, signals.response_received)
        bus.connect(self._probed, probe_answered)
        bus.connect(self._end, signals.spider_closed)

    def _start(self) -> None:
        self._lifecycle.spawn(self._keep_saving())

    def _downloaded(self, response: Response, request: Request) -> None:
        self._answered.add(request)
        bucket = self._count(request, response.status)
        bucket.received += body_size(response)
        bucket.answers += 1
        bucket.seconds += request.meta.get("download_latency", 0.0)
        if 200 <= response.status < 300:
            kind = _file_type(media_type(response.headers))
            bucket.types[kind] = bucket.types.get(kind, 0) + 1

    def _left(self, request: Request) -> None:
        if request in self._answered:
            self._answered.remove(request)
        elif not self._lifecycle.stopping:
            self._count(request, 0)

    def _probed(self, response: Response, request: Request) -> None:
        self._downloaded(response, request)
        self._left(request)

    def _received(self, response: Response) -> None:
        if CACHED in response.flags:
            self._bucket().cached += 1

    def _count(self, request: Request, status: int) -> Bucket:
        bucket, code, purpose = self._bucket(), str(status), self._purpose(request)
        bucket.requests += 1
        bucket.statuses[code] = bucket.statuses.get(code, 0) + 1
        bucket.purposes[purpose] = bucket.purposes.get(purpose, 0) + 1
        return bucket

    def _bucket(self) -> Bucket:
        second = int(self._store.now())
        if second not in self._unsaved:
            self._unsaved[second] = Bucket(second, second)
        return self._unsaved[second]

    def _purpose(self, request: Request) -> str:
        if SIDE in request.meta:
            return "robots.txt" if request.url.endswith("/robots.txt") else "probe"
        job = self._in_flight.job_of(request)
        if job and job.entry.page.is_sitemap:
            return "sitemap"
        return "refresh" if job and job.entry.page.fetches else "discovery"

    async def _keep_saving(self) -> None:
        while True:
            await asyncio.sleep(SAVE_INTERVAL)
            await self._save()

    async def _end(self) -> None:
        try:
            if not self._lifecycle.failure:
                await self._save()
        except StoreError as error:
            self._lifecycle.fail(error)

    async def _save(self) -> None:
        if self._unsaved:
            seconds, self._unsaved = self._unsaved, {}
            await self._store.run(lambda store: save(store, self._crawler, seconds.values()))
            await self._store.run(lambda store: add_to_run(store, self._crawler, list(seconds.values())))


def note_new_run(store: Store, crawler: str) -> None:
    """Before the run writes anything, so that the report can tell what it changed."""
    is_first = not store.get(Spaces(crawler).notes, [RUN_SETTINGS])
    if not is_first:
        from googlebotlike.report.history import catch_up  # a first run need not load the checks

        catch_up(store, crawler)
    begin_run(store, crawler, is_first=is_first)


@lru_cache(256)
def _file_type(media: str) -> str:
    if media in HTML_TYPES:
        return "HTML"
    return next((name for part, name in FILE_TYPES.items() if part in media), "Other")
