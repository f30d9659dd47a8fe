"""Fetches outside a crawl, through the crawler's own middlewares, whose state is then kept in memory."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

import msgspec
from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess

from googlebotlike.config import Config
from googlebotlike.explain.rules import rules_in_force
from googlebotlike.services import Services
from googlebotlike.store.base import Batch, Store
from googlebotlike.store.listing import HostFacts
from googlebotlike.store.records import PACE, ROBOTS, RunSettings
from googlebotlike.urls import Target, origin_of

T = TypeVar("T")
LONGEST_WAIT = 10.0  # for a turn at the host


def run_standalone(settings: RunSettings, work: Callable[[Services], Awaitable[T]]) -> T:
    results: list[T] = []
    faults: list[Exception] = []

    class StandaloneSpider(Spider):
        name = "standalone"

        async def start(self) -> AsyncIterator[Any]:
            try:
                results.append(await work(Services.of(self.crawler)))
            except Exception as error:
                faults.append(error)  # Scrapy would only log it
            return
            yield

    process = AsyncCrawlerProcess(_scrapy_settings(settings))
    crawling = process.crawl(StandaloneSpider)
    process.start()
    if crawling.done() and not crawling.cancelled():
        crawling.result()
    if not results:
        raise faults[0] if faults else KeyboardInterrupt
    return results[0]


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


class HostMemory:
    """Copies what the store knows of each host into the crawler's memory, once. The store is only read."""

    def __init__(self, store: Store, crawler: str, services: Services) -> None:
        self._store, self._crawler, self._services = store, crawler, services
        self._recalled: set[tuple[str, str]] = set()

    async def recall(self, target: Target) -> None:
        origin, services = origin_of(target.url), self._services
        if (ROBOTS, origin) in self._recalled:
            return
        host = HostFacts(self._store, self._crawler, target.host)
        pace, block = host.pace, host.state.block
        if block and block.paused_until > pace.paused_until:
            pace.paused_until, pace.cause = block.until, f"it seems to block us: {block.reason}"
        robots = host.robots(origin)
        rules = rules_in_force(robots, services.run_settings, services.store.now())
        # The test is of the site as it is now, unless asking for robots.txt would use up a rare turn.
        if not rules or (rules.crawl_delay or 0) <= LONGEST_WAIT:
            robots = msgspec.structs.replace(robots, fetched_at=0.0, retry_at=0.0)
        known: dict[tuple[str, str], Any] = {(PACE, target.host): pace, (ROBOTS, origin): robots}
        batch = Batch(
            records={name: msgspec.json.encode(known[name]) for name in known.keys() - self._recalled}
        )
        self._recalled |= known.keys()
        await services.store.run(lambda memory: memory.commit(self._crawler, None, batch))
