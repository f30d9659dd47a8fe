"""Checks each request, and so each redirect hop, against its origin's robots.txt."""

import asyncio
import logging
from collections.abc import Callable
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.statscollectors import StatsCollector

from googlebotlike.config import Config
from googlebotlike.exceptions import BadCertificate, BlockedByRobots, GivenUp
from googlebotlike.http.meta import WAIT_UNTIL
from googlebotlike.http.requests import origin_and_host
from googlebotlike.politeness.robots_cache import Permission, RobotsCache
from googlebotlike.politeness.routes import RoutePaused
from googlebotlike.politeness.throttle import NotYet, Throttle
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.services import Services
from googlebotlike.urls import redact

logger = logging.getLogger(__name__)


class RobotsMiddleware:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        parts = Services.of(crawler)
        if not parts.robots.is_obeyed:
            raise NotConfigured
        return cls(
            parts.config, parts.robots, parts.throttle, parts.lifecycle, crawler.stats, parts.store.now
        )

    def __init__(
        self,
        config: Config,
        robots: RobotsCache,
        throttle: Throttle,
        lifecycle: Lifecycle,
        stats: StatsCollector,
        now: Callable[[], float],
    ) -> None:
        self._config, self._robots, self._throttle = config, robots, throttle
        self._lifecycle, self._stats, self._now = lifecycle, stats, now

    async def process_request(self, request: Request) -> Request | None:
        """Returning the request hands it back to the scheduler."""
        if request.meta.get("dont_obey_robotstxt") or not origin_and_host(request)[0]:
            return None
        given = request.meta.get("is_start_request") and not request.meta.get("redirect_urls")
        if given and self._config.crawler_class == "fetcher":
            return None
        scheduled = self._throttle.is_expected(request)
        deadline = self._now() + self._config.max_wait
        while True:
            try:
                permission = await self._robots.permission(request, patient=not scheduled)
            except NotYet:
                return request
            except RoutePaused as pause:
                await self._throttle.routes.postpone(request, pause, scheduled=scheduled)
                return request
            if permission.rules:
                break
            if permission.file.bad_certificate:
                raise BadCertificate(permission.file.fault)
            self._lifecycle.count("robotstxt/deferred")
            if scheduled:
                self._defer(request, permission)
                return request
            while (wait := permission.expires_at - self._now()) > 0:
                if permission.expires_at > deadline or self._lifecycle.stopping:
                    raise GivenUp(permission.reason)
                await asyncio.sleep(min(wait, 0.5))
        if permission.rules.allows(request.url):
            return None
        self._lifecycle.count("robotstxt/forbidden")
        self._stats.inc_value("robotstxt/forbidden")
        reason = f"Forbidden by robots.txt, {permission.rules.deciding_line(request.url)}"
        logger.debug("%s: %s", redact(request.url), reason)
        raise BlockedByRobots(reason)

    def _defer(self, request: Request, permission: Permission) -> None:
        origin, host = origin_and_host(request)
        other = self._robots.known(f"{'http' if origin.startswith('https') else 'https'}://{host}")
        if other and other.rules:
            # A stray link to a scheme that the site does not serve must not hold up the rest of it.
            request.meta[WAIT_UNTIL] = (permission.expires_at, permission.reason)
        else:
            self._throttle.rates[host].hold(permission.expires_at, permission.reason)
