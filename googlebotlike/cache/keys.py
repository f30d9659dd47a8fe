"""Tells a plain GET from other requests, and names the page that it asks for."""

import re
from functools import lru_cache
from hashlib import sha256

from scrapy import Request
from scrapy.settings import BaseSettings

from googlebotlike.config import Config
from googlebotlike.http.meta import DISTRUSTS, FROM_PUBLIC, SIDE
from googlebotlike.http.requests import origin_and_host
from googlebotlike.policy.cache import CacheRequest
from googlebotlike.policy.secrets import holds_secret, is_plain_request_header
from googlebotlike.urls import digest

# Besides our own and Scrapy's, the marks of plugins that fetch through a browser or a service.
_BYPASSING_META = frozenset(
    (
        SIDE,
        "dont_cache",
        "body_file",
        "download_handler",
        "playwright",
        "splash",
        "zyte_api",
        "zyte_api_automap",
    )
)
_BYPASSING_HEADER = re.compile(rb"range|cache-control|pragma|if-.*|upgrade")
_OUTSIDE_THE_KEY = (b"user-agent", b"referer", b"if-none-match", b"if-modified-since")
_MOBILE = re.compile(rb"Mobi|Android|iPhone")


class CacheKeys:
    def __init__(self, config: Config, settings: BaseSettings) -> None:
        self._config = config
        self._verifies = settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE")
        # This is how a project presents a client certificate.
        self._own_tls = bool(settings.getpriority("DOWNLOADER_CLIENTCONTEXTFACTORY"))

    def cache_request(self, request: Request, crawler: str, last_visit: float) -> CacheRequest | None:
        """None unless the request is a plain GET."""
        meta, url = request.meta, request.url.partition("#")[0]
        host = origin_and_host(request)[1]
        if request.method != "GET" or request.body or request.cookies or not host:
            return None
        if self._own_tls and url.startswith("https"):
            return None
        if any(meta[name] for name in _BYPASSING_META.intersection(meta)):
            return None
        if ("=" in url or "@" in url) and holds_secret(url):
            return None
        headers = {name.lower(): b",".join(values) for name, values in dict.items(request.headers) if values}
        agent, referer, etag, modified = (headers.pop(name, b"") for name in _OUTSIDE_THE_KEY)
        variant = _variant(tuple(headers.items()), agent, self._config.device)
        if variant is None:
            return None
        route = f"{meta.get('proxy') or ''} {meta.get('bindaddress') or ''}"
        return CacheRequest(
            key=fingerprint(f"{variant} {route} {url}".encode()),
            host=host,
            crawler=crawler,
            ttl=self._config.cache_ttl,
            agent=digest(agent),
            referer=digest(referer),
            etag=etag.decode("latin-1"),
            modified=modified.decode("latin-1"),
            last_visit=last_visit,
            from_public=meta.get(FROM_PUBLIC, False),
            verifies=self._verifies and url.startswith("https"),
            max_size=meta.get("download_maxsize", self._max_size),
            distrusts=meta.get(DISTRUSTS, False),
            is_retry="retry_times" in meta,
        )


def fingerprint(data: bytes) -> str:
    """A hash that no site can make collide with another site's."""
    return sha256(data).hexdigest()[:32]


@lru_cache(maxsize=256)
def _variant(headers: tuple[tuple[bytes, bytes], ...], agent: bytes, device: str) -> str | None:
    for name, _ in headers:
        if _BYPASSING_HEADER.fullmatch(name) or not is_plain_request_header(name.decode("latin-1")):
            return None
    # A bare name, unlike a browser's User-Agent, claims no device, so the setting decides.
    mobile = bool(_MOBILE.search(agent)) or (device != "desktop" and not agent.startswith(b"Mozilla/"))
    return fingerprint(repr((mobile, sorted(headers))).encode())
