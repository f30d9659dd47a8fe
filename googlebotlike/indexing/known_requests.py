"""Keeps the stored request of each page that is kept fresh in step with what the spider now yields for it."""

from collections.abc import Callable
from contextlib import suppress

from scrapy import Request, Spider

from googlebotlike.compat.meta import DELAY_DEADLINE
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job, JobState
from googlebotlike.frontier.request_codec import Unstorable, decode_request, encode_request
from googlebotlike.http.meta import SUBMITTED
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.store.base import Ref
from googlebotlike.store.bulk import place_when_due
from googlebotlike.store.records import RECURRING, Entry, Lane, Page
from googlebotlike.urls import digest

MAX_CLAIMS = 500_000
CANNOT_REBUILD = "its request cannot be rebuilt"
# These differ with the link that was followed, and are no reason to write.
_INCIDENTAL = ("depth", "link_text", "download_latency", DELAY_DEADLINE)
# These say how a page is fetched. Any other key is data for its callback.
_NOT_DATA = {*_INCIDENTAL, "rule", "is_start_request", "proxy", "download_slot", "cookiejar", "delayed"}


class KnownRequests:
    def __init__(
        self,
        spider: Spider,
        frontier: Frontier,
        lifecycle: Lifecycle,
        now: Callable[[], float],
        claim_life: float,
    ) -> None:
        """As in plain Scrapy the first request for a URL wins, but only for `claim_life` seconds."""
        self._spider, self._frontier, self._lifecycle = spider, frontier, lifecycle
        self._now, self._claim_life = now, claim_life
        self._claimed: dict[int, float] = {}  # by key, which is negated for a start request
        self._unchecked: list[tuple[Ref, Request, bool]] = []
        self._outdated: set[Job] = set()  # they were sent with data that has changed since
        self._revisiting: dict[str, tuple[Job, list[Job]]] = {}  # by URL, with the jobs that wait for it
        self.is_working = False

    def note_yielded(self, ref: Ref, request: Request, *, at_once: bool) -> None:
        """`at_once` has the page fetched, due or not."""
        now = self._now()
        claim = -ref[1] if request.meta.get("is_start_request") else ref[1]
        if not at_once and claim in self._claimed and now - self._claimed[claim] < self._claim_life:
            return
        if len(self._claimed) >= MAX_CLAIMS:
            self._claimed.clear()
        self._claimed[claim] = now
        if job := self._frontier.job_for(ref):
            self._update(job.entry, request.copy())
            return
        self._unchecked.append(
            (ref, request.copy(), at_once)
        )  # the middlewares write to the one that is sent
        if not self.is_working:
            self.is_working = True
            self._lifecycle.spawn(self._check_all())

    async def _check_all(self) -> None:
        while self._unchecked:
            requests, self._unchecked = self._unchecked, []
            entries = await self._frontier.find(list({ref for ref, _, _ in requests}))
            for ref, request, at_once in requests:
                if entry := entries.get(ref):
                    self._update(entry, request)
                    if at_once and entry.lane is Lane.REFRESH:
                        self._frontier.fetch_soon(entry)
        self.is_working = False

    def _update(self, entry: Entry, latest: Request) -> None:
        page, stored = entry.page, self._decoded(entry)
        if stored and not stored.meta.get(SUBMITTED):
            if stored.meta.get("is_start_request") and not latest.meta.get("is_start_request"):
                if stored.dont_filter and stored.callback != latest.callback:
                    self._repeat_start(entry, latest)
                return
            if _essence(stored) == _essence(latest):
                return
            if "depth" in stored.meta and "depth" in latest.meta:
                latest.meta["depth"] = min(stored.meta["depth"], latest.meta["depth"])
        try:
            self._frontier.update(entry, request=encode_request(latest, self._spider), source=RECURRING)
        except Unstorable:
            return
        # Its own callback has not had it yet.
        missed = page.reason.startswith(CANNOT_REBUILD) or (stored and stored.meta.get(SUBMITTED))
        if missed and entry.lane is not Lane.DISCOVERY:
            self._frontier.fetch_soon(entry)
        elif stored and (_data(stored), _reader(stored)) != (_data(latest), _reader(latest)):
            self._make_due(entry)

    def _repeat_start(self, start: Entry, link: Request) -> None:
        """A start request is unfiltered, so plain Scrapy also follows a link back to it, as a CrawlSpider's rule does."""
        page = Page(start.page.url, source=RECURRING, referrer=start.page.url, depth=1, repeats_start=True)
        with suppress(Unstorable):
            page.request = encode_request(link, self._spider)
            entry = Entry(start.host, digest(b"%d" % start.key), Lane.DISCOVERY, -1.0, 1.0, page)
            self._frontier.offer(entry)
            self.note_yielded(entry.ref, link, at_once=False)

    def _make_due(self, entry: Entry) -> None:
        """Its items will be others now, whether the page has changed or not."""
        if job := self._frontier.job_for(entry.ref):
            if job.request:
                self._outdated.add(job)
        elif entry.lane is Lane.REFRESH:
            self._frontier.move(entry, *place_when_due(entry))

    def note_complete(self, job: Job) -> None:
        if job in self._outdated:
            self._outdated.remove(job)
            self._make_due(job.entry)

    def _decoded(self, entry: Entry) -> Request | None:
        try:
            return decode_request(entry.page.request, self._spider) if entry.page.request else None
        except Unstorable:
            return None

    def waits_for_referrer(self, job: Job, request: Request | None) -> bool:
        """A page that is given data, such as a price from its listing, lets that be read first."""
        referrer, waiting = self._revisiting.get(job.entry.page.referrer, (None, []))
        if not referrer or referrer.state not in (JobState.DOWNLOADING, JobState.PROCESSING):
            return False
        if waits := not request or any(_data(request)):
            waiting.append(job)
        return waits

    def note_started(self, job: Job) -> None:
        if job.entry.page.fetches:
            self._revisiting.setdefault(job.entry.page.url, (job, []))

    def release(self, job: Job, *, for_good: bool) -> None:
        """Scrapy has let go of the job."""
        referrer, waiting = self._revisiting.get(job.entry.page.url, (None, []))
        if referrer is job:
            for other in filter(self._frontier.holds, waiting):
                self._frontier.enqueue(other)
            waiting.clear()
            if for_good:
                del self._revisiting[job.entry.page.url]


def _essence(request: Request) -> tuple[object, ...]:
    meta = {name: value for name, value in request.meta.items() if name not in _INCIDENTAL}
    headers = {name: value for name, value in request.headers.items() if name != b"Referer"}
    return type(request), request.callback, request.errback, request.cb_kwargs, meta, headers


def _data(request: Request) -> tuple[object, object]:
    return request.cb_kwargs, {name: value for name, value in request.meta.items() if name not in _NOT_DATA}


def _reader(request: Request) -> tuple[object, object]:
    """All of a CrawlSpider's rules share one callback."""
    return request.callback, request.meta.get("rule")
