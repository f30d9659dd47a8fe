"""Holds the stored queue back at the start of a run, until the spider has shown how it starts, and logged in."""

import asyncio

from scrapy import Request

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job

WAIT_FOR_START = 1.0
WAIT_FOR_LOGIN = 30.0


class Opening:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._timer: asyncio.TimerHandle | None = None
        self._first_job: Job | None = None
        self.first_request: Request | None = None

    def begin(self) -> None:
        self._hold_for(WAIT_FOR_START)

    def note_first(self, request: Request, in_memory: Job | None) -> None:
        """A job in memory is complete only with all that follows it in memory, which a login does."""
        self.first_request, self._first_job = request.copy(), in_memory
        if self._timer:
            self._hold_for(WAIT_FOR_LOGIN if in_memory else 0.0)

    def note_complete(self, job: Job) -> None:
        if job is self._first_job:
            self._hold_for(0.0)

    def _hold_for(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, self._hold_for, 0.0) if seconds else None
        self._frontier.hold_leases(bool(seconds))
