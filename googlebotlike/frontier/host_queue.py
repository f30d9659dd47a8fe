"""The head of one host's queue, in memory. The rest of it is in the store."""

import heapq
import math
from enum import Enum, auto
from itertools import count

from googlebotlike.frontier.job import Job
from googlebotlike.policy import budget
from googlebotlike.policy.blocks import SuspectedBlock
from googlebotlike.store.records import HostState

MOST_UNJUDGED = 32
SAVE_INTERVAL = 5.0
BUDGET_SPENT = "its daily budget is spent"
_arrivals = count()


class QueueStatus(Enum):
    UNLEASED = auto()  # it has only jobs that exist in memory, or that a redirect brought
    LEASED = auto()
    OUTRANKED = auto()  # the store is about to get a request that must go before its jobs
    DRAINING = auto()  # it starts nothing more, and is then released
    RELEASED = auto()


TRANSITIONS = {
    QueueStatus.UNLEASED: {QueueStatus.LEASED, QueueStatus.RELEASED},
    QueueStatus.LEASED: {
        QueueStatus.OUTRANKED,
        QueueStatus.DRAINING,
        QueueStatus.UNLEASED,
        QueueStatus.RELEASED,
    },
    QueueStatus.OUTRANKED: {
        QueueStatus.LEASED,
        QueueStatus.DRAINING,
        QueueStatus.UNLEASED,
        QueueStatus.RELEASED,
    },
    QueueStatus.DRAINING: {QueueStatus.LEASED, QueueStatus.UNLEASED, QueueStatus.RELEASED},
    QueueStatus.RELEASED: set(),
}


