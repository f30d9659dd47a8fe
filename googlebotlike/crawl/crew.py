"""This worker among those of its crawler: who is alive, whose hosts are whose, and who is still busy."""

import asyncio
import logging
import math
import time
from collections.abc import Callable

from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.queues import HostQueue
from googlebotlike.crawl.session import Session
from googlebotlike.store.base import LeaseLost, Store, Survey

logger = logging.getLogger("googlebotlike")

MOST_HOSTS = 5000  # leased at once, not counting paused ones
IDLE_LEASE = 2.0
CONFIRMED_FOR = 2.0  # seconds; far less than a lease lasts
BUSY, IDLE = "busy", "idle"


class Crew:
    def __init__(
        self, session: Session, frontier: Frontier, scope: str, in_scope: Callable[[str], bool]
    ) -> None:
        self._session, self._frontier, self._scope, self._in_scope = session, frontier, scope, in_scope
        self.workers: set[str] = set()
        self._peers: set[str] = set()  # the workers with our scope, this one included
        self.work_elsewhere = True  # in the store, or in the hands of others
        self._confirmed_at, self._confirming = 0.0, asyncio.Lock()
        self.next_wake: float | None = None
        self.on_departure: Callable[[], None] = lambda: None

    async def join(self) -> int:
        """Returns the number of other workers."""
        frontier, status = self._frontier, self._status(busy=True)
        frontier.worker, others = await self._session.store.run(
            lambda store: store.join(frontier.crawler, status)
        )
        return others

    async def leave(self) -> None:
        frontier = self._frontier
        await self._session.store.run(lambda store: store.leave(frontier.crawler, frontier.worker))

    async def confirm_leases(self) -> None:
        """A worker that was frozen must learn of a lost lease before it emits anything stale."""
        if time.monotonic() - self._confirmed_at > CONFIRMED_FOR:
            async with self._confirming:
                if time.monotonic() - self._confirmed_at > CONFIRMED_FOR and self._frontier.worker:
                    await self.survey()

    async def survey(self, is_busy: Callable[[], bool] = lambda: True) -> None:
        """is_busy is asked last, since an exchange that we waited for may have brought work."""
        frontier = self._frontier
        async with frontier.lock:
            if not frontier.worker:
                logger.warning("This worker was taken for dead, and its hosts went to others. Joining again.")
                await self.join()
            asked_at = time.monotonic()
            try:
                survey = await self._look(is_busy() or bool(frontier.batch.offers or frontier.batch.puts))
            except LeaseLost:
                frontier.drop_leases()
                return
            self._confirmed_at = asked_at
            self._count_heads(survey)
            self._share_out(survey)

    async def _look(self, busy: bool) -> Survey:
        frontier, client = self._frontier, self._session.store
        crawler, worker, until = frontier.crawler, frontier.worker, frontier.horizon

        def look(store: Store) -> tuple[Survey, list[str]]:
            client.set_clock(store)
            survey = store.survey(crawler, worker, self._status(busy), until)
            # A lease hides a host's work from the others, so they must first know that we are busy.
            if not busy and any(map(self._in_scope, survey.due)):
                survey = store.survey(crawler, worker, self._status(busy=True), until)
            woken = [host for host in survey.due if survey.holders.get(host) == worker]
            return survey, store.lease(crawler, worker, woken) if woken else []

        survey, woken = await client.run(look)
        for host in woken:
            frontier.poke(host)
        return survey

    def _status(self, busy: bool) -> str:
        return f"{BUSY if busy else IDLE} {self._scope}"

    def _count_heads(self, survey: Survey) -> None:
        me, workers = self._frontier.worker, survey.workers
        self._peers = {
            worker for worker, status in workers.items() if status.partition(" ")[2] == self._scope
        }
        # One of us is enough to deliver what a departed worker left.
        if self.workers - workers.keys() and me == min(self._peers):
            self.on_departure()
        self.workers, self.next_wake = set(workers), survey.next_wake
        sharers = self._peers | {worker for host, worker in survey.holders.items() if self._in_scope(host)}
        self.work_elsewhere = any(map(self._in_scope, survey.due)) or any(
            workers[worker].startswith(BUSY) for worker in workers.keys() & sharers - {me}
        )

    def _share_out(self, survey: Survey) -> None:
        frontier, now = self._frontier, self._session.now()
        due = filter(self._in_scope, survey.due)
        # Our own offers that are not yet committed are unknown to the survey.
        offered = [
            host for host, _ in (*frontier.batch.offers, *frontier.batch.puts) if host in frontier.unleased
        ]
        frontier.unleased = dict.fromkeys(host for host in (*due, *offered) if host not in survey.holders)

        paused = 0
        for queue in list(frontier.queues.values()):
            if not (queue.line or queue.taken or queue.active or queue.more):
                if now - queue.used_at > IDLE_LEASE and queue.refresh_at > now + IDLE_LEASE:
                    frontier.release(queue)
            elif queue.state:
                paused += max(queue.sleep[0], self._session.gate.paces[queue.host].pause[0]) > now
        mine = [queue for queue in frontier.queues.values() if queue.state]
        theirs = sum(
            worker != frontier.worker and worker in self._peers for worker in survey.holders.values()
        )
        hosts, peers = len(mine) + theirs + len(frontier.unleased), len(self._peers)
        share = math.ceil(hosts / peers) if peers > 1 else math.inf
        frontier.room = int(min(share, MOST_HOSTS + paused)) - len(mine)
        self._shed(mine, max(0, len(mine) - share))

    def _shed(self, mine: list[HostQueue], surplus: float) -> None:
        """Hand hosts over to workers that have fewer, once nothing of theirs is under way here."""
        for queue in sorted(mine, key=lambda queue: not queue.draining):
            movable = all(job.in_store and not job.chain for *_, job in queue.line) if surplus > 0 else False
            was_draining, queue.draining = queue.draining, movable
            surplus -= movable
            if movable and not queue.active and len(queue.taken) == len(queue.line):
                self._frontier.release(queue)
                self.work_elsewhere = True  # it may have been our only work, and the survey missed it
            elif was_draining and not movable:
                self._frontier.feed(queue)
                self._frontier.on_ready(queue.host)
