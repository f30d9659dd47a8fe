"""A spider's own requests: into the frontier, and out again as they were."""

import logging
import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qs

from scrapy import Request, Spider
from scrapy.dupefilters import BaseDupeFilter
from scrapy.http import HtmlResponse, Response
from scrapy.statscollectors import StatsCollector

from googlebotlike.config import Config
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job, JobState
from googlebotlike.frontier.opening import Opening
from googlebotlike.frontier.request_codec import (
    CarriesCredentials,
    Unstorable,
    decode_request,
    encode_request,
)
from googlebotlike.frontier.run import LOGS_IN, Run
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.http.meta import RESULT, SUBMITTED
from googlebotlike.http.requests import origin_and_host
from googlebotlike.indexing.known_requests import CANNOT_REBUILD, KnownRequests
from googlebotlike.indexing.link_graph import LinkGraph
from googlebotlike.indexing.pruning import Pruner
from googlebotlike.indexing.revisits import plan_retry
from googlebotlike.indexing.spider_cookies import CookieSources
from googlebotlike.page.model import Link
from googlebotlike.policy.verdict import PERMANENT, PageState
from googlebotlike.store.records import ONE_OFF, RECURRING, Entry, Lane, Page
from googlebotlike.urls import digest, redact

logger = logging.getLogger(__name__)

MAX_LIVE = 50_000
MAX_WARNINGS = 20
_IMMUTABLE = (str, int, float, bool, bytes, type(None))


class Enqueued(NamedTuple):
    accepted: bool  # it is no duplicate, as far as this process knows
    link: Link | None = None  # for a request that is kept fresh
    in_memory: Job | None = None


