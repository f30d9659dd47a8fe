"""The addresses of hosts, and the guard against private ones."""

import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

from scrapy import Request

from googlebotlike.exceptions import PrivateAddress
from googlebotlike.http.meta import FROM_PUBLIC
from googlebotlike.http.requests import origin_and_host
from googlebotlike.http.shortages import SHORTAGE_PAUSE, shortage_in
from googlebotlike.policy.addresses import forbidden_address, is_public
from googlebotlike.urls import hostname_of

KEEP_ANSWER = 300.0
KEEP_FAILURE = 5.0
SHORTAGE_TRIES = 60
MAX_NAMES = 50_000


class Resolver:
    """Looks names up off the event loop, and keeps the answers for a while."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(32, "googlebotlike-dns")
        self._answers: dict[str, tuple[float, list[str]]] = {}

    def known(self, hostname: str) -> list[str]:
        """The last answer, however old."""
        return self._answers.get(hostname, (0, []))[1]

    async def resolve(self, host: str) -> list[str]:
        """Empty when the name cannot be resolved."""
        hostname = hostname_of(host)
        if self._answers.get(hostname, (0.0,))[0] < time.monotonic():
            try:
                addresses = [str(ip_address(hostname))]
            except ValueError:
                addresses = await self._look_up(hostname)
            self._answers.pop(hostname, None)
            if len(self._answers) >= MAX_NAMES:
                del self._answers[next(iter(self._answers))]
            keep = KEEP_ANSWER if addresses else KEEP_FAILURE
            self._answers[hostname] = (time.monotonic() + keep, addresses)
        return self.known(hostname)

    async def _look_up(self, hostname: str) -> list[str]:
        for _ in range(SHORTAGE_TRIES):
            addresses = await asyncio.wrap_future(self._threads.submit(_look_up, hostname))
            if addresses or not _is_out_of_files():
                break
            await asyncio.sleep(SHORTAGE_PAUSE)
        return addresses

    async def guard(self, request: Request) -> None:
        from_public = request.meta.get(FROM_PUBLIC, False)
        addresses = await self.resolve(origin_and_host(request)[1]) if from_public else []
        if address := forbidden_address(from_public, addresses):
            raise PrivateAddress(f"a public page may not lead to the private address {address}")

    async def is_public(self, host: str) -> bool:
        """A host counts as public unless it is known not to be."""
        addresses = await self.resolve(host)
        return not addresses or any(map(is_public, addresses))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def _is_out_of_files() -> bool:
    """The system's resolver then says that the name does not exist."""
    try:
        socket.socket().close()
    except OSError as error:
        return bool(shortage_in(error))
    return False


def _look_up(hostname: str) -> list[str]:
    try:
        found = socket.getaddrinfo(hostname, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(address[0]) for *_, address in found))
