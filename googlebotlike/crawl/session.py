"""What the components of one running Scrapy crawler share."""

import asyncio
import logging
import math
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from scrapy import Request, signals
from scrapy.core.engine import EngineState
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.asyncio import is_asyncio_available

from googlebotlike.config import read_config
from googlebotlike.crawl.gate import Gate
from googlebotlike.crawl.listeners import Listeners
from googlebotlike.crawl.robots import RobotsDesk
from googlebotlike.errors import StoreError, UserError
from googlebotlike.http.dns import Resolver
from googlebotlike.http.meta import FROM_PUBLIC, SIDE, SITE
from googlebotlike.http.responses import header
from googlebotlike.inputs.robots import agent_token
from googlebotlike.page.model import Analysis, PageTooComplex
from googlebotlike.runtime.parser_pool import Pool
from googlebotlike.site.plan import Plan
from googlebotlike.store.base import Store
from googlebotlike.store.client import StoreClient
from googlebotlike.store.location import default_location, open_store
from googlebotlike.store.records import RunSettings
from googlebotlike.store.sqlite import SqliteStore

if TYPE_CHECKING:
    from googlebotlike.crawl.scheduler import Scheduler

logger = logging.getLogger("googlebotlike")
SCHEDULER = "googlebotlike.crawl.scheduler.Scheduler"


