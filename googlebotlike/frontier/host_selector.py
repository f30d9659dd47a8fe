"""Which host goes next. Hosts wait here, and not in the downloader, for their next send time."""

import heapq
import math
from collections import deque
from collections.abc import Callable
from itertools import count

from googlebotlike.frontier.host_queue import HostQueue
from googlebotlike.politeness.host_rate import ServerRate
from googlebotlike.politeness.host_rates import HostRates


class ReadyHosts:
    """The hosts for which something has changed that may let them go sooner."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._hosts: dict[str, None] = {}

    def notify(self, host: str) -> None:
        if not self._hosts:
            self._wake()
        self._hosts[host] = None

    def drain(self) -> dict[str, None]:
        hosts, self._hosts = self._hosts, {}
        return hosts


class HostSelector:
    def __init__(self, rates: HostRates, queue_of: Callable[[str], HostQueue | None]) -> None:
        self._rates, self._queue_of = rates, queue_of
        self._order = count()
        self._ready: list[tuple[float, int, str]] = []
        self._timers: list[tuple[float, int, str | ServerRate]] = []
        self._timed: dict[str, float] = {}
        self._lines: dict[ServerRate, deque[str]] = {}  # hosts that wait only for their address
        self._placed: set[str] = set()  # in _ready or in a line

    def consider(self, host: str, now: float) -> None:
        queue = self._queue_of(host)
        if queue and len(queue) and host not in self._placed:
            self._placed.add(host)
            # When the downloader is full, popular hosts get a head start of a few seconds.
            heapq.heappush(self._ready, (now - math.log2(1 + queue.popularity), next(self._order), host))

    @property
    def next_time(self) -> float | None:
        return self._timers[0][0] if self._timers else None

    def take(self, now: float) -> HostQueue | None:
        while self._timers and self._timers[0][0] <= now:
            at, _, waiter = heapq.heappop(self._timers)
            if isinstance(waiter, ServerRate):
                if queue := self._serve_line(waiter, now):
                    return queue
            elif self._timed.get(waiter) == at:
                del self._timed[waiter]
                self.consider(waiter, now)
        while self._ready:
            host = heapq.heappop(self._ready)[2]
            if queue := self._if_open(host, now):
                server = None if queue.is_given_up(now) else self._rates[host].server
                if not server or (server not in self._lines and server.opens_at <= now):
                    return queue
                if server not in self._lines:
                    self._set_timer(server.opens_at, server)
                self._lines.setdefault(server, deque()).append(host)
                self._placed.add(host)
        return None

    def _serve_line(self, server: ServerRate, now: float) -> HostQueue | None:
        line, opens_at = self._lines[server], server.opens_at
        queue = self._if_open(line.popleft(), now) if opens_at <= now else None
        if line:
            self._set_timer(opens_at, server)
        else:
            del self._lines[server]
        return queue

    def _if_open(self, host: str, now: float) -> HostQueue | None:
        self._placed.discard(host)
        queue = self._queue_of(host)
        if not queue or not queue.can_start:
            return None
        if not host or queue.is_given_up(now):
            return queue
        if (opens_at := self._rates[host].opens_at) is None:
            return None
        opens_at = max(opens_at, queue.sleep[0])
        if opens_at <= now:
            return queue
        if opens_at < self._timed.get(host, math.inf):
            self._timed[host] = opens_at
            self._set_timer(opens_at, host)
        return None

    def _set_timer(self, at: float, waiter: str | ServerRate) -> None:
        heapq.heappush(self._timers, (at, next(self._order), waiter))
