"""Gets each origin's robots.txt rules: from memory, from the store, or from the site."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from scrapy import Request
from scrapy.http import Response

from googlebotlike import signals
from googlebotlike.errors import StoreError
from googlebotlike.exceptions import BadCertificate, GivenUp, PrivateAddress
from googlebotlike.http.dns import origin_and_host
from googlebotlike.http.meta import FROM_PUBLIC, MAX_BYTES
from googlebotlike.http.responses import describe, header, redirect_target
from googlebotlike.inputs.robots import ROBOTS_MAX_BYTES, Rules, decode_robots
from googlebotlike.policy import robots
from googlebotlike.policy.robots import RobotsFile, Standing
from googlebotlike.store.records import ROBOTS

if TYPE_CHECKING:
    from googlebotlike.crawl.session import Session

MAX_ORIGINS = 20_000
LONGEST_CRAWL_DELAY = 86400.0


@dataclass(slots=True)
class Permission:
    file: RobotsFile
    rules: Rules | None  # None while the origin's URLs must wait
    reason: str
    expires_at: float


class RobotsDesk:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._known: dict[str, Permission] = {}
        self._fetching: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def known(self, origin: str) -> Permission | None:
        return self._known.get(origin)

    async def permission(self, request: Request, *, patient: bool) -> Permission:
        origin, host = origin_and_host(request)
        permission = self._known.get(origin)
        if not permission or permission.expires_at <= self._session.now():
            async with self._fetching.setdefault(origin, asyncio.Lock()):
                permission = await self._renew(origin, host, request, patient)
        if permission.rules:
            delay = min(permission.rules.crawl_delay or 0.0, LONGEST_CRAWL_DELAY)
            self._session.gate.set_crawl_delay(origin, host, delay)
        return permission

    async def allows(self, url: str, like: Request) -> bool:
        """For the crawler's own side requests, which do not wait out an outage."""
        if self._session.config.crawler_class == "fetcher":
            return False
        if not self._session.obeys_robots:
            return True
        rules = (await self.permission(self._session.side_request(url, like), patient=True)).rules
        return bool(rules and rules.allows(url))

    async def _renew(self, origin: str, host: str, request: Request, patient: bool) -> Permission:
        session, ttl = self._session, self._session.config.robots_ttl
        if (known := self._known.get(origin)) and known.expires_at > session.now():
            return known
        before = file = await self._stored(origin)
        if robots.expires_at(file, ttl) <= session.now():
            first = self._request(f"{origin}/robots.txt", request, request.meta.get(FROM_PUBLIC, False))
            await session.gate.enter(first, patient=patient)
            try:
                # Another process may have fetched it while we waited for our turn.
                before = file = await self._stored(origin)
                if robots.expires_at(file, ttl) <= session.now():
                    fetched = await self._fetch(first, file)
                    file = await session.store.revise(ROBOTS, origin, RobotsFile, lambda *_: fetched)
            finally:
                session.gate.leave(first, None)
        standing, reason = robots.standing(file, session.now())
        text = file.text if standing is Standing.OBEY else ""
        rules = None if standing is Standing.WAIT else self._rules(text or "")
        self._known.pop(origin, None)
        if len(self._known) >= MAX_ORIGINS:
            del self._known[next(iter(self._known))]
        # However short its life, a fresh file must outlast the wait for the next turn.
        usable = session.now() + 2 * max(session.gate.paces[host].gap, (rules and rules.crawl_delay) or 0) + 1
        expires_at = max(robots.expires_at(file, ttl), usable if rules and file is not before else 0)
        permission = self._known[origin] = Permission(file, rules, reason, expires_at)
        if file is not before:
            self._announce(origin, host, before, permission)
        return permission

    async def _stored(self, origin: str) -> RobotsFile:
        return await self._session.store.load(ROBOTS, origin, RobotsFile) or RobotsFile()

    def _request(self, url: str, like: Request, from_public: bool) -> Request:
        request = self._session.side_request(url, like)
        # One byte more lets the reader see that the limit cut a line.
        request.meta.update({MAX_BYTES: ROBOTS_MAX_BYTES + 1, FROM_PUBLIC: from_public})
        return request

    def _rules(self, text: str) -> Rules:
        return Rules(text, self._session.tokens, ignore_star=self._session.config.crawler_class == "special")

    async def _fetch(self, request: Request, known: RobotsFile) -> RobotsFile:
        session = self._session
        try:
            response = await self._follow(request)
        except PrivateAddress:
            return robots.after_answer(404, "", "", session.now())
        except Exception as error:
            if isinstance(error, GivenUp | StoreError) or session.stopping:
                raise
            session.count("robotstxt/unreachable")
            return robots.after_outage(
                known, describe(error), isinstance(error, BadCertificate), session.now()
            )
        session.count(f"robotstxt/status/{response.status}")
        if robots.is_outage(response.status):
            return robots.after_outage(known, f"HTTP {response.status}", False, session.now())
        text, cache_control = decode_robots(response.body), header(response, b"Cache-Control")
        return robots.after_answer(response.status, text, cache_control, session.now())

    async def _follow(self, request: Request) -> Response:
        for _ in range(robots.MAX_HOPS + 1):
            response = await self._session.fetch(request)
            if (target := redirect_target(response)) is None:
                break
            from_public = await self._session.resolver.is_public(origin_and_host(request)[1])
            request = self._request(target.url, request, from_public)
        return response

    def _announce(self, origin: str, host: str, before: RobotsFile, now: Permission) -> None:
        def tell(kind: str, active: bool, detail: str) -> None:
            send = self._session.crawler.signals.send_catch_log
            send(signals.host_condition, host=host, kind=kind, active=active, detail=detail)

        if before.failures or now.file.failures:
            tell("robots_unreachable", now.file.failures > 0, f"{origin}: {now.file.fault or now.reason}")
        if now.rules and before.text is not None and before.text != now.file.text:
            home = f"{origin}/"
            if self._rules(before.text).allows(home) != now.rules.allows(home):
                line = now.rules.deciding_line(home) or "no rule applies"
                tell("robots_shut_out", not now.rules.allows(home), f"{origin}/robots.txt, {line}")
