"""Stops a download at the size limit, counted uncompressed, and delivers the first part."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response, TextResponse
from scrapy.http.request import NO_CALLBACK
from scrapy.responsetypes import responsetypes

from googlebotlike.config import read_config
from googlebotlike.http import decompression
from googlebotlike.http.meta import (
    CACHED,
    DECODED_SIZE,
    MAX_BYTES,
    NOT_MODIFIED,
    REVALIDATED,
    SITE,
    TRUNCATED,
)
from googlebotlike.http.responses import HTML_TYPES, media_type
from googlebotlike.page.documents.formats import READABLE_TYPES, SNIFFED_BYTES, format_of

WORTH_DRAINING = 64 * 1024  # reading so little of an unwanted body costs less than a new connection


@dataclass(slots=True)
class _Opening:
    """The start of a body, which will show whether the rest is worth having."""

    content_type: str
    is_too_long: bool
    data: bytes = b""

    def is_wanted(self, url: str) -> bool:
        found = format_of(url, self.content_type, self.data)
        return found is not None and not (found.is_binary and self.is_too_long)


@dataclass(slots=True)
class _Download:
    limit: int
    inflater: decompression.Inflater | None
    lifted_maxsize: bool
    opening: _Opening | None = None
    received: int = 0
    cut: bool = False
    corrupt: bool = False


class TruncationMiddleware:
    """Belongs between HttpCompressionMiddleware (590) and RedirectMiddleware (600)."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._max_bytes = read_config(crawler.settings).max_bytes
        self._decodes = crawler.settings.getbool("COMPRESSION_ENABLED")
        self._own_maxsize = bool(crawler.settings.getpriority("DOWNLOAD_MAXSIZE"))
        self._downloads: WeakKeyDictionary[Request, _Download] = WeakKeyDictionary()
        crawler.signals.connect(self._headers_received, signals.headers_received)
        crawler.signals.connect(self._bytes_received, signals.bytes_received)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _limit(self, request: Request, kind: str) -> int | None:
        meta = request.meta
        if MAX_BYTES in meta:
            return int(meta[MAX_BYTES])
        if meta.get(SITE):
            return self._max_bytes if kind in READABLE_TYPES else WORTH_DRAINING
        # Media pipelines have no mark of their own, but they alone set this pair.
        is_media = request.callback is NO_CALLBACK and (
            "handle_httpstatus_all" in meta or "handle_httpstatus_list" in meta
        )
        return self._max_bytes if kind in HTML_TYPES and not is_media and not meta.get("body_file") else None

    def _headers_received(self, headers: Headers, body_length: object, request: Request) -> None:
        limit = self._limit(request, kind := media_type(headers))
        if limit is None:
            return
        # Scrapy's default limit would refuse, unread, a body that we only want the start of.
        is_too_long = isinstance(body_length, int) and body_length > limit
        if lift := is_too_long and not self._own_maxsize and "download_maxsize" not in request.meta:
            request.meta["download_maxsize"] = 0
        inflater = decompression.inflater_for(headers.getlist(b"Content-Encoding"), limit)
        download = self._downloads[request] = _Download(limit, inflater if self._decodes else None, lift)
        if (
            kind not in HTML_TYPES
            and not inflater
            and request.meta.get(SITE)
            and MAX_BYTES not in request.meta
        ):
            download.opening = _Opening((headers.get(b"Content-Type") or b"").decode("latin-1"), is_too_long)

    def _bytes_received(self, data: bytes, request: Request) -> None:
        download = self._downloads.get(request)
        if download is None or download.cut:
            return
        download.received += len(data)
        if opening := download.opening:
            opening.data += data[:SNIFFED_BYTES]
            if len(opening.data) >= SNIFFED_BYTES:
                download.opening = None
                if not opening.is_wanted(request.url):
                    download.limit = min(download.limit, WORTH_DRAINING)
        if download.inflater:
            try:
                download.inflater.feed(data)
            except decompression.ERRORS:
                # Scrapy's decoder will meet the same fault within the limit, and knows what to forgive.
                download.corrupt, download.inflater = not download.inflater.finished, None
        if download.inflater:
            request.meta[DECODED_SIZE] = download.inflater.size
            # Incompressible data grows a little when it is compressed.
            download.cut = download.inflater.overflowed or download.received > download.limit * 1.01 + 1024
        else:
            download.cut = download.received > download.limit
        if download.cut:
            raise StopDownload(fail=False)

    def process_response(self, request: Request, response: Response) -> Response:
        if not {CACHED, NOT_MODIFIED, REVALIDATED}.isdisjoint(response.flags):
            # A stored body is cut as if it had just arrived.
            self._forget(request)
            self._headers_received(response.headers, None, request)
            with suppress(StopDownload):
                self._bytes_received(response.body, request)
        download = self._forget(request)
        if request.meta.get(SITE) and 300 <= response.status < 400:
            # A redirect's body is never read, so a false encoding must not fail it.
            response.headers.pop(b"Content-Encoding", None)
            return response
        if download and download.corrupt:
            response.flags.append(TRUNCATED)
        if download is None or not (download.cut or (download.inflater and download.received)):
            return response
        if download.inflater:
            body = download.inflater.body(response.body)
            del response.headers[b"Content-Encoding"]
        else:
            body = response.body[: download.limit]
        if download.cut or (download.inflater and not download.inflater.finished):
            response.flags.append(TRUNCATED)
            self._crawler.stats.inc_value("googlebotlike/truncated")
        kind = responsetypes.from_args(headers=response.headers, url=response.url, body=body)
        return response.replace(
            cls=kind, body=body, **({"encoding": None} if issubclass(kind, TextResponse) else {})
        )

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._forget(request)

    def _forget(self, request: Request) -> _Download | None:
        download = self._downloads.pop(request, None)
        request.meta.pop(DECODED_SIZE, None)
        if download and download.lifted_maxsize:
            del request.meta["download_maxsize"]
        return download
