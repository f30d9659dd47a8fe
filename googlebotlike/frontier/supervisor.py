"""The scheduler's main loop: sends heartbeats, keeps hosts under review, replays, and sees the run out."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable

from googlebotlike.config import Config
from googlebotlike.frontier.dispatcher import Dispatcher
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import JobHandler
from googlebotlike.frontier.leases import Leases
from googlebotlike.frontier.outbox import Outbox
from googlebotlike.frontier.termination import Termination
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.runtime.waiting import wait_at_most

logger = logging.getLogger(__name__)

TICK = 0.25
LONGEST_BETWEEN_HEARTBEATS = 3.0
GRACE = 3.0  # for downloads under way when the crawl is told to stop
REPLAYED_AT_ONCE = 200


class Supervisor:
    def __init__(
        self,
        config: Config,
        lifecycle: Lifecycle,
        frontier: Frontier,
        leases: Leases,
        dispatcher: Dispatcher,
        termination: Termination,
        outbox: Outbox,
        handler: JobHandler,
        *,
        in_scope: Callable[[str], bool],
        poll_commands: Callable[[], Awaitable[bool]],
        poll_spider: Callable[[], None] | None,
        resumable: bool,
        hurried: bool,
    ) -> None:
        """`poll_commands` says whether there is news to deliver. A `hurried` crawl cuts its last downloads short."""
        self._config, self._lifecycle, self._frontier, self._leases = config, lifecycle, frontier, leases
        self._dispatcher, self._termination, self._outbox, self._handler = (
            dispatcher,
            termination,
            outbox,
            handler,
        )
        self._in_scope, self._poll_commands, self._poll_spider = in_scope, poll_commands, poll_spider
        self._resumable, self._hurried = resumable, hurried
        self._over = False
        self._idle = asyncio.Event()  # the engine has nothing to do, so look now
        self._replay: asyncio.Task[None] | None = None
        self._has_orphans = True
        self._retry_at = time.monotonic() + config.tiers[0] if config.continuous else math.inf

    def is_over(self) -> bool:
        """For an engine that has nothing to do."""
        if not self._over:
            self._idle.set()
        return self._over

    def note_new_work(self) -> None:
        self._over = False

    async def run(self) -> None:
        heartbeat_at = review_at = 0.0
        try:
            while not self._lifecycle.stopping:
                await self._pause()
                busy = self._termination.is_busy()
                if not busy and not self._frontier.is_synced:
                    await self._frontier.sync()
                    busy = self._termination.is_busy()
                now = time.monotonic()
                if beating := now >= heartbeat_at or not (busy or self._over):
                    await self._heartbeat(busy)
                    # With very many hosts it takes long, and so is sent less often.
                    pause = max(TICK, 10 * (time.monotonic() - now))
                    heartbeat_at = now + min(LONGEST_BETWEEN_HEARTBEATS, pause)
                if now >= review_at:
                    self._dispatcher.end_delays()
                    self._frontier.review()
                    review_at = now + TICK * max(1, len(self._frontier.queues) / 500)
                if beating:
                    await self._decide_if_over(busy)
            await self._see_out()
        finally:
            if self._replay:
                self._replay.cancel()

    async def _pause(self) -> None:
        started = time.monotonic()
        await wait_at_most(self._idle, TICK)
        self._idle.clear()
        self._lifecycle.note_lag(time.monotonic() - started - TICK)

    async def _heartbeat(self, busy: bool) -> None:
        if not busy:
            await self._outbox.checkpoint()  # before the run can end, since a feed may have been deleted
        if len(self._leases.workers) > 1:
            await self._handler.hear_from_peers()
        self._has_orphans |= await self._poll_commands()
        wanted = self._has_orphans or self._outbox.has_lost or time.monotonic() >= self._retry_at
        # Others wait only for a busy worker. Were it killed in a replay as an idle one, they would end without its pages.
        replaying = wanted or bool(self._replay)
        departed = await self._leases.heartbeat(
            lambda: busy or replaying or self._termination.is_busy() or self._handler.is_working
        )
        self._has_orphans |= departed
        # A RedisSpider reads its list when the spider is idle, which it is not while it waits for others.
        if self._poll_spider and (self._config.continuous or self._leases.work_elsewhere) and not busy:
            self._poll_spider()
        if wanted and not self._replay and self._lifecycle.running:
            self._replay = self._lifecycle.spawn(self._replay_undelivered())

    async def _decide_if_over(self, was_busy: bool) -> None:
        """Only a fresh heartbeat can tell."""
        termination = self._termination
        self._over = False
        if self._replay or self._has_orphans or self._outbox.has_lost:
            await asyncio.sleep(0.01)
        elif termination.is_busy():
            return
        elif self._leases.work_elsewhere or self._config.continuous or self._handler.is_working:
            await asyncio.sleep(0 if was_busy else TICK / 2)
        elif was_busy or self._frontier.has_unseen_work:
            self._idle.set()
        elif termination.left and not self._resumable and not termination.gave_up:
            termination.give_up()
        else:
            logger.debug("The run is over: %s", termination.reason)
            self._over = True
            self._frontier.notify_ready("")

    async def _see_out(self) -> None:
        lifecycle, grace_ends = self._lifecycle, time.monotonic() + GRACE
        while not lifecycle.aborted:
            # A project's spider that closes itself gets its last downloads, as in plain Scrapy.
            if (self._hurried or lifecycle.interrupted) and time.monotonic() > grace_ends:
                lifecycle.abort("shutdown")
            await asyncio.sleep(TICK / 2)

    async def _replay_undelivered(self) -> None:
        """An item that fails is tried once in each run, or once in the shortest tier, so it cannot loop."""
        pages = self._outbox.take_lost()
        if time.monotonic() >= self._retry_at:
            self._retry_at = time.monotonic() + self._config.tiers[0]
            pages |= self._outbox.failed.keys()
        if self._has_orphans:
            self._has_orphans = False
            pages |= await self._outbox.orphans(self._leases.workers, self._in_scope)
        names = sorted(pages)
        for start in range(0, len(names), REPLAYED_AT_ONCE):
            if not self._lifecycle.stopping:
                await self._handler.replay(names[start : start + REPLAYED_AT_ONCE])
        self._replay = None
        self._idle.set()
