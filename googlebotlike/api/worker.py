"""The process that crawls for googlebotlike.crawl(). It talks over its standard input and output."""

import asyncio
import logging
import os
import sys
import threading
from collections import deque
from contextlib import suppress
from typing import Any, Self

import msgspec
from scrapy.crawler import Crawler
from scrapy.settings import default_settings

from googlebotlike.api.messages import TAKEN, CrawlOrder, FailureMessage, ItemMessage, LogMessage
from googlebotlike.cli.crawl import crawl
from googlebotlike.cli.options import project_settings
from googlebotlike.cli.tuning import tune_process
from googlebotlike.config import PREFIX, SPIDER_ARGUMENTS
from googlebotlike.errors import UserError
from googlebotlike.extensions.exporters import as_json


class Caller(logging.Handler):
    """The pipes to the calling program. It also gets the log, to show as it sees fit."""

    def __init__(self) -> None:
        super().__init__()
        # Whatever a pipeline prints must not get among the messages.
        self._out, self.lines = os.fdopen(os.dup(1), "wb"), os.fdopen(os.dup(0), "rb")
        os.dup2(2, 1)
        self.has_left = False
        self.last_error = ""

    def tell(self, message: msgspec.Struct) -> None:
        assert self.lock
        with self.lock, suppress(BrokenPipeError):
            self._out.write(msgspec.json.encode(message) + b"\n")
            self._out.flush()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.ERROR:
            self.last_error = record.getMessage()
        if not self.has_left:
            text = self.format(record).encode(errors="replace").decode()
            self.tell(LogMessage(record.name, record.levelno, text))


class CallerPipeline:
    """Holds each item until the caller has asked for the next."""

    caller: Caller

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._waiting: deque[asyncio.Future[bool]] = deque()

    def open_spider(self) -> None:
        threading.Thread(target=self._listen, args=[asyncio.get_running_loop()], daemon=True).start()

    async def process_item(self, item: Any) -> Any:
        if not self.caller.has_left:
            self.caller.tell(ItemMessage(msgspec.Raw(as_json(item))))
            self._waiting.append(taken := asyncio.get_running_loop().create_future())
            if await taken:
                return item
        raise UserError("The loop ended before it was done with this item.")

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # the loop has closed
            while self.caller.lines.readline() == TAKEN:
                loop.call_soon_threadsafe(lambda: self._waiting.popleft().set_result(True))
            loop.call_soon_threadsafe(self._stop)

    def _stop(self) -> None:
        self.caller.has_left = True
        while self._waiting:
            self._waiting.popleft().set_result(False)
        self._stopping = asyncio.create_task(self._crawler.stop_async())


def _sorted_out(order: CrawlOrder) -> tuple[dict[str, Any], dict[str, Any]]:
    """The spider's arguments, and the settings."""
    arguments: dict[str, Any] = {"url": order.urls}
    settings: dict[str, Any] = project_settings() | {"LOG_LEVEL": "WARNING", "LOG_ENABLED": False}
    for name, value in order.options.items():
        if name in SPIDER_ARGUMENTS:
            arguments[name] = value
        elif name.isupper() or hasattr(default_settings, name.upper()):
            settings[name.upper()] = value
        else:
            settings[PREFIX + name.upper()] = value
    if isinstance(level := settings["LOG_LEVEL"], str):
        settings["LOG_LEVEL"] = level.upper()
    settings["ITEM_PIPELINES"] = settings.get("ITEM_PIPELINES", {}) | {CallerPipeline: 1_000_000}
    return arguments, settings


def main() -> int:
    CallerPipeline.caller = caller = Caller()
    if not (line := caller.lines.readline()):
        return 0
    try:
        arguments, settings = _sorted_out(msgspec.json.decode(line, type=CrawlOrder))
        caller.setLevel(settings["LOG_LEVEL"])
        logging.root.addHandler(caller)
        tune_process()
        code = crawl(arguments, settings, None)
    except Exception as error:
        if not isinstance(error, UserError | OSError):
            logging.getLogger("googlebotlike").exception("The crawl failed")
        code, caller.last_error = 1, str(error)
    if code:
        caller.tell(FailureMessage(caller.last_error or "The crawl failed."))
    return code


if __name__ == "__main__":
    sys.exit(main())
