"""Has pages parsed in worker processes, so that parsing uses other cores and never blocks the crawl."""

import asyncio
import heapq
import logging
import os
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from googlebotlike.inputs.sitemaps import Sitemap
from googlebotlike.page.model import Analysis, PageTooComplex
from googlebotlike.runtime.framing import DONE, FAILED, LENGTH, REFUSED

logger = logging.getLogger(__name__)

T = TypeVar("T")
TIME_LIMIT = 30.0  # for one document
IDLE_LIMIT = 30.0  # then a worker gives its memory back
WATCH_INTERVAL = 1.0
MOST_WORKERS = 4
BUSY = 16  # documents that no worker has room for, before another is started
FULL_LOAD = 300_000  # bytes at a worker; enough to last while the event loop is at other work
# A document lets smaller ones pass for a while. Then heavy pages do not hold up other hosts, and the
# parsers and the event loop both have work to the end.
BYTES_A_SECOND_YIELDED, LONGEST_YIELD = 100_000, 3.0
SOCKET_BUFFER = 4 * 1024 * 1024


class ParserFailed(Exception):
    """A parser died, raised or ran out of time, twice. That says nothing about the page."""


def python_module(name: str) -> tuple[list[str], dict[str, str]]:
    """The command and environment to run one of our modules, even from a Scrapyd egg."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    return [sys.executable, "-P", "-m", name], environment


class _Worker(asyncio.Protocol):
    """Answers come in the order of the questions. If the process dies, only the oldest is blamed."""

    def __init__(self, on_room: Callable[[], None]) -> None:
        self._on_room = on_room
        self.load = 0  # bytes that wait
        self.waiting: deque[tuple[bytes, asyncio.Future[bytes]]] = deque()
        self.closed = False
        self._start()

    def _start(self) -> None:
        self._loop = asyncio.get_event_loop()  # it may not be running yet
        self._transport: asyncio.Transport | None = None
        self._received = bytearray()
        self._progress_at = self._loop.time()
        ours, theirs = socket.socketpair()
        with theirs:
            for end in (ours, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SOCKET_BUFFER)
            command, environment = python_module("googlebotlike.runtime.parser_process")
            self._process = subprocess.Popen(
                command, env=environment, stdin=theirs.fileno(), stdout=theirs.fileno()
            )
        self._connecting = self._loop.create_task(self._loop.create_connection(lambda: self, sock=ours))
        self._watchdog = self._loop.call_later(WATCH_INTERVAL, self._watch)

    def ask(self, question: bytes, answer: asyncio.Future[bytes]) -> None:
        if not self.waiting:
            self._progress_at = self._loop.time()
        framed = LENGTH.pack(len(question)) + question
        self.load += len(framed)
        self.waiting.append((framed, answer))
        if self._transport and not self._transport.is_closing():
            self._transport.write(framed)

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        transport.write(b"".join(framed for framed, _ in self.waiting))

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= LENGTH.size and len(received) >= (
            end := LENGTH.size + LENGTH.unpack_from(received)[0]
        ):
            self._answer(bytes(received[LENGTH.size : end]))
            del received[:end]
        self._on_room()

    def _answer(self, reply: bytes) -> None:
        self._progress_at = self._loop.time()
        framed, answer = self.waiting.popleft()
        self.load -= len(framed)
        if not answer.done():
            answer.set_result(reply)

    def _watch(self) -> None:
        self._watchdog = self._loop.call_later(WATCH_INTERVAL, self._watch)
        silence = self._loop.time() - self._progress_at
        if self.waiting and silence > TIME_LIMIT:
            self._process.kill()
        elif not self.waiting and silence > IDLE_LIMIT:
            self.close()

    def connection_lost(self, error: Exception | None) -> None:
        self._stop()
        if not self.closed:
            if self.waiting:
                self._answer(f"-the parser died on it, or took over {TIME_LIMIT:g} s".encode())
            self._start()
            self._on_room()

    def _stop(self) -> None:
        self._watchdog.cancel()
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.closed = True
        self._stop()
        if self._transport:
            self._transport.abort()


class ParserPool:
    def __init__(self, *, spare_a_core: bool) -> None:
        """A core is spared for a spider whose callbacks are busy too."""
        self._workers: list[_Worker] = []
        self._backlog: list[tuple[float, int, object, asyncio.Future[bytes]]] = []
        self._most = max(1, min(MOST_WORKERS, (os.cpu_count() or 1) - spare_a_core))

    def warm_up(self, count: int = 1) -> None:
        self._workers = [worker for worker in self._workers if not worker.closed]
        while len(self._workers) < min(count, self._most):
            self._workers.append(_Worker(self._hand_out))

    async def analyse(self, url: str, body: bytes, *more: Any) -> Analysis:
        return await self._run("analyse", (url, body, *more), Analysis)

    async def read_sitemap(self, url: str, body: bytes) -> Sitemap:
        return await self._run("read_sitemap", (url, body), Sitemap)

    async def _run(self, task: str, arguments: tuple[Any, ...], kind: type[T]) -> T:
        reply = await self._ask(task, arguments)
        if reply.startswith(FAILED):
            logger.debug("Parsing %s again: %s", arguments[0], reply[1:].decode())
            reply = await self._ask(task, arguments)
        if not reply.startswith(DONE):
            raise (PageTooComplex if reply.startswith(REFUSED) else ParserFailed)(reply[1:].decode())
        return msgspec.msgpack.decode(memoryview(reply)[1:], type=kind)

    async def _ask(self, task: str, arguments: tuple[Any, ...]) -> bytes:
        self.warm_up()
        loop, size = asyncio.get_running_loop(), len(arguments[1])
        answer: asyncio.Future[bytes] = loop.create_future()
        turn = loop.time() + min(LONGEST_YIELD, size / BYTES_A_SECOND_YIELDED)
        heapq.heappush(self._backlog, (turn, id(answer), (task, arguments), answer))
        self._hand_out()
        return await answer

    def _hand_out(self) -> None:
        while self._backlog:
            worker = min(self._workers, key=attrgetter("load"))
            if worker.load >= FULL_LOAD:
                if len(self._backlog) < BUSY or len(self._workers) >= self._most:
                    return
                self._workers.append(worker := _Worker(self._hand_out))
            _, _, question, answer = heapq.heappop(self._backlog)
            worker.ask(msgspec.msgpack.encode(question), answer)  # only now, since that copies the body

    async def close(self) -> None:
        self._backlog.clear()
        for worker in self._workers:
            worker.close()
