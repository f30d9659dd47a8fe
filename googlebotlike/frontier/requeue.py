"""Makes many stored pages due at once, in the background of a crawl."""

from collections.abc import Callable, Coroutine
from typing import Any

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.store.base import Store
from googlebotlike.store.bulk import requeue_held, requeue_lane
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import Lane


class Requeuer:
    """Requeues in the background, during a crawl."""

    def __init__(
        self, store: StoreClient, frontier: Frontier, spawn: Callable[[Coroutine[Any, Any, None]], object]
    ) -> None:
        self._store, self._frontier, self._spawn = store, frontier, spawn
        self._running = 0

    @property
    def is_working(self) -> bool:
        return self._running > 0

    def lane(self, host: str, lane: Lane) -> None:
        self._start(host, lambda store: requeue_lane(store, self._frontier.crawler, [host], lane))

    def held(self, host: str, until: float) -> None:
        self._start(host, lambda store: requeue_held(store, self._frontier.crawler, host, until))

    def _start(self, host: str, work: Callable[[Store], object]) -> None:
        async def run() -> None:
            await self._frontier.sync()
            async with self._frontier.lock:
                await self._store.run(work)
            self._frontier.notify_work(host)
            self._running -= 1

        self._running += 1
        self._spawn(run())
