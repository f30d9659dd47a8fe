"""The rates of all hosts in use, kept in step with the store."""

import asyncio
import secrets
from collections.abc import Callable
from itertools import count

from scrapy.exceptions import DownloadCancelledError
from scrapy.settings import BaseSettings

from googlebotlike.config import Config
from googlebotlike.errors import StoreError
from googlebotlike.policy.pace import Limits, Observation, Result
from googlebotlike.policy.servers import LOOKAHEAD, Booking, ceiling_of
from googlebotlike.politeness.host_rate import HostRate, ServerRate
from googlebotlike.politeness.rate_sync import sync_rates
from googlebotlike.store.client import StoreClient
from googlebotlike.urls import hostname_of

FORGET_AFTER = 600.0


class HostRates:
    def __init__(
        self,
        config: Config,
        settings: BaseSettings,
        store: StoreClient,
        notify: Callable[[str], None],
        max_rate_of: Callable[[str], float | None] = lambda host: None,
    ) -> None:
        """`notify` is told of a host that may be ready sooner than was thought. `max_rate_of` overrules MAX_RATE."""
        self._config, self._settings, self._store, self._notify = config, settings, store, notify
        self._max_rate_of = max_rate_of
        self._id = secrets.token_hex(4)
        self._hosts: dict[str, HostRate] = {}
        self._servers: dict[str, ServerRate] = {}
        self._unsynced: dict[HostRate, asyncio.Future[Booking] | None] = {}  # with the booking it waits for
        self._wanted = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._holding: set[HostRate] = set()  # hosts whose only connection is ours

    def __getitem__(self, host: str) -> HostRate:
        rate = self._hosts.get(host)
        if rate is None:
            rate = self._hosts[host] = self._new_rate(host)
        return rate

    def _new_rate(self, host: str) -> HostRate:
        config, settings, hostname = self._config, self._settings, hostname_of(host)
        slot = settings.getdict("DOWNLOAD_SLOTS").get(hostname, {})
        host_rate = config.host_rates.get(host) or config.host_rates.get(hostname)
        # Taking Scrapy's delay on ourselves moves that wait out of the downloader.
        delay = slot.get("delay", settings.getfloat("DOWNLOAD_DELAY"))
        connections = slot.get("concurrency", settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"))
        gap = 1 / host_rate if host_rate else 0.0
        limits = Limits(config.start_rate, self._max_rate(host), gap, max(1, connections))
        return HostRate(host, limits, self._store.now(), delay)

    def _max_rate(self, host: str) -> float:
        own = self._max_rate_of(host)
        return self._config.max_rate if own is None else own

    def reconfigure(self) -> None:
        """The sites file has changed, and may have mended a login too."""
        for host, rate in self._hosts.items():
            rate.limits.max_rate = self._max_rate(host)
            rate.hold(0.0, "")
            self._notify(host)

    def server_at(self, address: str) -> ServerRate:
        return self._servers.get(address) or self._servers.setdefault(address, ServerRate(address))

    def server_gap(self, rate: ServerRate) -> float:
        return 1 / ceiling_of(rate.server, self._config.start_rate, self._config.max_server_rate)

    def observe(self, rate: HostRate, seen: Observation | None) -> None:
        """Takes effect here at once, and in other processes as soon as the store has it."""
        if seen:
            rate.observe(seen, self._store.now())
        self._unsynced.setdefault(rate, None)
        if (seen and seen.result is not Result.GOOD) or rate in self._holding:
            self._wanted.set()
        elif not self._timer:
            self._timer = asyncio.get_running_loop().call_later(LOOKAHEAD, self._wanted.set)

    async def book(self, rate: HostRate) -> Booking:
        booking: asyncio.Future[Booking] = asyncio.get_running_loop().create_future()
        self._unsynced[rate] = booking
        self._wanted.set()
        return await booking

    async def keep_syncing(self) -> None:
        while True:
            await self._wanted.wait()
            await self.sync()

    async def sync(self) -> None:
        self._wanted.clear()
        if self._timer:
            self._timer.cancel()
        rates, self._unsynced, self._timer = self._unsynced, {}, None
        if not rates:
            return
        reports = [rate.report(booking=waiter is not None) for rate, waiter in rates.items()]
        try:
            receipts = await self._store.run(
                lambda store: sync_rates(store, self._config, self._id, reports, self._store.skew)
            )
        except StoreError:
            for abandoned in rates.values():
                if abandoned and not abandoned.done():
                    abandoned.set_exception(DownloadCancelledError("The store failed"))
            raise
        for (rate, waiter), receipt in zip(rates.items(), receipts, strict=True):
            rate.refresh(receipt, self._store.now())
            (self._holding.add if receipt.pace.holder == self._id else self._holding.discard)(rate)
            if waiter and receipt.booking and not waiter.done():
                waiter.set_result(receipt.booking)
            self._notify(rate.host)

    async def keep_tidy(self) -> None:
        """Renew our claims on single connections, and forget hosts that are no longer used."""
        for second in count(1):
            await asyncio.sleep(1)
            for rate in list(self._holding):
                self.observe(rate, None)
            if second % 60 == 0:
                cutoff = self._store.now() - FORGET_AFTER
                self._hosts = {host: rate for host, rate in self._hosts.items() if rate.in_use_since(cutoff)}
                self._servers = {r.server.address: r.server for r in self._hosts.values() if r.server}
