"""How a crawl is doing: its background tasks, its counters, and whether it is stopping or has failed."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

from scrapy.core.engine import EngineState
from scrapy.crawler import Crawler

from googlebotlike.compat.engine import is_dropping_downloads
from googlebotlike.errors import UserError

logger = logging.getLogger(__name__)


class Lifecycle:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._tasks: set[asyncio.Task[Any]] = set()
        self._aborting: asyncio.Task[None] | None = None
        self.failure: str | None = None  # what stopped the crawl
        self.errors: list[str] = []  # what makes it exit with 1, though it ran to its end
        self.remarks: list[str] = []  # for the closing summary
        self.loop_lag = 0.0

    @property
    def running(self) -> bool:
        return self._crawler.engine.running

    @property
    def stopping(self) -> bool:
        return self._crawler.engine.state is EngineState.SPIDER_CLOSING

    @property
    def interrupted(self) -> bool:
        """It was told to stop from outside, as by a signal."""
        return not self._crawler.crawling

    @property
    def aborted(self) -> bool:
        """Downloads are being dropped, so a request that ends may not have had its callback."""
        return self._aborting is not None or is_dropping_downloads(self._crawler)

    def count(self, name: str, amount: int = 1) -> None:
        self._crawler.stats.inc_value(f"googlebotlike/{name}", amount)

    def announce(self, signal: object, **details: Any) -> None:
        self._crawler.signals.send_catch_log(signal, **details)

    def note_lag(self, seconds: float) -> None:
        self.loop_lag = max(seconds, 0.7 * self.loop_lag)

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

    def remark(self, text: str) -> None:
        self.remarks.append(text)

    def report_error(self, text: str) -> None:
        self.errors.append(text)
        logger.error("%s", text)

    def fail(self, error: BaseException) -> None:
        """Stop at once. Nothing more is acknowledged, so the next run does the rest."""
        if self.failure is None:
            self.failure = str(error) or type(error).__name__
            logger.critical("%s", self.failure, exc_info=None if isinstance(error, UserError) else error)
            self.abort("failed")

    def abort(self, reason: str) -> None:
        close = self._crawler.engine.close_spider_async(reason=reason, mode="fast", error=bool(self.failure))
        self._aborting = asyncio.create_task(close)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self.failure or self.errors:
            # Scrapy takes its exit code from this, and has overwritten it while closing.
            self._crawler.stats.set_value("finish_reason_error", True)
