"""Scrapy's scheduler interface, over the frontier."""

import asyncio
import gc
import logging
import time
from contextlib import suppress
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
from googlebotlike.crawl.feeds import Feeds
from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.queues import Job
from googlebotlike.crawl.requests import ProjectRequests
from googlebotlike.crawl.run import Run
from googlebotlike.crawl.scrapy_internals import EngineHooks
from googlebotlike.crawl.session import Session
from googlebotlike.errors import UserError
from googlebotlike.site.crawl import SiteCrawl
from googlebotlike.site.plan import Plan
from googlebotlike.store.records import RUN_SETTINGS, Entry, Lane, split_name

logger = logging.getLogger("googlebotlike")

TICK = 0.25
GRACE = 3.0  # for downloads under way when the crawl is told to stop


class Scheduler:
    supports_skip_dupefilter_once = True

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._session = session = Session.of(crawler)
        plan = getattr(crawler.spider, "plan", None)
        self._plan = plan if isinstance(plan, Plan) else None
        self.run = Run(crawler, session.config, is_site=self._plan is not None)
        self._feeds = Feeds(crawler, session.fail)
        self._feeds.check(refuse_spoiling=self._plan is not None)
        self.site: SiteCrawl | None = None
        self._over = False
        self._idle = asyncio.Event()
        self._chores: list[asyncio.Task[None]] = []
        self._replay: asyncio.Task[None] | None = None
        self._replay_wanted = True

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open())

    async def _open(self) -> None:
        session, run, plan, crawler = self._session, self.run, self._plan, self._crawler
        self._engine = EngineHooks(crawler, self._finished)
        scope = plan.scope.signature if plan else ""
        worker, alone = await session.store.run(lambda store: run.join(store, f"{BUSY} {scope}"))
        self.frontier = frontier = Frontier(session, run.name, self._make_job)
        frontier.worker, frontier.on_lease_lost = worker, self._forget_seen
        self.dispatcher = Dispatcher(session, frontier, self._prepare, self._engine.wake)
        self.delivery = Delivery(session, frontier, self._feeds)
        self.requests = ProjectRequests(session, run, frontier, self.delivery, self.dispatcher.line_up)
        self.ending = Ending(session, frontier, self.dispatcher)
        self._in_scope = plan.scope.has_host if plan else lambda host: True
        self.crew = Crew(session, frontier, scope, self._in_scope)
        self.crew.on_departure = lambda: setattr(self, "_replay_wanted", True)
        session.scheduler = self
        settings = session.run_settings(own_requests=not plan or plan.replays_by_fetching)
        frontier.batch.records[frontier.spaces.notes, RUN_SETTINGS] = msgspec.json.encode(settings)
        if plan:
            self.site = SiteCrawl(session, run, plan, frontier, self.delivery)
            await self.site.open(alone)
        if self.requests.own_filter:
            await ensure_awaitable(self.requests.own_filter.open())
        await self.crew.survey(busy=True)
        chores = (frontier.keep_exchanging(), self.delivery.keep_confirming(), self._keep_watch())
        self._chores = [session.spawn(chore) for chore in chores]
        if plan:
            # Start-up's objects stay for good, and a crawl makes few cycles, so collect less and later.
            gc.freeze()
            gc.set_threshold(20_000)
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
            self.requests.note_replaced(parent, request)
        self._over = False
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
        request = self.dispatcher.next_request()
        if request:
            self._crawler.stats.inc_value("scheduler/dequeued")
        return request

    def has_pending_requests(self) -> bool:
        if not self._over:
            self._idle.set()
        return not self._over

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
        if job is None or self._engine.dropping_downloads:
            return
        if job.is_visit:
            assert self.site
            self.site.finish(job)
        else:
            job.recorded = True
            self.requests.finish(job)

    async def _keep_watch(self) -> None:
        session, surveyed_at, grace_ends = self._session, 0.0, None
        while True:
            started = time.monotonic()
            with suppress(TimeoutError):
                async with asyncio.timeout(TICK):
                    await self._idle.wait()
            self._idle.clear()
            now = time.monotonic()
            session.loop_lag = max(now - started - TICK, 0.7 * session.loop_lag)
            if session.stopping:
                # A project's spider that closes itself gets its last downloads, as in plain Scrapy.
                grace_ends = grace_ends or now + GRACE
                overdue = now > grace_ends and (self.site or not self._crawler.crawling)
                if (overdue or self._engine.dropping_downloads) and not session.gate.shut:
                    session.drop_downloads("shutdown")
                continue
            busy = self.ending.is_busy()
            if not busy and not self.frontier.settled:
                await self.frontier.sync()
                busy = self.ending.is_busy()
            if now - surveyed_at >= TICK or not (busy or self._over):
                await self._look_around(busy)
                # A survey of very many hosts is made less often.
                surveyed_at = now + min(5.0, 10 * (time.monotonic() - now))

    async def _look_around(self, busy: bool) -> None:
        frontier = self.frontier
        self.dispatcher.end_delays()
        if self.site and len(self.crew.workers) > 1:
            await self.site.learn_seed_redirects()
        await self.crew.survey(busy or bool(self.site and self.site.is_working))
        # A RedisSpider reads its list when the spider is idle, which it is not while it waits for others.
        read_list = getattr(self._crawler.spider, "schedule_next_requests", None)
        if read_list and (self._session.config.continuous or self.crew.work_elsewhere) and not busy:
            read_list()
        for queue in frontier.queues.values():
            if queue.state:
                frontier.review(queue)
        if self._replay_wanted and not self._replay and self._crawler.engine.running:
            self._replay_wanted = False
            self._replay = self._session.spawn(self._replay_orphans())
        working = self._replay or self._replay_wanted or (self.site and self.site.is_working)
        if working or self.crew.work_elsewhere or self._session.config.continuous or self.ending.is_busy():
            self._over = False
            await asyncio.sleep(0.01 if working else TICK if not busy else 0)
        elif frontier.batch.offers or frontier.batch.moves or frontier.batch.puts or frontier.unleased:
            self._over = False
            self._idle.set()
        elif self.ending.left and not self.run.resumable and self.ending.reason != "gave_up":
            self.ending.give_up()
        else:
            self._over = True
            self._engine.wake()

    async def _replay_orphans(self) -> None:
        """Deliver again what a worker that ended had not got safely into its feeds."""
        names = await self.delivery.orphans(self.crew.workers, self._in_scope)
        for start in range(0, len(names), 200):
            found = await self.frontier.find([split_name(name) for name in names[start : start + 200]])
            for entry in found.values():
                self._session.count("replayed")
                if entry.page.request is not None and not self.frontier.job_for((entry.host, entry.key)):
                    self.frontier.put(entry, Lane.DISCOVERY, -entry.priority)
                    self.frontier.batch.records[self.frontier.spaces.undelivered, entry.name] = None
            if self.site:
                await self.site.replay([entry for entry in found.values() if entry.page.request is None])
        self._replay = None
        self._idle.set()

    def _give_finish_reason(self) -> None:
        if self.ending.reason != "finished":
            raise CloseSpider("hosts_paused" if self.ending.reason == "gave_up" else self.ending.reason)

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    async def _close(self, reason: str) -> None:
        if not self._chores:
            return
        async with self.frontier.lock:
            for task in (*self._chores, *filter(None, [self._replay])):
                task.cancel()
        self.dispatcher.close()
        if self.site:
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
            await self.crew.survey(busy=False)
            await self.crew.leave()
        except UserError as error:
            session.fail(error)
