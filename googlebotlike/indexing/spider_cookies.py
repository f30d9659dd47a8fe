"""Fills a spider's cookie jar again before it revisits a host.

A whole pass meets the pages that set cookies on its way. A run that fetches only what is due does not, and would
be refused or shown something else. No cookie is stored: only which page set it.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from scrapy import Request, Spider
from scrapy.http import Response

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.in_flight import InFlight
from googlebotlike.frontier.job import Job
from googlebotlike.frontier.request_codec import decode_request
from googlebotlike.http.meta import COOKIE_SOURCE, SIDE
from googlebotlike.politeness.fetcher import SideFetcher
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.store.records import RECURRING
from googlebotlike.urls import digest

logger = logging.getLogger(__name__)

MOST_JARS = 50  # for one host
MOST_COOKIES = 50  # for one jar
MOST_PAGES = 4


@dataclass(slots=True)
class _Jar:
    """What this process knows of one jar's cookies for one host."""

    names: set[int] = field(default_factory=set)
    filled_at: float = 0.0
    waiting: list[Job] = field(default_factory=list)  # while it is being filled


class CookieSources:
    def __init__(
        self,
        spider: Spider,
        frontier: Frontier,
        in_flight: InFlight,
        fetcher: SideFetcher,
        lifecycle: Lifecycle,
        now: Callable[[], float],
        life: float,
    ) -> None:
        """A jar is filled again after `life` seconds, since sessions expire."""
        self._spider, self._frontier, self._in_flight, self._fetcher = spider, frontier, in_flight, fetcher
        self._lifecycle, self._now, self._life = lifecycle, now, life
        self._jars: dict[tuple[str, int], _Jar] = {}
        self._filling = 0

    @property
    def is_working(self) -> bool:
        return bool(self._filling)

    def note_response(self, response: Response, request: Request) -> None:
        """For each hop. A cookie's source is the first page that set it in the latest run."""
        cookies = response.headers.getlist(b"Set-Cookie")
        if not cookies or request.meta.get("dont_merge_cookies"):
            return
        if job := self._in_flight.job_of(request):
            host, key = job.entry.ref
            can_repeat = job.in_store and job.entry.page.source == RECURRING
        elif COOKIE_SOURCE in request.meta:
            (host, key), can_repeat = request.meta[COOKIE_SOURCE], True
        else:
            return
        jar = self._jars.setdefault((host, jar_id := _jar_id(request)), _Jar())
        names = {digest(cookie.partition(b"=")[0].strip()) for cookie in cookies} - jar.names
        if not names or len(jar.names) >= MOST_COOKIES:
            return
        jar.names |= names
        known = self._frontier.queue(host).state.cookie_sources
        sources = known.get(jar_id, {}) | dict.fromkeys(names, key)
        fits = len(set(sources.values())) <= MOST_PAGES and len(sources) <= MOST_COOKIES
        if can_repeat and fits and (jar_id in known or len(known) < MOST_JARS):
            known[jar_id] = sources

    def holds_back(self, job: Job, request: Request) -> bool:
        """If so, the job is queued again once its jar is filled."""
        host, now = job.entry.host, self._now()
        known = self._frontier.queue(host).state.cookie_sources
        if not (known and (sources := known.get(jar_id := _jar_id(request)))):
            return False
        jar = self._jars.setdefault((host, jar_id), _Jar())
        if not jar.waiting:
            if jar.filled_at and now - jar.filled_at < self._life:
                return False
            if jar.filled_at:
                jar.names.clear()
            jar.filled_at = now
            if sources.keys() <= jar.names:
                return False
            self._filling += 1
            self._lifecycle.spawn(self._fill(host, jar, sources))
        jar.waiting.append(job)
        return True

    async def _fill(self, host: str, jar: _Jar, sources: dict[int, int]) -> None:
        refs = list(dict.fromkeys((host, key) for name, key in sources.items() if name not in jar.names))
        entries = await self._frontier.find(refs)
        for entry in [entries[ref] for ref in refs if ref in entries]:
            self._lifecycle.count("cookie_fetches")
            try:
                request = decode_request(entry.page.request or "", self._spider)
                request.meta.update({SIDE: True, "dont_cache": True, COOKIE_SOURCE: entry.ref})
                await self._fetcher.fetch(request)
            except Exception as error:  # a project's middlewares may raise anything
                logger.warning("%s could not be fetched for its cookies: %r", entry.page.url, error)
        waiting, jar.waiting, jar.filled_at = jar.waiting, [], self._now()
        for job in filter(self._frontier.holds, waiting):
            self._frontier.enqueue(job)
        self._filling -= 1


def _jar_id(request: Request) -> int:
    return digest(repr(request.meta.get("cookiejar")).encode())
