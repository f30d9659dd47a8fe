"""The site spider's HTTP handler. It connects only to the addresses that the guard has seen."""

import socket
import ssl
import time
from functools import cached_property
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from scrapy import Request, signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadCancelledError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    StopDownload,
)
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes
from twisted.python.failure import Failure
from yarl import URL

from googlebotlike.crawl.hosts import Resolver, origin_and_host
from googlebotlike.crawl.session import Session
from googlebotlike.exceptions import BadCertificate

MAX_HEADER_BYTES = 65536  # in one line
MAX_HEADERS = 256


class _Pinned(AbstractResolver):
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        # Only a proxy's name has not been looked up by now.
        addresses = self._resolver.known(host) or await self._resolver.resolve(host)
        if not addresses:
            raise OSError(None, f"{host} does not resolve")
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in addresses
        ]

    async def close(self) -> None:
        pass


class Transport(BaseDownloadHandler):
    lazy = True

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._resolver = Session.of(crawler).resolver
        self._max_size = crawler.settings.getint("DOWNLOAD_MAXSIZE")
        bind = crawler.settings["DOWNLOAD_BIND_ADDRESS"]
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                resolver=_Pinned(self._resolver),
                use_dns_cache=False,
                limit=0,
                local_addr=(bind, 0) if isinstance(bind, str) else bind,
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
        )

    @cached_property
    def _tls(self) -> ssl.SSLContext | bool:
        return self.crawler.settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES") and ssl.create_default_context()

    async def download_request(self, request: Request) -> Response:
        meta = request.meta
        if not meta.get("proxy"):
            if not await self._resolver.resolve(origin_and_host(request)[1]):
                raise CannotResolveHostError(request.url)
            # The name may have changed its address while the request waited for its turn.
            await self._resolver.guard(request)
        try:
            return await self._download(request)
        except TimeoutError as error:
            raise DownloadTimeoutError(f"Getting {request.url} took too long.") from error
        except aiohttp.ClientConnectorCertificateError as error:
            cause = getattr(error.certificate_error, "verify_message", error.certificate_error)
            raise BadCertificate(f"its TLS certificate is not valid: {cause}") from None
        except aiohttp.ClientConnectorError as error:
            raise DownloadConnectionRefusedError(str(error)) from error
        except aiohttp.ClientError as error:
            raise DownloadFailedError(getattr(error, "message", None) or str(error)) from error

    async def _download(self, request: Request) -> Response:
        meta, secure = request.meta, request.url.startswith("https")
        headers, proxy_headers = request.headers.to_tuple_list(), None
        if secure and meta.get("proxy"):
            # Inside the tunnel, the proxy's password would go to the site.
            proxy_headers = {name: value for name, value in headers if name.lower() == "proxy-authorization"}
            headers = [(name, value) for name, value in headers if name not in proxy_headers]
        started = time.monotonic()
        async with self._client.request(
            request.method,
            URL(request.url.partition("#")[0], encoded=True),
            data=request.body or None,
            headers=headers,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(meta.get("download_timeout"), ceil_threshold=1e9),
            ssl=self._tls if secure or meta.get("proxy") else True,
            proxy=meta.get("proxy"),
            proxy_headers=proxy_headers,
        ) as answer:
            meta["download_latency"] = time.monotonic() - started
            received, parts, size = Headers(answer.raw_headers), [], 0
            stop = self._announce(
                signals.headers_received, request, headers=received, body_length=answer.content_length
            )
            while not stop and (data := await answer.content.readany()):
                parts.append(data)
                size += len(data)
                if 0 < meta.get("download_maxsize", self._max_size) < size:
                    raise DownloadCancelledError(f"{request.url} is larger than DOWNLOAD_MAXSIZE.")
                stop = self._announce(signals.bytes_received, request, data=data)
        body = b"".join(parts)
        kind = responsetypes.from_args(headers=received, url=request.url, body=body)
        response = kind(
            request.url,
            answer.status,
            received,
            body,
            ["download_stopped"] if stop else None,
            protocol="HTTP/1.1",
        )
        if stop and stop.fail:
            stop.response = response
            raise stop
        return response

    def _announce(self, signal: object, request: Request, **details: Any) -> StopDownload | None:
        for _, result in self.crawler.signals.send_catch_log(
            signal, request=request, spider=self.crawler.spider, **details
        ):
            if isinstance(result, Failure) and isinstance(result.value, StopDownload):
                return result.value
        return None

    async def close(self) -> None:
        await self._client.close()
