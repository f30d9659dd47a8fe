"""Scrapy's scheduler interface, over the frontier."""

import asyncio
import gc
import logging
from collections.abc import Callable
from typing import Self

import msgspec
from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro, ensure_awaitable
from twisted.internet.defer import Deferred

from googlebotlike.crawl.crew import BUSY, Crew
from googlebotlike.crawl.delivery import Delivery
from googlebotlike.crawl.dispatch import Dispatcher
from googlebotlike.crawl.ending import Ending
from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.outcomes import Outcomes
from googlebotlike.crawl.queues import Job
from googlebotlike.crawl.requests import ProjectRequests
from googlebotlike.crawl.run import Run
from googlebotlike.crawl.scrapy_internals import EngineHooks
from googlebotlike.crawl.session import Session
from googlebotlike.crawl.watch import Watch
from googlebotlike.errors import UserError
from googlebotlike.frontier.feeds import Feeds
from googlebotlike.garbage import collect_garbage_seldom
from googlebotlike.site.courier import Courier, goes_unnoticed
from googlebotlike.site.crawl import SiteCrawl
from googlebotlike.store.records import RUN_SETTINGS, Entry, Lane

logger = logging.getLogger("googlebotlike")


class Scheduler:
    supports_skip_dupefilter_once = True

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._session = session = Session.of(crawler)
        self.run = Run(crawler, session.config, is_site=session.plan is not None)
        self._feeds = Feeds(crawler, session.fail)
        self._feeds.check(refuse_spoiling=session.plan is not None)
        self.site: SiteCrawl | None = None
        self._courier: Courier | None = None
        self._chores: list[asyncio.Task[None]] = []

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open())

    async def _open(self) -> None:
        session, run, plan, crawler = self._session, self.run, self._session.plan, self._crawler
        self._engine = EngineHooks(crawler, self._finished)
        scope = plan.scope.signature if plan else ""
        worker, alone = await session.store.run(lambda store: run.join(store, f"{BUSY} {scope}"))
        self.frontier = frontier = Frontier(session, run.name, self._make_job)
        frontier.worker, frontier.on_lease_lost = worker, self._forget_seen
        self.dispatcher = Dispatcher(session, frontier, self._prepare, self._engine.wake)
        self.delivery = Delivery(session, frontier, self._feeds)
        self.requests = ProjectRequests(session, run, frontier, self.dispatcher.line_up)
        self.outcomes = Outcomes(session, run, frontier, self.delivery)
        self.ending = Ending(session, frontier, self.dispatcher)
        self.in_scope: Callable[[str], bool] = plan.scope.has_host if plan else lambda host: True
        self.crew = Crew(session, frontier, scope, self.in_scope)
        self._watch = Watch(session, self, self._engine)
        session.scheduler = self
        settings = session.run_settings(own_requests=not plan or plan.replays_by_fetching)
        frontier.batch.records[frontier.spaces.notes, RUN_SETTINGS] = msgspec.json.encode(settings)
        if plan:
            self.site = SiteCrawl(session, run, plan, frontier, self.delivery)
            await self.site.open(alone)
            self._courier = Courier(session, self._engine) if goes_unnoticed(crawler) else None
        if self.requests.own_filter:
            await ensure_awaitable(self.requests.own_filter.open())
        await self.crew.survey()
        chores = (frontier.keep_exchanging(), self.delivery.keep_confirming(), self._watch.keep())
        self._chores = [session.spawn(chore) for chore in chores]
        gc.freeze()  # start-up's objects stay for good
        if self._courier:
            collect_garbage_seldom()
        crawler.signals.connect(self._give_finish_reason, signals.spider_idle)
        crawler.signals.connect(self._leave, signals.feed_exporter_closed)

    def enqueue_request(self, request: Request) -> bool:
        in_flight = self.dispatcher.in_flight
        parent = in_flight.get(request.id) or in_flight.get(request.parent_id or 0)
        if parent and not parent.answered and self._continues(parent, request):
            request.meta.pop("skip_dupefilter_once", None)
            parent.request, parent.again = request, True
            return True
        if parent and not parent.answered:
            self.outcomes.note_replaced(parent, request)
        self._watch.over = False
        return self.requests.enqueue(request, parent)

    def _continues(self, job: Job, request: Request) -> bool:
        """Whether a downloader middleware is handing the job back: to wait, to retry, or with a cookie."""
        before = job.request
        assert before
        if request is before or job.is_visit:
            return True
        if request.url in request.meta.get("redirect_urls", ()):
            request.meta["skip_dupefilter_once"] = True
        unfiltered = request.meta.get("skip_dupefilter_once") or request.dont_filter
        return bool(unfiltered) and request.url == before.url

    def next_request(self) -> Request | None:
        courier = self._courier
        while not (courier and courier.is_full) and (request := self.dispatcher.next_request()):
            self._crawler.stats.inc_value("scheduler/dequeued")
            # Only the downloader knows when a request's own delay is over.
            if not (courier and self.dispatcher.in_flight[request.id].is_visit) or "delayed" in request.meta:
                return request
            courier.take(request)
        return None

    def has_pending_requests(self) -> bool:
        if not self._watch.over:
            self._watch.idle.set()
        return not self._watch.over

    @property
    def backlog(self) -> int:
        """Roughly how many URLs of our hosts are waiting."""
        queues = self.frontier.queues.values()
        return sum(len(queue.line) + (queue.state.budget.backlog if queue.state else 0) for queue in queues)

    def job_of(self, request: Request) -> Job | None:
        return self.dispatcher.in_flight.get(request.id)

    def _make_job(self, entry: Entry) -> Job:
        if entry.page.request is None and self.site:
            return Job(entry, entry.host, is_visit=True)
        return self.requests.job_from(entry)

    def _prepare(self, job: Job) -> Request | None:
        if job.is_visit:
            assert self.site
            return self.site.request_for(job)
        page = job.entry.page
        if page.request is None:
            # A URL from `submit` goes to the spider's default callback.
            return Request(page.url)
        logger.error("%s: %s", page.url, page.reason)
        self.frontier.record(job, Lane.NONE)
        return None

    def _forget_seen(self) -> None:
        self.requests.forget_seen()
        if self.site:
            self.site.discovery.forget_seen()

    def _finished(self, request: Request) -> None:
        job = self.dispatcher.take_back(request)
        # Once downloads are dropped, a request that ends may not have had its callback or its media.
        if job is None or self._engine.dropping_downloads or self._session.gate.shut:
            return
        if job.is_visit:
            assert self.site
            self.site.finish(job)
        else:
            job.recorded = True
            self.outcomes.finish(job)

    def _give_finish_reason(self) -> None:
        if self.ending.reason != "finished":
            raise CloseSpider(self.ending.reason)

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    async def _close(self, reason: str) -> None:
        if not self._chores:
            return
        async with self.frontier.lock:
            for task in self._chores:
                task.cancel()
        self.dispatcher.close()
        gc.unfreeze()
        if self.requests.own_filter:
            await ensure_awaitable(self.requests.own_filter.close(reason))
        if not self._feeds.exporter:
            await self._leave()

    async def _leave(self) -> None:
        session, frontier = self._session, self.frontier
        if session.failure:
            return
        try:
            if not self._feeds.exporter or self._feeds.stored:
                self.delivery.confirm_all()
            else:
                session.fail(UserError("A feed could not be stored. The next run delivers what is missing."))
            frontier.stop_taking()
            await frontier.sync()
            if self.site:
                await self.site.close()
            leased = [queue for queue in frontier.queues.values() if queue.state]
            for queue in leased:
                frontier.review(queue, final=True)
            await frontier.sync()
            for queue in leased:
                frontier.release(queue)
            await frontier.sync()
            await self.crew.survey(lambda: False)
            await self.crew.leave()
        except UserError as error:
            session.fail(error)
