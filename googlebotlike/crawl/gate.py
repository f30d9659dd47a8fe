"""The gate that every request passes just before it is sent, and tells how it went."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError

from googlebotlike import signals
from googlebotlike.config import Config
from googlebotlike.crawl.paces import HostView, Paces, ServerView
from googlebotlike.exceptions import GivenUp
from googlebotlike.http.dns import Resolver, origin_and_host
from googlebotlike.policy.outage import OutageWatch
from googlebotlike.policy.pace import FAILING_AFTER, PROVEN_AFTER, Observation, Result
from googlebotlike.policy.servers import LOOKAHEAD
from googlebotlike.store.client import StoreClient

SHORT_WAIT = 0.25  # a scheduled request that would wait longer goes back to the scheduler


class NotYet(Exception):
    """The request should wait in the scheduler, where it holds no downloader slot."""


class Gate:
    def __init__(self, crawler: Crawler, config: Config, store: StoreClient, resolver: Resolver) -> None:
        self._crawler, self._config, self._now, self._resolver = crawler, config, store.now, resolver
        self.paces = Paces(config, crawler.settings, store, lambda view: self.on_open(view.host))
        self.on_open: Callable[[str], None] = lambda host: None  # the host may be ready sooner than thought
        self.last_good_answer = 0.0
        self.shut = False
        self._expected: dict[int, tuple[HostView, float, float]] = {}
        self._passed: dict[int, HostView] = {}
        self._outage = OutageWatch()

    def host_opens_at(self, view: HostView) -> float | None:
        """When to start the next request on its way; None until a connection comes free."""
        if view.waiting or view.free_connections <= view.expected:
            return None
        return max(max(view.next_send, view.planned) - LOOKAHEAD / 2, view.pause[0])

    def server_opens_at(self, view: ServerView) -> float:
        return max(view.server.next_send, view.planned) - LOOKAHEAD / 2

    def expect(self, request: Request, view: HostView) -> None:
        """Count a request that the scheduler has let go, though it has booked nothing yet."""
        now = self._now()
        gap = view.gap
        server_gap = self.paces.server_gap(view.server) if view.server else 0.0
        self._expected[request.id] = (view, gap, server_gap)
        view.expected += 1
        view.planned = max(view.planned, view.next_send, now) + gap
        if view.server:
            view.server.planned = max(view.server.planned, now) + server_gap

    def is_scheduled(self, request: Request) -> bool:
        return request.id in self._expected

    def stop_expecting(self, request: Request) -> None:
        """From here on the booking counts, or nothing does, so a cache hit costs no turn."""
        if expected := self._expected.pop(request.id, None):
            view, gap, server_gap = expected
            view.expected -= 1
            view.planned -= gap
            if view.server:
                view.server.planned -= server_gap
            self.on_open(view.host)

    def set_crawl_delay(self, origin: str, host: str, delay: float) -> None:
        view = self.paces[host]
        if view.crawl_delays.get(origin, 0.0) != delay:
            view.crawl_delays[origin] = delay
            view.limits.min_gap = max(view.own_gap, *view.crawl_delays.values())

    async def enter(self, request: Request, *, patient: bool) -> None:
        """Return when the request may be sent. One that is not patient may get NotYet instead."""
        host = origin_and_host(request)[1]
        if not host or request.id in self._passed:
            return
        view = self.paces[host]
        view.waiting += patient
        try:
            has_ceiling = self._config.max_rate and not request.meta.get("proxy")
            if has_ceiling and (addresses := await self._resolver.resolve(host)):
                self.paces.place(view, min(addresses))
            async with view.line:
                await self._take_turn(view, patient)
        finally:
            view.waiting -= patient
            if patient:
                self.on_open(host)
        self._passed[request.id] = view
        view.last_sent = self._now()
        self.stop_expecting(request)

    async def _take_turn(self, view: HostView, patient: bool) -> None:
        ask_at = 0.0
        while True:
            if self.shut:
                raise DownloadCancelledError("The crawl is stopping")
            now = self._now()
            wait = max(ask_at, view.next_send) - now
            if not patient and (wait > SHORT_WAIT or view.free_connections <= 0):
                view.planned = max(view.planned, ask_at + view.gap)
                raise NotYet
            if view.pace.paused_until - now > self._config.max_wait:
                raise GivenUp(f"{view.host} is paused: {view.pace.cause}")
            if view.free_connections <= 0:
                view.freed.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(view.freed.wait(), 0.5)
            elif wait > LOOKAHEAD:
                await asyncio.sleep(min(wait - LOOKAHEAD / 2, 0.5))
            elif wait <= 0 and not view.gap and view.pace.calm >= PROVEN_AFTER and now < view.fresh_until:
                view.connections += 1
                return
            elif (retry_at := await self._book(view)) is None:
                return
            else:
                ask_at = retry_at

    async def _book(self, view: HostView) -> float | None:
        """Take a connection and wait for a booked time, or say when to ask again."""
        view.connections += 1
        sending = False
        try:
            granted, at = await self.paces.book(view)
            if granted and (wait := at - self._now()) > 0:
                await asyncio.sleep(wait)
            # An answer that came meanwhile may have paused the host.
            sending = granted and view.pace.paused_until <= self._now() and view.free_connections >= 0
            return None if sending else at
        finally:
            view.connections -= not sending

    def leave(self, request: Request, seen: Observation | None) -> bool:
        """Free the request's connection. Returns whether the host, not the URL, is to blame for a failure."""
        self.stop_expecting(request)
        view = self._passed.pop(request.id, None)
        if view is None:
            return False
        view.connections -= 1
        view.freed.set()
        pace = view.pace
        was_failing, was_dead = pace.streak >= FAILING_AFTER, pace.dead
        if seen and seen.result is Result.SILENT:
            if self._outage.is_ours(view.server.address if view.server else view.host, pace.calm > 0):
                seen.result = Result.OFFLINE
        elif seen and seen.result is not Result.OFFLINE:
            self._outage.answered()
            if seen.result is Result.GOOD:
                self.last_good_answer = self._now()
        self.paces.observe(view, seen)
        self.on_open(view.host)
        failing = pace.streak >= FAILING_AFTER
        for kind, before, active in (("errors", was_failing, failing), ("dead", was_dead, pace.dead)):
            if before != active:
                self._crawler.signals.send_catch_log(
                    signals.host_condition, host=view.host, kind=kind, active=active, detail=pace.cause
                )
        return seen is not None and (
            seen.result is Result.OFFLINE or (failing and seen.result is not Result.BROKEN)
        )
