"""HTTP/1.1, by aiohttp."""

import socket
import ssl
from functools import cached_property

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from scrapy import Request
from scrapy.exceptions import DownloadConnectionRefusedError, DownloadFailedError
from scrapy.settings import BaseSettings
from yarl import URL

from googlebotlike.http.dns import Resolver
from googlebotlike.transport.connecting import (
    IdleConnections,
    bad_certificate,
    bind_address,
    failed_handshake,
    family_of,
    tls_context,
)
from googlebotlike.transport.download import Download
from googlebotlike.transport.http1_pool import MAX_HEAD_BYTES, Attempt, ConnectionPool

MAX_HEADERS = 4096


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
                family=family_of(address),
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in addresses
        ]

    async def close(self) -> None:
        pass


class Http1:
    def __init__(self, settings: BaseSettings, resolver: Resolver, idle: IdleConnections) -> None:
        self._settings = settings
        self._client = aiohttp.ClientSession(
            connector=ConnectionPool(
                idle,
                resolver=_Pinned(resolver),
                use_dns_cache=False,
                limit=0,
                local_addr=bind_address(settings),
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_line_size=MAX_HEAD_BYTES,
            max_field_size=MAX_HEAD_BYTES,
            max_headers=MAX_HEADERS,
        )

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._settings, "http/1.1")

    async def fetch(self, request: Request, download: Download, *, new_connection: bool = False) -> None:
        """Sends the request once. Raises StaleConnection if that may have been no fault of the server's."""
        try:
            await self._fetch(request, download, Attempt(new_connection))
        except TimeoutError:
            raise  # some of aiohttp's are client errors too
        except aiohttp.ClientConnectorCertificateError as error:
            raise bad_certificate(error.certificate_error) from None
        except aiohttp.ClientConnectorError as error:
            # Only a connection that was made can be reset, and until the request only TLS uses it.
            if isinstance(error.os_error, ssl.SSLError | ConnectionResetError):
                raise failed_handshake(error.os_error) from error
            raise DownloadConnectionRefusedError(str(error)) from error
        except aiohttp.ClientError as error:
            raise DownloadFailedError(getattr(error, "message", None) or str(error)) from error

    async def _fetch(self, request: Request, download: Download, attempt: Attempt) -> None:
        proxy, secure = request.meta.get("proxy"), request.url.startswith("https")
        headers, proxy_headers = request.headers.to_tuple_list(), None
        if secure and proxy:
            # Inside the tunnel, the proxy's password would go to the site.
            proxy_headers = {name: value for name, value in headers if name.lower() == "proxy-authorization"}
            headers = [(name, value) for name, value in headers if name not in proxy_headers]
        async with self._client.request(
            request.method,
            URL(download.url, encoded=True),
            data=request.body or None,
            headers=headers,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(request.meta.get("download_timeout"), ceil_threshold=1e9),
            ssl=self._tls if secure or proxy else True,
            proxy=proxy,
            proxy_headers=proxy_headers,
            middlewares=(attempt,),
        ) as answer:
            download.begin(answer.status, answer.raw_headers, answer.content_length)
            while not download.stop and (data := await answer.content.readany()):
                download.add(data)
        download.ended_by_closing = (
            answer.content_length is None and "Transfer-Encoding" not in answer.headers
        )
        download.protocol = "HTTP/1.0" if answer.version == aiohttp.HttpVersion10 else "HTTP/1.1"

    async def close(self) -> None:
        await self._client.close()
