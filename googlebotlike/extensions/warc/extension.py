"""The Scrapy extension that hands each response to the archive."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from scrapy import Request, signals
from scrapy.http import BodyFileResponse, Response
from scrapy.signalmanager import SignalManager

from googlebotlike.errors import UserError
from googlebotlike.extensions.warc.capture import Capture
from googlebotlike.http.meta import CACHED, REVALIDATED, TRUNCATED
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.signals import probe_answered

_CUTS = {"download_stopped": "length", TRUNCATED: "length", "dataloss": "disconnect"}


class WarcWriter:
    def __init__(
        self, bus: SignalManager, folder: str, lifecycle: Lifecycle, now: Callable[[], float]
    ) -> None:
        self._lifecycle, self._now = lifecycle, now
        try:
            from googlebotlike.extensions.warc.files import WarcFiles
        except ModuleNotFoundError:
            raise UserError("GOOGLEBOTLIKE_WARC needs warcio: pip install 'googlebotlike[warc]'") from None
        self._folder = Path(folder).expanduser()
        try:
            self._files = WarcFiles(self._folder)
        except OSError as error:
            raise self._fault(error) from None
        # Scrapy counts the responses that are alive, so holding them slows a crawl that outruns its disk.
        self._waiting: dict[Response, Capture] = {}
        self._writer: asyncio.Task[None] | None = None
        bus.connect(self._downloaded, signals.response_downloaded)
        bus.connect(self._downloaded, probe_answered)
        bus.connect(self._received, signals.response_received)
        bus.connect(self._close, signals.spider_closed)

    def _downloaded(self, response: Response, request: Request) -> None:
        self._capture(response, request, from_cache=False)

    def _received(self, response: Response, request: Request) -> None:
        if CACHED in response.flags or REVALIDATED in response.flags:
            self._capture(response, request, from_cache=True)

    def _capture(self, response: Response, request: Request, *, from_cache: bool) -> None:
        if not request.url.startswith(("http://", "https://")):
            return
        in_file = isinstance(response, BodyFileResponse)
        cut = next((_CUTS[flag] for flag in response.flags if flag in _CUTS), "")
        self._waiting[response] = Capture(
            at=self._now(),
            url=request.url,
            method=request.method,
            request_headers=list(dict.items(request.headers)),
            request_body=request.body,
            status=response.status,
            headers=list(dict.items(response.headers)),
            body=b"" if in_file else response.body,
            address=str(response.ip_address or ""),
            truncated="unspecified" if in_file else cut,
            from_cache=from_cache,
        )
        self._writer = self._writer or self._lifecycle.spawn(self._write_all())

    async def _write_all(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, {}
            try:
                await asyncio.to_thread(self._files.write, list(batch.values()))
            except OSError as error:
                raise self._fault(error) from None
        self._writer = None

    async def _close(self) -> None:
        if self._writer:
            await asyncio.wait([self._writer])
        if not self._writer:
            self._files.close()

    def _fault(self, error: OSError) -> UserError:
        return UserError(f"WARC files cannot be written in {self._folder}: {error.strerror or error}")
