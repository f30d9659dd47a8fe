"""The event loop's way to the store: every call runs on one thread, so the loop never waits."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec

from googlebotlike.store.base import Store

T = TypeVar("T")


class StoreClient:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._thread = ThreadPoolExecutor(1, "googlebotlike-store")
        self._reads: list[tuple[str, Sequence[str], asyncio.Future[dict[str, bytes]]]] = []
        self._reader: asyncio.Task[None] | None = None
        self._offset = -math.inf
        self.set_clock(store)

    def set_clock(self, store: Store) -> None:
        self._true_offset = store.now() - time.monotonic()
        self._offset = max(self._offset, self._true_offset)

    def now(self) -> float:
        """The store's time, without asking it. It never steps back, or every wait would grow by the step."""
        return time.monotonic() + self._offset

    @property
    def skew(self) -> float:
        """How far the store's clock has been set back since this process began."""
        step = self._offset - self._true_offset
        return step if step > 2 else 0.0

    async def run(self, work: Callable[[Store], T]) -> T:
        """Calls run in the order in which they are made, and to their end even if the caller is cancelled."""
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(work, self._store)))

    async def get(self, space: str, keys: Sequence[str]) -> dict[str, bytes]:
        """Read records. Reads that wait at the same time share one trip."""
        found: asyncio.Future[dict[str, bytes]] = asyncio.get_running_loop().create_future()
        self._reads.append((space, keys, found))
        self._reader = self._reader or asyncio.create_task(self._read_all())
        return await found

    async def load(self, space: str, key: str, kind: type[T]) -> T | None:
        found = await self.get(space, [key])
        return msgspec.json.decode(found[key], type=kind) if found else None

    async def revise(self, space: str, key: str, kind: type[T], change: Callable[[T, float], T]) -> T:
        """Atomically replace a JSON record with change(record, now). A missing one starts as kind()."""
        revised: list[T] = []

        def apply(found: Mapping[str, bytes], now: float) -> dict[str, bytes]:
            revised.append(change(msgspec.json.decode(found[key], type=kind) if found else kind(), now))
            return {key: msgspec.json.encode(revised[-1])}

        await self.run(lambda store: store.update(space, [key], apply))
        return revised[-1]

    async def _read_all(self) -> None:
        while self._reads:
            reads, self._reads = self._reads, []
            await self._read(reads)
        self._reader = None

    async def _read(self, reads: list[tuple[str, Sequence[str], asyncio.Future[dict[str, bytes]]]]) -> None:
        wanted: dict[str, set[str]] = {}
        for space, keys, _ in reads:
            wanted.setdefault(space, set()).update(keys)
        try:
            found = await self.run(lambda store: {name: store.get(name, [*wanted[name]]) for name in wanted})
        except Exception as error:
            for *_, waiter in reads:
                if not waiter.done():
                    waiter.set_exception(error)
            return
        for space, keys, waiter in reads:
            if not waiter.done():
                waiter.set_result({key: found[space][key] for key in keys if key in found[space]})

    async def close(self) -> None:
        await self.run(lambda store: store.close())
        self._thread.shutdown()
