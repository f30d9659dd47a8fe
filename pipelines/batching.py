"""The base of pipelines that send items to an HTTP service, in batches and in order."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import aiohttp
from scrapy.crawler import Crawler

from googlebotlike.config import read_config
from googlebotlike.errors import UserError
from googlebotlike.policy.pace import read_retry_after
from googlebotlike.urls import basic_authorization, locate, origin_of
from googlebotlike.version import __version__

logger = logging.getLogger(__name__)
_SCRAPER_LOG = logging.getLogger("scrapy.core.scraper")
MAX_BATCH_BYTES = 5_000_000
LONGEST_WAIT = 60.0


class SinkError(UserError):
    """The service did not take an item."""


class Unavailable(SinkError):
    """It may do so later."""

    def __init__(self, problem: str, retry_after: float | None = None) -> None:
        super().__init__(problem)
        self.retry_after = retry_after


class Rejected(SinkError):
    """It objects to the size of the batch, or to something in it."""


class _Entry(NamedTuple):
    record: bytes
    outcome: asyncio.Future[str | None]  # why it was not taken


class BatchingPipeline(ABC):
    """An item passes on only once its batch has been accepted. One batch is under way at a time."""

    service: str  # as messages name it
    linger = 0.2  # seconds for which a batch that is not full waits for more items
    retry_waits: tuple[float, ...] = (1, 2, 4, 8)
    timeout = 30.0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self.config = crawler, read_config(crawler.settings)
        self.url = locate(address := self.address()).url
        self._headers = {"User-Agent": f"gblike/{__version__}", **self.config.sink_headers}
        if basic := basic_authorization(address):
            self._headers["Authorization"] = basic
        self._waiting: deque[_Entry] = deque()
        self._sender: asyncio.Task[None] | None = None
        self._last_logged = ("", 0.0)
        self._is_down = False  # then each batch gets one try, so that the crawl can end

    @abstractmethod
    def address(self) -> str: ...

    @abstractmethod
    def encode(self, item: Any) -> bytes: ...

    @abstractmethod
    async def send(self, records: list[bytes]) -> Mapping[int, str]:
        """Returns the reasons for any single records that were refused, by position. Raises SinkError."""

    async def open_spider(self) -> None:
        _SCRAPER_LOG.addFilter(self._is_news)
        self._client = aiohttp.ClientSession(
            headers=self._headers, timeout=aiohttp.ClientTimeout(self.timeout)
        )

    async def close_spider(self) -> None:
        _SCRAPER_LOG.removeFilter(self._is_news)
        if self._sender:
            self._sender.cancel()
        await self._client.close()

    async def process_item(self, item: Any) -> Any:
        entry = _Entry(self.encode(item), asyncio.get_running_loop().create_future())
        self._waiting.append(entry)
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send_waiting())
        if problem := await entry.outcome:
            raise SinkError(f"{self._name} did not take an item: {problem.rstrip('.;')}.")
        return item

    async def request(
        self, method: str, url: str, body: bytes = b"", kind: str = "application/json"
    ) -> bytes:
        """The body of a 2xx answer. A redirect is not followed, since it would carry credentials away."""
        try:
            async with self._client.request(
                method, url, data=body or None, headers={"Content-Type": kind}, allow_redirects=False
            ) as answer:
                content = await answer.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's own words may quote the URL, whose path is often a secret.
            raise Unavailable(f"no answer ({type(error).__name__})") from None
        if 200 <= answer.status < 300:
            return content
        problem = f"it answered {answer.status}"
        if answer.status in (408, 429) or answer.status >= 500:
            headers = answer.headers
            wait = read_retry_after(headers.get("Retry-After", ""), headers.get("Date", ""), time.time())
            raise Unavailable(problem, wait)
        raise (Rejected if answer.status in (400, 413, 422) else SinkError)(problem)

    @property
    def _name(self) -> str:
        return f"{self.service} at {origin_of(self.url)}"

    def _is_news(self, record: logging.LogRecord) -> bool:
        """Scrapy logs each item that fails, and in an outage they all fail alike."""
        if not (isinstance(record.msg, str) and record.msg.startswith(self._name)):
            return True
        text, at = self._last_logged
        if is_news := record.msg != text or record.created > at + LONGEST_WAIT:
            self._last_logged = (record.msg, record.created)
        return is_news

    async def _send_waiting(self) -> None:
        while self._waiting:
            if len(self._waiting) < self.config.sink_batch:
                await asyncio.sleep(self.linger)
            batch = self._next_batch()
            try:
                await self._deliver(batch)
            except Exception as error:
                if not isinstance(error, SinkError):
                    logger.exception("Sending a batch failed")
                # What waits behind the batch would fare no better.
                for entry in (*batch, *self._waiting):
                    _resolve(entry, str(error) or type(error).__name__)
                self._waiting.clear()

    def _next_batch(self) -> list[_Entry]:
        batch = [self._waiting.popleft()]
        size = len(batch[0].record)
        while self._waiting and len(batch) < self.config.sink_batch:
            if (size := size + len(self._waiting[0].record)) > MAX_BATCH_BYTES:
                break
            batch.append(self._waiting.popleft())
        return batch

    async def _deliver(self, batch: list[_Entry]) -> None:
        """A rejected batch is halved, so that one bad item does not hold back the others."""
        try:
            refused = await self._send_with_retries([entry.record for entry in batch])
        except Rejected as error:
            if half := len(batch) // 2:
                await self._deliver(batch[:half])
                await self._deliver(batch[half:])
                return
            refused = {0: str(error)}
        for position, entry in enumerate(batch):
            _resolve(entry, refused.get(position))

    async def _send_with_retries(self, records: list[bytes]) -> Mapping[int, str]:
        waits = iter(() if self._is_down else self.retry_waits)
        while True:
            try:
                refused = await self.send(records)
            except Unavailable as error:
                wait = next(waits, None)
                if wait is None or not await self._pause(error, wait):
                    self._is_down = True
                    raise
            else:
                self._is_down = False
                return refused

    async def _pause(self, error: Unavailable, wait: float) -> bool:
        """False if the crawl is told to stop meanwhile."""
        wait = min(max(wait, error.retry_after or 0), LONGEST_WAIT)
        logger.warning("%s: %s. Trying again in %g s.", self._name, error, wait)
        until = time.monotonic() + wait
        while self._crawler.crawling and (left := until - time.monotonic()) > 0:
            await asyncio.sleep(min(left, 0.25))
        return self._crawler.crawling


def _resolve(entry: _Entry, problem: str | None) -> None:
    if not entry.outcome.done():
        entry.outcome.set_result(problem)
