"""This worker among those of its crawler: who is alive, whose hosts are whose, and who is still busy."""

import logging
import math
from collections.abc import Callable

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.host_queue import HostQueue, QueueStatus
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.store.base import Heartbeat, LeaseLost, Store
from googlebotlike.store.client import StoreClient

logger = logging.getLogger(__name__)

MOST_HOSTS = 5000  # leased at once, not counting paused ones
IDLE_LEASE = 2.0


def worker_status(scope: str, *, busy: bool) -> str:
    return f"{'busy' if busy else 'idle'} {scope}"


class Leases:
    def __init__(
        self,
        store: StoreClient,
        frontier: Frontier,
        writes: WriteBuffer,
        rates: HostRates,
        scope: str,
        in_scope: Callable[[str], bool],
    ) -> None:
        """Workers with the same `scope` share their hosts evenly."""
        self._store, self._frontier, self._writes, self._rates = store, frontier, writes, rates
        self._scope, self._in_scope = scope, in_scope
        self.workers: set[str] = set()
        self._peers: set[str] = set()  # the workers with our scope, this one included
        self._work_elsewhere = True
        self.next_wake: float | None = None

    @property
    def work_elsewhere(self) -> bool:
        """In the store, or in the hands of others. A worker that has lost its leases cannot know."""
        return self._work_elsewhere or not self._frontier.worker

    async def heartbeat(self, is_busy: Callable[[], bool]) -> bool:
        """Returns whether a worker has departed, and this one is to deliver what it left.

        is_busy is asked last, since a sync that we waited for may have brought work.
        """
        frontier = self._frontier
        async with frontier.lock:
            if not frontier.worker:
                logger.warning("This worker was taken for dead, and its hosts went to others. Joining again.")
                self._work_elsewhere, status = True, worker_status(self._scope, busy=True)
                frontier.rejoin(
                    (await self._store.run(lambda store: store.join(frontier.crawler, status)))[0]
                )
            try:
                beat = await self._beat(is_busy() or bool(self._writes.hosts_with_work))
            except LeaseLost:
                frontier.drop_leases()
                return False
            departed = self.workers - beat.workers.keys()
            self._count_workers(beat)
            self._share_hosts(beat)
            return bool(departed) and frontier.worker == min(self._peers)

    async def leave(self) -> None:
        await self.heartbeat(lambda: False)
        await self._store.run(lambda store: store.leave(self._frontier.crawler, self._frontier.worker))

    async def _beat(self, busy: bool) -> Heartbeat:
        crawler, worker, until = self._frontier.crawler, self._frontier.worker, self._frontier.horizon

        def look(store: Store) -> tuple[Heartbeat, list[str]]:
            self._store.set_clock(store)
            beat = store.heartbeat(crawler, worker, worker_status(self._scope, busy=busy), until)
            # A lease hides a host's work from the others, so they must first know that we are busy.
            if not busy and any(map(self._in_scope, beat.due)):
                beat = store.heartbeat(crawler, worker, worker_status(self._scope, busy=True), until)
            woken = [host for host in beat.due if beat.holders.get(host) == worker]
            return beat, store.lease(crawler, worker, woken) if woken else []

        beat, woken = await self._store.run(look)
        for host in woken:
            self._frontier.notify_work(host)
        return beat

    def _count_workers(self, beat: Heartbeat) -> None:
        me, workers = self._frontier.worker, beat.workers
        self._peers = {name for name, status in workers.items() if status.partition(" ")[2] == self._scope}
        self.workers, self.next_wake = set(workers), beat.next_wake
        sharers = self._peers | {worker for host, worker in beat.holders.items() if self._in_scope(host)}
        self._work_elsewhere = any(map(self._in_scope, beat.due)) or any(
            workers[worker].startswith("busy") for worker in workers.keys() & sharers - {me}
        )

    def _share_hosts(self, beat: Heartbeat) -> None:
        frontier, now = self._frontier, self._store.now()
        unleased = frontier.want_hosts(filter(self._in_scope, beat.due), beat.holders)
        for queue in [queue for queue in frontier.queues if queue.is_idle(now, IDLE_LEASE)]:
            frontier.release(queue)
        mine = [queue for queue in frontier.queues if queue.is_leased]
        paused = sum(max(queue.sleep[0], self._rates[queue.host].pause[0]) > now for queue in mine)
        others = self._peers - {frontier.worker}
        theirs = sum(worker in others for worker in beat.holders.values())
        share = math.ceil((len(mine) + theirs + unleased) / len(self._peers)) if others else math.inf
        frontier.set_room(int(min(share, MOST_HOSTS + paused)) - len(mine))
        self._hand_over(mine, len(mine) - share)

    def _hand_over(self, mine: list[HostQueue], surplus: float) -> None:
        """Give hosts up for workers that have fewer, once nothing of theirs is under way here."""
        for queue in sorted(mine, key=lambda queue: queue.status is not QueueStatus.DRAINING):
            if surplus > 0 and queue.can_move:
                surplus -= 1
                queue.become(QueueStatus.DRAINING)
                if queue.is_drained:
                    logger.debug("Handing %s over to another worker", queue.host)
                    self._frontier.release(queue)
                    self._work_elsewhere = True  # it may have been our only work, and the heartbeat missed it
            elif queue.status is QueueStatus.DRAINING:
                queue.become(QueueStatus.LEASED)
                self._frontier.notify_work(queue.host)
                self._frontier.notify_ready(queue.host)
