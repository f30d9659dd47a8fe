"""Downloads by HTTP/2 or HTTP/1.1, and connects only to the addresses that the guard has seen."""

from collections.abc import Callable
from functools import partial

from scrapy import Request, Spider
from scrapy.exceptions import CannotResolveHostError, DownloadTimeoutError
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.signalmanager import SignalManager

from googlebotlike.config import Config
from googlebotlike.http.dns import Resolver
from googlebotlike.http.requests import origin_and_host
from googlebotlike.policy.seed_secrets import SeedSecrets
from googlebotlike.politeness.throttle import Throttle
from googlebotlike.store.client import StoreClient
from googlebotlike.transport.connecting import IdleConnections
from googlebotlike.transport.download import Download
from googlebotlike.transport.http1 import Http1
from googlebotlike.transport.http1_pool import StaleConnection


class Transport:
    def __init__(
        self,
        settings: BaseSettings,
        signals: SignalManager,
        spider: Spider | None,
        config: Config,
        store: StoreClient,
        resolver: Resolver,
        throttle: Throttle,
        count: Callable[[str], None],
        secrets: SeedSecrets,
    ) -> None:
        self._resolver, self._throttle, idle = resolver, throttle, IdleConnections()
        self._new_download = partial(
            Download, signals, spider, secrets, max_size=settings.getint("DOWNLOAD_MAXSIZE")
        )
        self._http1, self._http2 = Http1(settings, resolver, idle), None
        if config.http2:
            from googlebotlike.transport.http2 import Http2

            self._http2 = Http2(
                settings,
                config.day,
                store,
                resolver,
                count,
                self._new_download,
                self._wait_for_another_turn,
                idle,
            )

    async def download(self, request: Request) -> Response:
        try:
            await self._check_address(request)
            if self._http2 and self._http2.suits(request):
                if response := await self._http2.fetch(request):
                    return response
                await self._check_address(request)
            return await self._fetch_by_http1(request)
        except TimeoutError as error:
            raise DownloadTimeoutError(f"Getting {request.url} took too long.") from error

    async def _fetch_by_http1(self, request: Request) -> Response:
        try:
            return await self._http1.fetch(request, self._new_download(request))
        except StaleConnection:
            if request.method not in ("GET", "HEAD"):
                raise
        await self._wait_for_another_turn(request)
        await self._check_address(request)
        return await self._http1.fetch(request, self._new_download(request), new_connection=True)

    async def _wait_for_another_turn(self, request: Request) -> None:
        """The server may have seen this request, so the next try is paced. Nobody is blamed."""
        self._throttle.leave(request, None)
        await self._throttle.enter(request, patient=True)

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
