"""Builds, once for each Scrapy crawler, the parts that the middlewares share with or without the add-on."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.asyncio import is_asyncio_available

from googlebotlike.compat.engine import wake_engine
from googlebotlike.compat.spiders import is_trial
from googlebotlike.config import SCHEDULER, Config, read_config
from googlebotlike.errors import StoreError, UserError
from googlebotlike.frontier.host_queue import HostQueue
from googlebotlike.frontier.host_selector import ReadyHosts
from googlebotlike.frontier.in_flight import InFlight
from googlebotlike.frontier.run import store_in_job_folder
from googlebotlike.http.dns import Resolver
from googlebotlike.indexing.scope import Scope, SitePlan
from googlebotlike.inputs.robots import agent_token
from googlebotlike.politeness.fetcher import SideFetcher
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.politeness.robots_cache import RobotsCache
from googlebotlike.politeness.throttle import Throttle
from googlebotlike.runtime.analyser import Analyser
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.runtime.parser_pool import ParserPool
from googlebotlike.runtime.subprocesses import StoreWorker
from googlebotlike.store.base import Store
from googlebotlike.store.client import StoreClient
from googlebotlike.store.location import default_location, open_store
from googlebotlike.store.records import RunSettings
from googlebotlike.store.sqlite import SqliteStore
from googlebotlike.transport.byte_budget import ByteBudget
from googlebotlike.transport.sessions import Sessions

_FROM_CONFIG = (
    "crawler_class",
    "start_rate",
    "max_rate",
    "max_bytes",
    "robots_ttl",
    "tiers",
    "min_priority",
    "markdown",
)


class Services:
    """Only Scrapy's entry points may use this. They hand the parts on as arguments."""

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        if "googlebotlike" not in vars(crawler):
            vars(crawler)["googlebotlike"] = cls(crawler)
        services: Self = vars(crawler)["googlebotlike"]
        return services

    def __init__(self, crawler: Crawler) -> None:
        if not is_asyncio_available():
            raise UserError("googlebotlike needs asyncio. Remove the TWISTED_REACTOR setting.")
        self._crawler, settings = crawler, crawler.settings
        config, trial = read_config(settings), is_trial(crawler)
        if trial:
            config = replace(config, incremental=False, continuous=False, prune=False, daily_budget=None)
        self.config = config
        self.has_addon = settings["SCHEDULER"] == SCHEDULER
        plan = getattr(crawler.spider, "plan", None)
        self.plan = plan if isinstance(plan, SitePlan) and not trial else None
        self.run_settings = _run_settings(crawler, config, self.plan)
        self.lifecycle = Lifecycle(crawler)

        location = config.store or default_location()
        store_settings = {name: settings[name] for name in settings if str(name).startswith("REDIS_")}
        store: Store = SqliteStore(None)  # without the add-on, a middleware keeps its state in memory
        if self.has_addon:
            store = open_store(location, store_settings, patience=self._patience)
        self.store, self.store_worker = StoreClient(store), StoreWorker(location, store_settings)
        self.own_store = self.store  # has the frontier; rates, robots.txt and the cache are always shared
        if self.has_addon and trial:
            self.own_store = StoreClient(SqliteStore(None))
        elif self.has_addon and not self.plan and (folder := store_in_job_folder(settings, config)):
            self.own_store, self.store_worker = StoreClient(open_store(folder)), StoreWorker(folder, {})

        self.ready, self.in_flight = ReadyHosts(partial(wake_engine, crawler)), InFlight()
        notify = self.ready.notify if self.has_addon else lambda host: None
        self.resolver, self.byte_budget = Resolver(), ByteBudget()
        scope = self.plan.scope if self.plan else Scope(())
        self.rates = HostRates(config, settings, self.store, notify, scope.max_rate_of)
        self.throttle = Throttle(config, self.rates, self.resolver, self.lifecycle, self.store.now, notify)
        self.fetcher = SideFetcher(self.throttle, self.resolver, self._download)
        self.robots = RobotsCache(
            self.run_settings, self.store, self.throttle, self.fetcher, self.resolver, self.lifecycle
        )
        self.sessions = Sessions(
            lambda origin: self.plan.credentials.get(origin) if self.plan else None, self.fetcher.fetch
        )
        self.queues: dict[str, HostQueue] = {}
        self.pool = ParserPool(spare_a_core=not self.plan)
        self.analyser = Analyser(
            self.pool,
            self.run_settings.tokens,
            scope.site_of,
            markdown=config.markdown,
            template_of=self._template_of,
        )
        if self.plan:
            # They start while the rest is loaded. An unpaced crawl will soon need more than one.
            self.pool.warm_up(1 if config.max_rate else 2)
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._close, signals.engine_stopped)

    async def _download(self, request: Request) -> Response:
        return await self._crawler.engine.download_async(request)

    def _template_of(self, host: str) -> tuple[int, ...]:
        return self.queues[host].state.repeated.blocks if host in self.queues else ()

    def _patience(self) -> float:
        """A crawl waits out any outage of its store, but still ends within seconds when told to."""
        return 2.0 if self.lifecycle.interrupted or self.lifecycle.failure else math.inf

    def _start(self) -> None:
        self.lifecycle.spawn(self.rates.keep_syncing())
        self.lifecycle.spawn(self.rates.keep_tidy())

    async def _close(self) -> None:
        self.lifecycle.close()
        if not self.lifecycle.failure:
            with suppress(StoreError):
                await self.rates.sync()
        self.resolver.close()
        await self.pool.close()
        for store in {self.store, self.own_store}:
            await store.close()


def _run_settings(crawler: Crawler, config: Config, plan: SitePlan | None) -> RunSettings:
    settings = crawler.settings
    agent = settings["ROBOTSTXT_USER_AGENT"] or getattr(crawler.spider, "user_agent", settings["USER_AGENT"])
    return RunSettings(
        tokens=config.token or (agent_token(agent or "gblike"),),
        user_agent=settings["USER_AGENT"] or "",
        obeys_robots=settings.getbool("ROBOTSTXT_OBEY") or not settings.getpriority("ROBOTSTXT_OBEY"),
        host_rates=dict(config.host_rates),
        site_rates={
            site.host: site.max_rate
            for site in (plan.scope.sites if plan else ())
            if site.max_rate is not None
        },
        page_options=plan.page_options if plan else {},
        download_delay=settings.getfloat("DOWNLOAD_DELAY"),
        own_requests=not plan or plan.is_extended,
        continuous=config.continuous,
        follows_links=plan is not None,
        **{name: getattr(config, name) for name in _FROM_CONFIG},
    )
