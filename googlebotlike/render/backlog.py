"""The queue of pages that wait to be rendered.

A few of each host's are jobs in memory, and taken in the store; the rest wait in its Lane.RENDER.
While that lane has any, one at least is taken. So the host's lease is kept, and whoever holds it
next, even after a crash, is handed those jobs and looks for the rest.
"""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.queues import Job
from googlebotlike.crawl.session import Session
from googlebotlike.store.base import Want
from googlebotlike.store.records import Entry, Lane

IN_MEMORY = 8  # for each host


@dataclass(slots=True)
class _Line:
    jobs: deque[Job] = field(default_factory=deque)
    more: bool = True  # the store may have others
    active: int = 0


class Backlog:
    def __init__(self, session: Session, frontier: Frontier) -> None:
        self._session, self._frontier = session, frontier
        self._lines: dict[str, _Line] = {}
        self._filled = asyncio.Event()

    def __bool__(self) -> bool:
        return bool(self._lines)

    def add(self, fetch: Job) -> None:
        """End a page's fetch, and queue the page."""
        entry, line = fetch.entry, self._lines.get(fetch.entry.host)
        if self._frontier.record(fetch, Lane.RENDER, self._session.now()):
            if line and len(line.jobs) >= IN_MEMORY:
                line.more = True
            else:
                self._take(entry)

    def _take(self, entry: Entry) -> None:
        job = self._frontier.queue(entry.host).taken[entry.key] = Job(entry, entry.host, is_visit=True)
        self._frontier.put(entry, Lane.TAKEN, entry.rank)
        self.adopt(job)

    def adopt(self, job: Job) -> None:
        self._lines.setdefault(job.entry.host, _Line()).jobs.append(job)
        self._filled.set()

    def hand_back(self, job: Job) -> None:
        """Let it wait in the scheduler, which knows about pauses and handovers, and will offer it again."""
        if self.holds(job):
            job.chain = None
            self._frontier.queue(job.entry.host).push(job)
            self._frontier.on_ready(job.entry.host)

    def holds(self, job: Job) -> bool:
        return self._frontier.job_for((job.entry.host, job.entry.key)) is job

    async def next(self) -> Job:
        """Hosts take turns, and those with the fewest pages in the browser go first. Call `done` after."""
        while not (hosts := self._ready_hosts()):
            self._filled.clear()
            await self._filled.wait()
        host = min(hosts, key=lambda host: self._lines[host].active)
        line = self._lines[host] = self._lines.pop(host)
        job = line.jobs.popleft()
        line.active += 1
        if line.more and not line.jobs:
            await self._refill(job, line)
        return job

    def _ready_hosts(self) -> list[str]:
        for host, line in list(self._lines.items()):
            paused = self._session.gate.paces[host].pause[0] > self._session.now()
            if paused or self._frontier.queue(host).draining:
                while line.jobs:
                    self.hand_back(line.jobs.popleft())
                self._tidy(host)
        return [host for host, line in self._lines.items() if line.jobs]

    async def _refill(self, last: Job, line: _Line) -> None:
        frontier, host = self._frontier, last.entry.host
        line.more = False
        await frontier.sync()
        async with frontier.lock:
            want = Want(host, Lane.RENDER, IN_MEMORY)
            [entries] = await self._session.store.run(lambda store: store.peek(frontier.crawler, [want]))
        line.more |= bool(entries)
        for stored in entries if self.holds(last) else ():
            entry = frontier.batch.puts.get((host, stored.key), stored)
            if entry.lane is Lane.RENDER:
                self._take(entry)

    def done(self, job: Job) -> None:
        self._lines[job.entry.host].active -= 1
        self._tidy(job.entry.host)

    def _tidy(self, host: str) -> None:
        if not (self._lines[host].active or self._lines[host].jobs):
            del self._lines[host]