class HostQueue:
    def __init__(self, host: str) -> None:
        self.host = host
        self.status = QueueStatus.UNLEASED
        self.state = HostState()  # stored only under the lease
        self.popularity = 1.0
        self._waiting: list[tuple[int, int, Job]] = []
        self._taken: dict[int, Job] = {}  # by key, until recorded
        self._active = 0  # jobs in Scrapy's hands
        self._parked = 0  # those of them that wait for something else than their own answer
        self._has_more = False  # the store may have URLs that are due
        self._next_due = math.inf
        self._revisit_first = False
        self._has_refused = False  # the store has new URLs that were not admitted
        self._admits_more = False  # a priority rose, or the threshold moved, since the store was last asked
        self._given_up_until = 0.0
        self._used_at = self._saved_at = self._review_at = 0.0
        self._unsaved = False

    def __len__(self) -> int:
        return len(self._waiting)

    def __bool__(self) -> bool:
        return True

    def become(self, status: QueueStatus) -> None:
        if status is not self.status and status not in TRANSITIONS[self.status]:
            raise RuntimeError(f"The queue of {self.host} cannot go from {self.status} to {status}.")
        self.status = status

    # The lease

    @property
    def is_leased(self) -> bool:
        return self.status not in (QueueStatus.UNLEASED, QueueStatus.RELEASED)

    def lease(self, state: HostState, popularity: float, now: float) -> None:
        self.become(QueueStatus.LEASED)
        self.state, self.popularity, self._used_at, self._review_at = state, popularity, now, 0.0

    def lose_lease(self) -> None:
        self.become(QueueStatus.UNLEASED)
        self.state, self._has_more, self._taken = HostState(), False, {}
        self._waiting = sorted(place for place in self._waiting if not place[2].in_store)

    def is_idle(self, now: float, seconds: float) -> bool:
        """It has had nothing to do for so long, and nothing falls due as soon."""
        unused = now - self._used_at > seconds and self._next_due > now + seconds
        return unused and not (self.has_work or self._taken or self._active)

    @property
    def can_move(self) -> bool:
        """Whether another worker could take over its waiting jobs."""
        return all(job.in_store and job.host == job.entry.host for *_, job in self._waiting)

    @property
    def is_drained(self) -> bool:
        return not self._active and len(self._taken) == len(self._waiting)

    def wake_time(self, retry_refused_at: float) -> float | None:
        """When a worker should lease it again. Refused URLs may have gained in priority by then."""
        if self._has_more or self._taken:
            return 0.0
        wake = min(self._next_due, retry_refused_at if self._has_refused else math.inf)
        return None if wake == math.inf else wake

    # Jobs

    def take(self, job: Job) -> None:
        self._taken[job.entry.key] = job

    def taken(self, key: int) -> Job | None:
        return self._taken.get(key)

    def taken_jobs(self) -> list[Job]:
        return list(self._taken.values())

    def untake(self, job: Job, now: float) -> None:
        del self._taken[job.entry.key]
        self._unsaved, self._used_at = True, now

    def push(self, job: Job, *, first: bool = False) -> None:
        arrival = next(_arrivals)
        heapq.heappush(self._waiting, (-job.priority, -arrival if first else arrival, job))

    def pop(self) -> Job:
        return heapq.heappop(self._waiting)[2]

    def waiting_jobs(self) -> list[Job]:
        return [job for *_, job in self._waiting]

    def note_arrival(self, priority: int) -> None:
        """A request of this priority is on its way to the store."""
        if self.status is QueueStatus.LEASED and self._waiting and -priority < self._waiting[0][0]:
            self.become(QueueStatus.OUTRANKED)

    def count_active(self, change: int, now: float) -> None:
        self._active += change
        self._used_at = now

    def count_parked(self, change: int) -> None:
        self._parked += change

    @property
    def unjudged(self) -> int:
        return self._active - self._parked

    @property
    def has_work(self) -> bool:
        return bool(self._waiting) or self._has_more

    @property
    def can_start(self) -> bool:
        """What answers teach, about traps, parameters or a block, must not arrive too late to be used."""
        if not self._waiting or self.status in (QueueStatus.OUTRANKED, QueueStatus.DRAINING):
            return False
        job = self._waiting[0][2]
        return self.unjudged < MOST_UNJUDGED or not job.in_store or job.entry.page.request is not None

    @property
    def sleep(self) -> tuple[float, str]:
        """Until when this crawler leaves the host alone, and why. No run waits for that."""
        block, spent = self.state.block, (budget.spent_until(self.state.budget), BUDGET_SPENT)
        return max((block.paused_until, f"it seems to block us: {block.reason}"), spent) if block else spent

    def give_up(self, until: float) -> None:
        self._given_up_until = until

    def is_given_up(self, now: float) -> bool:
        return self._given_up_until > now

    # Refills

    @property
    def needs_refill(self) -> bool:
        return self._has_more

    def note_more(self) -> None:
        self._has_more = True

    def reconsider_refused(self) -> None:
        self._admits_more = True
        self._has_more |= self._has_refused

    def note_due(self, at: float, horizon: float) -> None:
        self._next_due = min(self._next_due, at)
        if self._next_due <= horizon:
            self._has_more, self._next_due = True, math.inf

    def falls_due_before(self, moment: float) -> bool:
        return self._next_due < moment

    def begin_refill(self) -> bool:
        """Returns whether a revisit goes first."""
        self._has_more, self._admits_more, self._next_due = False, False, math.inf
        return self._revisit_first

    def end_refill(self, *, more: bool, next_due: float, refused: bool, revisit_first: bool) -> None:
        """What was noted while the store was being read is not in its answer, and so is kept."""
        if self.status is QueueStatus.OUTRANKED and not self._has_more:
            self.become(QueueStatus.LEASED)
        self._has_more |= more or (refused and self._admits_more)
        self._next_due = min(self._next_due, next_due)
        self._has_refused, self._revisit_first = refused, revisit_first

    # The stored state

    def charge(self, now: float) -> None:
        budget.spend(self.state.budget, now)
        self._unsaved = True

    def set_block(self, block: SuspectedBlock | None) -> None:
        self.state.block, self._unsaved = block, True

    def take_unsaved(self, now: float, *, at_once: bool) -> bool:
        """Whether it is time to store its state, which the caller then does."""
        if due := self._unsaved and self.is_leased and (at_once or now - self._saved_at >= SAVE_INTERVAL):
            self._unsaved, self._saved_at = False, now
        return due

    def take_review(self, now: float) -> bool:
        """Whether it is time to work out its threshold again, which the caller then does."""
        if due := self._review_at <= now:
            self._review_at = math.inf
        return due

    def set_threshold(self, backlog: int, threshold: float, now: float) -> None:
        own = self.state.budget
        self._unsaved |= (backlog, threshold) != (own.backlog, own.threshold)
        if threshold != own.threshold:
            self.reconsider_refused()
        own.backlog, own.threshold = backlog, threshold
        self._review_at = now + 2 + backlog / 10_000  # counting a long queue takes a while
