"""The caller's side: iterators over the items that a crawl's process sends."""

import asyncio
import atexit
import logging
import os
import re
import subprocess
import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self

import msgspec

from googlebotlike.api.messages import STOP, TAKEN, CrawlOrder, FailureMessage, ItemMessage, LogMessage
from googlebotlike.errors import CrawlError
from googlebotlike.runtime.parser_pool import python_module

Item = dict[str, Any]
STOP_PATIENCE = 30.0  # seconds before a process that was told to stop is killed
_MESSAGES: msgspec.json.Decoder[ItemMessage | LogMessage | FailureMessage] = msgspec.json.Decoder(
    ItemMessage | LogMessage | FailureMessage
)


def crawl(urls: str | Iterable[str] = (), **settings: Any) -> Generator[Item, None, None]:
    """Yield each page that is new, changed or gone. A page counts as delivered when the next is asked for.

    Lower-case names are GOOGLEBOTLIKE_ settings without the prefix, or keys of a site. Upper-case names
    are Scrapy's settings. A crawl that cannot start, or fails, raises CrawlError.
    """
    return _items(_order(urls, settings))


def acrawl(urls: str | Iterable[str] = (), **settings: Any) -> "AsyncCrawl":
    """As crawl(), for `async for`."""
    return AsyncCrawl(_order(urls, settings))


def _order(urls: str | Iterable[str], settings: dict[str, Any]) -> bytes:
    def plain(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, re.Pattern) and value.flags == re.compile(value.pattern).flags:
            return value.pattern
        raise TypeError(
            f"{value!r} cannot be sent to the crawl's process; give a class or function by its path"
        )

    order = CrawlOrder([urls] if isinstance(urls, str) else list(urls), settings)
    return msgspec.json.encode(order, enc_hook=plain) + b"\n"


def _items(order: bytes) -> Generator[Item, None, None]:
    _CrawlProcess.wait_for_stopping()
    process = _CrawlProcess(order)
    try:
        while (item := process.next_item().result()) is not None:
            yield item
    finally:
        process.stop()
        process.wait()


class AsyncCrawl:
    """Not an async generator, which a `break` would close only at some later turn of the event loop."""

    def __init__(self, order: bytes) -> None:
        self._order = order
        self._process: _CrawlProcess | None = None
        self._closed = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Item:
        if self._closed:
            raise StopAsyncIteration
        try:
            if self._process is None:
                await asyncio.to_thread(_CrawlProcess.wait_for_stopping)
                self._process = _CrawlProcess(self._order)
            if (item := await asyncio.wrap_future(self._process.next_item())) is None:
                raise StopAsyncIteration
        except BaseException:
            await self.aclose()
            raise
        return item

    async def aclose(self) -> None:
        """Stop the crawl, and wait until its process has ended."""
        self._closed = True
        if process := self._process:
            self._process = None
            process.stop()
            await asyncio.to_thread(process.wait)

    def __del__(self) -> None:
        if process := self._process:
            process.stop()
            try:
                asyncio.get_running_loop().run_in_executor(None, process.wait)
            except RuntimeError:
                process.wait()


class _CrawlProcess:
    _running: set["_CrawlProcess"] = set()  # noqa: RUF012

    def __init__(self, order: bytes) -> None:
        command, environment = python_module("googlebotlike.api.worker")
        # In a session of its own, so that Ctrl-C reaches the caller alone, who then stops it.
        self._popen = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self._lock = threading.Lock()
        self._arrived: deque[ItemMessage] = deque()
        self._wanted: Future[Item | None] | None = None
        self._failure = ""
        self._holds_item = self._stopping = self._ended = False
        self._running.add(self)
        self._reader = threading.Thread(target=self._read, name="googlebotlike.crawl", daemon=True)
        self._reader.start()
        self._send(order)

    @classmethod
    def wait_for_stopping(cls) -> None:
        """What they leave undelivered is for the next crawl, once they have let go of it."""
        for process in list(cls._running):
            if process._stopping:
                process.wait()

    @classmethod
    def stop_all(cls) -> None:
        for process in list(cls._running):
            process.stop()
        cls.wait_for_stopping()

    def next_item(self) -> Future[Item | None]:
        """Acknowledges the item before. None is the end."""
        if self._holds_item:
            self._send(TAKEN)
        self._holds_item = True
        self._wanted = wanted = Future[Item | None]()
        self._answer()
        return wanted

    def stop(self) -> None:
        assert self._popen.stdin
        if not self._stopping:
            self._stopping = True
            self._send(STOP)
            with suppress(OSError):
                self._popen.stdin.close()

    def wait(self) -> None:
        if threading.current_thread() is self._reader:
            return  # the garbage collector can run in any thread
        self._reader.join(STOP_PATIENCE)
        if self._reader.is_alive():
            self._popen.kill()
            self._popen.wait()

    def _send(self, line: bytes) -> None:
        assert self._popen.stdin
        with suppress(OSError):  # the reader tells why the process has ended
            self._popen.stdin.write(line)
            self._popen.stdin.flush()

    def _read(self) -> None:
        assert self._popen.stdout
        with self._popen.stdout as lines:
            for line in lines:
                with suppress(msgspec.DecodeError):  # the last words of a killed process
                    self._receive(_MESSAGES.decode(line))
        if (code := self._popen.wait()) and not self._failure:
            self._failure = (
                f"The crawl's process ended with {f'signal {-code}' if code < 0 else f'code {code}'}."
            )
        self._ended = True
        self._running.discard(self)
        self._answer()

    def _receive(self, message: ItemMessage | LogMessage | FailureMessage) -> None:
        if isinstance(message, ItemMessage):
            self._arrived.append(message)
            self._answer()
        elif isinstance(message, LogMessage):
            logging.getLogger(message.logger).log(message.level, "%s", message.text)
        else:
            self._failure = message.text

    def _answer(self) -> None:
        with self._lock:
            if self._wanted is None or not (self._arrived or self._ended):
                return
            wanted, self._wanted = self._wanted, None
            message = None if self._ended else self._arrived.popleft()
        if not wanted.set_running_or_notify_cancel():
            return
        if message:
            wanted.set_result(msgspec.json.decode(message.item))
        elif self._failure:
            wanted.set_exception(CrawlError(self._failure))
        else:
            wanted.set_result(None)


atexit.register(_CrawlProcess.stop_all)
