"""Gets each origin's robots.txt rules: from memory, from the store, or from the site."""

import asyncio
import logging
from dataclasses import dataclass
from weakref import WeakValueDictionary

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from googlebotlike import signals
from googlebotlike.errors import StoreError
from googlebotlike.exceptions import BadCertificate, GivenUp, PrivateAddress
from googlebotlike.http.dns import Resolver
from googlebotlike.http.meta import FROM_PUBLIC, MAX_BYTES
from googlebotlike.http.requests import origin_and_host
from googlebotlike.http.responses import describe, header, redirect_target
from googlebotlike.inputs.robots import ROBOTS_MAX_BYTES, Rules, decode_robots
from googlebotlike.policy import robots
from googlebotlike.policy.robots import RobotsFile, Standing
from googlebotlike.politeness.fetcher import SideFetcher, side_request
from googlebotlike.politeness.routes import RoutePaused, route_of
from googlebotlike.politeness.throttle import Throttle
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import ROBOTS, RunSettings
from googlebotlike.wording import duration

logger = logging.getLogger(__name__)

MAX_ORIGINS = 20_000
MOST_ROUTES = 4  # by which a file is asked for, before it counts as unreachable
LONGEST_CRAWL_DELAY = 86400.0
NOTABLE_CRAWL_DELAY = 30.0  # from here on, the crawl would seem to hang


class _Withheld(Exception):
    """A middleware of the project's would not ask for the file, as with HTTPCACHE_IGNORE_MISSING."""


@dataclass(slots=True)
class Permission:
    file: RobotsFile
    rules: Rules | None  # None while the origin's URLs must wait
    reason: str
    expires_at: float


