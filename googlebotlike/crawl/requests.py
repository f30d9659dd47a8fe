"""A project's own requests: into the frontier, and out again as they were."""

import secrets
from collections.abc import Callable

from scrapy import Request
from scrapy.dupefilters import BaseDupeFilter
from scrapy.utils.misc import build_from_crawler, load_object

from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.queues import Job
from googlebotlike.crawl.request_codec import CarriesCredentials, Unstorable, decode_request, encode_request
from googlebotlike.crawl.run import Run
from googlebotlike.crawl.session import Session
from googlebotlike.http.dns import origin_and_host
from googlebotlike.store.records import Entry, Lane, Page
from googlebotlike.urls import digest, redact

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
        self, session: Session, run: Run, frontier: Frontier, line_up: Callable[[Job], None]
    ) -> None:
        self._session, self._run, self._frontier = session, run, frontier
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
