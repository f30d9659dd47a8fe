"""A project's own requests: into the frontier, out again as they were, and their outcomes."""

import secrets
from collections.abc import Callable

from scrapy import Request
from scrapy.dupefilters import BaseDupeFilter
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.utils.misc import build_from_crawler, load_object

from googlebotlike.crawl.answers import describe
from googlebotlike.crawl.delivery import Delivery
from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.hosts import origin_and_host
from googlebotlike.crawl.meta import NOT_MODIFIED, SOFT_404, SOFT_404_EVIDENCE, TRUNCATED
from googlebotlike.crawl.queues import Job
from googlebotlike.crawl.request_codec import CarriesCredentials, Unstorable, decode_request, encode_request
from googlebotlike.crawl.revisits import note_fetch, plan_retry, plan_revisit, state_of
from googlebotlike.crawl.run import Run
from googlebotlike.crawl.session import Session
from googlebotlike.exceptions import BlockedByRobots, GivenUp
from googlebotlike.page.change import material_change
from googlebotlike.page.model import PageTooComplex
from googlebotlike.store.records import Document, Entry, Lane, Page, pack, unpack
from googlebotlike.urls import digest, redact
from googlebotlike.wording import iso_time

MAX_LIVE = 50_000
MAX_SEEN = 500_000
MAX_SEEN_LINKS = 100_000
RECURRING, ONE_OFF = "request", "one-off request"
_IMMUTABLE = (str, int, float, bool, bytes, type(None))
# The store is our dupefilter, so these add nothing.
_PLAIN_FILTERS = ("scrapy.dupefilters.RFPDupeFilter", "scrapy_redis.dupefilter.RFPDupeFilter")


def _is_plain(request: Request) -> bool:
    """Whether its URL alone decides that it is a duplicate."""
    special = ("skip_dupefilter_once", "verbatim_url", "download_handler")
    return (
        request.method == "GET"
        and not (request.body or request.dont_filter)
        and request.meta.keys().isdisjoint(special)
    )


