"""Downloads by HTTP/2 or HTTP/1.1, and connects only to the addresses that the guard has seen."""

import asyncio
import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from scrapy import Request, Spider
from scrapy.exceptions import CannotResolveHostError, DownloadTimeoutError
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.signalmanager import SignalManager

from googlebotlike.config import Config
from googlebotlike.http.dns import Resolver
from googlebotlike.http.meta import DECODED_SIZE
from googlebotlike.http.requests import origin_and_host
from googlebotlike.http.shortages import SHORTAGE_PAUSE, shortage_in
from googlebotlike.policy.seed_secrets import SeedSecrets
from googlebotlike.politeness.throttle import Throttle
from googlebotlike.store.client import StoreClient
from googlebotlike.transport.byte_budget import ByteBudget
from googlebotlike.transport.connecting import IdleConnections
from googlebotlike.transport.download import Download
from googlebotlike.transport.http1 import Http1
from googlebotlike.transport.http1_pool import StaleConnection

logger = logging.getLogger(__name__)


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
        budget: ByteBudget,
    ) -> None:
        self._resolver, self._throttle, idle = resolver, throttle, IdleConnections()
        self._budget, self._idle = budget, idle
        self._shortages: set[int] = set()  # that the log has told of
        self._new_download = partial(
            Download, signals, spider, secrets, budget, max_size=settings.getint("DOWNLOAD_MAXSIZE")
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
                self._wait_for_another_turn,
                idle,
            )

    async def download(self, request: Request, *, is_job: bool) -> Response:
        """Only a job's body waits for the budget, since other requests may be what its holders wait for."""
        with ExitStack() as attempts:
            download = await self._outlast_shortages(
                request, lambda: attempts.enter_context(closing(self._new_download(request)))
            )
            if is_job:
                await self._budget.admit(request.id, max(download.size, request.meta.get(DECODED_SIZE, 0)))
            return download.response()

    async def _outlast_shortages(self, request: Request, new_download: Callable[[], Download]) -> Download:
        while True:
            try:
                return await self._receive(request, new_download)
            except TimeoutError as error:
                raise DownloadTimeoutError(f"Getting {request.url} took too long.") from error
            except Exception as error:
                if not (code := shortage_in(error)):
                    raise
            if code not in self._shortages:
                self._shortages.add(code)
                logger.warning("Downloads have to wait, through no fault of any host: %s.", os.strerror(code))
            self._idle.close_all()
            await asyncio.sleep(SHORTAGE_PAUSE)
            await self._wait_for_another_turn(request)

    async def _receive(self, request: Request, new_download: Callable[[], Download]) -> Download:
        await self._check_address(request)
        if self._http2 and self._http2.suits(request):
            if download := await self._http2.fetch(request, new_download):
                return download
            await self._check_address(request)
        try:
            await self._http1.fetch(request, download := new_download())
        except StaleConnection:
            if request.method not in ("GET", "HEAD"):
                raise
            await self._wait_for_another_turn(request)
            await self._check_address(request)
            await self._http1.fetch(request, download := new_download(), new_connection=True)
        return download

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
