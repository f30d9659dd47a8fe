"""HTTP/2 where an origin offers it and it works: one connection for each origin, and when to do without."""

import asyncio
import socket
import ssl
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from weakref import WeakValueDictionary

from aiohappyeyeballs import AddrInfoType, start_connection
from msgspec import Struct
from scrapy import Request
from scrapy.exceptions import DownloadConnectionRefusedError
from scrapy.settings import BaseSettings
from scrapy.utils.httpobj import urlparse_cached

from googlebotlike.http.dns import Resolver
from googlebotlike.http.requests import origin_and_host
from googlebotlike.store.client import StoreClient
from googlebotlike.transport.connecting import (
    IdleConnections,
    bad_certificate,
    bind_address,
    family_of,
    tls_context,
)
from googlebotlike.transport.download import Download
from googlebotlike.transport.http2_connection import Connection, Unfit, Unprocessed
from googlebotlike.urls import hostname_of

FALLBACKS = "http1"  # a record space that all crawlers share; origin: Fallback
MAX_ORIGINS = 20_000
MAX_CONNECTIONS = 3  # for one request, while each of them closes before its turn


class Fallback(Struct):
    until: float = 0.0
    reason: str = ""


class Http2:
    def __init__(
        self,
        settings: BaseSettings,
        day: float,
        store: StoreClient,
        resolver: Resolver,
        count: Callable[[str], None],
        wait_for_another_turn: Callable[[Request], Awaitable[None]],
        idle: IdleConnections,
    ) -> None:
        self._settings, self._day, self._store, self._resolver = settings, day, store, resolver
        self._count = count
        self._wait_for_another_turn, self._idle = wait_for_another_turn, idle
        self._current: dict[str, Connection] = {}
        self._open: set[Connection] = set()  # also those that are only finishing their streams
        self._connecting: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._fallbacks: dict[str, float] = {}

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._settings, "h2", "http/1.1")

    def suits(self, request: Request) -> bool:
        """Only a plain GET, which is safe to send again if HTTP/2 fails it."""
        parts = urlparse_cached(request)
        return (
            parts.scheme == "https"
            and request.method == "GET"
            and not (request.body or request.meta.get("proxy") or "@" in parts.netloc)
            and not self._has_fallen_back(origin_and_host(request)[0])
        )

    async def fetch(self, request: Request, new_download: Callable[[], Download]) -> Download | None:
        """None means that the request is to go by HTTP/1.1 now."""
        timeout, sent = request.meta.get("download_timeout") or None, False
        try:
            for _ in range(MAX_CONNECTIONS):
                if sent:
                    await self._wait_for_another_turn(request)
                    sent = False
                async with asyncio.timeout(timeout):
                    download = new_download()
                    connection = await self._connection_for(request)
                    if connection is None or connection.is_full:
                        return None
                    sent = True
                    try:
                        await connection.fetch(request, download, patience=timeout and timeout / 2)
                    except Unprocessed:
                        continue
                    self._count("http2/responses")
                    download.protocol = "h2"
                    return download
            raise Unfit("it keeps refusing requests")
        except Unfit as fault:
            await self._fall_back(origin_and_host(request)[0], str(fault))
        if sent:
            await self._wait_for_another_turn(request)
        return None

    async def _connection_for(self, request: Request) -> Connection | None:
        origin, host = origin_and_host(request)
        hostname = hostname_of(host)
        addresses = self._resolver.known(hostname)
        await self._resolver.guard(request)
        async with self._connecting.setdefault(origin, asyncio.Lock()):
            if self._has_fallen_back(origin):
                return None
            connection = self._current.get(origin)
            if connection and connection.is_usable and connection.address in addresses:
                return connection
            stored = await self._store.load(FALLBACKS, origin, Fallback) or Fallback()
            if stored.until > self._store.now():
                self._note(origin, stored.until)
                return None
            try:
                connection = await self._connect(hostname, addresses, urlparse_cached(request).port or 443)
            except Unfit as fault:
                await self._fall_back(origin, str(fault))
                return None
            self._current[origin] = connection
            self._open.add(connection)
            connection.closed.add_done_callback(lambda _: self._forget(origin, connection))
            return connection

    async def _connect(self, hostname: str, addresses: list[str], port: int) -> Connection:
        bind = bind_address(self._settings)
        try:
            plain = await start_connection(
                [_place(address, port) for address in addresses],
                local_addr_infos=[_place(*bind)] if bind else None,
                happy_eyeballs_delay=0.25,
            )
        except OSError as error:
            raise DownloadConnectionRefusedError(f"Cannot connect to {hostname}: {error}") from error
        try:
            transport, connection = await asyncio.get_running_loop().create_connection(
                partial(Connection, self._idle),
                sock=plain,
                ssl=self._tls,
                server_hostname=hostname.rstrip("."),
            )
        except ssl.SSLCertVerificationError as error:
            raise bad_certificate(error) from None
        except OSError as error:
            raise Unfit("the TLS handshake failed") from error
        if not connection.is_offered:
            transport.abort()
            raise Unfit("it is not offered")
        return connection

    def _forget(self, origin: str, connection: Connection) -> None:
        self._open.discard(connection)
        if self._current.get(origin) is connection:
            del self._current[origin]

    def _has_fallen_back(self, origin: str) -> bool:
        return self._fallbacks.get(origin, 0.0) > self._store.now()

    async def _fall_back(self, origin: str, reason: str) -> None:
        if not self._has_fallen_back(origin):
            fallback = Fallback(self._store.now() + self._day, reason)
            self._note(origin, fallback.until)
            self._count("http2/fallbacks")
            await self._store.revise(FALLBACKS, origin, Fallback, lambda *_: fallback)

    def _note(self, origin: str, until: float) -> None:
        if len(self._fallbacks) >= MAX_ORIGINS:
            del self._fallbacks[next(iter(self._fallbacks))]
        self._fallbacks[origin] = until

    def close(self) -> None:
        for connection in self._open:
            connection.close()


def _place(address: str, port: int) -> AddrInfoType:
    return family_of(address), socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port)
