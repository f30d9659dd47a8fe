"""The one line that a project adds: ADDONS = {"googlebotlike.Addon": 0}."""

import logging
import os
from typing import Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings, Settings
from scrapy.utils.misc import load_object

from googlebotlike.config import REDIS_SCHEDULER, SCHEDULER, default_crawler_name, read_config
from googlebotlike.errors import UserError, without_traceback
from googlebotlike.frontier.feed_settings import append_to_feeds
from googlebotlike.indexing.scope import SitePlan

logger = logging.getLogger(__name__)

MIDDLEWARES = "googlebotlike.middlewares"
STOCK_ROBOTS = "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware"
WEBHOOK = "googlebotlike.pipelines.webhook.WebhookPipeline"
OPENSEARCH = "googlebotlike.pipelines.opensearch.OpenSearchPipeline"
MOST_REQUESTS = 512
_NEED_OUR_SCHEDULER = "incremental prune crawler daily_budget cache_ttl warc alert_to metrics".split()


class Addon:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def __init__(self, crawler: Crawler) -> None:
        self._spider = crawler.spider or crawler.spidercls

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        for name in ("asyncio", "scrapy.core.scraper"):
            logging.getLogger(name).addFilter(without_traceback)
        settings.set("DNS_TIMEOUT", 15, "addon")  # read once for the whole process

    def update_settings(self, settings: Settings) -> None:
        if settings["SCHEDULER"] == REDIS_SCHEDULER:
            # Its workers share one queue, by the spider's name, in the Redis of the REDIS_ settings.
            name = default_crawler_name(settings, self._spider.name)
            settings.setdict({"GOOGLEBOTLIKE_STORE": "redis://", "GOOGLEBOTLIKE_CRAWLER": name}, "addon")
        config = read_config(settings)
        defaults = {
            "USER_AGENT": config.user_agent(config.device),
            "ROBOTSTXT_OBEY": True,
            "CONCURRENT_REQUESTS": _affordable_concurrency(),
            "DOWNLOAD_TIMEOUT": 60,
            # The throttle spaces requests by DOWNLOAD_DELAY. Jitter would hold them up again, in the downloader.
            "DOWNLOAD_DELAY_JITTER": 0,
            # Scrapy's 5 MB would let one large page stop all scheduling.
            "RESPONSE_MAX_ACTIVE_SIZE": 128 * 1024 * 1024,
            "SCHEDULER": SCHEDULER,
        }
        if any("scrapy_zyte_api" in str(dict(settings[name])) for name in ("ADDONS", "DOWNLOAD_HANDLERS")):
            del defaults["USER_AGENT"]  # that service chooses its own, unless it is sent one
        older_names = {
            "DOWNLOAD_DELAY_JITTER": "RANDOMIZE_DOWNLOAD_DELAY",
            "RESPONSE_MAX_ACTIVE_SIZE": "SCRAPER_SLOT_MAX_ACTIVE_SIZE",
        }
        for name, value in defaults.items():
            if not settings.getpriority(older_names.get(name, name)):
                settings.set(name, value, "addon")
        _keep_within_open_files(settings)
        needs_ours = any(getattr(config, name) for name in _NEED_OUR_SCHEDULER)
        _install_scheduler(settings, needs_ours or isinstance(getattr(self._spider, "plan", None), SitePlan))
        _install_middlewares(settings)
        append_to_feeds(settings)
        for address, sink in ((config.webhook, WEBHOOK), (config.opensearch, OPENSEARCH)):
            if address:
                _install_sink(settings, sink)


def _install_sink(settings: Settings, sink: str) -> None:
    """After the project's own pipelines, unless it has listed the sink or a subclass itself."""
    listed = map(load_object, settings["ITEM_PIPELINES"])
    if not any(isinstance(kind, type) and issubclass(kind, load_object(sink)) for kind in listed):
        settings["ITEM_PIPELINES"].set(sink, 10_000, "addon")


def _install_scheduler(settings: Settings, is_needed: bool) -> None:
    own = settings["SCHEDULER"]
    if own in (SCHEDULER, "scrapy.core.scheduler.Scheduler", REDIS_SCHEDULER):
        settings.set("SCHEDULER", SCHEDULER, settings.getpriority("SCHEDULER") or "addon")
    elif is_needed:
        raise UserError(f"This crawl needs googlebotlike's scheduler. Remove SCHEDULER = {own!r}.")
    else:
        logger.warning(
            "SCHEDULER = %r is kept, so googlebotlike uses no store: it paces this process alone.", own
        )


def _install_middlewares(settings: Settings) -> None:
    # Requests pass these from the lowest number up, and responses from the highest down.
    positions = {
        "outcome.OutcomeMiddleware": 1,  # sees how each request ended
        "robots.RobotsMiddleware": 100,  # where Scrapy's is
        "soft404.Soft404Middleware": 570,  # after decompression (590) and redirects (580, 600)
        "truncation.TruncationMiddleware": 595,  # before decompression
        "cache.CacheMiddleware": 830,  # after cookies (700) and the proxy (750); a hit is not paced
        # Last before the wire: after the proxy is chosen (750) and any cache has had its say (900),
        # but where possible before the stats (850) count a request that is handed back to wait.
        "backoff.BackoffMiddleware": 950 if settings.getbool("HTTPCACHE_ENABLED") else 840,
    }
    if settings["SCHEDULER"] != SCHEDULER:
        del positions["outcome.OutcomeMiddleware"], positions["cache.CacheMiddleware"]
    middlewares: BaseSettings = settings["DOWNLOADER_MIDDLEWARES"]
    listed = {load_object(component) for component in middlewares if "googlebotlike" in str(component)}
    for name, position in positions.items():
        if load_object(f"{MIDDLEWARES}.{name}") not in listed:
            middlewares.set(f"{MIDDLEWARES}.{name}", position, "addon")
    middlewares.set(STOCK_ROBOTS, None, "cmdline")


def _keep_within_open_files(settings: Settings) -> None:
    """With no file to spare, the store, the parsers and the feeds would fail too."""
    if (files := _open_files()) and settings.getint("CONCURRENT_REQUESTS") > (most := files // 3):
        logger.warning("CONCURRENT_REQUESTS is lowered to %d. For more, raise the limit on open files.", most)
        settings.set("CONCURRENT_REQUESTS", most, settings.getpriority("CONCURRENT_REQUESTS") or "addon")


def _affordable_concurrency() -> int:
    """Each request needs a socket and may need a file for its body. Other sockets are kept open for reuse."""
    return min(MOST_REQUESTS, (_open_files() or 512) // 4)


def _open_files() -> int | None:
    return os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") and os.sysconf("SC_OPEN_MAX") > 0 else None
