"""The site spider's download handler. It connects only to the addresses that the guard has seen."""

from functools import partial

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import CannotResolveHostError, DownloadTimeoutError
from scrapy.http import Response

from googlebotlike.crawl.session import Session
from googlebotlike.http.dns import origin_and_host
from googlebotlike.transport.download import Download
from googlebotlike.transport.http1 import Http1


class Transport(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        session = Session.of(crawler)
        self._resolver = session.resolver
        self._new_download = partial(
            Download, session.listeners, max_size=crawler.settings.getint("DOWNLOAD_MAXSIZE")
        )
        self._http1, self._http2 = Http1(crawler.settings, session.resolver), None
        if session.config.http2:
            from googlebotlike.transport.http2 import Http2

            self._http2 = Http2(session, self._new_download)

    async def download_request(self, request: Request) -> Response:
        try:
            await self._check_address(request)
            if self._http2 and self._http2.suits(request):
                if response := await self._http2.fetch(request):
                    return response
                await self._check_address(request)
            return await self._http1.fetch(request, self._new_download(request))
        except TimeoutError as error:
            raise DownloadTimeoutError(f"Getting {request.url} took too long.") from error

    async def _check_address(self, request: Request) -> None:
        """The name may have changed its address while the request waited for its turn."""
        if not request.meta.get("proxy"):
            if not await self._resolver.resolve(origin_and_host(request)[1]):
                raise CannotResolveHostError(request.url)
            await self._resolver.guard(request)

    async def close(self) -> None:
        if self._http2:
            self._http2.close()
        await self._http1.close()
