"""Sets each page's weight from PageRank over the stored links, and from imported views."""

import os
import sys
from collections import Counter
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from googlebotlike.policy.pagerank import pagerank
from googlebotlike.store.base import Batch, Store
from googlebotlike.store.location import open_store
from googlebotlike.store.records import Spaces, split_name

VIEWS_SHARE = 0.5  # views that are imported weigh as much, in all, as this share of the links
WRITE_STEP = 2000  # short transactions, so that a running crawl hardly waits
RANKED_PAGES = "ranked pages"


def tie_break(key: int | NDArray[np.int64]) -> Any:
    """A trace of a page's key in its weight lets a threshold fall between any two pages."""
    return key % 4096 * 1e-10


def rank_pages(store: Store, crawler: str) -> int:
    """Returns the number of pages."""
    spaces = Spaces(crawler)
    hosts, keys, old, seeds = [], [], [], set()
    for entry in store.entries(crawler):
        if not entry.page.is_sitemap:
            hosts.append(entry.host)
            keys.append(entry.key)
            old.append(entry.weight)
            if entry.page.source == "seed" or (entry.page.request and entry.page.is_start):
                seeds.add(entry.key)
    if not keys:
        return 0
    links = ((split_name(name)[1], packed) for name, packed in store.scan(spaces.links))
    nodes, scores = pagerank(links, seeds)
    weights = np.full(len(keys), scores.min() if len(scores) else 1.0)
    if len(nodes):
        places = np.searchsorted(nodes, keys).clip(max=len(nodes) - 1)
        weights = np.where(nodes[places] == keys, scores[places], weights)
    views = {split_name(name)[1]: float(count) for name, count in store.scan(spaces.views)}
    if total := sum(views.values()):
        weights += np.array([views.get(key, 0.0) for key in keys]) * (VIEWS_SHARE * len(keys) / total)
    weights += tie_break(np.array(keys))

    moved = iter(np.flatnonzero(~np.isclose(weights, old, rtol=0.02)).tolist())
    while step := list(islice(moved, WRITE_STEP)):
        store.weigh(crawler, {(hosts[index], keys[index]): float(weights[index]) for index in step})
    totals: Counter[str] = Counter()
    for host, weight in zip(hosts, weights.tolist(), strict=True):
        totals[host] += weight
    mean = sum(totals.values()) / len(totals)
    batch = Batch(
        records={(spaces.popularity, host): b"%.4g" % (total / mean) for host, total in totals.items()}
    )
    batch.records[spaces.notes, RANKED_PAGES] = b"%d" % len(keys)
    store.commit(crawler, None, batch)
    return len(keys)


if __name__ == "__main__":
    # The location may hold a password, so it comes on stdin and not on the command line.
    location, settings, name = msgspec.json.decode(sys.stdin.buffer.read())
    if hasattr(os, "nice"):
        os.nice(5)
    print(rank_pages(open_store(location, settings), name))
