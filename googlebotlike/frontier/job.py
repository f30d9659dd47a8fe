"""A job is one URL, from when it leaves the store until Scrapy is done with it, retries and redirects included."""

import time
from collections.abc import Sequence
from enum import Enum, auto
from typing import Protocol

from scrapy import Request

from googlebotlike.store.records import Entry


class JobState(Enum):
    QUEUED = auto()  # in its host's queue
    DELAYED = auto()  # until a time of its own, while its host goes on
    DOWNLOADING = auto()  # in Scrapy's downloader or its middlewares
    PROCESSING = auto()  # answered: with the indexer, the callback or the pipelines
    RETURNING = auto()  # to be queued again once Scrapy lets go of its request
    DONE = auto()


TRANSITIONS = {
    # A page that was fetched earlier goes straight to PROCESSING, to be rendered.
    JobState.QUEUED: {JobState.DOWNLOADING, JobState.PROCESSING, JobState.DONE},
    JobState.DELAYED: {JobState.QUEUED},
    JobState.DOWNLOADING: {JobState.PROCESSING, JobState.RETURNING, JobState.DONE},
    JobState.PROCESSING: {JobState.RETURNING, JobState.DONE},
    JobState.RETURNING: {JobState.QUEUED, JobState.DELAYED, JobState.DONE},
    JobState.DONE: set(),
}


class Job:
    __slots__ = ("__weakref__", "entry", "given_up", "host", "in_store", "request", "started_at", "state")

    def __init__(self, entry: Entry, request: Request | None = None) -> None:
        """A job that is given its request exists only in memory."""
        self.entry, self.request, self.in_store = entry, request, request is None
        self.host = entry.host  # where it waits, which a redirect may change
        self.state = JobState.QUEUED
        self.started_at = 0.0  # by time.monotonic; its last request was sent no earlier
        self.given_up = ""  # why it goes to its errback unsent

    @property
    def priority(self) -> int:
        return self.request.priority if self.request else self.entry.page.request_priority

    def become(self, state: JobState) -> None:
        if state not in TRANSITIONS[self.state]:
            raise RuntimeError(f"The job for {self.entry.page.url} cannot go from {self.state} to {state}.")
        self.state = state

    def start(self, request: Request) -> None:
        self.become(JobState.DOWNLOADING)
        self.request, self.started_at = request, time.monotonic()

    def send_back(self, request: Request | None) -> None:
        """Without a request, its handler will be asked for a new one."""
        self.become(JobState.RETURNING)
        self.request = request

    def reroute(self, host: str) -> None:
        self.host = host

    def give_up(self, cause: str) -> None:
        self.given_up = cause


class JobHandler(Protocol):
    """All that the frontier knows of what jobs are for."""

    @property
    def is_working(self) -> bool:
        """Whether it has work in hand that may lead to more jobs."""

    def request_for(self, job: Job) -> Request | None:
        """None means that it has recorded the job, or taken it over."""

    def finish(self, job: Job) -> None:
        """Scrapy is done with the job's last request, callback and pipelines included."""

    async def replay(self, names: Sequence[str]) -> None:
        """Deliver these pages again."""

    async def hear_from_peers(self) -> None:
        """Other workers are writing to the store too."""
