"""Whose turn it is: hosts wait here, and not in the downloader, for their next send time."""

import heapq
import math
from collections import deque
from collections.abc import Mapping
from itertools import count

from googlebotlike.crawl.gate import Gate
from googlebotlike.crawl.paces import ServerView
from googlebotlike.crawl.queues import HostQueue


class Turns:
    def __init__(self, gate: Gate, queues: Mapping[str, HostQueue]) -> None:
        self._gate, self._queues = gate, queues
        self._order = count()
        self._ready: list[tuple[float, int, str]] = []
        self._timers: list[tuple[float, int, str | ServerView]] = []
        self._timed: dict[str, float] = {}
        self._lines: dict[ServerView, deque[str]] = {}  # hosts that wait only for their address
        self._placed: set[str] = set()  # in _ready or in a line

    def consider(self, host: str, now: float) -> None:
        """Something changed that may let the host go sooner."""
        queue = self._queues.get(host)
        if queue and queue.line and host not in self._placed:
            self._placed.add(host)
            # When the downloader is full, popular hosts get a head start of a few seconds.
            heapq.heappush(self._ready, (now - math.log2(1 + queue.popularity), next(self._order), host))

    @property
    def next_time(self) -> float | None:
        return self._timers[0][0] if self._timers else None

    def take(self, now: float) -> HostQueue | None:
        while self._timers and self._timers[0][0] <= now:
            at, _, waiter = heapq.heappop(self._timers)
            if isinstance(waiter, ServerView):
                if queue := self._serve_line(waiter, now):
                    return queue
            elif self._timed.get(waiter) == at:
                del self._timed[waiter]
                self.consider(waiter, now)
        while self._ready:
            host = heapq.heappop(self._ready)[2]
            if queue := self._if_open(host, now):
                server = self._gate.paces[host].server if queue.given_up_until <= now else None
                if not server or (server not in self._lines and self._gate.server_opens_at(server) <= now):
                    return queue
                if server not in self._lines:
                    self._set_timer(self._gate.server_opens_at(server), server)
                self._lines.setdefault(server, deque()).append(host)
                self._placed.add(host)
        return None

    def _serve_line(self, server: ServerView, now: float) -> HostQueue | None:
        line, opens_at = self._lines[server], self._gate.server_opens_at(server)
        queue = self._if_open(line.popleft(), now) if opens_at <= now else None
        if line:
            self._set_timer(opens_at, server)
        else:
            del self._lines[server]
        return queue

    def _if_open(self, host: str, now: float) -> HostQueue | None:
        self._placed.discard(host)
        queue = self._queues.get(host)
        if not queue or not queue.line or queue.outranked or queue.draining or queue.runs_ahead:
            return None
        if not host or queue.given_up_until > now:
            return queue
        opens_at = self._gate.host_opens_at(self._gate.paces[host])
        if opens_at is None:
            return None
        opens_at = max(opens_at, queue.sleep[0])
        if opens_at <= now:
            return queue
        if opens_at < self._timed.get(host, math.inf):
            self._timed[host] = opens_at
            self._set_timer(opens_at, host)
        return None

    def _set_timer(self, at: float, waiter: str | ServerView) -> None:
        heapq.heappush(self._timers, (at, next(self._order), waiter))
