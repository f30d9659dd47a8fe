"""What this process knows of one host's rate, and of its own requests to that host."""

import asyncio
from dataclasses import dataclass, field

from googlebotlike.policy.pace import (
    FAILING_AFTER,
    PROVEN_AFTER,
    Limits,
    Observation,
    Pace,
    connections_of,
    gap_of,
    observe,
)
from googlebotlike.policy.servers import LOOKAHEAD, Server
from googlebotlike.politeness.rate_sync import RateReport, Receipt

MOST_SLOTS = 64
FRESH_FOR = 0.3  # an unpaced, healthy host needs no booking while its record is this fresh


@dataclass(eq=False)
class ServerRate:
    """The ceiling that hosts on one address share."""

    address: str
    server: Server = field(default_factory=Server)
    _planned: float = 0.0  # its next send time, counting requests on their way to the throttle

    @property
    def opens_at(self) -> float:
        return max(self.server.next_send, self._planned) - LOOKAHEAD / 2

    def plan(self, gap: float, now: float = 0.0) -> None:
        """A negative gap takes a planned send back."""
        self._planned = max(self._planned, now) + gap

    def refresh(self, server: Server) -> None:
        self.server = server


class HostRate:
    def __init__(self, host: str, limits: Limits, now: float, download_delay: float = 0.0) -> None:
        self.host, self.limits, self.pace = host, limits, Pace()
        self.server: ServerRate | None = None
        self.turn = asyncio.Lock()  # requests book one at a time
        self.freed = asyncio.Event()
        self._own_gap, self._download_delay = limits.min_gap, download_delay  # from settings
        self._slots: set[str] = set()  # the download slots that the project has named for it
        self._slot_connections = limits.connections
        self._crawl_delays: dict[str, float] = {}  # by origin
        self._hold = (0.0, "")
        self._used_at, self._fresh_until, self._last_sent = now, 0.0, 0.0
        self._planned = 0.0  # its next send time, counting requests on their way to the throttle
        self._expected = 0  # those requests
        self._waiting = 0  # requests from elsewhere than the scheduler, which wait at the throttle
        self._connections = 0
        self._in_doubt = False
        self._unreported: list[tuple[Observation, float]] = []
        self._set_gap()

    @property
    def gap(self) -> float:
        return gap_of(self.pace, self.limits)

    @property
    def free_connections(self) -> int:
        return connections_of(self.pace, self.limits) - self._connections

    @property
    def next_send(self) -> float:
        return max(self.pace.paused_until, self.pace.next_send, self._last_sent + self.gap)

    @property
    def pause(self) -> tuple[float, str]:
        """Until when the host is paused, and why."""
        return max((self.pace.paused_until, self.pace.cause), self._hold)

    @property
    def opens_at(self) -> float | None:
        """When the scheduler should let the next request go; None until a connection comes free."""
        if self._waiting or self.free_connections <= self._expected:
            return None
        return max(max(self.next_send, self._planned) - LOOKAHEAD / 2, self.pause[0])

    def needs_booking(self, now: float) -> bool:
        return bool(self.gap) or self.pace.calm < PROVEN_AFTER or now >= self._fresh_until

    def in_use_since(self, moment: float) -> bool:
        busy = self._connections or self._expected or self._waiting
        return bool(busy) or max(self._used_at, self.next_send, self._hold[0]) > moment

    def place_on(self, server: ServerRate) -> None:
        self.server = server

    def set_crawl_delay(self, origin: str, delay: float) -> bool:
        """Returns whether that is news."""
        if news := self._crawl_delays.get(origin, 0.0) != delay:
            self._crawl_delays[origin] = delay
            self._set_gap()
        return news

    def note_slot(self, name: str) -> None:
        """DOWNLOAD_DELAY and the limit on connections hold for each slot, and the downloader sees to that."""
        if name not in self._slots and len(self._slots) < MOST_SLOTS:
            self._slots.add(name)
            self.limits.connections = self._slot_connections * len(self._slots)
            self._download_delay = 0.0
            self._set_gap()

    def _set_gap(self) -> None:
        self.limits.min_gap = max(self._own_gap, self._download_delay, *self._crawl_delays.values())

    def hold(self, until: float, cause: str) -> None:
        """Pause it in this process alone, for want of its robots.txt, a login or an open route."""
        self._hold = (until, cause)

    def expect(self, now: float) -> float:
        """Count a request that is on its way. Returns the gap that `stop_expecting` takes back."""
        gap = self.gap
        self._expected += 1
        self._planned = max(self._planned, self.next_send, now) + gap
        return gap

    def stop_expecting(self, gap: float) -> None:
        self._expected -= 1
        self._planned -= gap

    def put_off(self, until: float) -> None:
        self._planned = max(self._planned, until + self.gap)

    def count_waiter(self, change: int) -> None:
        self._waiting += change

    def connect(self) -> None:
        self._connections += 1

    def disconnect(self) -> None:
        self._connections -= 1
        self.freed.set()

    def note_sent(self, now: float) -> None:
        self._last_sent = now

    def doubt(self) -> None:
        """Its last failure may have been the fault of the page."""
        self._in_doubt = True

    def take_doubt(self) -> bool:
        """Whether it is time to find out, by asking for the home page."""
        due = self._in_doubt and self.pace.streak >= FAILING_AFTER
        self._in_doubt &= not due
        return due

    def observe(self, seen: Observation, now: float) -> None:
        observe(self.pace, seen, self.limits, now)
        self._unreported.append((seen, now))

    def report(self, *, booking: bool) -> RateReport:
        seen, self._unreported = self._unreported, []
        return RateReport(
            self.host,
            self.server.address if self.server else "",
            self.limits,
            seen,
            connected=self._connections > booking,
            book_from=self._last_sent + self.gap if booking else None,
            is_first=not self._fresh_until,
        )

    def refresh(self, receipt: Receipt, now: float) -> None:
        """Take the store's record, with what was seen while it was on its way."""
        pace, server, booking = receipt
        for seen, at in self._unreported:
            observe(pace, seen, self.limits, at)
        if not self._fresh_until:
            self._last_sent = 0.0 if booking and booking.granted else pace.last_send
        self.pace, self._used_at, self._fresh_until = pace, now, now + FRESH_FOR
        if self.server and server:
            self.server.refresh(server)
