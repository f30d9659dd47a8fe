"""Every request passes the throttle just before it is sent, and tells it how the host answered."""

import asyncio
import logging
from collections.abc import Callable
from typing import NamedTuple

from scrapy import Request
from scrapy.exceptions import DownloadCancelledError

from googlebotlike import signals
from googlebotlike.config import Config
from googlebotlike.exceptions import GivenUp
from googlebotlike.http.dns import Resolver
from googlebotlike.http.requests import origin_and_host
from googlebotlike.policy.outage import OutageWatch
from googlebotlike.policy.pace import FAILING_AFTER, Observation, Result
from googlebotlike.policy.servers import LOOKAHEAD
from googlebotlike.politeness.host_rate import HostRate, ServerRate
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.politeness.routes import Routes
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.runtime.waiting import wait_at_most

logger = logging.getLogger(__name__)

SHORT_WAIT = 0.25  # a scheduled request that would wait longer goes back to the scheduler
BOOKING_LIFE = 0.4  # a process that was held up for longer may have missed another's news of a pause


class NotYet(Exception):
    """The request should wait in the scheduler, where it holds no downloader slot."""


class _Expected(NamedTuple):
    rate: HostRate
    gap: float
    server: ServerRate | None
    server_gap: float


class Throttle:
    def __init__(
        self,
        config: Config,
        rates: HostRates,
        resolver: Resolver,
        lifecycle: Lifecycle,
        now: Callable[[], float],
        notify: Callable[[str], None],
    ) -> None:
        self._config, self.rates, self._resolver = config, rates, resolver
        self._lifecycle, self._now, self._notify = lifecycle, now, notify
        self._expected: dict[int, _Expected] = {}  # by request id
        self._passed: dict[int, HostRate] = {}
        self._sent: set[int] = set()  # of those that came from the scheduler
        self._outage = OutageWatch()
        self.routes = Routes(rates, config.max_wait, now)
        self.last_progress = 0.0

    def expect(self, request: Request, host: str) -> None:
        """Count a request that the scheduler has let go, though it has booked nothing yet."""
        rate, now = self.rates[host], self._now()
        server_gap = self.rates.server_gap(rate.server) if rate.server else 0.0
        self._expected[request.id] = _Expected(rate, rate.expect(now), rate.server, server_gap)
        if rate.server:
            rate.server.plan(server_gap, now)

    def is_expected(self, request: Request) -> bool:
        """Whether the request comes from the scheduler, and has not been sent."""
        return request.id in self._expected

    def _stop_expecting(self, request: Request) -> None:
        """From here on the booking counts, or nothing does, so a cache hit costs no turn."""
        if expected := self._expected.pop(request.id, None):
            expected.rate.stop_expecting(expected.gap)
            if expected.server:
                expected.server.plan(-expected.server_gap)
            self._notify(expected.rate.host)

    def forget(self, request: Request) -> bool:
        """Scrapy is done with a scheduled request. Returns whether it was sent."""
        self.leave(request, None)
        sent = request.id in self._sent
        self._sent.discard(request.id)
        return sent

    def note_progress(self) -> None:
        """Some host is being crawled, so a wait for the others is still worth it."""
        self.last_progress = self._now()

    async def enter(self, request: Request, *, patient: bool) -> None:
        """Return when the request may be sent. One that is not patient may get NotYet instead."""
        host = origin_and_host(request)[1]
        if not host or request.id in self._passed:
            return
        rate = self.rates[host]
        rate.count_waiter(patient)
        try:
            has_ceiling = rate.limits.max_rate and not request.meta.get("proxy")
            if has_ceiling and (addresses := await self._resolver.resolve(host)):
                rate.place_on(self.rates.server_at(min(addresses)))
            async with rate.turn:
                await self._take_turn(rate, patient)
        finally:
            rate.count_waiter(-patient)
            if patient:
                self._notify(host)
        self._passed[request.id] = rate
        rate.note_sent(self._now())
        if self.is_expected(request):
            self._sent.add(request.id)
        self._stop_expecting(request)

    async def _take_turn(self, rate: HostRate, patient: bool) -> None:
        ask_at = 0.0
        while True:
            if self._lifecycle.aborted:
                raise DownloadCancelledError("The crawl is stopping")
            now = self._now()
            wait = max(ask_at, rate.next_send) - now
            if not patient and (wait > SHORT_WAIT or rate.free_connections <= 0):
                rate.put_off(ask_at)
                raise NotYet
            if rate.pace.paused_until - now > self._config.max_wait:
                raise GivenUp(f"{rate.host} is paused: {rate.pace.cause}")
            if rate.free_connections <= 0:
                rate.freed.clear()
                await wait_at_most(rate.freed, 0.5)
            elif wait > LOOKAHEAD:
                await asyncio.sleep(min(wait - LOOKAHEAD / 2, 0.5))
            elif wait <= 0 and not rate.needs_booking(now):
                rate.connect()
                return
            elif (
                retry_at := await self._book(rate, may_lapse=not ask_at or ask_at > now - BOOKING_LIFE)
            ) is None:
                return
            else:
                ask_at = retry_at

    async def _book(self, rate: HostRate, *, may_lapse: bool) -> float | None:
        """Take a connection and wait for a booked time, or say when to ask again.

        A process that is always late must still get to send, so a booking does not lapse twice in a row.
        """
        rate.connect()
        sending = False
        try:
            granted, at = await self.rates.book(rate)
            if granted and (wait := at - self._now()) > 0:
                await asyncio.sleep(wait)
            now = self._now()
            lapsed = may_lapse and now > at + BOOKING_LIFE
            # An answer that came meanwhile may have paused the host.
            sending = granted and not lapsed and rate.pace.paused_until <= now and rate.free_connections >= 0
            return None if sending else at
        finally:
            if not sending:
                rate.disconnect()

    def leave(self, request: Request, seen: Observation | None) -> bool:
        """Free the request's connection. Returns whether the host, not the URL, is to blame for a failure."""
        self._stop_expecting(request)
        rate = self._passed.pop(request.id, None)
        if rate is None:
            return False
        rate.disconnect()
        pace = rate.pace
        was_failing, was_dead = pace.streak >= FAILING_AFTER, pace.dead
        if seen and seen.result is Result.SILENT and not seen.route:
            if self._outage.is_ours(rate.server.address if rate.server else rate.host, pace.calm > 0):
                seen = Observation(Result.OFFLINE, seen.url, seen.detail)
        elif seen and seen.result is not Result.OFFLINE:
            self._outage.answered()
        self.rates.observe(rate, seen)
        self._notify(rate.host)
        if seen and seen.result is Result.GOOD:
            self.note_progress()
        elif seen:
            logger.debug("%s: %s, so the gap is now %.2f s", rate.host, seen.detail, rate.gap)
        failing = pace.streak >= FAILING_AFTER
        for kind, before, active in (("errors", was_failing, failing), ("dead", was_dead, pace.dead)):
            if before != active:
                self._lifecycle.announce(
                    signals.host_condition, host=rate.host, kind=kind, active=active, detail=pace.cause
                )
        return seen is not None and (
            seen.result is Result.OFFLINE or (failing and seen.result is not Result.BROKEN)
        )
