"""Sends each request through the throttle, and tells the throttle how the host answered."""

import errno
from collections.abc import Callable
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    IgnoreRequest,
    ResponseDataLossError,
)
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.utils.httpobj import urlparse_cached
from twisted.internet.error import ConnectError, NoRouteError

from googlebotlike.frontier.in_flight import InFlight
from googlebotlike.http.meta import EXCUSED, MAX_BYTES, SIDE
from googlebotlike.http.requests import origin_and_host
from googlebotlike.http.responses import describe, header
from googlebotlike.http.shortages import shortage_in
from googlebotlike.policy.pace import Observation, Result, read_retry_after, result_of
from googlebotlike.politeness.fetcher import SideFetcher, side_request
from googlebotlike.politeness.robots_cache import RobotsCache
from googlebotlike.politeness.routes import RoutePaused, route_of
from googlebotlike.politeness.throttle import NotYet, Throttle
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.services import Services
from googlebotlike.urls import digest

MAX_EXCUSES = 5
SILENCE = (
    CannotResolveHostError,
    ConnectError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    OSError,
    ResponseDataLossError,
)


class BackoffMiddleware:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        parts = Services.of(crawler)
        return cls(
            crawler.settings,
            parts.throttle,
            parts.robots,
            parts.fetcher,
            parts.in_flight,
            parts.lifecycle,
            parts.store.now,
            lambda request: crawler.engine.downloader.get_slot_key(request),
        )

    def __init__(
        self,
        settings: BaseSettings,
        throttle: Throttle,
        robots: RobotsCache,
        fetcher: SideFetcher,
        in_flight: InFlight,
        lifecycle: Lifecycle,
        now: Callable[[], float],
        slot_of: Callable[[Request], str],
    ) -> None:
        self._throttle, self._robots, self._fetcher, self._in_flight = throttle, robots, fetcher, in_flight
        self._lifecycle, self._now, self._slot_of = lifecycle, now, slot_of
        self._retries = settings.getbool("RETRY_ENABLED")
        self._retry_priority = settings.getint("RETRY_PRIORITY_ADJUST")
        self._retried_statuses = {int(status) for status in settings.getlist("RETRY_HTTP_CODES")}

    async def process_request(self, request: Request) -> Request | None:
        """Returning the request hands it back to the scheduler."""
        throttle, scheduled = self._throttle, self._throttle.is_expected(request)
        if (
            request.meta.get("download_slot")
            and (slot := self._slot_of(request)) != urlparse_cached(request).hostname
        ):
            throttle.rates[origin_and_host(request)[1]].note_slot(slot)
        try:
            if scheduled:
                await self._ask_home_page(request)
            if throttle.routes.divert(request):
                return request
            await throttle.enter(request, patient=not scheduled)
            if throttle.routes.is_paused(request):  # as the store has just told us
                throttle.leave(request, None)
                return request
        except NotYet:
            return request
        except RoutePaused as pause:
            await throttle.routes.postpone(request, pause, scheduled=scheduled)
            return request
        return None

    async def _ask_home_page(self, like: Request) -> None:
        """A run of failures may be a run of broken pages. If the home page answers, that ends it."""
        origin, host = origin_and_host(like)
        rate = self._throttle.rates[host]
        try:
            if rate.take_doubt() and await self._robots.allows(f"{origin}/", like):
                request = side_request(f"{origin}/", like)
                request.meta[MAX_BYTES] = 65536
                await self._fetcher.fetch(request, patient=False)
        except NotYet:
            rate.doubt()
            raise
        except (*SILENCE, IgnoreRequest):
            pass  # the throttle has heard of it

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if "cached" in response.flags:
            self._throttle.leave(request, None)
            return response
        seen = Observation(result_of(response.status), route=route_of(request))
        if seen.result is Result.GOOD:
            # Time that the answer spent waiting for our own event loop is not the server's.
            if (latency := request.meta.get("download_latency")) is not None:
                seen.latency = max(0.0, latency - 3 * self._lifecycle.loop_lag)
            self._throttle.leave(request, seen)
            return response
        seen.detail = f"HTTP {response.status}"
        seen.retry_after = read_retry_after(
            header(response, b"Retry-After"), header(response, b"Date"), self._now()
        )
        again = self._fail(request, seen)
        return again if again and response.status in self._retried_statuses else response

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if not isinstance(exception, SILENCE):
            self._throttle.leave(request, None)
            return None
        result = Result.OFFLINE if _no_network(exception) or shortage_in(exception) else Result.SILENT
        return self._fail(request, Observation(result, detail=describe(exception)))

    def _fail(self, request: Request, seen: Observation) -> Request | None:
        """When the host is to blame, the request goes again without using up one of its retries."""
        seen.url, seen.route = digest(request.url.encode()), route_of(request)
        host_to_blame = self._throttle.leave(request, seen)
        asked_to_slow = seen.retry_after or seen.result is Result.RATE_LIMITED
        if not (asked_to_slow or request.meta.get(SIDE)):
            self._throttle.rates[origin_and_host(request)[1]].doubt()
        self._lifecycle.count(f"backoff/{seen.result.name.lower()}")
        is_blameless = host_to_blame or seen.retry_after or self._throttle.routes.is_paused(request)
        if not is_blameless or not self._retries or request.meta.get("dont_retry"):
            return None
        excused = request.meta.get(EXCUSED, 0)
        # In the scheduler, growing pauses and MAX_WAIT bound the tries at a failing host.
        if excused >= MAX_EXCUSES and not (host_to_blame and self._in_flight.job_of(request)):
            return None
        meta = {**request.meta, EXCUSED: excused + 1, "skip_dupefilter_once": True}
        return request.replace(meta=meta, priority=request.priority + self._retry_priority)


def _no_network(error: BaseException | None) -> bool:
    while error:
        if isinstance(error, NoRouteError) or getattr(error, "errno", 0) in (
            errno.ENETUNREACH,
            errno.ENETDOWN,
        ):
            return True
        error = error.__cause__
    return False
