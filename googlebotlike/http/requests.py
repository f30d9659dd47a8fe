"""Where a request goes, and the crawler's own requests that travel beside a spider's."""

from functools import lru_cache
from typing import Any

from scrapy import Request
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.httpobj import urlparse_cached

from googlebotlike.http.meta import FROM_PUBLIC, SIDE, SITE
from googlebotlike.urls import BadUrl, locate, origin_of

_CARRIED_META = ("proxy", "_auth_proxy", "_scheme_proxy", "bindaddress", FROM_PUBLIC, SITE)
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


def origin_and_host(request: Request) -> tuple[str, str]:
    """Both are empty for file:, data: and other URLs that reach no web server."""
    parts = urlparse_cached(request)
    return _origin_and_host(parts.scheme, parts.netloc)


@lru_cache(maxsize=16384)
def _origin_and_host(scheme: str, authority: str) -> tuple[str, str]:
    try:
        target = locate(f"{scheme}://{authority}/")
    except BadUrl:
        return "", ""
    return origin_of(target.url), target.host
