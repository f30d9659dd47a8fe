"""The crawler's URLs: leased hosts' queues are refilled from the store, and results go back in batches."""

import asyncio
import logging
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import msgspec

from googlebotlike.config import Config
from googlebotlike.frontier.host_queue import HostQueue, QueueStatus
from googlebotlike.frontier.job import Job
from googlebotlike.frontier.store_sync import (
    EVERYTHING,
    Refill,
    RefillRequest,
    SyncRequest,
    SyncResult,
    sync_store,
)
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.policy import budget
from googlebotlike.policy.pace import rate_of
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.runtime.waiting import wait_at_most
from googlebotlike.store.base import LeaseLost, Ref
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import CLOCK, FIRST, Entry, Lane, Spaces

logger = logging.getLogger(__name__)

LONGEST_QUEUE = 256
COMMIT_INTERVAL = 0.2
CLOCK_INTERVAL = 60.0
GROUP_COMMIT = 0.04  # a page that waits for its commit lets others join it for so long


class Frontier:
    def __init__(
        self,
        config: Config,
        store: StoreClient,
        writes: WriteBuffer,
        queues: dict[str, HostQueue],
        rates: HostRates,
        notify: Callable[[str], None],
        *,
        crawler: str,
        worker: str,
    ) -> None:
        """`queues` starts empty, and others only read it. `notify` is told of each host that may have a job to start."""
        self._config, self._store, self._writes, self._rates = config, store, writes, rates
        self.notify_ready, self._now = notify, store.now
        self.crawler, self.spaces = crawler, Spaces(crawler)
        self.worker = worker  # empty from the loss of its leases until it has joined again
        self.lock = asyncio.Lock()  # held while a batch is on its way
        self._started, self._clock_noted = store.now(), 0.0
        self._queues = queues
        self._unleased: dict[str, None] = {}  # hosts with work
        self._room = 0  # for more leases
        self._leases_held = False
        self._refills: dict[HostQueue, None] = {}
        self._reviews: dict[str, int] = {}
        self._wanted = asyncio.Event()
        self._commit_timer: asyncio.TimerHandle | None = None

    @property
    def horizon(self) -> float:
        """A one-off run fetches what was due at its start, so that it ends."""
        return self._now() if self._config.continuous else self._started

    @property
    def fresh_since(self) -> float:
        """A fetch from this time on is too recent to be worth repeating on a hint."""
        return max(self._started, self._now() - self._config.tiers[0])

    @property
    def queues(self) -> Collection[HostQueue]:
        return self._queues.values()

    @property
    def is_synced(self) -> bool:
        return not (
            self._writes or self._refills or self.lock.locked() or (self._unleased and self._room > 0)
        )

    @property
    def has_unseen_work(self) -> bool:
        """Whether there may be URLs to fetch that neither a queue nor the store shows yet."""
        return bool(self._unleased or self._writes.hosts_with_work)

    def queue(self, host: str) -> HostQueue:
        return self._queues.get(host) or self._queues.setdefault(host, HostQueue(host))

    def existing_queue(self, host: str) -> HostQueue | None:
        return self._queues.get(host)

    def job_for(self, ref: Ref) -> Job | None:
        queue = self._queues.get(ref[0])
        return queue.taken(ref[1]) if queue else None

    def holds(self, job: Job) -> bool:
        """False once it has been recorded, or its lease was lost."""
        return self.job_for(job.entry.ref) is job

    async def find(self, refs: Sequence[Ref]) -> dict[Ref, Entry]:
        """The pages as they are now. Change one only with `update`."""
        found = await self._writes.find(refs)
        return found | {ref: job.entry for ref in refs if (job := self.job_for(ref))}

    def offer(self, entry: Entry) -> None:
        """Add a URL, unless the store has it."""
        self._writes.offer(entry)
        if entry.lane is Lane.DISCOVERY:
            if queue := self._queues.get(entry.host):
                queue.note_arrival(entry.page.request_priority)
            self.notify_work(entry.host)

    def credit(self, ref: Ref, weight: float) -> None:
        self._writes.credit(ref, weight)
        if queue := self._queues.get(ref[0]):
            queue.reconsider_refused()

    def update(self, entry: Entry, **fields: Any) -> None:
        """Set some fields of a page, and no others: its host may be another worker's."""
        job = self.job_for(entry.ref)
        for page in (entry.page, *([job.entry.page] if job else ())):
            for name, value in fields.items():
                setattr(page, name, value)
        self._writes.patch(entry.ref, fields)

    def move(self, entry: Entry, lane: Lane, rank: float = 0.0) -> None:
        """A page that is being fetched stays where it is, until its result says where it belongs."""
        if entry.lane is not Lane.TAKEN and not self.job_for(entry.ref):
            self._writes.move(entry.ref, lane, rank)
            self._note_place(entry.host, lane, rank)

    def fetch_soon(self, entry: Entry) -> None:
        self.move(entry, Lane.DISCOVERY, FIRST)

    def record(self, job: Job, lane: Lane, rank: float = 0.0) -> bool:
        """Write a job's result. False, and nothing is written, if its lease was lost meanwhile."""
        if not self.holds(job):
            return False
        entry = job.entry
        self._queues[entry.host].untake(job, self._now())
        entry.lane, entry.rank = lane, rank
        self._writes.put(entry)
        self._note_place(entry.host, lane, rank)
        return True

    def take(self, entry: Entry) -> Job:
        """Make a job of a page of a leased host. It is not queued."""
        self._queues[entry.host].take(job := Job(entry))
        self._writes.move(entry.ref, Lane.TAKEN, entry.rank)
        return job

    def enqueue(self, job: Job, *, first: bool = False) -> None:
        self.queue(job.host).push(job, first=first)
        self.notify_ready(job.host)

    @contextmanager
    def parked(self, job: Job) -> Iterator[None]:
        """While a job waits for others of its host, it must not hold them back."""
        queue = self.queue(job.host)
        queue.count_parked(1)
        self.notify_ready(job.host)
        try:
            yield
        finally:
            queue.count_parked(-1)

    def _note_place(self, host: str, lane: Lane, rank: float) -> None:
        if lane is Lane.DISCOVERY or (lane is Lane.REFRESH and rank <= self.horizon):
            self.notify_work(host)
        elif lane is Lane.REFRESH and (queue := self._queues.get(host)):
            queue.note_due(rank, self.horizon)

    def notify_work(self, host: str) -> None:
        """The store has, or is about to have, work for this host."""
        queue = self._queues.get(host)
        if queue and queue.is_leased:
            queue.note_more()
            self.refill_if_low(queue)
        elif host not in self._unleased:
            self._unleased[host] = None
            if self._room > 0:
                self._wanted.set()

    def refill_if_low(self, queue: HostQueue) -> None:
        if queue.needs_refill and queue not in self._refills and self._refill_size(queue):
            self._refills[queue] = None
            self._wanted.set()

    def _refill_size(self, queue: HostQueue) -> int:
        """A queue holds about a second of work, so that the store's order decides."""
        now = self._now()
        if queue.status not in (QueueStatus.LEASED, QueueStatus.OUTRANKED) or queue.sleep[0] > now:
            return 0
        gap = 0.0 if queue.is_given_up(now) else self._rates[queue.host].gap
        size = max(2, int(1 / gap)) if gap > 1 / LONGEST_QUEUE else LONGEST_QUEUE
        if limit := self._config.daily_budget:
            size = min(size, 1 + limit // 50)
        if queue.status is QueueStatus.OUTRANKED:
            return size
        return size - len(queue) if len(queue) <= size // 2 else 0

    def review(self, *, final: bool = False) -> None:
        """Keep the leased hosts' budgets, thresholds and stored states up to date."""
        now = self._now()
        if now > self._clock_noted + CLOCK_INTERVAL or final:
            self._clock_noted = now
            self._writes.write(self.spaces.notes, CLOCK, b"%d" % now)
        for queue in self._queues.values():
            if queue.is_leased:
                queue.note_due(math.inf, self.horizon)
                self.refill_if_low(queue)
                if queue.take_review(now) or final:
                    self._reviews[queue.host] = self._servable(queue)
                # A budget that the user set must not be overspent after a crash.
                self.save(queue, at_once=final or bool(self._config.daily_budget))

    def _servable(self, queue: HostQueue) -> int:
        config, own, now, host = self._config, queue.state.budget, self._now(), self._rates[queue.host]
        rate = min(rate_of(host.pace, host.limits), 1 / host.gap) if host.gap else math.inf
        learned = budget.learned_limit(own, rate) if config.incremental and host.limits.max_rate else None
        own.limit = config.daily_budget or learned
        refreshing = own.refreshed_at > now - config.day and queue.falls_due_before(now + config.day)
        return budget.servable(own, rate, config.day, refreshing) or EVERYTHING

    def save(self, queue: HostQueue, *, at_once: bool = True) -> None:
        if queue.take_unsaved(self._now(), at_once=at_once):
            self._writes.write(self.spaces.hosts, queue.host, msgspec.json.encode(queue.state))

    def want_hosts(self, due: Iterable[str], held: Collection[str]) -> int:
        """Note which hosts have work and no holder. Returns their number."""
        # Our own offers that are not yet committed are unknown to the store.
        offered = self._writes.hosts_with_work & self._unleased.keys()
        self._unleased = dict.fromkeys(host for host in (*due, *offered) if host not in held)
        return len(self._unleased)

    def set_room(self, hosts: int) -> None:
        self._room = hosts

    def hold_leases(self, held: bool) -> None:
        """While they are held, only jobs that exist in memory run."""
        self._leases_held = held
        self._wanted.set()

    def release(self, queue: HostQueue) -> None:
        """Jobs that still wait in it stay taken in the store, for the next holder."""
        if queue.is_leased:
            self.save(queue)
            later = self._config.tiers[0] if self._config.continuous else 0.0
            self._writes.release(queue.host, queue.wake_time(self._now() + later))
        queue.become(QueueStatus.RELEASED)
        self._refills.pop(queue, None)
        del self._queues[queue.host]

    def stop_taking(self) -> None:
        """At the end of a run: take no more, and put back what still waits in the queues."""
        self._room = 0
        for queue in self._queues.values():
            if queue.is_leased:
                queue.become(QueueStatus.DRAINING)
            for job in queue.waiting_jobs():
                if self.holds(job) and (entry := job.entry).lane is not Lane.TAKEN:
                    self._queues[entry.host].untake(job, self._now())
                    self._queues[entry.host].note_more()
                    self._writes.move(entry.ref, entry.lane, entry.rank)

    async def commit(self) -> bool:
        """Wait until all that has been written is in the store. False if it never will be."""
        if not self.worker:
            return False
        if self._writes and not self._commit_timer:
            self._commit_timer = asyncio.get_running_loop().call_later(GROUP_COMMIT, self._wanted.set)
        return await self._writes.committed()

    async def keep_syncing(self) -> None:
        while True:
            await wait_at_most(self._wanted, COMMIT_INTERVAL)
            await self.sync()

    async def sync(self) -> None:
        async with self.lock:
            self._wanted.clear()
            if self._commit_timer:
                self._commit_timer.cancel()
                self._commit_timer = None
            worker = self.worker
            if not worker or not (request := self._next_request()):
                return
            try:
                result = await self._store.run(lambda store: sync_store(store, self.crawler, worker, request))
            except LeaseLost:
                self.drop_leases()
                return
            except BaseException:
                self.drop_leases()  # nothing more can be committed, so nothing may wait for that
                raise
            self._writes.confirm()
            self._apply(result)

    def _apply(self, result: SyncResult) -> None:
        for host, (backlog, threshold) in result.reviews.items():
            if queue := self._queues.get(host):
                queue.set_threshold(backlog, threshold, self._now())
        for host, lease in result.leases.items():
            if not (queue := self.queue(host)).is_leased:
                logger.debug("Leased %s, with %d unfinished URLs", host, len(lease.unfinished))
                budget.start_run(lease.state.budget, self._config.daily_budget, self._now())
                queue.lease(lease.state, lease.popularity, self._now())
                self._queue_jobs(lease.unfinished)
            self.notify_work(host)
        for host, refill in result.refills.items():
            self._refill(self._queues[host], refill)
        self.notify_ready("")

    def _next_request(self) -> SyncRequest | None:
        refills = {
            queue.host: RefillRequest(
                size, queue.begin_refill(), queue.state.budget.threshold, self._servable(queue)
            )
            for queue in self._refills
            if (size := self._refill_size(queue))
        }
        leases = list(islice(self._unleased, 0 if self._leases_held else max(0, min(self._room, 500))))
        for host in leases:
            del self._unleased[host]
        self._room -= len(leases)
        reviews, self._reviews, self._refills = self._reviews, {}, {}
        if not (self._writes or leases or refills or reviews):
            return None
        return SyncRequest(
            self._writes.seal(), self.horizon, self._config.min_priority, leases, refills, reviews
        )

    def _refill(self, queue: HostQueue, refill: Refill) -> None:
        entries = refill.entries
        revisit_first = bool(entries) and entries[-1].lane is Lane.DISCOVERY
        queue.end_refill(
            more=refill.more,
            next_due=refill.next_due,
            refused=bool(refill.refused),
            revisit_first=revisit_first,
        )
        if refill.refused:
            logger.debug("The best URL that %s has left is not admitted: %s", queue.host, refill.refused)
        if any(entry.lane is Lane.REFRESH for entry in entries):
            queue.state.budget.refreshed_at = self._now()
        self._queue_jobs(entries)
        self.notify_ready(queue.host)
        self.refill_if_low(queue)

    def _queue_jobs(self, stored: list[Entry]) -> None:
        for entry in stored:
            place, current = (entry.lane, entry.rank), self._writes.current(entry)
            # One that has been moved meanwhile is read again in its new place.
            if current and (current.lane, current.rank) == place and not self.job_for(entry.ref):
                self.enqueue(self.take(current))

    def drop_leases(self) -> None:
        """Others have taken over our hosts, so what we know of them is stale."""
        self.worker, self._refills, self._reviews = "", {}, {}
        self._writes.discard()
        for queue in self._queues.values():
            queue.lose_lease()

    async def drop_removed(self) -> None:
        """Let go of the jobs whose pages have left the store, which their results would bring back."""
        jobs = [job for queue in self._queues.values() for job in queue.taken_jobs()]
        stored = await self._writes.find([job.entry.ref for job in jobs])
        for job in jobs:
            if job.entry.ref not in stored and self.holds(job):
                self._queues[job.entry.host].untake(job, self._now())

    def rejoin(self, worker: str) -> None:
        self.worker = worker
