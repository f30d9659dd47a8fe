"""Asks a site for made-up URLs, until enough is known to tell whether an answer is a soft 404."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from scrapy import Request

from googlebotlike.errors import UserError
from googlebotlike.policy import soft404
from googlebotlike.policy.soft404 import ProbeAnswer, Probes
from googlebotlike.politeness.robots_cache import RobotsCache
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import PROBES

# (a made-up URL, the request that it travels like) -> its answer, or None if that cannot be believed
FetchProbe = Callable[[str, Request], Awaitable[ProbeAnswer | None]]


class Unprobed(Exception):
    """The probe has to wait for a long pause to end, or for another run."""


class Prober:
    """A `postponing` error raises Unprobed. Any other, but for a UserError, counts as a failed probe."""

    def __init__(
        self,
        store: StoreClient,
        robots: RobotsCache,
        lifecycle: Lifecycle,
        fetch: FetchProbe,
        postponing: tuple[type[Exception], ...],
    ) -> None:
        self._store, self._robots, self._lifecycle = store, robots, lifecycle
        self._fetch, self._postponing = fetch, postponing
        self._probing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.random = random.Random()

    async def learn_enough(self, key: str, like: Request, url: str, answer: ProbeAnswer) -> Probes:
        """The probes stored under `key`, after sending those that this answer calls for."""
        async with self._probing.setdefault(key, asyncio.Lock()):
            known = await self._store.load(PROBES, key, Probes) or Probes()
            while choices := soft404.wanted(known, url, answer, self._store.now(), self.random):
                known = await self._probe(key, choices, like)
        return known

    async def _probe(self, key: str, choices: list[str], like: Request) -> Probes:
        url, answer = choices[0], None
        try:
            for choice in choices:
                if await self._robots.allows(choice, like):
                    url = choice
                    answer = await self._fetch(url, like)
                    break
        except self._postponing as error:
            raise Unprobed from error
        except UserError:
            raise
        except Exception as error:
            if self._lifecycle.stopping:
                raise Unprobed from error
        return await self._store.revise(
            PROBES, key, Probes, lambda known, now: soft404.learn(known, url, answer, now)
        )
