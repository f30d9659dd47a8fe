"""The part of the frontier that is in memory: jobs, and a short queue of them for each host."""

import heapq
import math
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING

from scrapy import Request

from googlebotlike.policy import budget
from googlebotlike.store.records import Entry, HostState

if TYPE_CHECKING:
    from googlebotlike.site.redirects import Chain

MOST_UNJUDGED = 32
BUDGET_SPENT = "its daily budget is spent"
_arrivals = count()


@dataclass(eq=False, slots=True)
class Job:
    """One URL, from when it leaves the store until its result is written, retries included."""

    entry: Entry
    host: str  # where it waits; a redirect may take it from its entry's host
    request: Request | None = None
    is_visit: bool = False  # the site spider's own, with no request stored
    in_store: bool = True
    place: int = 0
    answered: bool = False  # it is past the downloader, so it will not be handed back
    again: bool = False  # it goes back in line when Scrapy is done with this request
    charged: bool = False  # this try counts against the budget
    recorded: bool = False
    given_up: str = ""
    changed: bool | None = None
    emitted: tuple[str, ...] = ()  # the pages that it made events for
    chain: "Chain | None" = None
    parent: "Job | None" = None
    holds: int = 0  # children that exist only in memory, so that a restart must redo this job


@dataclass(eq=False, slots=True)
class HostQueue:
    host: str
    state: HostState | None = None  # None without the lease
    line: list[tuple[int, int, Job]] = field(default_factory=list)
    taken: dict[int, Job] = field(default_factory=dict)  # by key, until recorded
    active: int = 0  # jobs in Scrapy's hands
    parked: int = 0  # those of them that wait for other jobs
    refusals: int = 0  # 401s and 403s of new pages, since the last one that was indexed
    more: bool = False  # the store may have URLs that are due
    outranked: bool = False  # the store is about to get a request that must go before the line
    refresh_at: float = math.inf
    refresh_turn: bool = False
    popularity: float = 1.0
    draining: bool = False  # it is being handed to another worker
    given_up_until: float = 0.0
    used_at: float = 0.0
    unsaved: bool = False
    saved_at: float = 0.0
    review_at: float = 0.0

    def push(self, job: Job, *, keep_place: bool = False) -> None:
        if not keep_place:
            job.place = next(_arrivals)
        heapq.heappush(self.line, (-job.request.priority if job.request else 0, job.place, job))

    def pop(self) -> Job:
        return heapq.heappop(self.line)[2]

    @property
    def runs_ahead(self) -> bool:
        """What answers teach, about traps, parameters or a block, must not arrive too late to be used."""
        return self.active - self.parked >= MOST_UNJUDGED and self.line[0][2].is_visit

    @property
    def sleep(self) -> tuple[float, str]:
        """Until when this crawler leaves the host alone, and why. No run waits for that."""
        state = self.state
        if state is None:
            return 0.0, ""
        blocked = (
            (state.block.until, f"it seems to block us: {state.block.reason}") if state.block else (0.0, "")
        )
        return max(blocked, (budget.spent_until(state.budget), BUDGET_SPENT))
