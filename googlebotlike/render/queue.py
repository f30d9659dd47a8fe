"""The queue of pages that wait to be rendered.

A few of each host's are jobs in memory, and taken in the store; the rest wait in its Lane.RENDER.
While that lane has any, one at least is taken. So the host's lease is kept, and whoever holds it
next, even after a crash, is handed those jobs and looks for the rest.
"""

import asyncio
import logging
from collections import deque
from dataclasses import dataclass, field

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.host_queue import QueueStatus
from googlebotlike.frontier.job import Job
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.store.base import Want
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import Entry, Lane

logger = logging.getLogger(__name__)

IN_MEMORY = 8  # for each host


@dataclass(slots=True)
class _HostBacklog:
    jobs: deque[Job] = field(default_factory=deque)
    more: bool = True  # the store may have others
    active: int = 0


class RenderQueue:
    def __init__(self, store: StoreClient, frontier: Frontier, writes: WriteBuffer, rates: HostRates) -> None:
        self._store, self._frontier, self._writes, self._rates = store, frontier, writes, rates
        self._backlogs: dict[str, _HostBacklog] = {}
        self._filled = asyncio.Event()

    def __bool__(self) -> bool:
        return bool(self._backlogs)

    def add(self, fetch: Job) -> None:
        """End a page's fetch, and queue the page."""
        entry, backlog = fetch.entry, self._backlogs.get(fetch.entry.host)
        if self._frontier.record(fetch, Lane.RENDER, self._store.now()):
            if backlog and len(backlog.jobs) >= IN_MEMORY:
                backlog.more = True
            else:
                self._take(entry)

    def _take(self, entry: Entry) -> None:
        entry.lane = Lane.TAKEN
        self.adopt(self._frontier.take(entry))

    def adopt(self, job: Job) -> None:
        self._backlogs.setdefault(job.entry.host, _HostBacklog()).jobs.append(job)
        self._filled.set()

    def hand_back(self, job: Job) -> None:
        """Let it wait in the scheduler, which knows about pauses and handovers, and will offer it again."""
        if self._frontier.holds(job):
            self._frontier.enqueue(job)

    async def next(self) -> Job:
        """Hosts take turns, and those with the fewest pages in the browser go first. Call `done` after."""
        while not (hosts := self._ready_hosts()):
            self._filled.clear()
            await self._filled.wait()
        host = min(hosts, key=lambda host: self._backlogs[host].active)
        backlog = self._backlogs[host] = self._backlogs.pop(host)
        job = backlog.jobs.popleft()
        backlog.active += 1
        if backlog.more and not backlog.jobs:
            await self._refill(job, backlog)
        return job

    def _ready_hosts(self) -> list[str]:
        for host, backlog in list(self._backlogs.items()):
            paused = self._rates[host].pause[0] > self._store.now()
            if paused or self._frontier.queue(host).status is QueueStatus.DRAINING:
                logger.debug("%s is paused or handed over, so its pages wait in the scheduler", host)
                while backlog.jobs:
                    self.hand_back(backlog.jobs.popleft())
                self._tidy(host)
        return [host for host, backlog in self._backlogs.items() if backlog.jobs]

    async def _refill(self, last: Job, backlog: _HostBacklog) -> None:
        frontier, host = self._frontier, last.entry.host
        backlog.more = False
        await frontier.sync()
        async with frontier.lock:
            want = Want(host, Lane.RENDER, IN_MEMORY)
            [entries] = await self._store.run(lambda store: store.peek(frontier.crawler, [want]))
        backlog.more |= bool(entries)
        for stored in entries if self._frontier.holds(last) else ():
            if (entry := self._writes.current(stored)) and entry.lane is Lane.RENDER:
                self._take(entry)

    def done(self, job: Job) -> None:
        self._backlogs[job.entry.host].active -= 1
        self._tidy(job.entry.host)

    def _tidy(self, host: str) -> None:
        if not (self._backlogs[host].active or self._backlogs[host].jobs):
            del self._backlogs[host]
