"""Hands jobs to the engine when their hosts' turns come, and takes them back."""

import asyncio
import logging
import math
from collections.abc import Callable

from scrapy import Request

from googlebotlike.config import Config
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.host_queue import HostQueue
from googlebotlike.frontier.host_selector import HostSelector, ReadyHosts
from googlebotlike.frontier.in_flight import InFlight
from googlebotlike.frontier.job import Job, JobHandler, JobState
from googlebotlike.http.meta import WAIT_UNTIL
from googlebotlike.policy import budget
from googlebotlike.politeness.throttle import Throttle
from googlebotlike.store.records import Lane

logger = logging.getLogger(__name__)

# In one turn of the event loop. More would come back all at once, and make every server seem slow.
MOST_AT_ONCE = 16


class Dispatcher:
    def __init__(
        self,
        config: Config,
        frontier: Frontier,
        throttle: Throttle,
        ready: ReadyHosts,
        in_flight: InFlight,
        handler: JobHandler,
        now: Callable[[], float],
    ) -> None:
        self._config, self._frontier, self._throttle, self._ready = config, frontier, throttle, ready
        self._in_flight, self._handler, self._now = in_flight, handler, now
        self._selector = HostSelector(throttle.rates, frontier.existing_queue)
        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_at = math.inf
        self._burst = 0
        self._started: dict[Job, tuple[HostQueue, bool]] = {}  # its queue, and whether the budget was charged
        self._delayed: dict[Job, tuple[float, str]] = {}  # until when, and why

    @property
    def delays(self) -> dict[str, tuple[float, str]]:
        return {job.host: wait for job, wait in self._delayed.items()}

    def next_request(self) -> Request | None:
        now = self._now()
        for host in self._ready.drain():
            self._selector.consider(host, now)
        if self._burst >= MOST_AT_ONCE:
            self._burst = 0
            self._ready.notify("")
            return None
        while queue := self._selector.take(now):
            job = queue.pop()
            if request := job.request or self._handler.request_for(job):
                self._start(job, request, queue, now)
            self._frontier.refill_if_low(queue)
            self._selector.consider(queue.host, now)
            if request:
                self._burst += 1
                return request
        self._burst = 0
        if (at := self._selector.next_time) is not None and not now < self._alarm_at <= at:
            self.close()
            self._alarm = asyncio.get_running_loop().call_later(at - now + 0.001, self._ready.notify, "")
            self._alarm_at = at
        return None

    def _start(self, job: Job, request: Request, queue: HostQueue, now: float) -> None:
        job.start(request)
        self._in_flight.add(request, job)
        queue.count_active(1, now)
        if queue.is_given_up(now):
            job.give_up(f"{queue.host} is paused: {self._throttle.rates[queue.host].pause[1]}")
        charged = False
        if queue.host and not job.given_up:
            self._throttle.expect(request, queue.host)
            if charged := queue.is_leased and not job.entry.page.is_sitemap:
                queue.charge(now)
        self._started[job] = (queue, charged)

    def take_back(self, request: Request) -> Job | None:
        """Scrapy is done with a request. Returns its job, unless that goes on."""
        job = self._in_flight.remove(request)
        if job is None:
            return None
        unsent = not self._throttle.forget(request)
        queue, charged = self._started.pop(job)
        queue.count_active(-1, self._now())
        if unsent and charged:
            budget.refund(queue.state.budget)
        self._frontier.refill_if_low(queue)
        self._ready.notify(queue.host)
        if job.state is not JobState.RETURNING:
            job.become(JobState.DONE)
            return job
        if wait := request.meta.pop(WAIT_UNTIL, None):
            self._delay(job, *wait)
        else:
            job.become(JobState.QUEUED)
            self._frontier.enqueue(job, first=unsent or job.request is None)
        return None

    def _delay(self, job: Job, until: float, cause: str) -> None:
        page = job.entry.page
        logger.debug("%s waits: %s", page.url, cause)
        if job.in_store and page.request is None and until - self._now() > self._config.max_wait:
            job.become(JobState.DONE)
            page.due, page.why_due = until, cause
            self._frontier.record(job, Lane.REFRESH, until)
        else:
            job.become(JobState.DELAYED)
            self._delayed[job] = (until, cause)

    def end_delays(self, *, give_up: bool = False) -> None:
        now = self._now()
        for job, (until, cause) in list(self._delayed.items()):
            if until <= now or give_up:
                del self._delayed[job]
                job.give_up(cause if until > now else "")
                job.become(JobState.QUEUED)
                self._frontier.enqueue(job)

    def close(self) -> None:
        if self._alarm:
            self._alarm.cancel()
