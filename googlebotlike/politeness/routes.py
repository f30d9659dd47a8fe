"""Keeps requests off a proxy that a host has limited, or that fails, while other proxies go on."""

import asyncio
import base64
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from scrapy import Request

from googlebotlike.compat.meta import has_proxy_from_environment
from googlebotlike.exceptions import GivenUp
from googlebotlike.http.meta import DIVERTED, SIDE, WAIT_UNTIL
from googlebotlike.http.requests import origin_and_host
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.urls import digest

SAME_ROUTE_TRIES = 12  # a request that gets one proxy so often in a row has no other
MOST_TRIES = 60
MOST_POSTPONED = 100  # so many of a host's requests in a row show that it has no open route


class RoutePaused(GivenUp):
    """The request can go only by a route that is paused."""

    def __init__(self, until: float, cause: str) -> None:
        super().__init__(cause)
        self.until = until


def route_of(request: Request) -> str:
    """Empty for a direct request, and for the one proxy that the environment names for all."""
    proxy = request.meta.get("proxy")
    if not proxy or has_proxy_from_environment(request):
        return ""
    return _route(proxy, request.headers.get(b"Proxy-Authorization") or b"")


@lru_cache(maxsize=4096)
def _route(proxy: str, authorization: bytes) -> str:
    """A gateway gives each user name an address of its own. The name is not stored."""
    credentials, _, address = proxy.rpartition("://")[2].rpartition("@")
    user = credentials.encode()
    with suppress(ValueError):
        user = user or base64.b64decode(authorization.removeprefix(b"Basic "))
    mark = f"#{digest(user.partition(b':')[0]) % 16**6:06x}" if user else ""
    return address.rstrip("/") + mark


class Routes:
    def __init__(self, rates: HostRates, max_wait: float, now: Callable[[], float]) -> None:
        self._rates, self._max_wait, self._now = rates, max_wait, now
        self._postponed: Counter[str] = Counter()  # by host, since one of its requests last got through

    def is_paused(self, request: Request) -> bool:
        return self._pause(request) is not None

    def _pause(self, request: Request) -> RoutePaused | None:
        if not (name := route_of(request)):
            return None
        host = origin_and_host(request)[1]
        route = self._rates[host].pace.routes.get(name)
        if not route or route.paused_until <= self._now():
            return None
        return RoutePaused(route.paused_until, f"{host} is paused by way of {name}: {route.cause}")

    def divert(self, request: Request) -> bool:
        """Whether to pass the middlewares again, for another proxy. Raises RoutePaused if that does not help."""
        last, repeats, tries = request.meta.pop(DIVERTED, ("", 0, 0))
        if not (pause := self._pause(request)):
            if self._postponed:
                self._postponed.pop(origin_and_host(request)[1], None)
            return False
        name = route_of(request)
        repeats = repeats + 1 if name == last else 1
        if repeats >= SAME_ROUTE_TRIES or tries >= MOST_TRIES:
            raise pause
        request.meta[DIVERTED] = (name, repeats, tries + 1)
        return True

    async def postpone(self, request: Request, pause: RoutePaused, *, scheduled: bool) -> None:
        """After this the request goes back to where it came from. One that cannot wait gets the error."""
        if scheduled:
            host = origin_and_host(request)[1]
            request.meta[WAIT_UNTIL] = (pause.until, str(pause))
            self._postponed[host] += 1
            if self._postponed[host] >= MOST_POSTPONED:
                self._rates[host].hold(pause.until, str(pause))
        elif request.meta.get(SIDE) or pause.until - self._now() > self._max_wait:
            raise pause
        else:
            await asyncio.sleep(min(pause.until - self._now(), 1.0))