class Session:
    @classmethod
    def of(cls, crawler: Crawler) -> "Session":
        if "googlebotlike" not in vars(crawler):
            vars(crawler)["googlebotlike"] = cls(crawler)
        session: Session = vars(crawler)["googlebotlike"]
        return session

    def __init__(self, crawler: Crawler) -> None:
        if not is_asyncio_available():
            raise UserError("googlebotlike needs asyncio. Remove the TWISTED_REACTOR setting.")
        self.crawler = crawler
        settings = crawler.settings
        self.config = config = read_config(settings)
        self.has_addon = settings["SCHEDULER"] == SCHEDULER
        self.location = config.store or default_location()
        self.store_settings = {name: settings[name] for name in settings if str(name).startswith("REDIS_")}
        self.failure: str | None = None
        store: Store = SqliteStore(None)  # without the add-on, a middleware keeps its state in memory
        if self.has_addon:
            store = open_store(self.location, self.store_settings, patience=self._patience)
        self.store = StoreClient(store)
        self.now = self.store.now
        self.scheduler: Scheduler | None = None
        self.resolver = Resolver()
        self.gate = Gate(crawler, config, self.store, self.resolver)
        self.robots = RobotsDesk(self)
        plan = getattr(crawler.spider, "plan", None)
        self.plan = plan if isinstance(plan, Plan) else None  # only the site spider has one
        self.pool = Pool(spare_a_core=not self.plan)
        if self.plan:
            # They start while the rest is loaded. An unpaced crawl will soon need more than one.
            self.pool.warm_up(1 if config.max_rate else 2)
        self.listeners = Listeners(crawler)
        self.on_drop: Callable[[], None] = lambda: None

        agent = settings["ROBOTSTXT_USER_AGENT"] or getattr(
            crawler.spider, "user_agent", settings["USER_AGENT"]
        )
        self.tokens = config.token or (agent_token(agent or "gblike"),)
        turned_off = settings.getpriority("ROBOTSTXT_OBEY") and not settings.getbool("ROBOTSTXT_OBEY")
        self.obeys_robots = not turned_off

        self.loop_lag = 0.0
        self._analyses: WeakKeyDictionary[Response, Analysis | str] = WeakKeyDictionary()  # or why not
        self._tasks: set[asyncio.Task[Any]] = set()
        crawler.signals.connect(self._start, signals.spider_opened)
        crawler.signals.connect(self._close, signals.engine_stopped)

    def _patience(self) -> float:
        """A crawl waits out any outage of its store, but still ends within seconds when told to."""
        return math.inf if self.crawler.crawling and not self.failure else 2.0

    def run_settings(self, *, own_requests: bool) -> RunSettings:
        from_config = ("crawler_class", "start_rate", "max_rate", "max_bytes", "robots_ttl", "tiers")
        return RunSettings(
            tokens=self.tokens,
            user_agent=self.crawler.settings["USER_AGENT"] or "",
            obeys_robots=self.obeys_robots,
            host_rates=dict(self.config.host_rates),
            download_delay=self.crawler.settings.getfloat("DOWNLOAD_DELAY"),
            own_requests=own_requests,
            **{name: getattr(self.config, name) for name in from_config},
        )

    def _start(self) -> None:
        self.spawn(self.gate.paces.keep_settling())
        self.spawn(self.gate.paces.keep_tidy())

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self.failure:
            # Scrapy has overwritten this if the failure came while it was closing.
            self.crawler.stats.set_value("finish_reason_error", True)
        else:
            with suppress(StoreError):
                await self.gate.paces.settle()
        self.resolver.close()
        await self.pool.close()
        await self.store.close()

    @property
    def stopping(self) -> bool:
        return self.crawler.engine.state is EngineState.SPIDER_CLOSING

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run background work until the engine stops. If it fails, so does the crawl."""

        def done(task: asyncio.Task[Any]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self.fail(error)

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(done)
        return task

    def fail(self, error: BaseException) -> None:
        """Stop at once. Nothing more is acknowledged, so the next run does the rest."""
        if self.failure is None:
            self.failure = str(error) or type(error).__name__
            logger.critical("%s", self.failure, exc_info=None if isinstance(error, UserError) else error)
            self.drop_downloads("failed")

    def drop_downloads(self, reason: str) -> None:
        self.gate.shut = True
        self.on_drop()
        close = self.crawler.engine.close_spider_async(reason=reason, mode="fast", error=bool(self.failure))
        self._closing = asyncio.create_task(close)

    def count(self, name: str, amount: int = 1) -> None:
        self.crawler.stats.inc_value(f"googlebotlike/{name}", amount)

    def side_request(self, url: str, like: Request) -> Request:
        """A request of the crawler's own, which travels the same way as another."""
        meta: dict[str, Any] = {name: like.meta[name] for name in _CARRIED_META if name in like.meta}
        meta |= dict.fromkeys(_SIDE_META, True)
        headers = {name: like.headers[name] for name in _CARRIED_HEADERS if name in like.headers}
        return Request(url, NO_CALLBACK, headers=headers, meta=meta, dont_filter=True)

    async def fetch(self, request: Request, *, patient: bool = True) -> Response:
        """Download a side request. It waits for its turn before it takes a downloader slot."""
        await self.resolver.guard(request)
        await self.gate.enter(request, patient=patient)
        try:
            return await self.crawler.engine.download_async(request)
        finally:
            self.gate.leave(request, None)

    async def analyse(self, response: Response) -> Analysis:
        """Each response is parsed once, whoever asks. May raise PageTooComplex."""
        if response not in self._analyses:
            robots, links = (
                [value.decode("latin-1") for value in response.headers.getlist(name)]
                for name in (b"X-Robots-Tag", b"Link")
            )
            content_type = header(response, b"Content-Type")
            try:
                self._analyses[response] = await self.pool.analyse(
                    response.url, response.body, content_type, robots, links, self.tokens
                )
            except PageTooComplex as error:
                self._analyses[response] = str(error)
        if isinstance(analysis := self._analyses[response], str):
            raise PageTooComplex(analysis)
        return analysis


_CARRIED_META = ("proxy", "_auth_proxy", "bindaddress", FROM_PUBLIC, SITE)
_CARRIED_HEADERS = ("Proxy-Authorization", "User-Agent")
_SIDE_META = (
    SIDE,
    "dont_obey_robotstxt",
    "dont_redirect",
    "dont_retry",
    "dont_merge_cookies",
    "verbatim_url",
)