class RobotsCache:
    def __init__(
        self,
        settings: RunSettings,
        store: StoreClient,
        throttle: Throttle,
        fetcher: SideFetcher,
        resolver: Resolver,
        lifecycle: Lifecycle,
    ) -> None:
        self._settings, self._store, self._throttle = settings, store, throttle
        self._fetcher, self._resolver, self._lifecycle = fetcher, resolver, lifecycle
        self.is_obeyed = settings.obeys_robots
        self._known: dict[str, Permission] = {}
        self._failed_routes: dict[str, set[str]] = {}  # by origin
        self._fetching: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def known(self, origin: str) -> Permission | None:
        return self._known.get(origin)

    def forget(self, host: str) -> None:
        for scheme in ("http", "https"):
            self._known.pop(f"{scheme}://{host}", None)
        self._throttle.rates[host].hold(0.0, "")

    async def permission(self, request: Request, *, patient: bool) -> Permission:
        origin, host = origin_and_host(request)
        permission = self._known.get(origin)
        if not permission or permission.expires_at <= self._store.now():
            async with self._fetching.setdefault(origin, asyncio.Lock()):
                permission = await self._renew(origin, host, request, patient)
        if permission.rules:
            delay = min(permission.rules.crawl_delay or 0.0, LONGEST_CRAWL_DELAY)
            if self._throttle.rates[host].set_crawl_delay(origin, delay) and delay >= NOTABLE_CRAWL_DELAY:
                message = "%s/robots.txt has Crawl-delay: %g, so its pages are fetched %s apart."
                logger.warning(message, origin, delay, duration(delay))
        return permission

    async def allows(self, url: str, like: Request) -> bool:
        """For the crawler's own side requests, which do not wait out an outage."""
        if self._settings.crawler_class == "fetcher":
            return False
        if not self.is_obeyed:
            return True
        rules = (await self.permission(side_request(url, like), patient=True)).rules
        return bool(rules and rules.allows(url))

    async def _renew(self, origin: str, host: str, request: Request, patient: bool) -> Permission:
        now, ttl = self._store.now, self._settings.robots_ttl
        if (known := self._known.get(origin)) and known.expires_at > now():
            return known
        before = file = await self._stored(origin)
        if robots.is_stale(file, ttl, now()):
            first = _request(f"{origin}/robots.txt", request, request.meta.get(FROM_PUBLIC, False))
            await self._throttle.enter(first, patient=patient)
            try:
                # Another process may have fetched it while we waited for our turn.
                before = file = await self._stored(origin)
                if robots.is_stale(file, ttl, now()):
                    fetched = await self._fetch(first, file)
                    self._try_another_route(origin, route_of(first), fetched)
                    file = await self._store.revise(ROBOTS, origin, RobotsFile, lambda *_: fetched)
            except _Withheld:
                # That says nothing of the site, so other crawlers are not told.
                file = robots.after_answer(404 if file.text is None else 200, file.text or "", "", now())
            finally:
                self._throttle.leave(first, None)
        standing, reason = robots.standing(file, now())
        logger.debug("%s: %s", origin, reason)
        text = file.text if standing is Standing.OBEY else ""
        rules = None if standing is Standing.WAIT else self._rules(text or "")
        self._known.pop(origin, None)
        if len(self._known) >= MAX_ORIGINS:
            del self._known[next(iter(self._known))]
        # However short its life, a fresh file must outlast the wait for the next turn.
        usable = now() + 2 * max(self._throttle.rates[host].gap, (rules and rules.crawl_delay) or 0) + 1
        expires_at = max(robots.expires_at(file, ttl), usable if rules and file is not before else 0)
        permission = self._known[origin] = Permission(file, rules, reason, expires_at)
        if file is not before:
            self._announce(origin, host, before, permission)
        return permission

    def _try_another_route(self, origin: str, route: str, fetched: RobotsFile) -> None:
        """One bad proxy must not shut the others out of the site."""
        failed = self._failed_routes.pop(origin, set())
        if fetched.failures and route and route not in failed and len(failed) < MOST_ROUTES:
            self._failed_routes[origin] = failed | {route}
            raise RoutePaused(
                self._store.now() + 1, f"{origin}/robots.txt by way of {route}: {fetched.fault}"
            )

    async def _stored(self, origin: str) -> RobotsFile:
        return await self._store.load(ROBOTS, origin, RobotsFile) or RobotsFile()

    def _rules(self, text: str) -> Rules:
        return Rules(text, self._settings.tokens, ignore_star=self._settings.crawler_class == "special")

    async def _fetch(self, request: Request, known: RobotsFile) -> RobotsFile:
        now = self._store.now
        try:
            response = await self._follow(request)
        except PrivateAddress:
            return robots.after_answer(404, "", "", now())
        except Exception as error:
            if isinstance(error, GivenUp | StoreError) or self._lifecycle.stopping:
                raise
            if isinstance(error, IgnoreRequest):
                raise _Withheld from error
            self._lifecycle.count("robotstxt/unreachable")
            return robots.after_outage(known, describe(error), isinstance(error, BadCertificate), now())
        self._lifecycle.count(f"robotstxt/status/{response.status}")
        if robots.is_outage(response.status):
            return robots.after_outage(known, f"HTTP {response.status}", False, now())
        text, cache_control = decode_robots(response.body), header(response, b"Cache-Control")
        return robots.after_answer(response.status, text, cache_control, now())

    async def _follow(self, request: Request) -> Response:
        for _ in range(robots.MAX_HOPS + 1):
            response = await self._fetcher.fetch(request)
            if (target := redirect_target(response)) is None:
                break
            from_public = await self._resolver.is_public(origin_and_host(request)[1])
            request = _request(target.url, request, from_public)
        return response

    def _announce(self, origin: str, host: str, before: RobotsFile, now: Permission) -> None:
        def tell(kind: str, active: bool, detail: str) -> None:
            self._lifecycle.announce(
                signals.host_condition, host=host, kind=kind, active=active, detail=detail
            )

        if before.failures or now.file.failures:
            tell("robots_unreachable", now.file.failures > 0, f"{origin}: {now.file.fault or now.reason}")
        if now.rules and before.text is not None and before.text != now.file.text:
            home = f"{origin}/"
            if self._rules(before.text).allows(home) != now.rules.allows(home):
                line = now.rules.deciding_line(home) or "no rule applies"
                tell("robots_shut_out", not now.rules.allows(home), f"{origin}/robots.txt, {line}")


def _request(url: str, like: Request, from_public: bool) -> Request:
    request = side_request(url, like)
    # One byte more lets the reader see that the limit cut a line.
    request.meta.update({MAX_BYTES: ROBOTS_MAX_BYTES + 1, FROM_PUBLIC: from_public, "allow_offsite": True})
    return request
