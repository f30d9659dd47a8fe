"""Checks each request, and so each redirect hop, against its origin's robots.txt."""

import asyncio

from scrapy import Request
from scrapy.exceptions import NotConfigured

from googlebotlike.crawl.gate import NotYet
from googlebotlike.crawl.robots import Permission
from googlebotlike.crawl.session import Session
from googlebotlike.exceptions import BadCertificate, BlockedByRobots, GivenUp
from googlebotlike.http.dns import origin_and_host
from googlebotlike.http.meta import WAIT_UNTIL

from .base import SessionMiddleware


class RobotsMiddleware(SessionMiddleware):
    def __init__(self, session: Session) -> None:
        if not session.obeys_robots:
            raise NotConfigured
        super().__init__(session)

    async def process_request(self, request: Request) -> Request | None:
        """Returning the request hands it back to the scheduler."""
        session = self.session
        if request.meta.get("dont_obey_robotstxt") or not origin_and_host(request)[0]:
            return None
        given = request.meta.get("is_start_request") and not request.meta.get("redirect_urls")
        if given and session.config.crawler_class == "fetcher":
            return None
        scheduled = session.gate.is_scheduled(request)
        deadline = session.now() + session.config.max_wait
        while True:
            try:
                permission = await session.robots.permission(request, patient=not scheduled)
            except NotYet:
                return request
            if permission.rules:
                break
            if permission.file.bad_certificate:
                raise BadCertificate(permission.file.fault)
            session.count("robotstxt/deferred")
            if scheduled:
                self._defer(request, permission)
                return request
            while (wait := permission.expires_at - session.now()) > 0:
                if permission.expires_at > deadline or session.stopping:
                    raise GivenUp(permission.reason)
                await asyncio.sleep(min(wait, 0.5))
        if permission.rules.allows(request.url):
            return None
        session.count("robotstxt/forbidden")
        session.crawler.stats.inc_value("robotstxt/forbidden")
        raise BlockedByRobots(f"Forbidden by robots.txt, {permission.rules.deciding_line(request.url)}")

    def _defer(self, request: Request, permission: Permission) -> None:
        origin, host = origin_and_host(request)
        twin = self.session.robots.known(f"{'http' if origin.startswith('https') else 'https'}://{host}")
        if twin and twin.rules:
            # A stray link to a scheme that the site does not serve must not hold up the rest of it.
            request.meta[WAIT_UNTIL] = (permission.expires_at, permission.reason)
        else:
            view = self.session.gate.paces[host]
            view.held_until, view.held_cause = permission.expires_at, permission.reason
