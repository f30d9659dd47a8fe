"""This worker among those of its crawler: who is alive, whose hosts are whose, and who is still busy."""

import logging
import math
from collections.abc import Callable

from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.queues import HostQueue
from googlebotlike.crawl.session import Session
from googlebotlike.store.base import LeaseLost, Store, Survey

logger = logging.getLogger("googlebotlike")

MOST_HOSTS = 5000  # leased at once, not counting paused ones
IDLE_LEASE = 2.0
BUSY, IDLE = "busy", "idle"


class Crew:
    def __init__(
        self, session: Session, frontier: Frontier, scope: str, in_scope: Callable[[str], bool]
    ) -> None:
        self._session, self._frontier, self._scope, self._in_scope = session, frontier, scope, in_scope
        self.workers: set[str] = set()
        self.work_elsewhere = True  # in the store, or in the hands of others
        self.next_wake: float | None = None
        self.on_departure: Callable[[], None] = lambda: None

    async def join(self) -> int:
        """Returns the number of other workers."""
        frontier = self._frontier
        status = f"{BUSY} {self._scope}"
        frontier.worker, others = await self._session.store.run(
            lambda store: store.join(frontier.crawler, status)
        )
        return others

    async def leave(self) -> None:
        frontier = self._frontier
        await self._session.store.run(lambda store: store.leave(frontier.crawler, frontier.worker))

    async def survey(self, busy: bool) -> None:
        frontier, client = self._frontier, self._session.store
        status, until = f"{BUSY if busy else IDLE} {self._scope}", frontier.horizon

        def look(store: Store) -> tuple[Survey, list[str]]:
            client.set_clock(store)
            survey = store.survey(frontier.crawler, frontier.worker, status, until)
            woken = [host for host in survey.due if survey.holders.get(host) == frontier.worker]
            return survey, store.lease(frontier.crawler, frontier.worker, woken) if woken else []

        async with frontier.lock:
            if not frontier.worker:
                logger.warning("This worker was taken for dead, and its hosts went to others. Joining again.")
                await self.join()
            try:
                survey, woken = await client.run(look)
            except LeaseLost:
                frontier.drop_leases()
                return
            for host in woken:
                frontier.poke(host)
            self._take_stock(survey)

    def _take_stock(self, survey: Survey) -> None:
        frontier, now = self._frontier, self._session.now()
        if self.workers - survey.workers.keys():
            self.on_departure()
        self.workers, self.next_wake = set(survey.workers), survey.next_wake
        due = [host for host in survey.due if self._in_scope(host)]
        theirs = {
            host: worker
            for host, worker in survey.holders.items()
            if worker != frontier.worker and self._in_scope(host)
        }
        self.work_elsewhere = bool(due) or any(
            survey.workers.get(w, "").startswith(BUSY) for w in theirs.values()
        )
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
        peers = sum(status.endswith(f" {self._scope}") for status in survey.workers.values())
        share = (
            math.ceil((len(mine) + len(theirs) + len(frontier.unleased)) / peers) if peers > 1 else math.inf
        )
        frontier.room = int(min(share, MOST_HOSTS + paused)) - len(mine)
        self._shed(mine, max(0, len(mine) - share) if peers > 1 else 0)

    def _shed(self, mine: list[HostQueue], surplus: float) -> None:
        """Hand hosts over to workers that have fewer, once nothing of theirs is under way here."""
        for queue in sorted(mine, key=lambda queue: not queue.draining):
            movable = all(job.in_store and not job.chain for *_, job in queue.line) if surplus > 0 else False
            was_draining, queue.draining = queue.draining, movable
            surplus -= movable
            if movable and not queue.active and len(queue.taken) == len(queue.line):
                self._frontier.release(queue)
            elif was_draining and not movable:
                self._frontier.feed(queue)
                self._frontier.on_ready(queue.host)
