"""The links between pages, and a running estimate of importance from them."""

from collections.abc import Sequence

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.page.model import Link
from googlebotlike.policy.pagerank import DAMPING, pack_links, unpack_links
from googlebotlike.store.records import Entry
from googlebotlike.urls import digest

BASE_WEIGHT = 1 - DAMPING  # what any page has before links count
MAX_SEEN = 500_000


class LinkGraph:
    def __init__(self, frontier: Frontier, writes: WriteBuffer) -> None:
        self._frontier, self._writes, self._space = frontier, writes, frontier.spaces.links
        self._worker = frontier.worker
        self._seen: dict[int, bool] = {}
        self.changes = 0

    @property
    def seen(self) -> dict[int, bool]:
        """The keys met lately, and whether each has been fetched. It spares the store, which has the last word."""
        if len(self._seen) >= MAX_SEEN or self._worker != self._frontier.worker:
            self._seen, self._worker = {}, self._frontier.worker
        return self._seen

    async def targets_of(self, entry: Entry) -> list[int]:
        """The keys that the page linked to at its last visit."""
        stored = await self._writes.read(self._space, [entry.name]) if entry.page.links_digest else {}
        return list(unpack_links(stored.get(entry.name, b""))[0])

    def credit(self, entry: Entry, links: Sequence[Link]) -> None:
        """Only a first visit adds to the weight of known URLs, so revisits inflate nothing."""
        if not entry.page.links_digest:
            fetched, credit, weight = self.seen.get, self._frontier.credit, passed_on(entry)
            for link in [link for link in links if not fetched(link.key)]:
                credit((link.host, link.key), weight * link.weight)

    def set_links(self, entry: Entry, keys: Sequence[int], weights: Sequence[float]) -> None:
        packed = pack_links(keys, weights)
        # Weights shift with every edit; only a change of targets is worth a write.
        links_digest = digest(packed[: 8 * len(keys)])
        if links_digest != entry.page.links_digest and (keys or entry.page.links_digest):
            self._frontier.update(entry, links_digest=links_digest)
            self._writes.write(self._space, entry.name, packed)
            self.changes += 1


def passed_on(entry: Entry) -> float:
    return DAMPING * (entry.weight + BASE_WEIGHT)
