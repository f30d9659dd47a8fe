"""Fetches one URL now, through the crawler's own middlewares, whose state is then kept in memory."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import msgspec
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response

from googlebotlike.config import Config
from googlebotlike.explain.live_verdict import Hop, LiveTest
from googlebotlike.explain.rules import rules_in_force
from googlebotlike.http.meta import FROM_PUBLIC, TRUNCATED, VISIT_META
from googlebotlike.indexing.answers import judge_error
from googlebotlike.indexing.redirects import ENDLESS, MAX_HOPS, RedirectChain
from googlebotlike.indexing.scope import make_plan
from googlebotlike.policy import soft404
from googlebotlike.policy.verdict import PageState, Verdict, judge
from googlebotlike.runtime.parser_pool import ParserFailed
from googlebotlike.services import Services
from googlebotlike.store.base import Batch, Store
from googlebotlike.store.listing import HostFacts, load
from googlebotlike.store.records import PACE, PROBES, ROBOTS, RunSettings
from googlebotlike.urls import Target, origin_of

TIME_LIMIT = 90.0
LONGEST_WAIT = 10.0  # for a turn at the host
_SHOWN_AS = {PageState.INDEXED: "indexable", PageState.GIVEN_UP: "not_fetched"}


def fetch_live(store: Store, crawler: str, settings: RunSettings, url: str, from_public: bool) -> LiveTest:
    """The URL may carry credentials. The store is only read."""
    process = AsyncCrawlerProcess(_scrapy_settings(settings))
    visit = _LiveFetch(store, crawler, settings, url, from_public)
    crawling = process.crawl(_LiveSpider, visit=visit)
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
        "DOWNLOAD_HANDLERS": dict.fromkeys(
            ("http", "https"), "googlebotlike.download_handler.DownloadHandler"
        ),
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


class _LiveSpider(Spider):
    name = "inspect"
    visit: "_LiveFetch"

    async def start(self) -> AsyncIterator[Any]:
        await self.visit.run(Services.of(self.crawler))
        return
        yield


class _LiveFetch:
    def __init__(
        self, store: Store, crawler: str, settings: RunSettings, url: str, from_public: bool
    ) -> None:
        self._store, self._crawler, self._settings = store, crawler, settings
        plan = make_plan([url], None, None, None, None, None)
        self._chain, self._logins = RedirectChain(plan.seeds[0], from_public), plan.logins
        self._recalled: set[tuple[str, str]] = set()
        self.outcome = LiveTest()
        self.fault: Exception | None = None

    async def run(self, services: Services) -> None:
        self._services, outcome = services, self.outcome
        try:
            async with asyncio.timeout(TIME_LIMIT):
                verdict = await self._follow()
            outcome.state, outcome.reason = _SHOWN_AS.get(verdict.state, verdict.state.value), verdict.reason
        except TimeoutError:
            outcome.state = "not_fetched"
            outcome.reason = f"it got no turn, or no answer, in {TIME_LIMIT:g} s"
        except ParserFailed as error:
            outcome.state, outcome.reason = PageState.ERROR.value, f"our parser failed on it: {error}"
        except Exception as error:
            self.fault = error  # Scrapy would only log it

    async def _follow(self) -> Verdict:
        """As in a crawl, a permanent redirect moves the page, and a temporary one lends it content."""
        chain, key, moved = self._chain, self._chain.target.key, None
        for hop in range(MAX_HOPS + 1):
            request = self._request()
            await self._recall(chain.target)
            try:
                response = await self._services.fetcher.download(request)
            except Exception as error:
                return moved or judge_error(error)
            verdict = await self._judge(request, response)
            if not (target := verdict.target):
                after = (
                    f", after redirecting to {response.url}"
                    if hop and verdict.state is PageState.INDEXED
                    else ""
                )
                return moved or verdict._replace(reason=verdict.reason + after)
            if verdict.permanent and not hop:
                moved = verdict._replace(reason=f"{verdict.reason} to {target.url}")
            moved = None if target.key == key else moved
            chain.cookies.extract_cookies(response, request)
            chain.target, chain.from_public = (
                target,
                await self._services.resolver.is_public(chain.target.host),
            )
        return Verdict(PageState.REDIRECT, ENDLESS)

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
        """Copy what the store knows of the host into the crawler's memory, once."""
        host = HostFacts(self._store, self._crawler, target.host)
        origin = origin_of(target.url)
        pace, block = host.pace, host.state.block
        if block and block.paused_until > pace.paused_until:
            pace.paused_until, pace.cause = block.until, f"it seems to block us: {block.reason}"
        robots = host.robots(origin)
        rules = rules_in_force(robots, self._settings, self._services.store.now())
        # The test is of the site as it is now, unless asking for robots.txt would use up a rare turn.
        if not rules or (rules.crawl_delay or 0) <= LONGEST_WAIT:
            robots = msgspec.structs.replace(robots, fetched_at=0.0, retry_at=0.0)
        known: dict[tuple[str, str], Any] = {(PACE, target.host): pace, (ROBOTS, origin): robots}
        batch = Batch(
            records={name: msgspec.json.encode(known[name]) for name in known.keys() - self._recalled}
        )
        self._recalled |= known.keys()
        await self._services.store.run(lambda memory: memory.commit(self._crawler, None, batch))

    async def _judge(self, request: Request, response: Response) -> Verdict:
        outcome, result = self.outcome, await self._services.analyser.result_of(response, request.meta)
        milliseconds = round(1000 * request.meta.get("download_latency", 0))
        outcome.hops.append(Hop(request.url, response.status, milliseconds, len(response.body)))
        outcome.page, outcome.truncated = result.analysis, TRUNCATED in response.flags
        # A live test sends no probes, so it goes by those that the crawl has stored.
        probes = load(self._store, PROBES, origin_of(response.url), soft404.Probes)
        page, location = None if outcome.truncated else result.analysis, result.location
        answer = soft404.Answer(response.status, page, location.url if location else None)
        result.soft_404 = soft404.judge(probes, response.url, answer) or ""
        return judge(result, self._services.store.now())
