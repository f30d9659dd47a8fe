"""Downloads the crawler's own side requests: robots.txt, probes, canaries and the like."""

from collections.abc import Awaitable, Callable

from scrapy import Request
from scrapy.http import Response

from googlebotlike.http.dns import Resolver
from googlebotlike.politeness.throttle import Throttle

Download = Callable[[Request], Awaitable[Response]]


class SideFetcher:
    def __init__(self, throttle: Throttle, resolver: Resolver, download: Download) -> None:
        self._throttle, self._resolver, self.download = throttle, resolver, download

    async def fetch(self, request: Request, *, patient: bool = True) -> Response:
        """The request waits for its turn before it takes a downloader slot."""
        await self._resolver.guard(request)
        await self._throttle.enter(request, patient=patient)
        try:
            return await self.download(request)
        finally:
            self._throttle.leave(request, None)
