"""Turns an answer, as it arrives by either protocol, into Scrapy's signals and a Response."""

import time
from collections.abc import Iterable
from typing import Any

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError, StopDownload
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes
from twisted.python.failure import Failure


class Download:
    """Once `stop` is set, the rest of the answer is not wanted."""

    def __init__(self, crawler: Crawler, request: Request, max_size: int) -> None:
        self._crawler, self._request, self._max_size = crawler, request, max_size
        self._started = time.monotonic()
        self._parts: list[bytes] = []
        self.size = 0
        self.stop: StopDownload | None = None

    def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]], length: int | None) -> None:
        self._request.meta["download_latency"] = time.monotonic() - self._started
        self._status, self._headers = status, Headers(headers)
        self._announce(signals.headers_received, headers=self._headers, body_length=length)

    def add(self, data: bytes) -> None:
        self._parts.append(data)
        self.size += len(data)
        if 0 < self._request.meta.get("download_maxsize", self._max_size) < self.size:
            raise DownloadCancelledError(f"{self._request.url} is larger than DOWNLOAD_MAXSIZE.")
        self._announce(signals.bytes_received, data=data)

    def response(self, protocol: str) -> Response:
        url, body, stop = self._request.url, b"".join(self._parts), self.stop
        # The traceback of `stop` leads back here, and would keep the parts until the next garbage collection.
        self._parts.clear()
        kind = responsetypes.from_args(headers=self._headers, url=url, body=body)
        flags = ["download_stopped"] if stop else None
        response = kind(url, self._status, self._headers, body, flags, protocol=protocol)
        if stop and stop.fail:
            stop.response = response
            raise stop
        return response

    def _announce(self, signal: object, **details: Any) -> None:
        for _, result in self._crawler.signals.send_catch_log(
            signal, request=self._request, spider=self._crawler.spider, **details
        ):
            if isinstance(result, Failure) and isinstance(result.value, StopDownload):
                self.stop = self.stop or result.value
