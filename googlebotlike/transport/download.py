"""Turns an answer, as it arrives by either protocol, into Scrapy's signals and a Response."""

import re
import time
from collections.abc import Iterable

from scrapy import Request, Spider, signals
from scrapy.exceptions import DownloadCancelledError, DownloadFailedError, ResponseDataLossError, StopDownload
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes
from scrapy.signalmanager import SignalManager
from twisted.python.failure import Failure

from googlebotlike.http.decompression import ends_early
from googlebotlike.policy.seed_secrets import SeedSecrets
from googlebotlike.transport.byte_budget import ByteBudget, Spool

_RANGE = re.compile(rb"bytes[ =]0-(\d{1,18})/(\d{1,18})", re.IGNORECASE)


class Download:
    """Once `stop` is set, the rest of the answer is not wanted."""

    def __init__(
        self,
        signals: SignalManager,
        spider: Spider | None,
        secrets: SeedSecrets,
        budget: ByteBudget,
        request: Request,
        max_size: int,
    ) -> None:
        self._signals, self._spider, self._request, self._max_size = signals, spider, request, max_size
        self.url = secrets.reveal(request.url.partition("#")[0])  # as it goes on the wire
        self._started = time.monotonic()
        self._body = Spool(budget)
        self.stop: StopDownload | None = None
        self.protocol = ""
        self.ended_by_closing = False  # then only the body's compression can show that it broke off

    @property
    def size(self) -> int:
        return self._body.size

    def close(self) -> None:
        self._body.close()

    def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]], length: int | None) -> None:
        self._request.meta["download_latency"] = time.monotonic() - self._started
        self._status, self._headers = status, _as_headers(headers)
        self.stop = self._tell(
            signals.headers_received, request=self._request, headers=self._headers, body_length=length
        )

    def add(self, data: bytes) -> None:
        self._body.add(data)
        if 0 < self._request.meta.get("download_maxsize", self._max_size) < self.size:
            raise DownloadCancelledError(f"{self._request.url} is larger than DOWNLOAD_MAXSIZE.")
        self.stop = self._tell(signals.bytes_received, request=self._request, data=data) or self.stop

    def _tell(self, signal: object, **details: object) -> StopDownload | None:
        results = self._signals.send_catch_log(signal, spider=self._spider, **details)
        errors = (result.value for _, result in results if isinstance(result, Failure))
        return next((error for error in errors if isinstance(error, StopDownload)), None)

    def response(self) -> Response:
        if self._status == 206 and b"Range" not in self._request.headers:
            sent = _RANGE.match(self._headers.get(b"Content-Range") or b"")
            if not sent or int(sent[1]) + 1 != int(sent[2]):
                raise DownloadFailedError("it sent a part of the page (HTTP 206) that was not asked for")
        url, body, stop = self._request.url, self._body.read(), self.stop
        if (
            self.ended_by_closing
            and not stop
            and ends_early(self._headers.getlist(b"Content-Encoding"), body)
        ):
            raise ResponseDataLossError("the connection closed before the end of the compressed body")
        kind = responsetypes.from_args(headers=self._headers, url=url, body=body)
        flags = ["download_stopped"] if stop else None
        response = kind(url, self._status, None, body, flags, protocol=self.protocol)
        response.headers = self._headers  # the constructor would copy them
        if stop and stop.fail:
            stop.response = response
            raise stop
        return response


def _as_headers(fields: Iterable[tuple[bytes, bytes]]) -> Headers:
    """As Headers(fields), without the conversions that bytes do not need."""
    headers = Headers()
    spellings: dict[bytes, bytes] = {}
    for name, value in fields:
        dict.setdefault(headers, spellings.setdefault(name.lower(), name), []).append(value)
    return headers
