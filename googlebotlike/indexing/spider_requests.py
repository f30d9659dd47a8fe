"""A spider's own requests: into the frontier, and out again as they were."""

import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from scrapy import Request, Spider
from scrapy.dupefilters import BaseDupeFilter
from scrapy.statscollectors import StatsCollector

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job
from googlebotlike.frontier.request_codec import (
    CarriesCredentials,
    Unstorable,
    decode_request,
    encode_request,
)
from googlebotlike.frontier.run import Run
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.http.meta import RESULT
from googlebotlike.http.requests import origin_and_host
from googlebotlike.indexing.link_graph import LinkGraph
from googlebotlike.indexing.pruning import Pruner
from googlebotlike.page.model import Link
from googlebotlike.policy.verdict import PageState
from googlebotlike.store.records import ONE_OFF, RECURRING, Entry, Lane, Page
from googlebotlike.urls import digest, redact

logger = logging.getLogger(__name__)

MAX_LIVE = 50_000
_IMMUTABLE = (str, int, float, bool, bytes, type(None))


class Enqueued(NamedTuple):
    accepted: bool  # it is no duplicate, as far as this process knows
    link: Link | None = None  # for a request that is kept fresh
    in_memory: Job | None = None


class SpiderRequests:
    def __init__(
        self,
        spider: Spider,
        run: Run,
        frontier: Frontier,
        writes: WriteBuffer,
        graph: LinkGraph,
        pruner: Pruner,
        stats: StatsCollector,
        fingerprint: Callable[[Request], bytes],
        own_filter: BaseDupeFilter | None,
        now: float,
        *,
        incremental: bool,
    ) -> None:
        self._spider, self._run, self._frontier, self._writes = spider, run, frontier, writes
        self._graph, self._pruner, self._stats, self._fingerprint = graph, pruner, stats, fingerprint
        self._own_filter, self._incremental = own_filter, incremental
        self._seen_in_memory: set[int] = set()
        self._live: dict[int, Request] = {}  # spares decoding, and keeps shared objects shared
        self._salt = secrets.token_bytes(8)
        # A falling fraction of the priority makes equal priorities first in, first out.
        self._arrival = (now - 1.7e9) * 1e-10

    def enqueue(self, request: Request, parent: Job | None) -> Enqueued:
        request.meta.pop(RESULT, None)  # it came along with a copy of the parent's meta
        unfiltered = request.meta.pop("skip_dupefilter_once", False) or request.dont_filter
        fingerprint, host = self._fingerprint(request), origin_and_host(request)[1]
        recurring = self._incremental and request.method == "GET"
        # What follows a login or a form cannot be revisited without it.
        recurring &= not (request.cookies or (parent and parent.entry.page.source == ONE_OFF))
        recurring &= not unfiltered or request.meta.get("is_start_request", False)
        is_unique = not recurring and (unfiltered or self._own_filter is not None)
        salt = self._salt if self._incremental and not recurring else b""
        key = secrets.randbits(63) if is_unique else digest(fingerprint + salt)
        link = Link(request.url, host, key, 1.0) if recurring else None
        if self._own_filter and not unfiltered and self._own_filter.request_seen(request):
            self._own_filter.log(request, self._spider)
            return Enqueued(False, link)
        if key in self._graph.seen or key in self._seen_in_memory:
            self._stats.inc_value("dupefilter/filtered")
            return Enqueued(False, link)
        self._stats.inc_value("scheduler/enqueued")
        page = Page(redact(request.url), source=RECURRING if recurring else ONE_OFF)
        page.referrer = parent.entry.page.url if parent and parent.in_store else ""
        page.depth, page.request_priority = (
            parent.entry.page.depth + 1 if parent else 0,
            int(request.priority),
        )
        self._arrival += 1e-12
        page.bias = request.priority + self._run.score(page.url, page.referrer) + 1 - self._arrival
        entry = Entry(host, key, Lane.DISCOVERY, -page.bias, 0.0, page)
        try:
            page.request = encode_request(request, self._spider)
        except Unstorable as refusal:
            return Enqueued(True, None, self._keep_in_memory(entry, request, refusal))
        self._store(entry, request)
        return Enqueued(True, link)

    def _store(self, entry: Entry, request: Request) -> None:
        self._stats.inc_value("scheduler/enqueued/disk")
        self._graph.seen[entry.key] = False
        if len(self._live) >= MAX_LIVE and self._run.resumable:
            self._live.clear()  # many are duplicates, or went to other workers
        values = (*request.meta.values(), *request.cb_kwargs.values())
        if len(self._live) < MAX_LIVE or not all(isinstance(value, _IMMUTABLE) for value in values):
            self._live[entry.key] = request
        self._frontier.offer(entry)

    def _keep_in_memory(self, entry: Entry, request: Request, refusal: Unstorable) -> Job:
        cause = "credentials" if isinstance(refusal, CarriesCredentials) else "unstorable"
        logger.debug("A request stays in memory: %s", cause)
        for name in (
            "scheduler/enqueued/memory",
            "scheduler/unserializable",
            f"googlebotlike/in_memory/{cause}",
        ):
            self._stats.inc_value(name)
        self._seen_in_memory.add(entry.key)
        entry.page.request = ""
        self._frontier.enqueue(job := Job(entry, request))
        return job

    def request_for(self, job: Job) -> Request | None:
        entry, page = job.entry, job.entry.page
        if page.request is None:
            return self._start_at(job)
        try:
            request = self._live.pop(entry.key, None) or decode_request(page.request, self._spider)
        except Unstorable as error:
            page.state = page.state if page.is_indexed else PageState.ERROR
            page.reason = f"its request cannot be rebuilt: {error}"
            logger.error("%s: %s", page.url, page.reason)
            self._frontier.record(job, Lane.NONE)
            return None
        if (verdict := self._pruner.refusal(entry)) is None:
            return request
        if verdict.target:
            self.enqueue(request.replace(url=verdict.target.url), job)
        self._pruner.set_aside(job, verdict, Lane.GUESSED)
        return None

    def _start_at(self, job: Job) -> Request | None:
        """A bare URL, from `submit` or `views`, becomes a start request, unless the spider has one for it."""
        entry, page = job.entry, job.entry.page
        request = Request(page.url, dont_filter=True, meta={"is_start_request": True})
        if entry.key == digest(self._fingerprint(request)):
            with suppress(Unstorable):
                page.request = encode_request(request, self._spider)
                page.source = RECURRING if self._incremental else ONE_OFF
                return request
        # The command could not know the key that the spider's fingerprinter gives.
        if link := self.enqueue(request, None).link:
            self._live.pop(link.key, None)  # a stored request keeps its callback
            self._frontier.fetch_soon(Entry(link.host, link.key, Lane.DISCOVERY, 0.0, 0.0, page))
        self._frontier.record(job, Lane.NONE)
        self._writes.remove(entry.ref)
        return None
