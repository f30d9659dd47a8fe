"""The scheduler's heartbeat: looks for work, keeps hosts under review, and sees the run out."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from googlebotlike.crawl.scrapy_internals import EngineHooks
from googlebotlike.crawl.session import Session
from googlebotlike.store.records import Lane, split_name

if TYPE_CHECKING:
    from googlebotlike.crawl.scheduler import Scheduler

TICK = 0.25
LONGEST_BETWEEN_SURVEYS = 3.0
GRACE = 3.0  # for downloads under way when the crawl is told to stop


class Watch:
    def __init__(self, session: Session, scheduler: "Scheduler", engine: EngineHooks) -> None:
        self._session, self._scheduler, self._engine = session, scheduler, engine
        self._frontier, self._crew, self._ending = scheduler.frontier, scheduler.crew, scheduler.ending
        self.over = False
        self.idle = asyncio.Event()  # the engine has nothing to do, so look now
        self._replay: asyncio.Task[None] | None = None
        self._replay_wanted = True
        self._crew.on_departure = self._want_replay

    def _want_replay(self) -> None:
        self._replay_wanted = True

    async def keep(self) -> None:
        session, survey_at, review_at = self._session, 0.0, 0.0
        try:
            while not session.stopping:
                await self._pause()
                busy = self._ending.is_busy()
                if not busy and not self._frontier.settled:
                    await self._frontier.sync()
                    busy = self._ending.is_busy()
                now, may_end = time.monotonic(), not (busy or self.over)
                if surveying := now >= survey_at or may_end:
                    await self._survey(busy)
                    # A survey of very many hosts is made less often.
                    survey_at = now + min(LONGEST_BETWEEN_SURVEYS, max(TICK, 10 * (time.monotonic() - now)))
                if now >= review_at:
                    self._review()
                    review_at = now + TICK * max(1, len(self._frontier.queues) / 500)
                if surveying:
                    await self._judge(busy)
            await self._see_out()
        finally:
            if self._replay:
                self._replay.cancel()

    async def _pause(self) -> None:
        started = time.monotonic()
        with suppress(TimeoutError):
            async with asyncio.timeout(TICK):
                await self.idle.wait()
        self.idle.clear()
        self._session.loop_lag = max(time.monotonic() - started - TICK, 0.7 * self._session.loop_lag)

    async def _survey(self, busy: bool) -> None:
        session, site = self._session, self._scheduler.site
        if site and len(self._crew.workers) > 1:
            await site.hear_from_others()
        await self._crew.survey(lambda: busy or self._ending.is_busy() or bool(site and site.is_working))
        # A RedisSpider reads its list when the spider is idle, which it is not while it waits for others.
        read_list = getattr(session.crawler.spider, "schedule_next_requests", None)
        if read_list and (session.config.continuous or self._crew.work_elsewhere) and not busy:
            read_list()
        if self._replay_wanted and not self._replay and session.crawler.engine.running:
            self._replay_wanted = False
            self._replay = session.spawn(self._replay_orphans())

    def _review(self) -> None:
        self._scheduler.dispatcher.end_delays()
        for queue in self._frontier.queues.values():
            if queue.state:
                self._frontier.review(queue)

    async def _judge(self, was_busy: bool) -> None:
        """Whether the run is over. Only a fresh survey can tell."""
        batch, ending, site = self._frontier.batch, self._ending, self._scheduler.site
        self.over = False
        if self._replay or self._replay_wanted:
            await asyncio.sleep(0.01)
        elif ending.is_busy():
            return
        elif self._crew.work_elsewhere or self._session.config.continuous or (site and site.is_working):
            await asyncio.sleep(0 if was_busy else TICK / 2)
        elif batch.offers or batch.moves or batch.puts or self._frontier.unleased:
            self.idle.set()
        elif ending.left and not self._scheduler.run.resumable and not ending.gave_up:
            ending.give_up()
        else:
            self.over = True
            self._engine.wake()

    async def _see_out(self) -> None:
        session, grace_ends = self._session, time.monotonic() + GRACE
        while not session.gate.shut:
            # A project's spider that closes itself gets its last downloads, as in plain Scrapy.
            hurried = self._scheduler.site or not session.crawler.crawling
            if self._engine.dropping_downloads or (hurried and time.monotonic() > grace_ends):
                session.drop_downloads("shutdown")
            await asyncio.sleep(TICK / 2)

    async def _replay_orphans(self) -> None:
        """Deliver again what a worker that ended had not got safely into its feeds."""
        frontier, scheduler = self._frontier, self._scheduler
        names = await scheduler.delivery.orphans(self._crew.workers, scheduler.in_scope)
        for start in range(0, len(names), 200):
            found = await frontier.find([split_name(name) for name in names[start : start + 200]])
            for ref, entry in found.items():
                self._session.count("replayed")
                if entry.page.request is not None and not frontier.job_for(ref):
                    frontier.put(entry, Lane.DISCOVERY, -entry.priority)
                    frontier.batch.records[frontier.spaces.undelivered, entry.name] = None
            if scheduler.site:
                await scheduler.site.replay([entry for entry in found.values() if entry.page.request is None])
        self._replay = None
        self.idle.set()
