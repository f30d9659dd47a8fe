"""Delivery at least once, and in order for each page.

A page is marked in the commit that holds its result, and no item leaves before that commit. The mark is
cleared once every pipeline has taken the items and every feed that holds them is safe.
"""

import asyncio
import logging
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from typing import Protocol

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import FORGOTTEN, split_name

logger = logging.getLogger(__name__)

CHECKPOINT_INTERVAL = 0.5
_Records = dict[tuple[str, str], bytes | None]


class Sink(Protocol):
    @property
    def safe_before_close(self) -> bool: ...

    async def secure(self) -> bool:
        """Make safe what it has been given. False if some of that has been lost since the last call."""


@dataclass(eq=False, slots=True)
class _Delivery:
    worker: str
    pages: list[str] = field(default_factory=list)
    after: list["_Delivery"] = field(default_factory=list)
    over: asyncio.Event = field(default_factory=asyncio.Event)
    failure: str = ""
    lost: bool = False  # a feed may have lost its items


class Outbox:
    """A delivery is known by its job, or by whatever else its caller chooses."""

    def __init__(self, store: StoreClient, frontier: Frontier, writes: WriteBuffer, feeds: Sink) -> None:
        self._store, self._frontier, self._writes, self._feeds = store, frontier, writes, feeds
        self._space = frontier.spaces.undelivered
        self._deliveries: dict[Hashable, _Delivery] = {}
        self._latest: dict[str, _Delivery] = {}  # by page
        # What to write once the feeds are safe: for items in their buffers, and for those being synced.
        self._written: _Records = {}
        self._securing: _Records = {}
        self._removals: set[str] = set()
        self._worker = frontier.worker
        self._checkpoint = asyncio.Lock()
        self._lost: set[str] = set()
        self.failed: dict[str, str] = {}  # the pages that could not be delivered, and why

    def mark(self, key: Hashable, page: str) -> None:
        delivery = self._deliveries.get(key) or self._deliveries.setdefault(
            key, _Delivery(self._frontier.worker)
        )
        if (earlier := self._latest.get(page)) is not delivery:
            delivery.after += filter(None, [earlier])
            delivery.pages.append(page)
        self._latest[page] = delivery
        self._writes.write(self._space, page, delivery.worker.encode())
        for waiting in (self._written, self._securing):
            waiting.pop((self._space, page), None)

    def withhold(self, key: Hashable, page: str) -> None:
        """The page stays marked, for the next run."""
        if self._latest.get(page) is self._deliveries.get(key):
            self._latest.pop(page, None)

    @property
    def is_idle(self) -> bool:
        return not self._deliveries

    def is_delivering(self, page: str) -> bool:
        return page in self._latest

    async def cleared_to_send(self, key: Hashable) -> bool:
        """Wait for the commit, and for earlier items about the same pages. False if the commit was refused."""
        if (delivery := self._deliveries.get(key)) is None:
            return True
        committed = delivery.worker == self._frontier.worker and await self._frontier.commit()
        while delivery.after:
            await delivery.after.pop().over.wait()
        return committed

    def fail(self, key: Hashable, cause: str) -> None:
        if delivery := self._deliveries.get(key):
            delivery.failure = delivery.failure or cause

    def finish(self, key: Hashable, *, taken: bool = True, then_remove: bool = False) -> None:
        """The items have been through the pipelines and into the feeds' buffers, unless they were not taken."""
        if (delivery := self._deliveries.pop(key, None)) is None:
            return
        delivery.over.set()
        for page in [page for page in delivery.pages if self._latest.get(page) is delivery]:
            del self._latest[page]
            if delivery.failure:
                logger.debug("%s stays undelivered: %s", page, delivery.failure)
                self.failed[page] = delivery.failure
            elif delivery.lost:
                self._lost.add(page)
            elif taken and delivery.worker == self._frontier.worker:
                self.dismiss(page)
                if then_remove:
                    self._removals.add(page)

    def dismiss(self, page: str) -> None:
        self.failed.pop(page, None)
        self.once_safe(self._space, page, None)

    def once_safe(self, space: str, key: str, value: bytes | None) -> None:
        """Write a record when all that the feeds have been given so far is safe."""
        self._forget_if_superseded()
        self._written[space, key] = value

    async def keep_confirming(self) -> None:
        while True:
            await asyncio.sleep(CHECKPOINT_INTERVAL)
            await self.checkpoint()

    async def checkpoint(self) -> None:
        async with self._checkpoint:
            if not (self._written and self._feeds.safe_before_close):
                return
            self._securing, self._written = self._written, {}
            if await self._feeds.secure():
                self._confirm(self._securing)
                return
            unsafe, self._securing, self._written = self._securing | self._written, {}, {}
            self._lost |= {page for space, page in unsafe if space == self._space}
            for delivery in self._deliveries.values():
                delivery.lost = True

    def confirm_all(self) -> None:
        """The feeds have closed safely."""
        self._confirm(self._securing)
        self._confirm(self._written)

    def _confirm(self, safe: _Records) -> None:
        self._forget_if_superseded()
        for (space, key), value in safe.items():
            self._writes.write(space, key, value)
            if space == self._space and key in self._removals:
                self._removals.remove(key)
                self._writes.remove(split_name(key))
        safe.clear()

    def _forget_if_superseded(self) -> None:
        """After a lost lease, another worker may have marked the same pages for newer items."""
        if self._worker != self._frontier.worker:
            self._worker = self._frontier.worker
            self._written.clear()
            self._securing.clear()

    @property
    def has_lost(self) -> bool:
        return bool(self._lost)

    def take_lost(self) -> set[str]:
        """The pages whose items went into a feed that has been deleted."""
        lost, self._lost = self._lost, set()
        return lost

    async def orphans(self, live_workers: Collection[str], in_scope: Callable[[str], bool]) -> set[str]:
        """The pages whose worker ended before they were delivered. Any run reports a forgotten page."""
        await self._frontier.sync()
        marks = await self._store.run(lambda store: list(store.scan(self._space)))
        return {
            page
            for page, worker in marks
            if worker.decode() not in live_workers
            and (worker == FORGOTTEN or in_scope(split_name(page)[0]))
            and not any((self._space, page) in waiting for waiting in (self._written, self._securing))
        }