class SpiderRequests:
    def __init__(
        self,
        spider: Spider,
        config: Config,
        run: Run,
        frontier: Frontier,
        writes: WriteBuffer,
        graph: LinkGraph,
        pruner: Pruner,
        known: KnownRequests,
        cookies: CookieSources,
        stats: StatsCollector,
        fingerprint: Callable[[Request], bytes],
        own_filter: BaseDupeFilter | None,
        now: Callable[[], float],
    ) -> None:
        self._spider, self._config, self._run, self._frontier = spider, config, run, frontier
        self._writes, self._graph, self._pruner, self._known = writes, graph, pruner, known
        self._stats, self._fingerprint, self._own_filter, self._now = stats, fingerprint, own_filter, now
        self._cookies = cookies
        self._is_fed = config.incremental and hasattr(spider, "schedule_next_requests")  # by scrapy-redis
        self._seen_in_memory: set[int] = set()
        self._live: dict[int, Request] = {}  # spares decoding, and keeps shared objects shared
        self._warned: set[str] = set()
        self._salt = secrets.token_bytes(8)
        # A fraction of the rank makes equals first in, first out: within a run, and where no weight decides, across runs.
        self._arrival, self._epoch = 0.0, (now() - 1.7e9) * 1e-10
        self._opening = Opening(frontier)
        if run.has_history:
            self._opening.begin()

    @property
    def is_working(self) -> bool:
        return self._known.is_working or self._cookies.is_working

    def adopt(self, requests: Iterable[Request], seen: Iterable[bytes]) -> bool:
        """Take over another scheduler's queue, however often. Returns whether all of it could be stored."""
        stored = True
        for number, request in enumerate(requests):
            key = digest(self._fingerprint(request) + (b"%d" % number if request.dont_filter else b""))
            stored &= self._add(request, None, key, recurring=self._recurs(request, None, False)) is None
        if not self._config.incremental:
            self._seen_in_memory.update(map(digest, seen))
        return stored

    def enqueue(
        self, request: Request, parent: Job | None, weight: float, source: Response | None
    ) -> Enqueued:
        """`weight` is what it starts with, if it is new and is kept fresh. `source` is its parent's answer."""
        request.meta.pop(RESULT, None)  # it came along with a copy of the parent's meta
        if parent and parent.in_store:
            self._drop_inherited(request, parent)
        if is_pushed := self._is_fed and not parent and request.dont_filter:
            request.meta["is_start_request"] = True
        is_first = not (parent or self._opening.first_request)
        # Whatever its fields are called, a POST that opens the run may be a login.
        posts = request.method != "GET" and bool(request.body)
        if is_login := posts and (is_first or _repeats_body(parent) or _fills_password(request, source)):
            self._note_refusal(request, CarriesCredentials())
        # Behind the stored queue, a login would come too late for it.
        urgent = is_first and self._run.logs_in and not self._recurs(request, None, False)
        enqueued = self._enqueue(request, parent, weight, store=not (is_login or urgent), is_pushed=is_pushed)
        if is_first:
            self._opening.note_first(request, enqueued.in_memory)
        return enqueued

    def _drop_inherited(self, request: Request, parent: Job) -> None:
        request.meta.pop(SUBMITTED, None)
        has_jar = self._spider.settings.getbool("COOKIES_ENABLED") and not request.meta.get(
            "dont_merge_cookies"
        )
        if has_jar and parent.state is JobState.DOWNLOADING:
            request.headers.pop(b"Cookie", None)  # a redirect copied it, and the jar will set it anew

    def _recurs(self, request: Request, parent: Job | None, repeats: bool) -> bool:
        # What follows a login or a form cannot be revisited without it.
        needs_session = request.cookies or (parent and parent.entry.page.source == ONE_OFF)
        is_filtered = not repeats and (not request.dont_filter or request.meta.get("is_start_request", False))
        return bool(self._run.indexes and request.method == "GET" and is_filtered and not needs_session)

    def _enqueue(
        self,
        request: Request,
        parent: Job | None,
        weight: float,
        *,
        store: bool = True,
        is_pushed: bool = False,
    ) -> Enqueued:
        repeats = request.meta.pop("skip_dupefilter_once", False)
        unfiltered, recurring = repeats or request.dont_filter, self._recurs(request, parent, repeats)
        fingerprint, host = self._fingerprint(request), origin_and_host(request)[1]
        is_unique = not recurring and (unfiltered or self._own_filter is not None)
        salt = self._salt if self._run.indexes and not recurring else b""
        key = secrets.randbits(63) if is_unique else digest(fingerprint + salt)
        link = Link(request.url, host, key, 1.0) if recurring else None
        if self._own_filter and not unfiltered and self._own_filter.request_seen(request):
            self._own_filter.log(request, self._spider)
            return Enqueued(False, link)
        if recurring and self._config.incremental:
            self._known.note_yielded((host, key), request, at_once=is_pushed)
        if key in self._graph.seen or key in self._seen_in_memory:
            self._stats.inc_value("dupefilter/filtered")
            return Enqueued(False, link)
        in_memory = self._add(request, parent, key, recurring=recurring, weight=weight, store=store)
        return Enqueued(True, None if in_memory else link, in_memory)

    def _add(
        self,
        request: Request,
        parent: Job | None,
        key: int,
        *,
        recurring: bool,
        weight: float = 1.0,
        store: bool = True,
    ) -> Job | None:
        """Returns its job, if it stays in memory."""
        self._stats.inc_value("scheduler/enqueued")
        page = Page(redact(request.url), source=RECURRING if recurring else ONE_OFF)
        page.referrer = parent.entry.page.url if parent and parent.in_store else ""
        page.depth = parent.entry.page.depth + 1 if parent else 0
        page.request_priority = int(request.priority)
        page.bias = request.priority + self._run.score(page.url, page.referrer)
        self._arrival += 1e-12
        weight, arrival = (weight, self._arrival) if recurring else (1.0, self._epoch + self._arrival)
        rank = arrival - weight - page.bias
        entry = Entry(origin_and_host(request)[1], key, Lane.DISCOVERY, rank, weight, page)
        try:
            page.request = encode_request(request, self._spider) if store else ""
        except Unstorable as refusal:
            self._note_refusal(request, refusal)
        if page.request:
            self._store(entry, request)
            return None
        self._stats.inc_value("scheduler/enqueued/memory")
        self._seen_in_memory.add(key)
        page.request = ""
        self._frontier.enqueue(job := Job(entry, request))
        return job

    def _store(self, entry: Entry, request: Request) -> None:
        self._stats.inc_value("scheduler/enqueued/disk")
        self._graph.seen[entry.key] = False
        if len(self._live) >= MAX_LIVE and self._run.resumable:
            self._live.clear()  # many are duplicates, or went to other workers
        values = (*request.meta.values(), *request.cb_kwargs.values())
        if len(self._live) < MAX_LIVE or not all(isinstance(value, _IMMUTABLE) for value in values):
            self._live[entry.key] = request
        self._frontier.offer(entry)

    def _note_refusal(self, request: Request, refusal: Unstorable) -> None:
        is_secret = isinstance(refusal, CarriesCredentials)
        self._stats.inc_value("scheduler/unserializable")
        self._stats.inc_value(f"googlebotlike/in_memory/{'credentials' if is_secret else 'unstorable'}")
        if is_secret and request.method != "GET":
            self._writes.write(self._frontier.spaces.notes, LOGS_IN, b"1")
        elif self._run.resumable:
            cause = "it has cookies, a secret or a header that may hold one" if is_secret else str(refusal)
            loss = "be kept fresh" if self._config.incremental else "be resumed or shared"
            self._warn_once(cause, f"A request cannot be stored, and so cannot {loss} on its own: {cause}.")

    def _warn_once(self, cause: str, message: str) -> None:
        if cause not in self._warned and len(self._warned) < MAX_WARNINGS:
            self._warned.add(cause)
            logger.warning("%s Others like it are not logged.", message)

    def stays_with(self, job: Job, redirect: Request) -> bool:
        """Whether a page keeps what a redirect leads to as its own, as after a detour that sets a cookie."""
        assert job.request
        page, reasons = job.entry.page, redirect.meta.get("redirect_reasons")
        if not (reasons and job.in_store and page.source == RECURRING and redirect.method == "GET"):
            return False
        key = digest(self._fingerprint(redirect))
        is_temporary = reasons[-1] not in PERMANENT or redact(job.request.url) != page.url
        is_another_page = key in self._graph.seen or page.target == redact(redirect.url)
        return key == job.entry.key or (is_temporary and not is_another_page)

    def request_for(self, job: Job) -> Request | None:
        entry, page = job.entry, job.entry.page
        if not page.request:
            bare = self._start_at(job)
            return None if bare and self._cookies.holds_back(job, bare) else bare
        live = self._live.pop(entry.key, None)
        try:
            request = live if live and not page.fetches else decode_request(page.request, self._spider)
        except Unstorable as error:
            if not self._known.waits_for_referrer(job, None):
                self._set_aside(job, str(error))
            return None
        if self._known.waits_for_referrer(job, request):
            return None
        if (verdict := self._pruner.refusal(entry)) is None:
            if self._cookies.holds_back(job, request):
                return None
            self._known.note_started(job)
            return request
        if verdict.target:
            self._enqueue(request.replace(url=verdict.target.url), job, entry.weight)
        self._pruner.set_aside(job, verdict, Lane.GUESSED)
        return None

    def release(self, job: Job, *, for_good: bool) -> None:
        """Scrapy has let go of the job."""
        self._known.release(job, for_good=for_good)

    def note_complete(self, job: Job) -> None:
        self._opening.note_complete(job)
        self._known.note_complete(job)

    def _set_aside(self, job: Job, cause: str) -> None:
        page = job.entry.page
        page.state = page.state if page.is_indexed else PageState.ERROR
        page.reason = f"{CANNOT_REBUILD}: {cause}"
        self._stats.inc_value("googlebotlike/not_rebuilt")
        if page.source == RECURRING:
            self._warn_once(cause, f"{page.url} waits until the spider yields it again, since {page.reason}.")
            self._frontier.record(job, Lane.REFRESH, plan_retry(page, self._config, self._now()))
        else:
            logger.error("%s is dropped, since %s.", page.url, page.reason)
            self._frontier.record(job, Lane.NONE)

    def _start_at(self, job: Job) -> Request | None:
        """A bare URL, from `submit` or `views`, goes where the first start request does."""
        entry, page, first = job.entry, job.entry.page, self._opening.first_request
        request = Request(page.url, dont_filter=True, meta={"is_start_request": True, SUBMITTED: True})
        if first and first.method == "GET":
            request.callback, request.errback = first.callback, first.errback
            request.cb_kwargs.update(first.cb_kwargs)
            if origin_and_host(first) == origin_and_host(request):
                request.headers.update(first.headers)
        if entry.key == digest(self._fingerprint(request)):
            request = self._live.pop(entry.key, request)  # the spider has yielded it meanwhile
            with suppress(Unstorable):
                stored = encode_request(request, self._spider)
                page.request, page.source = stored, RECURRING if self._run.indexes else ONE_OFF
                page.referrer = redact(first.url) if first else ""  # or it would count as a start URL
                return request
        # The command could not know the key that the spider's fingerprinter gives.
        key, recurring = digest(self._fingerprint(request)), self._run.indexes
        self._add(request, None, key if recurring else secrets.randbits(63), recurring=recurring)
        if recurring:
            self._live.pop(key, None)  # a stored request keeps its callback
            self._frontier.fetch_soon(Entry(entry.host, key, Lane.DISCOVERY, 0.0, 0.0, page))
        self._frontier.record(job, Lane.NONE)
        self._writes.remove(entry.ref)
        return None


def _fills_password(request: Request, source: Response | None) -> bool:
    """A field's name, such as `p`, need not show what it holds. The form does."""
    if not isinstance(source, HtmlResponse):
        return False
    names = source.xpath("//input[re:test(@type, '^password$', 'i')]/@name").getall()
    body = request.body.decode(errors="replace")
    return any(name in parse_qs(body) or f'"{name}"' in body for name in names)


def _repeats_body(parent: Job | None) -> bool:
    """A 307 sends again what was kept out of the store."""
    return bool(parent and not parent.in_store and parent.state is JobState.DOWNLOADING)