class ProjectRequests:
    def __init__(
        self,
        session: Session,
        run: Run,
        frontier: Frontier,
        delivery: Delivery,
        line_up: Callable[[Job], None],
    ) -> None:
        self._session, self._run, self._frontier, self._delivery = session, run, frontier, delivery
        self._line_up, self._config = line_up, session.config
        crawler = session.crawler
        assert crawler.spider
        self._spider, self._stats = crawler.spider, crawler.stats
        own = crawler.settings["DUPEFILTER_CLASS"]
        self.own_filter: BaseDupeFilter | None = None
        if own not in _PLAIN_FILTERS:
            self.own_filter = build_from_crawler(load_object(own), crawler)
        self._seen: set[int] = set()  # spares the store, which has the last word
        self._seen_links: set[str] = set()
        self._seen_in_memory: set[int] = set()
        self._live: dict[int, Request] = {}  # spares decoding, and keeps shared objects shared
        self._salt = secrets.token_bytes(8)
        # A falling fraction of the priority makes equal priorities first in, first out.
        self._arrival = (session.now() - 1.7e9) * 1e-10

    def forget_seen(self) -> None:
        self._seen.clear()
        self._seen_links.clear()

    def is_known(self, output: object) -> bool:
        """A quick test, with no fingerprint, for a request that enqueue is sure to refuse."""
        return (
            type(output) is Request and output.url.partition("#")[0] in self._seen_links and _is_plain(output)
        )

    def enqueue(self, request: Request, parent: Job | None) -> bool:
        incremental = self._config.incremental
        unfiltered = request.meta.pop("skip_dupefilter_once", False) or request.dont_filter
        if self.own_filter and not unfiltered and self.own_filter.request_seen(request):
            self.own_filter.log(request, self._spider)
            return False
        fingerprint = self._session.crawler.request_fingerprinter.fingerprint(request)
        recurring = incremental and request.method == "GET"
        # What follows a login or a form cannot be revisited without it.
        recurring &= not (request.cookies or (parent and parent.entry.page.source == ONE_OFF))
        recurring &= not unfiltered or request.meta.get("is_start_request", False)
        if not recurring and (unfiltered or self.own_filter):
            key = secrets.randbits(63)
        else:
            key = digest(fingerprint + self._salt if incremental and not recurring else fingerprint)
            if not self.own_filter and _is_plain(request):
                if len(self._seen_links) >= MAX_SEEN_LINKS:
                    self._seen_links.clear()
                self._seen_links.add(request.url.partition("#")[0])
            if key in self._seen or key in self._seen_in_memory:
                self._stats.inc_value("dupefilter/filtered")
                return False
        self._stats.inc_value("scheduler/enqueued")
        host = origin_and_host(request)[1]
        page = Page(redact(request.url), source=RECURRING if recurring else ONE_OFF)
        page.referrer = parent.entry.page.url if parent and parent.in_store else ""
        self._arrival += 1e-12
        page.bias = request.priority + self._run.score(page.url, page.referrer) + 1 - self._arrival
        entry = Entry(host, key, Lane.DISCOVERY, -page.bias, 0.0, page)
        try:
            page.request = encode_request(request, self._spider)
        except Unstorable as refusal:
            self._keep_in_memory(Job(entry, host, request, in_store=False), parent, refusal)
        else:
            self._store(entry, request)
        return True

    def _store(self, entry: Entry, request: Request) -> None:
        self._stats.inc_value("scheduler/enqueued/disk")
        if len(self._seen) >= MAX_SEEN:
            self._seen.clear()
        self._seen.add(entry.key)
        if len(self._live) >= MAX_LIVE and self._run.resumable:
            self._live.clear()  # many are duplicates, or went to other workers
        values = (*request.meta.values(), *request.cb_kwargs.values())
        if len(self._live) < MAX_LIVE or not all(isinstance(value, _IMMUTABLE) for value in values):
            self._live[entry.key] = request
        queue = self._frontier.queues.get(entry.host)
        if queue and queue.state and queue.line and -request.priority < queue.line[0][0]:
            queue.outranked = True
        self._frontier.offer(entry)

    def _keep_in_memory(self, job: Job, parent: Job | None, refusal: Unstorable) -> None:
        self._stats.inc_value("scheduler/enqueued/memory")
        self._stats.inc_value("scheduler/unserializable")
        self._session.count(
            f"in_memory/{'credentials' if isinstance(refusal, CarriesCredentials) else 'unstorable'}"
        )
        self._seen_in_memory.add(job.entry.key)
        if parent and self._run.resumable and not parent.is_visit:
            job.parent = parent
            parent.holds += 1
        self._line_up(job)

    def job_from(self, entry: Entry) -> Job:
        job = Job(entry, entry.host, self._live.pop(entry.key, None))
        if job.request is None:
            try:
                job.request = decode_request(entry.page.request or "", self._spider)
            except Unstorable as error:
                entry.page.state, entry.page.reason = "error", f"its request cannot be rebuilt: {error}"
        return job

    def note_replaced(self, job: Job, by: Request) -> None:
        page = job.entry.page
        page.state, page.reason = "redirect", "replaced by another request"
        if by.meta.get("redirect_reasons"):
            page.reason = f"redirects ({by.meta['redirect_reasons'][-1]})"

    def note_failure(self, job: Job, error: Exception) -> None:
        page = job.entry.page
        page.reason = describe(error)
        if isinstance(error, IgnoreRequest):
            states = {BlockedByRobots: "blocked_by_robots", GivenUp: "given_up"}
            page.state = states.get(type(error), "ignored")
        else:
            page.state = "server_error"
            note_fetch(page, None, page.reason, self._session.now())

    async def note_response(self, job: Job, response: Response) -> None:
        assert job.request
        page = job.entry.page
        page.state = "fetched" if 200 <= response.status < 300 else state_of(response.status)
        page.reason, page.truncated = f"HTTP {response.status}", TRUNCATED in response.flags
        page.size = len(response.body)
        if SOFT_404 in response.flags:
            page.state, page.reason = "soft_404", job.request.meta[SOFT_404_EVIDENCE]
        note_fetch(page, response, page.state, self._session.now())
        if page.source == RECURRING and job.in_store and page.state == "fetched":
            job.changed = await self._has_changed(job, response)

    async def _has_changed(self, job: Job, response: Response) -> bool | None:
        assert job.request
        page, name, space = job.entry.page, job.entry.name, self._frontier.spaces.documents
        before, page.digest = page.digest, digest(response.body)
        if before == page.digest or (before and NOT_MODIFIED in response.flags):
            return False
        private = b"Cookie" in job.request.headers or b"Authorization" in job.request.headers
        if isinstance(response, HtmlResponse) and not private:
            try:
                new = await self._session.analyse(response)
            except PageTooComplex:
                return True if before else None
            page.directives, page.googlebot_directives = new.directives.words, new.googlebot_directives.words
            found = await self._session.store.get(space, [name]) if before else None
            if found and not material_change(
                (old := unpack(found[name])).title, old.text, new.title, new.text
            ):
                return False
            at = iso_time(self._session.now())
            event = "changed" if before else "new"
            document = Document(
                page.url, event, response.status, new.title, new.text, page.truncated, at, "", page.url
            )
            self._frontier.batch.records[space, name] = pack(document)
        return True if before else None

    def finish(self, job: Job | None) -> None:
        """Scrapy is done with the job. Its parents may have been waiting only for that."""
        while job and not job.holds:
            if job.in_store:
                self._record(job)
            job = job.parent
            if job:
                job.holds -= 1
                job = job if job.recorded else None

    def _record(self, job: Job) -> None:
        entry, page, config, now = job.entry, job.entry.page, self._config, self._session.now()
        lane, due = Lane.NONE, 0.0
        if page.state == "queued":
            page.state, page.reason = "ignored", "a downloader middleware dropped its response"
        if page.source == RECURRING and page.state == "server_error":
            lane, due = Lane.REFRESH, plan_retry(page, config, now)
        elif page.source == RECURRING and page.state != "error":
            page.failing_since = None
            queue, missing = self._frontier.queue(entry.host), page.state not in ("fetched", "redirect")
            due = plan_revisit(
                entry, queue, config, now, changed=job.changed, missing=missing, hub=not page.referrer
            )
            lane = Lane.REFRESH
            if missing and page.digest:
                page.digest, self._frontier.batch.records[self._frontier.spaces.documents, entry.name] = (
                    0,
                    None,
                )
        if not self._run.resumable:
            page.request = ""
        if self._frontier.record(job, lane, due) and self._run.resumable:
            self._delivery.expect(entry.name)
            self._delivery.handed_over(entry.name, then_remove=config.incremental and page.source == ONE_OFF)
