"""One HTTP/2 connection: h2's state machine on an asyncio transport."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import H2Error
from h2.settings import SettingCodes, Settings
from scrapy import Request
from scrapy.exceptions import DownloadCancelledError
from scrapy.utils.httpobj import urlparse_cached

from googlebotlike.transport.connecting import IdleConnections
from googlebotlike.transport.download import Download

IDLE_SECONDS = 15.0
STREAM_WINDOW = 2**20  # at most this much more arrives for a stream that has been cut
CONNECTION_WINDOW = 2**24
MISDIRECTED = 421
_SETTINGS: dict[Any, int] = {
    SettingCodes.ENABLE_PUSH: 0,
    SettingCodes.INITIAL_WINDOW_SIZE: STREAM_WINDOW,
    SettingCodes.MAX_HEADER_LIST_SIZE: H2Connection.DEFAULT_MAX_HEADER_LIST_SIZE,
}


class Unfit(Exception):
    """The origin's HTTP/2 is not to be used. The message says why."""


class Unprocessed(Exception):
    """The server has not acted on the request, so it may go again on a new connection."""


class _Machine(H2Connection):
    def _receive_goaway_frame(self, frame: Any) -> tuple[list[Any], list[events.Event]]:
        # h2 would refuse all later frames, but a server that says goodbye still finishes what it has begun.
        goodbye = events.ConnectionTerminated()
        goodbye.last_stream_id = frame.last_stream_id
        return [], [goodbye]


@dataclass(slots=True)
class _Stream:
    download: Download
    outcome: asyncio.Future[Exception | None] = field(default_factory=asyncio.Future)
    heard_at: float = field(default_factory=time.monotonic)
    promised: int = 0  # bytes of body


class Connection(asyncio.Protocol):
    def __init__(self, idle_connections: IdleConnections) -> None:
        self._idle_connections = idle_connections
        self._machine = _Machine(H2Configuration(client_side=True))
        self._machine.local_settings = Settings(client=True, initial_values=_SETTINGS)
        self._streams: dict[int, _Stream] = {}
        self._idle: asyncio.TimerHandle | None = None
        self.is_offered = self.is_usable = False
        self.closed: asyncio.Future[None] = asyncio.Future()

    @property
    def is_full(self) -> bool:
        return len(self._streams) >= self._machine.remote_settings.max_concurrent_streams

    async def fetch(self, request: Request, download: Download, patience: float | None) -> None:
        """Feed the answer to `download`. A stream that is silent for `patience` seconds has stalled."""
        if not self.is_usable:
            raise Unprocessed
        try:
            number = self._machine.get_next_available_stream_id()
            self._machine.send_headers(number, _head_of(request, download.url), end_stream=True)
        except H2Error as error:
            self.is_usable = False
            raise Unfit("a request could not be sent") from error
        stream = self._streams[number] = _Stream(download)
        self._flush()
        try:
            while not stream.outcome.done():
                left = patience and stream.heard_at + patience - time.monotonic()
                if left is not None and left <= 0:
                    raise Unfit("a stream stalled")
                await asyncio.wait([stream.outcome], timeout=left)
        finally:
            if number in self._streams:
                self.is_usable = False  # the path may be dead
                self._cut(number)
                self._flush()
        if fault := stream.outcome.result():
            raise fault

    def close(self, why: str = "its connection was closed") -> None:
        self.is_usable = False
        self._idle_connections.discard(self)
        for number in list(self._streams):
            self._end(number, Unfit(why))
        if self._idle:
            self._idle.cancel()
        if not self.closed.done():
            self.closed.set_result(None)
            self._transport.abort()

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        self.address: str = (transport.get_extra_info("peername") or [""])[0]
        if transport.get_extra_info("ssl_object").selected_alpn_protocol() == "h2":
            self.is_offered = self.is_usable = True
            self._machine.initiate_connection()
            self._machine.increment_flow_control_window(CONNECTION_WINDOW)
            self._flush()

    def connection_lost(self, error: Exception | None) -> None:
        self.close()

    def pause_writing(self) -> None:
        self.close("the server does not read")

    def data_received(self, data: bytes) -> None:
        try:
            for event in self._machine.receive_data(data):
                self._handle(event)
        except (H2Error, ValueError):
            self.close("the server broke the protocol")
        else:
            self._flush()

    def _handle(self, event: events.Event) -> None:
        if isinstance(event, events.ConnectionTerminated):
            self.is_usable = False
            for later in [number for number in self._streams if number > (event.last_stream_id or 0)]:
                self._end(later, Unprocessed())
            return
        if isinstance(event, events.DataReceived):
            # Also for a stream that was cut, or the window that all of them share would run dry.
            self._machine.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        number = getattr(event, "stream_id", 0)
        if stream := self._streams.get(number):
            try:
                self._advance(number, stream, event)
            except (Unfit, DownloadCancelledError) as fault:
                self._cut(number, fault)

    def _advance(self, number: int, stream: _Stream, event: events.Event) -> None:
        download, stream.heard_at = stream.download, time.monotonic()
        match event:
            case events.DataReceived(data=data) if data:
                download.add(data)
            case events.ResponseReceived(headers=headers):
                named = dict(headers)
                if (status := int(named[b":status"])) == MISDIRECTED:
                    raise Unfit(f"it answered HTTP {MISDIRECTED}")
                length = int(named[b"content-length"]) if b"content-length" in named else None
                stream.promised = 0 if status in (204, 304) else length or 0
                download.begin(status, (pair for pair in headers if pair[0] != b":status"), length)
            case events.StreamEnded():
                self._end(number, Unfit("a body ended early") if download.size < stream.promised else None)
            case events.StreamReset(error_code=ErrorCodes.REFUSED_STREAM):
                self.is_usable = False
                self._end(number, Unprocessed())
            case events.StreamReset():
                raise Unfit("it reset a stream")
        if download.stop:
            self._cut(number)

    def _cut(self, number: int, fault: Exception | None = None) -> None:
        with suppress(H2Error):  # the stream may have ended already
            self._machine.reset_stream(number, ErrorCodes.CANCEL)
        self._end(number, fault)

    def _end(self, number: int, fault: Exception | None) -> None:
        self._streams.pop(number).outcome.set_result(fault)

    def _flush(self) -> None:
        """Send what is due. A connection without streams closes soon, or now if it can have no more."""
        if self.closed.done():
            return
        if data := self._machine.data_to_send():
            self._transport.write(data)
        if self._streams:
            if self._idle:
                self._idle.cancel()
                self._idle = None
                self._idle_connections.discard(self)
        elif not self.is_usable:
            self.close()
        elif not self._idle:
            self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.close)
            self._idle_connections.add(self)


def _head_of(request: Request, url: str) -> list[tuple[bytes, bytes]]:
    netloc = urlparse_cached(request).netloc
    target = url[len(f"https://{netloc}") :]
    return [
        (b":method", b"GET"),
        (b":scheme", b"https"),
        (b":authority", request.headers.get(b"Host") or netloc.encode()),
        (b":path", (target if target.startswith("/") else f"/{target}").encode()),
        *((name, value) for name, values in request.headers.items() for value in values if name != b"Host"),
    ]
