"""This process's view of each host's pace, kept in step with the store."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from scrapy.exceptions import DownloadCancelledError
from scrapy.settings import BaseSettings

from googlebotlike.config import Config
from googlebotlike.crawl.ledger import Report, settle
from googlebotlike.errors import StoreError
from googlebotlike.policy.pace import Limits, Observation, Pace, Result, connections_of, gap_of, observe
from googlebotlike.policy.servers import LOOKAHEAD, Booking, Server, ceiling_of
from googlebotlike.store.client import StoreClient
from googlebotlike.urls import hostname_of

FRESH_FOR = 0.3  # an unpaced, healthy host needs no booking while its record is this fresh
FORGET_AFTER = 600.0


@dataclass(eq=False)
class ServerView:
    address: str
    server: Server = field(default_factory=Server)
    planned: float = 0.0  # its next send time, counting requests on their way to the gate


@dataclass(eq=False)
class HostView:
    host: str
    limits: Limits
    own_gap: float  # the part of limits.min_gap that comes from settings
    pace: Pace = field(default_factory=Pace)
    server: ServerView | None = None
    crawl_delays: dict[str, float] = field(default_factory=dict)  # by origin
    fresh_until: float = 0.0
    used_at: float = 0.0
    last_sent: float = 0.0
    planned: float = 0.0
    held_until: float = 0.0  # while robots.txt is unreachable
    held_cause: str = ""
    in_doubt: bool = False  # its last failure may have been the fault of the page
    connections: int = 0
    expected: int = 0  # scheduled requests on their way to the gate
    waiting: int = 0  # other requests, waiting at it
    line: asyncio.Lock = field(default_factory=asyncio.Lock)
    freed: asyncio.Event = field(default_factory=asyncio.Event)
    unreported: list[tuple[Observation, float]] = field(default_factory=list)
    booking: asyncio.Future[Booking] | None = None

    @property
    def gap(self) -> float:
        return gap_of(self.pace, self.limits)

    @property
    def free_connections(self) -> int:
        return connections_of(self.pace, self.limits) - self.connections

    @property
    def next_send(self) -> float:
        return max(self.pace.paused_until, self.pace.next_send, self.last_sent + self.gap)

    @property
    def pause(self) -> tuple[float, str]:
        """Until when the host is paused, and why."""
        return max((self.pace.paused_until, self.pace.cause), (self.held_until, self.held_cause))

    def in_use_since(self, moment: float) -> bool:
        busy = self.connections or self.expected or self.waiting
        return bool(busy) or max(self.used_at, self.next_send, self.held_until) > moment


class Paces:
    def __init__(
        self,
        config: Config,
        settings: BaseSettings,
        store: StoreClient,
        on_change: Callable[[HostView], None],
    ) -> None:
        self._config, self._settings, self._store, self._on_change = config, settings, store, on_change
        self._id = secrets.token_hex(4)
        self._hosts: dict[str, HostView] = {}
        self._servers: dict[str, ServerView] = {}
        self._unsettled: dict[HostView, None] = {}
        self._wanted = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._holding: set[HostView] = set()

    def __getitem__(self, host: str) -> HostView:
        view = self._hosts.get(host)
        if view is None:
            view = self._hosts[host] = self._new_view(host)
        return view

    def _new_view(self, host: str) -> HostView:
        config, settings, hostname = self._config, self._settings, hostname_of(host)
        slot = settings.getdict("DOWNLOAD_SLOTS").get(hostname, {})
        host_rate = config.host_rates.get(host) or config.host_rates.get(hostname)
        # Taking Scrapy's delay on ourselves moves that wait out of the downloader.
        gap = max(slot.get("delay", settings.getfloat("DOWNLOAD_DELAY")), 1 / host_rate if host_rate else 0)
        connections = slot.get("concurrency", settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"))
        limits = Limits(config.start_rate, config.max_rate, gap, max(1, connections))
        return HostView(host, limits, gap, used_at=self._store.now())

    def place(self, view: HostView, address: str) -> None:
        if not view.server or view.server.address != address:
            view.server = self._servers.setdefault(address, ServerView(address))

    def server_gap(self, view: ServerView) -> float:
        return 1 / ceiling_of(view.server, self._config.start_rate, self._config.max_server_rate)

    def observe(self, view: HostView, seen: Observation | None) -> None:
        """Takes effect here at once, and in other processes as soon as the store has it."""
        if seen:
            now = self._store.now()
            observe(view.pace, seen, view.limits, now)
            view.unreported.append((seen, now))
        self._unsettled[view] = None
        if (seen and seen.result is not Result.GOOD) or view in self._holding:
            self._wanted.set()
        elif not self._timer:
            self._timer = asyncio.get_running_loop().call_later(LOOKAHEAD, self._wanted.set)

    async def book(self, view: HostView) -> Booking:
        booking: asyncio.Future[Booking] = asyncio.get_running_loop().create_future()
        view.booking = booking
        self._unsettled[view] = None
        self._wanted.set()
        return await booking

    async def keep_settling(self) -> None:
        while True:
            await self._wanted.wait()
            await self.settle()

    async def settle(self) -> None:
        self._wanted.clear()
        if self._timer:
            self._timer.cancel()
        views, self._unsettled, self._timer = list(self._unsettled), {}, None
        if not views:
            return
        reports = [_report(view) for view in views]
        bookings = [view.booking for view in views]
        for view in views:
            view.unreported, view.booking = [], None
        try:
            receipts = await self._store.run(lambda store: settle(store, self._config, self._id, reports))
        except StoreError:
            for abandoned in filter(None, bookings):
                abandoned.set_exception(DownloadCancelledError("The store failed"))
            raise
        for view, waiter, (pace, server, booking) in zip(views, bookings, receipts, strict=True):
            for seen, at in view.unreported:
                observe(pace, seen, view.limits, at)
            if not view.fresh_until:
                view.last_sent = 0.0 if booking and booking.granted else pace.last_send
            view.pace, view.used_at = pace, self._store.now()
            view.fresh_until = view.used_at + FRESH_FOR
            if view.server and server:
                view.server.server = server
            (self._holding.add if pace.holder == self._id else self._holding.discard)(view)
            if waiter and booking and not waiter.done():
                waiter.set_result(booking)
            self._on_change(view)

    async def keep_tidy(self) -> None:
        """Renew our claims on single connections, and forget hosts that are no longer used."""
        for second in count(1):
            await asyncio.sleep(1)
            for view in list(self._holding):
                self.observe(view, None)
            if second % 60 == 0:
                cutoff = self._store.now() - FORGET_AFTER
                self._hosts = {host: view for host, view in self._hosts.items() if view.in_use_since(cutoff)}
                self._servers = {v.server.address: v.server for v in self._hosts.values() if v.server}


def _report(view: HostView) -> Report:
    asking = view.booking is not None
    return Report(
        view.host,
        view.server.address if view.server else "",
        view.limits,
        view.unreported,
        connected=view.connections > asking,
        book_from=view.last_sent + view.gap if asking else None,
        is_first=not view.fresh_until,
    )
