"""The crawler's URLs: writes are batched to the store, and leased hosts' queues are refilled from it."""

import asyncio
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice

import msgspec

from googlebotlike.crawl.exchange import EVERYTHING, Lease, Order, Refill, exchange
from googlebotlike.crawl.queues import HostQueue, Job
from googlebotlike.crawl.session import Session
from googlebotlike.policy import budget
from googlebotlike.policy.pace import rate_of
from googlebotlike.store.base import Batch, LeaseLost, Ref
from googlebotlike.store.records import Entry, Lane, Spaces

LONGEST_LINE = 256
COMMIT_INTERVAL = 0.2
SAVE_INTERVAL = 5.0


class Frontier:
    def __init__(self, session: Session, crawler: str, make_job: Callable[[Entry], Job]) -> None:
        self._session, self._config, self._make_job = session, session.config, make_job
        self.crawler, self.spaces = crawler, Spaces(crawler)
        self.worker = ""
        self.queues: dict[str, HostQueue] = {}
        self.batch = Batch()
        self.unleased: dict[str, None] = {}  # hosts with work, for Crew to choose from
        self.room = 0  # for more leases
        self.on_ready: Callable[[str], None] = lambda host: None
        self.on_lease_lost: Callable[[], None] = lambda: None
        self.started = session.now()
        self.lock = asyncio.Lock()  # held while a batch is on its way
        self._hungry: dict[HostQueue, None] = {}
        self._reviews: dict[str, int] = {}
        self._wanted = asyncio.Event()

    @property
    def horizon(self) -> float:
        """A one-off run fetches what was due at its start, so that it ends."""
        return self._session.now() if self._config.continuous else self.started

    @property
    def settled(self) -> bool:
        return not (self.batch or self._hungry or self.lock.locked() or (self.unleased and self.room > 0))

    def queue(self, host: str) -> HostQueue:
        queue = self.queues.get(host)
        if queue is None:
            queue = self.queues[host] = HostQueue(host)
        return queue

    def offer(self, entry: Entry) -> None:
        """Add a URL, unless the store has it."""
        self.batch.offers.setdefault((entry.host, entry.key), entry)
        if entry.lane is Lane.DISCOVERY:
            self.poke(entry.host)

    def put(self, entry: Entry, lane: Lane, rank: float = 0.0) -> None:
        entry.lane, entry.rank = lane, rank
        self.batch.moves.pop((entry.host, entry.key), None)
        self.batch.puts[entry.host, entry.key] = entry
        queue = self.queues.get(entry.host)
        if lane is Lane.DISCOVERY or (lane is Lane.REFRESH and rank <= self.horizon):
            self.poke(entry.host)
        elif lane is Lane.REFRESH and queue:
            queue.refresh_at = min(queue.refresh_at, rank)

    def record(self, job: Job, lane: Lane, rank: float = 0.0) -> bool:
        """Write a job's result. False, and nothing is written, if its lease was lost meanwhile."""
        job.recorded = True
        queue = self.queues.get(job.entry.host)
        if not queue or queue.taken.get(job.entry.key) is not job:
            return False
        del queue.taken[job.entry.key]
        queue.unsaved, queue.used_at = True, self._session.now()
        self.put(job.entry, lane, rank)
        return True

    @contextmanager
    def parked(self, job: Job) -> Iterator[None]:
        """While a job waits for others of its host, it must not hold them back."""
        queue = self.queue(job.host)
        queue.parked += 1
        self.on_ready(job.host)
        try:
            yield
        finally:
            queue.parked -= 1

    def job_for(self, ref: Ref) -> Job | None:
        queue = self.queues.get(ref[0])
        return queue.taken.get(ref[1]) if queue else None

    async def find(self, refs: Sequence[Ref]) -> Mapping[Ref, Entry]:
        """The pages as they are now. To change one, put it before the next await, unless it is taken."""
        async with self.lock:
            await self._exchange()
            found = await self._session.store.run(lambda store: store.find(self.crawler, refs))
        for ref in refs:
            job = self.job_for(ref)
            if newer := job.entry if job else self.batch.puts.get(ref):
                found[ref] = newer
        return found

    def poke(self, host: str) -> None:
        """The store has, or is about to have, work for this host."""
        queue = self.queues.get(host)
        if queue and queue.state:
            queue.more = True
            self.feed(queue)
        elif host not in self.unleased:
            self.unleased[host] = None
            if self.room > 0:
                self._wanted.set()

    def feed(self, queue: HostQueue) -> None:
        """Refill a host's line if it is running low."""
        if queue.more and queue not in self._hungry and self._appetite(queue):
            self._hungry[queue] = None
            self._wanted.set()

    def _appetite(self, queue: HostQueue) -> int:
        """A line holds about a second of work, so that the store's order decides."""
        if not queue.state or queue.draining:
            return 0
        if queue.sleep[0] > self._session.now():
            return 0
        if queue.given_up_until > self._session.now():
            return LONGEST_LINE if not queue.line else 0
        gap = self._session.gate.paces[queue.host].gap
        size = max(2, int(1 / gap)) if gap > 1 / LONGEST_LINE else LONGEST_LINE
        if limit := self._config.daily_budget:
            size = min(size, 1 + limit // 50)
        return size if queue.outranked else size - len(queue.line) if len(queue.line) <= size // 2 else 0

    def review(self, queue: HostQueue, *, final: bool = False) -> None:
        """Keep a leased host's budget, threshold and stored state up to date."""
        state, config, now = queue.state, self._config, self._session.now()
        assert state
        if queue.refresh_at <= self.horizon:
            queue.more, queue.refresh_at = True, math.inf
        self.feed(queue)
        if queue.review_at <= now or final:
            view = self._session.gate.paces[queue.host]
            rate = min(rate_of(view.pace, view.limits), 1 / view.gap) if view.gap else math.inf
            learned = (
                budget.learned_limit(state.budget, rate) if config.incremental and config.max_rate else None
            )
            state.budget.limit = config.daily_budget or learned
            refreshing = state.budget.refreshed_at > now - config.day and queue.refresh_at < now + config.day
            self._reviews[queue.host] = (
                budget.servable(state.budget, rate, config.day, refreshing) or EVERYTHING
            )
            queue.review_at = math.inf
        # A budget that the user set must not be overspent after a crash.
        if queue.unsaved and (final or config.daily_budget or now - queue.saved_at >= SAVE_INTERVAL):
            self.save(queue)

    def save(self, queue: HostQueue) -> None:
        self.batch.records[self.spaces.hosts, queue.host] = msgspec.json.encode(queue.state)
        queue.unsaved, queue.saved_at = False, self._session.now()

    def release(self, queue: HostQueue) -> None:
        """Jobs still in its line stay taken in the store, for the next holder."""
        if queue.state:
            if queue.unsaved:
                self.save(queue)
            wake = 0.0 if queue.more or queue.taken else queue.refresh_at
            self.batch.releases[queue.host] = None if wake == math.inf else wake
        self._hungry.pop(queue, None)
        del self.queues[queue.host]

    def stop_taking(self) -> None:
        """At the end of a run: take no more, and put back what still waits in the lines."""
        self.room = 0
        for queue in self.queues.values():
            queue.draining = True
            for *_, job in queue.line:
                entry = job.entry
                if self.job_for((entry.host, entry.key)) is job and entry.lane is not Lane.TAKEN:
                    del self.queues[entry.host].taken[entry.key]
                    self.queues[entry.host].more = True
                    self.batch.moves[entry.host, entry.key] = (entry.lane, entry.rank)

    async def keep_exchanging(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(COMMIT_INTERVAL):
                    await self._wanted.wait()
            await self.sync()

    async def sync(self) -> None:
        async with self.lock:
            await self._exchange()

    async def _exchange(self) -> None:
        order = self._next_order()
        if not (order.batch or order.leases or order.refills or order.reviews):
            return
        worker = self.worker
        try:
            reply = await self._session.store.run(lambda store: exchange(store, self.crawler, worker, order))
        except LeaseLost:
            self.batch.offers |= order.batch.offers
            self.drop_leases()
            return
        for host, lease in reply.leases.items():
            self._take_over(self.queue(host), lease)
        for host, refill in reply.refills.items():
            self._refill(self.queues[host], refill)
        for host, figures in reply.reviews.items():
            if (queue := self.queues.get(host)) and queue.state:
                queue.unsaved |= figures != (queue.state.budget.backlog, queue.state.budget.threshold)
                queue.state.budget.backlog, queue.state.budget.threshold = figures
                # Counting a long queue takes a while, so it is done less often.
                queue.review_at = self._session.now() + 2 + figures[0] / 10_000
        self.on_ready("")

    def _next_order(self) -> Order:
        self._wanted.clear()
        if not self.worker:
            return Order(Batch(), 0, [], {}, {})
        refills = {}
        for queue in self._hungry:
            if size := self._appetite(queue):
                refills[queue.host] = (size, queue.refresh_turn)
                queue.more, queue.refresh_at = False, math.inf
        leases = list(islice(self.unleased, max(0, min(self.room, 500))))
        for host in leases:
            del self.unleased[host]
        self.room -= len(leases)
        order = Order(self.batch, self.horizon, leases, refills, self._reviews)
        self.batch, self._hungry, self._reviews = Batch(), {}, {}
        return order

    def _take_over(self, queue: HostQueue, lease: Lease) -> None:
        if queue.state is None:
            queue.state, queue.popularity, queue.used_at = lease.state, lease.popularity, self._session.now()
            queue.state.budget.limit = self._config.daily_budget
            queue.review_at = 0.0
            self._take(queue, lease.unfinished)
        self.poke(queue.host)

    def _refill(self, queue: HostQueue, refill: Refill) -> None:
        assert queue.state
        queue.outranked &= queue.more
        queue.more |= refill.more
        # Results recorded while the store was being read are not in its answer.
        queue.refresh_at = min(refill.refresh_at, queue.refresh_at)
        if refill.entries:
            queue.refresh_turn = refill.entries[-1].lane is Lane.DISCOVERY
        entries = [entry for entry in refill.entries if (entry.host, entry.key) not in self.batch.puts]
        for entry in entries:
            self.batch.moves[entry.host, entry.key] = (Lane.TAKEN, entry.rank)
            if entry.lane is Lane.REFRESH:
                queue.state.budget.refreshed_at = self._session.now()
        self._take(queue, entries)
        self.feed(queue)

    def _take(self, queue: HostQueue, entries: list[Entry]) -> None:
        for entry in entries:
            if entry.key not in queue.taken:
                queue.taken[entry.key] = job = self._make_job(entry)
                queue.push(job)
        self.on_ready(queue.host)

    def drop_leases(self) -> None:
        """Others have taken over our hosts, so what we know of them is stale."""
        self.worker, self.batch, self._hungry = "", Batch(offers=self.batch.offers), {}
        for queue in self.queues.values():
            queue.state, queue.more, queue.outranked, queue.taken = None, False, False, {}
            queue.line = sorted(place for place in queue.line if not place[2].in_store)
        self.on_lease_lost()
