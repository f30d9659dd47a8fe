"""Fetches one URL now, through the crawler's own middlewares, whose state is then kept in memory."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import msgspec
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response

from googlebotlike.config import Config
from googlebotlike.crawl.revisits import state_of
from googlebotlike.crawl.session import Session
from googlebotlike.exceptions import BlockedByRobots, GivenUp, PrivateAddress
from googlebotlike.explain.live_verdict import Hop, Outcome
from googlebotlike.explain.rules import rules_in_force
from googlebotlike.http.meta import FROM_PUBLIC, TRUNCATED, VISIT_META
from googlebotlike.http.responses import INDEXED_TYPES, REDIRECTS, describe, media_type, redirect_target
from googlebotlike.page.model import Analysis, PageTooComplex
from googlebotlike.policy import soft404
from googlebotlike.site.plan import make_plan
from googlebotlike.site.redirects import ENDLESS, MAX_HOPS, Chain
from googlebotlike.site.visit import EXPIRED, SAYS_NOINDEX, refresh_target
from googlebotlike.store.base import Batch, Store
from googlebotlike.store.listing import HostFacts, load
from googlebotlike.store.records import PACE, PROBES, ROBOTS, RunSettings
from googlebotlike.urls import Target, origin_of

TIME_LIMIT = 90.0
LONGEST_WAIT = 10.0  # for a turn at the host
_REFUSALS: dict[type[BaseException], str] = {
    BlockedByRobots: "blocked_by_robots",
    PrivateAddress: "private_address",
    GivenUp: "not_fetched",
}


def fetch_live(store: Store, crawler: str, settings: RunSettings, url: str, from_public: bool) -> Outcome:
    """The URL may carry credentials. The store is only read."""
    process = AsyncCrawlerProcess(_scrapy_settings(settings))
    visit = _Visit(store, crawler, settings, url, from_public)
    crawling = process.crawl(_OneVisit, visit=visit)
    process.start()
    if crawling.done() and not crawling.cancelled():
        crawling.result()
    if visit.fault or not visit.outcome.state:
        raise visit.fault or KeyboardInterrupt
    return visit.outcome


def _scrapy_settings(run: RunSettings) -> dict[str, Any]:
    positions = {
        "guard.AddressGuardMiddleware": 60,
        "robots.RobotsMiddleware": 100,
        "truncation.TruncationMiddleware": 595,
        "backoff.BackoffMiddleware": 840,
    }
    return {
        "USER_AGENT": run.user_agent or Config().user_agent("mobile"),
        "ROBOTSTXT_OBEY": run.obeys_robots,
        "DOWNLOAD_DELAY": run.download_delay,
        "GOOGLEBOTLIKE_TOKEN": run.tokens,
        "GOOGLEBOTLIKE_CLASS": run.crawler_class,
        "GOOGLEBOTLIKE_START_RATE": run.start_rate,
        "GOOGLEBOTLIKE_MAX_RATE": run.max_rate,
        "GOOGLEBOTLIKE_HOST_RATES": run.host_rates,
        "GOOGLEBOTLIKE_MAX_BYTES": run.max_bytes,
        "GOOGLEBOTLIKE_ROBOTS_TTL": run.robots_ttl,
        "GOOGLEBOTLIKE_MAX_WAIT": 0,
        "DOWNLOAD_HANDLERS": dict.fromkeys(("http", "https"), "googlebotlike.transport.handler.Transport"),
        "DOWNLOADER_MIDDLEWARES": {
            "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
            **{f"googlebotlike.middlewares.{name}": position for name, position in positions.items()},
        },
        "DOWNLOAD_TIMEOUT": 60,
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "LOG_ENABLED": False,
        "COOKIES_ENABLED": False,
        "RETRY_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
    }


class _OneVisit(Spider):
    name = "inspect"
    visit: "_Visit"

    async def start(self) -> AsyncIterator[Any]:
        await self.visit.run(Session.of(self.crawler))
        return
        yield


class _Visit:
    def __init__(
        self, store: Store, crawler: str, settings: RunSettings, url: str, from_public: bool
    ) -> None:
        self._store, self._crawler, self._settings = store, crawler, settings
        plan = make_plan([url], None, None, None, None, None)
        self._chain, self._logins = Chain(plan.seeds[0], from_public), plan.logins
        self._recalled: set[tuple[str, str]] = set()
        self.outcome = Outcome()
        self.fault: Exception | None = None

    async def run(self, session: Session) -> None:
        self._session, outcome = session, self.outcome
        try:
            async with asyncio.timeout(TIME_LIMIT):
                outcome.state, outcome.reason = await self._follow()
        except TimeoutError:
            outcome.state = "not_fetched"
            outcome.reason = f"it got no turn, or no answer, in {TIME_LIMIT:g} s"
        except PageTooComplex as error:
            outcome.state, outcome.reason = "unreadable", str(error)
        except Exception as error:
            self.fault = error  # Scrapy would only log it

    async def _follow(self) -> tuple[str, str]:
        chain, session = self._chain, self._session
        for _ in range(MAX_HOPS + 1):
            request = self._request()
            await self._recall(chain.target)
            try:
                response = await session.crawler.engine.download_async(request)
            except Exception as error:
                return _REFUSALS.get(type(error), "server_error"), describe(error)
            milliseconds = round(1000 * request.meta.get("download_latency", 0))
            self.outcome.hops.append(Hop(request.url, response.status, milliseconds, len(response.body)))
            step = await self._judge(response)
            if not isinstance(step, Target):
                return step
            chain.cookies.extract_cookies(response, request)
            chain.target, chain.from_public = step, await session.resolver.is_public(chain.target.host)
        return "redirect", ENDLESS

    def _request(self) -> Request:
        chain = self._chain
        meta = dict.fromkeys(VISIT_META, True)
        meta |= {FROM_PUBLIC: chain.from_public, "is_start_request": not self.outcome.hops}
        request = Request(chain.target.url, meta=meta)
        if login := self._logins.get(origin_of(request.url)):
            request.headers[b"Authorization"] = login
        chain.cookies.add_cookie_header(request)
        return request

    async def _recall(self, target: Target) -> None:
        """Copy what the store knows of the host into the session's memory, once."""
        host = HostFacts(self._store, self._crawler, target.host)
        origin = origin_of(target.url)
        pace, block = host.pace, host.state.block
        if block and block.until > pace.paused_until:
            pace.paused_until, pace.cause = block.until, f"it seems to block us: {block.reason}"
        robots = host.robots(origin)
        rules = rules_in_force(robots, self._settings, self._session.now())
        # The test is of the site as it is now, unless asking for robots.txt would use up a rare turn.
        if not rules or (rules.crawl_delay or 0) <= LONGEST_WAIT:
            robots = msgspec.structs.replace(robots, fetched_at=0.0, retry_at=0.0)
        known: dict[tuple[str, str], Any] = {(PACE, target.host): pace, (ROBOTS, origin): robots}
        batch = Batch(
            records={name: msgspec.json.encode(known[name]) for name in known.keys() - self._recalled}
        )
        self._recalled |= known.keys()
        await self._session.store.run(lambda memory: memory.commit(self._crawler, None, batch))

    async def _judge(self, response: Response) -> tuple[str, str] | Target:
        """The state and reason that the answer leads to, or where it sends us on."""
        outcome, status, kind = self.outcome, response.status, media_type(response.headers)
        target, page = redirect_target(response), None
        if 200 <= status < 300:
            if kind not in INDEXED_TYPES:
                return "unsupported_type", f"{kind[:80]} is not indexed"
            page, outcome.truncated = await self._session.analyse(response), TRUNCATED in response.flags
        probes = load(self._store, PROBES, origin_of(response.url), soft404.Probes)
        answer = soft404.Answer(status, None if outcome.truncated else page, target.url if target else None)
        if evidence := soft404.judge(probes, response.url, answer):
            return "soft_404", evidence
        if page:
            return refresh_target(response, page) or self._judge_page(response, page)
        lacking = " without a usable Location" if status in REDIRECTS else ""
        return target or (state_of(status), f"HTTP {status}{lacking}")

    def _judge_page(self, response: Response, page: Analysis) -> tuple[str, str]:
        self.outcome.page = page
        if page.directives.noindex:
            return "noindex", SAYS_NOINDEX
        if (until := page.directives.unavailable_after) is not None and until <= self._session.now():
            return "noindex", EXPIRED
        moved = f", after redirecting to {response.url}" * (response.url != self.outcome.hops[0].url)
        return "indexable", f"HTTP {response.status}{moved}"
