"""aiohttp's connection pool, with lenient heads, a bound on idle connections and no unpaced resending."""

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from scrapy.exceptions import DownloadFailedError

from googlebotlike.transport.connecting import IdleConnections
from googlebotlike.transport.http1_head import BadHead, head_length, tidy_head

MAX_HEAD_BYTES = 256 * 1024


class StaleConnection(DownloadFailedError):
    """A connection that had served before closed without a byte of answer, as an idle one may at any time."""


@dataclass(slots=True)
class Attempt:
    """One sending of a request. It is aiohttp's middleware for it."""

    needs_new_connection: bool = False
    reused: bool = False
    answered: bool = False

    async def __call__(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        _attempt.set(self)
        try:
            return await send(request)
        except (aiohttp.ClientConnectorError, TimeoutError):
            raise
        except aiohttp.ClientConnectionError as error:
            # Left as it is, the error would make aiohttp send the request again at once.
            kind = StaleConnection if self.reused and not self.answered else DownloadFailedError
            raise kind("the server hung up") from error


_attempt: ContextVar[Attempt] = ContextVar("attempt")


class _HeadFilter(asyncio.Protocol):
    """Stands between a socket and aiohttp's parser."""

    def __init__(self, parser: ResponseHandler, idle: IdleConnections) -> None:
        self._parser, self._idle = parser, idle
        self._head: bytes | None = None  # what has come of a head, while one is awaited

    def expect(self, attempt: Attempt) -> None:
        self._attempt, self._head = attempt, b""
        self._idle.discard(self)

    def release(self) -> None:
        if self._parser.is_connected() and not self._parser.should_close:
            self._idle.add(self)

    def close(self) -> None:
        self._parser.abort()

    def data_received(self, data: bytes) -> None:
        self._attempt.answered = True
        try:
            if self._head is not None:
                data = self._after_head(self._head + data, len(self._head) - 2)
        except BadHead as fault:
            self._parser.set_exception(DownloadFailedError(str(fault)))
        else:
            if data:
                self._parser.data_received(data)

    def _after_head(self, data: bytes, searched: int) -> bytes:
        while length := head_length(data, searched):
            (status, head), data, searched = tidy_head(data[:length]), data[length:], 0
            if status >= 200:  # the others only announce the answer
                self._head = None
                return head + data
        if len(data) > MAX_HEAD_BYTES:
            raise BadHead(f"its headers are longer than {MAX_HEAD_BYTES} bytes")
        self._head = data
        return b""

    def eof_received(self) -> None:
        self._parser.eof_received()

    def connection_lost(self, error: Exception | None) -> None:
        self._idle.discard(self)
        self._parser.connection_lost(error)

    def pause_writing(self) -> None:
        self._parser.pause_writing()

    def resume_writing(self) -> None:
        self._parser.resume_writing()


class ConnectionPool(aiohttp.TCPConnector):
    def __init__(self, idle: IdleConnections, **options: Any) -> None:
        super().__init__(**options)
        self._idle_connections = idle

    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        attempt = _attempt.get()
        while True:
            connection = await super().connect(*arguments, **options)
            transport, parser = connection.transport, connection.protocol
            if transport is None or parser is None:
                connection.close()
                raise aiohttp.ServerDisconnectedError
            reader = transport.get_protocol()
            if not isinstance(reader, _HeadFilter):
                transport.set_protocol(reader := _HeadFilter(parser, self._idle_connections))
            elif attempt.needs_new_connection:
                connection.close()
                continue
            else:
                attempt.reused = True
            reader.expect(attempt)
            connection.add_callback(reader.release)
            return connection
