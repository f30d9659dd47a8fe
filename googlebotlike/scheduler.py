"""Scrapy's scheduler interface, over the frontier: opens a run, relays the engine's calls, and closes it."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import msgspec
from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro, ensure_awaitable
from scrapy.utils.misc import build_from_crawler, load_object
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from googlebotlike.assembly import Crawl, assemble
from googlebotlike.compat import job_folder
from googlebotlike.compat.engine import report_finished_requests
from googlebotlike.errors import StoreError, UserError
from googlebotlike.extensions.alerts.extension import Alerts
from googlebotlike.extensions.desktop import DesktopSampler
from googlebotlike.extensions.losses import Losses
from googlebotlike.extensions.summary import Summary
from googlebotlike.extensions.traffic import TrafficRecorder, note_new_run
from googlebotlike.extensions.warc.extension import WarcWriter
from googlebotlike.frontier.clock_repair import repair_if_set_back
from googlebotlike.frontier.feeds import Feeds
from googlebotlike.frontier.leases import worker_status
from googlebotlike.frontier.run import Run
from googlebotlike.indexing.sites_watcher import keep_watching
from googlebotlike.services import Services
from googlebotlike.store.records import PROBLEMS, RUN_SETTINGS
from googlebotlike.urls import redact
from googlebotlike.wording import counted

logger = logging.getLogger(__name__)

PROBLEMS_INTERVAL = 5.0
# The store is our dupefilter, so these add nothing.
_PLAIN_FILTERS = ("scrapy.dupefilters.RFPDupeFilter", "scrapy_redis.dupefilter.RFPDupeFilter")


def scheduler_of(crawler: Crawler) -> "Scheduler | None":
    """None without the add-on, and until the run has opened."""
    scheduler: object = crawler.engine.scheduler
    return scheduler if isinstance(scheduler, Scheduler) and scheduler.is_open else None


def _undelivered(failed: Mapping[str, str]) -> str:
    return (
        f"{counted(len(failed), 'page')} could not be delivered, and the next run tries again. "
        f"The first cause: {next(iter(failed.values()))}"
    )


class Scheduler:
    supports_skip_dupefilter_once = True
    crawl: Crawl

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, Services.of(crawler))

    def __init__(self, crawler: Crawler, services: Services) -> None:
        self._crawler, self._services, self._lifecycle = crawler, services, services.lifecycle
        config, store, own_filter = services.config, services.store, crawler.settings["DUPEFILTER_CLASS"]
        if services.plan and config.changes == "items":
            raise UserError(
                "GOOGLEBOTLIKE_CHANGES=items is not for the site spider. Define page_version instead."
            )
        if not services.plan and config.max_pages:
            raise UserError(
                "GOOGLEBOTLIKE_MAX_PAGES is for the site spider. Use CLOSESPIDER_PAGECOUNT instead."
            )
        self.run = Run(crawler, config, is_site=services.plan is not None)
        self._feeds = Feeds(crawler, self._lifecycle.fail, self._feed_refused)
        self._feeds.check(refuse_spoiling=services.plan is not None or config.incremental)
        self._own_filter: BaseDupeFilter | None = None
        if own_filter not in _PLAIN_FILTERS:
            self._own_filter = build_from_crawler(load_object(own_filter), crawler)
        # Signals do not keep their receivers alive.
        self._extensions: list[object] = [Alerts(crawler, config, store, self._lifecycle)]
        if config.warc:
            self._extensions.append(WarcWriter(crawler.signals, config.warc, self._lifecycle, store.now))
        self.losses = Losses(config.max_bytes)
        self._tasks: list[asyncio.Task[None]] = []
        self._upkeep: asyncio.Task[None] | None = None
        self.is_open = self._ran_to_its_end = False

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open())

    async def _open(self) -> None:
        crawler, services, run, lifecycle = self._crawler, self._services, self.run, self._lifecycle
        report_finished_requests(crawler, self._finished)
        status = worker_status(services.plan.scope.signature if services.plan else "", busy=True)
        worker, alone = await services.own_store.run(lambda store: run.join(store, status))
        if alone:
            await services.own_store.run(lambda store: repair_if_set_back(store, run.name))
            await services.own_store.run(lambda store: note_new_run(store, run.name))
        crawl = self.crawl = assemble(crawler, services, run, worker, self._feeds, self._own_filter)
        self.is_open = True
        self._add_extensions()
        crawl.writes.write(
            crawl.frontier.spaces.notes, RUN_SETTINGS, msgspec.json.encode(services.run_settings)
        )
        if crawl.render_worker:
            await crawl.render_worker.open()
        if crawl.links:
            await crawl.links.open(whole_pass=alone and not services.config.incremental)
        if self._own_filter:
            await ensure_awaitable(self._own_filter.open())
        await self._adopt_job_folder()
        await crawl.frontier.sync()
        await crawl.leases.heartbeat(lambda: True)
        loops = (crawl.frontier.keep_syncing(), crawl.outbox.keep_confirming(), crawl.supervisor.run())
        self._tasks = [lifecycle.spawn(loop) for loop in loops]
        self._tasks.append(lifecycle.spawn(self._keep_noting_problems()))
        if services.config.max_pages:
            self._tasks.append(lifecycle.spawn(self._close_at_limit()))
        if services.plan and services.plan.sites_file and services.config.continuous:
            self._tasks.append(lifecycle.spawn(keep_watching(services.plan, self._apply_sites)))
        if crawl.links or services.config.incremental:
            self._upkeep = lifecycle.spawn(crawl.upkeep.keep_up())
        crawler.signals.connect(self._give_finish_reason, signals.spider_idle)
        crawler.signals.connect(self._leave, signals.feed_exporter_closed)
        for signal in (signals.item_error, signals.spider_error):
            crawler.signals.connect(self._not_delivered, signal)
        for signal in (
            (signals.item_scraped, signals.item_dropped) if services.config.changes == "items" else ()
        ):
            crawler.signals.connect(self._note_item, signal)

    async def _keep_noting_problems(self) -> None:
        while self._services.config.continuous:
            failed = self.crawl.outbox.failed
            await self._note_problems([_undelivered(failed)] if failed else [])
            await asyncio.sleep(PROBLEMS_INTERVAL)

    async def _note_problems(self, more: list[str]) -> None:
        """For `status --check`. It is written by itself, since a run that has failed commits nothing."""
        problems = msgspec.json.encode([*self._lifecycle.errors, *more])
        notes = self.crawl.frontier.spaces.notes

        def change(found: Mapping[str, bytes], now: float) -> dict[str, bytes]:
            return {} if found.get(PROBLEMS, b"[]") == problems else {PROBLEMS: problems}

        await self._services.own_store.run(lambda store: store.update(notes, [PROBLEMS], change))

    async def _close_at_limit(self) -> None:
        await self.crawl.run_limit.reached.wait()
        while not self.crawl.outbox.is_idle:
            await asyncio.sleep(0.02)
        self._lifecycle.abort("max_pages")

    async def _apply_sites(self) -> None:
        assert self.crawl.links and self._services.plan
        if self._services.plan.renders and not self.crawl.render_worker:
            logger.warning("The sites file now asks for rendering, which needs a restart of this crawl.")
        self._services.rates.reconfigure()
        await self.crawl.links.reopen()

    async def _adopt_job_folder(self) -> None:
        """A queue that plain Scrapy paused stays in its folder until all of it is stored, or done."""
        if folder := self.run.job_folder:
            queued = job_folder.queued_requests(self._crawler, folder)
            if self.crawl.requests.adopt(queued, job_folder.seen_fingerprints(folder)):
                await self.crawl.frontier.sync()
                job_folder.remove_queue(folder)

    def _add_extensions(self) -> None:
        crawler, services, crawl, lifecycle = self._crawler, self._services, self.crawl, self._lifecycle
        config, store = services.config, services.own_store
        self._extensions.append(
            TrafficRecorder(crawler.signals, store, self.run.name, services.in_flight, lifecycle)
        )
        if services.plan:
            parts = (crawl.frontier, crawl.leases, crawl.termination, services.rates, lifecycle, store.now)
            self._extensions.append(Summary(crawler, config, *parts))
        if config.metrics:
            from googlebotlike.extensions.metrics import Metrics

            try:
                self._extensions.append(
                    Metrics(crawler, config.metrics, crawl.frontier, crawl.outbox, services.rates, store.now)
                )
            except UserError as error:
                lifecycle.fail(error)  # raised from here, it would leave Scrapy half open
        if services.plan and config.device == "both":
            tools = (services.robots, services.fetcher, services.analyser, lifecycle)
            self._extensions.append(
                DesktopSampler(crawler.signals, config, store, crawl.frontier.spaces, *tools)
            )

    def enqueue_request(self, request: Request) -> bool:
        self.crawl.supervisor.note_new_work()
        return self.crawl.handler.enqueue(request, self._services.in_flight.parent_of(request))

    def next_request(self) -> Request | None:
        if self.crawl.run_limit.reached.is_set():
            return None
        if request := self.crawl.dispatcher.next_request():
            self._crawler.stats.inc_value("scheduler/dequeued")
        return request

    def has_pending_requests(self) -> bool:
        return not self.crawl.supervisor.is_over()

    def _finished(self, request: Request) -> None:
        self._services.byte_budget.release(request.id)
        if self.is_open and (job := self.crawl.dispatcher.take_back(request)):
            try:
                self.crawl.handler.finish(job)
            except Exception as error:
                self._lifecycle.fail(error)

    def _note_item(self, item: Any, response: Response | Failure | None) -> None:
        if (request := getattr(response, "request", None)) and (
            job := self._services.in_flight.job_of(request)
        ):
            self.crawl.handler.note_item(job, item)

    def _not_delivered(self, failure: Failure, response: Response | Failure | None) -> None:
        self._feed_refused(None, response, failure.value)

    def _feed_refused(
        self, item: Any, response: Response | Failure | None, error: BaseException | None
    ) -> None:
        if self.is_open and (request := getattr(response, "request", None)):
            delivery = self._services.in_flight.job_of(request) or request
            self.crawl.outbox.fail(delivery, redact(f"{type(error).__name__}: {error}")[:300])

    def _give_finish_reason(self) -> None:
        if self.crawl.termination.reason != "finished":
            raise CloseSpider(self.crawl.termination.reason)
        if self.losses.has_given_up and not self._services.plan:
            raise CloseSpider("hosts_paused")

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    async def _close(self, reason: str) -> None:
        if not self._tasks:
            return
        self._ran_to_its_end = reason in ("finished", "hosts_paused")
        if not self._services.plan:
            termination = self.crawl.termination
            self.losses.report(termination.left if self._ran_to_its_end and self.run.resumable else {})
        if self.run.job_folder and reason == "finished":
            job_folder.remove_queue(self.run.job_folder)
        async with self.crawl.frontier.lock:
            for task in (*self._tasks, *filter(None, [self._upkeep])):
                task.cancel()
        self.crawl.dispatcher.close()
        if self._own_filter:
            await ensure_awaitable(self._own_filter.close(reason))
        if not self._feeds.exporter:
            await self._leave()

    async def _leave(self) -> None:
        crawl, frontier = self.crawl, self.crawl.frontier
        if self._lifecycle.failure:
            with suppress(StoreError):
                await self._note_problems([f"The last run failed: {self._lifecycle.failure}"])
            return
        try:
            if self._feeds.stored:
                crawl.outbox.confirm_all()
            else:
                self._lifecycle.fail(
                    UserError("A feed could not be stored. The next run delivers what is missing.")
                )
            frontier.stop_taking()
            await frontier.sync()
            await self._report()
            await self._note_problems(list(filter(None, [self._lifecycle.failure])))
            if self._upkeep:
                await crawl.upkeep.finish()
            frontier.review(final=True)
            await frontier.sync()
            for queue in list(frontier.queues):
                frontier.release(queue)
            await frontier.sync()
            await crawl.leases.leave()
        except UserError as error:
            self._lifecycle.fail(error)

    async def _report(self) -> None:
        """Say what makes the run a failure, though it went on to its end."""
        crawl, lifecycle = self.crawl, self._lifecycle
        if failed := crawl.outbox.failed:
            lifecycle.report_error(_undelivered(failed))
        if crawl.links and crawl.seeds:
            crawl.links.close()
            silent = crawl.termination.failing_hosts.items()
            paused = {host: cause for host, cause in silent if host not in crawl.links.answering_hosts}
            if self._ran_to_its_end and (cause := await crawl.seeds.failure(paused)):
                lifecycle.report_error(f"No seed could be fetched. {cause}")
