"""Makes and downloads the crawler's own side requests: robots.txt, probes, canaries and the like."""

from collections.abc import Awaitable, Callable
from typing import Any

from scrapy import Request
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from googlebotlike.compat.meta import PROXY_STATE
from googlebotlike.http.dns import Resolver
from googlebotlike.http.meta import FROM_PUBLIC, SIDE, SITE
from googlebotlike.politeness.throttle import Throttle

Download = Callable[[Request], Awaitable[Response]]
_CARRIED_META = ("proxy", *PROXY_STATE, "bindaddress", FROM_PUBLIC, SITE)
_CARRIED_HEADERS = ("Proxy-Authorization", "User-Agent")
_SIDE_META = (
    SIDE,
    "dont_obey_robotstxt",
    "dont_redirect",
    "dont_retry",
    "dont_merge_cookies",
    "verbatim_url",
)


def side_request(url: str, like: Request) -> Request:
    """A request of the crawler's own, which travels the same way as another."""
    meta: dict[str, Any] = {name: like.meta[name] for name in _CARRIED_META if name in like.meta}
    meta |= dict.fromkeys(_SIDE_META, True)
    headers = {name: like.headers[name] for name in _CARRIED_HEADERS if name in like.headers}
    return Request(url, NO_CALLBACK, headers=headers, meta=meta, dont_filter=True)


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
