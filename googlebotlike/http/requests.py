"""Where a request goes."""

from functools import lru_cache

from scrapy import Request
from scrapy.utils.httpobj import urlparse_cached

from googlebotlike.urls import BadUrl, locate, origin_of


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
