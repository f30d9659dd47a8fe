"""Hands jobs to the engine when their hosts' turns come, and takes them back."""

import asyncio
import math
from collections.abc import Callable

from scrapy import Request

from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.queues import HostQueue, Job
from googlebotlike.crawl.session import Session
from googlebotlike.crawl.turns import Turns
from googlebotlike.http.meta import WAIT_UNTIL
from googlebotlike.policy import budget
from googlebotlike.store.records import Lane

# In one turn of the event loop. More would come back as one wave, in which every server seems slow.
MOST_AT_ONCE = 16


class Dispatcher:
    def __init__(
        self,
        session: Session,
        frontier: Frontier,
        prepare: Callable[[Job], Request | None],
        wake: Callable[[], None],
    ) -> None:
        """prepare gives a job's request, or records why there is none."""
        self._session, self._frontier, self._prepare, self._wake = session, frontier, prepare, wake
        self._gate = session.gate
        self._turns = Turns(session.gate, frontier.queues)
        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_at = math.inf
        self._burst = 0
        self.in_flight: dict[int, Job] = {}  # by request id
        self.delayed: dict[Job, tuple[float, str]] = {}  # until when, and why
        frontier.on_ready = session.gate.on_open = self.consider

    def consider(self, host: str) -> None:
        self._turns.consider(host, self._session.now())
        self._wake()

    def line_up(self, job: Job, *, keep_place: bool = False) -> None:
        self._frontier.queue(job.host).push(job, keep_place=keep_place)
        self.consider(job.host)

    def next_request(self) -> Request | None:
        now = self._session.now()
        if self._burst >= MOST_AT_ONCE:
            self._burst = 0
            self._wake()
            return None
        while queue := self._turns.take(now):
            job = queue.pop()
            request = job.request = job.request or self._prepare(job)
            if request:
                self._let_go(job, request, queue, now)
            self._frontier.feed(queue)
            self._turns.consider(queue.host, now)
            if request:
                self._burst += 1
                return request
        self._burst = 0
        if (at := self._turns.next_time) is not None and not now < self._alarm_at <= at:
            if self._alarm:
                self._alarm.cancel()
            self._alarm, self._alarm_at = (
                asyncio.get_running_loop().call_later(at - now + 0.001, self._wake),
                at,
            )
        return None

    def _let_go(self, job: Job, request: Request, queue: HostQueue, now: float) -> None:
        self.in_flight[request.id] = job
        job.answered = job.again = False
        queue.active += 1
        if queue.given_up_until > now:
            job.given_up = f"{queue.host} is paused: {self._gate.paces[queue.host].pause[1]}"
        elif queue.host and not job.given_up:
            self._gate.expect(request, self._gate.paces[queue.host])
            if queue.state and not job.entry.page.is_sitemap:
                budget.spend(queue.state.budget, now)
                job.charged = queue.unsaved = True

    def refund(self, job: Job) -> None:
        """The job's try reached no server."""
        if job.charged and (state := self._frontier.queue(job.host).state):
            budget.refund(state.budget)
        job.charged = False

    def take_back(self, request: Request) -> Job | None:
        """Scrapy is done with a request. Returns its job, unless that goes on."""
        job = self.in_flight.pop(request.id, None)
        if job is None:
            return None
        unsent = self._gate.is_scheduled(request)
        self._gate.leave(request, None)
        queue = self._frontier.queue(job.host)
        queue.active -= 1
        queue.used_at = self._session.now()
        if unsent or job.entry.page.state == "blocked_by_robots":
            self.refund(job)
        job.charged = False
        self._frontier.feed(queue)
        self.consider(job.host)
        if not job.again:
            return job
        if job.chain:
            job.host = job.chain.target.host
        if wait := request.meta.pop(WAIT_UNTIL, None):
            self._delay(job, *wait)
        else:
            self.line_up(job, keep_place=unsent or job.chain is not None)
        return None

    def _delay(self, job: Job, until: float, cause: str) -> None:
        if job.is_visit and until - self._session.now() > self._session.config.max_wait:
            job.entry.page.due, job.entry.page.why_due = until, cause
            self._frontier.record(job, Lane.REFRESH, until)
        else:
            self.delayed[job] = (until, cause)

    def end_delays(self, *, give_up: bool = False) -> None:
        now = self._session.now()
        for job, (until, cause) in list(self.delayed.items()):
            if until <= now or give_up:
                del self.delayed[job]
                job.given_up = cause if until > now else ""
                self.line_up(job)

    def close(self) -> None:
        if self._alarm:
            self._alarm.cancel()
