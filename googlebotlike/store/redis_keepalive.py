"""Shows that a worker lives, from a thread and a connection of its own, however busy the others are."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress

from googlebotlike.errors import StoreError
from googlebotlike.store.redis_link import RedisLink

BEATS_PER_LIFE = 8


class KeepAlive:
    def __init__(self, connect: Callable[[], RedisLink], crawler: str, worker: str, life: float) -> None:
        self._connect, self._crawler, self._worker, self._life = connect, crawler, worker, life
        self._stopped = threading.Event()
        threading.Thread(target=self._keep_beating, name="googlebotlike-keepalive", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _keep_beating(self) -> None:
        while not self._stopped.is_set():
            # The store's own link meets the same fault, and reports it.
            with suppress(StoreError), closing(self._connect()) as link:
                while not self._stopped.wait(self._life / BEATS_PER_LIFE):
                    if not link.call("beat", self._crawler, self._worker, self._life):
                        return
