"""The link graph as a reader meets it: a link to a redirect is also a link to where the redirect ends."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from googlebotlike.report.table import Numbers, UrlTable
from googlebotlike.store.base import Store
from googlebotlike.store.records import Spaces

_HALF = 32  # a link is held as one number, with a URL's number in each half
_LOW = (1 << _HALF) - 1


class _Adjacency:
    """Links grouped by the URL in their high half."""

    def __init__(self, links: Numbers, size: int) -> None:
        links.sort()
        if (repeats := np.flatnonzero(links[1:] == links[:-1])).size:
            links = np.delete(links, repeats)
        self.starts = np.searchsorted(links, np.arange(size + 1) << _HALF)
        self.others = links.astype(np.int32)  # the low half

    def of(self, number: int, most: int | None = None) -> list[int]:
        others: list[int] = self.others[self.starts[number] : self.starts[number + 1]][:most].tolist()
        return others

    def of_all(self, numbers: Numbers) -> Numbers:
        starts = self.starts[numbers]
        counts = self.starts[numbers + 1] - starts
        places = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        others: Numbers = self.others[places].astype(np.int64)
        return others


class Inlinks:
    def __init__(self, store: Store, crawler: str, table: UrlTable) -> None:
        self._table = table
        links = self._read(store, crawler)
        # A redirect's record holds its target, which is no link that anyone could edit.
        is_redirect = np.array([url.state == "redirect" for url in table.urls], bool)
        is_hop = is_redirect[links >> _HALF]
        # Each redirect whose target is known, with that target. A project's spider stores it only as a link.
        self.next_hop: dict[int, int] = {link >> _HALF: link & _LOW for link in links[is_hop].tolist()}
        for number in np.flatnonzero(is_redirect).tolist():
            url = table.urls[number]
            if url.target and (target := table.number_of(url.target)) is not None:
                self.next_hop[number] = target
            elif number in self.next_hop:
                url.target = table.urls[self.next_hop[number]].url
        self._ends = np.arange(table.stored)
        self.redirects_to: defaultdict[int, list[int]] = defaultdict(list)
        for number in self.next_hop:
            if (end := self.hops(number)[-1]) not in self.next_hop:
                self._ends[number] = end
                self.redirects_to[end].append(number)

        links = links[~is_hop]
        self.exists = bool(len(links))
        sources, targets = (links >> _HALF).astype(np.int32), links.astype(np.int32)
        self._outward = _Adjacency(links, table.stored)
        onward = np.flatnonzero(is_redirect[targets])
        onward = onward[self._ends[targets[onward]] != sources[onward]]
        inward = np.concatenate([targets, self._ends[targets[onward]]])
        inward <<= _HALF
        inward |= np.concatenate([sources, sources[onward]])
        self._inward = _Adjacency(inward, table.stored)
        self._counts: list[int] = np.diff(self._inward.starts).tolist()
        self.unstored: dict[int, list[int]] = {}  # the pages that name each external URL or image

    def _read(self, store: Store, crawler: str) -> Numbers:
        table, blocks = self._table, [np.empty(0, np.int64)]
        for numbers, records in table.blocks(store, Spaces(crawler).links):
            packed = [record[: len(record) * 2 // 3] for record in records]  # the weights follow the keys
            targets = table.numbers_of(np.frombuffer(b"".join(packed), "<i8"))
            sources = np.repeat(numbers, [len(keys) // 8 for keys in packed])
            blocks.append(
                (sources << _HALF | targets)[(sources >= 0) & (targets >= 0) & (targets != sources)]
            )
        return np.concatenate(blocks)

    def hops(self, redirect: int, most: int = 12) -> list[int]:
        """Where it leads, step by step. In a loop, the last is a redirect too."""
        hops = [self.next_hop[redirect]]
        while hops[-1] in self.next_hop and len(hops) < most and hops[-1] not in (redirect, *hops[:-1]):
            hops.append(self.next_hop[hops[-1]])
        return hops

    def inlinks(self, number: int) -> int:
        if number in self.unstored or number >= self._table.stored:
            return len(self.referrers(number))
        return self._counts[number]

    def referrers(self, number: int, most: int | None = None) -> list[int]:
        linking = self._inward.of(number, most) if number < self._table.stored else []
        return (
            list(dict.fromkeys(linking + self.unstored[number]))[:most]
            if number in self.unstored
            else linking
        )

    def links_to(self, number: int) -> list[tuple[int, int]]:
        """Each page that links to a URL, with the URL that its link names: that one, or a redirect to it."""
        links = [(source, hop) for hop in self.redirects_to.get(number, ()) for source in self.referrers(hop)]
        indirect = {source for source, _ in links}
        return [(source, number) for source in self.referrers(number) if source not in indirect] + links

    def targets(self, number: int) -> list[int]:
        return self._outward.of(number)

    @cached_property
    def depths(self) -> list[int]:
        """The fewest clicks from a start URL to each; -1 where no links lead there."""
        depths, depth = np.full(self._table.stored, -1), 0
        marks = np.empty_like(depths)
        reached = np.flatnonzero([url.is_start for url in self._table.urls[: self._table.stored]])
        while len(reached):
            reached = np.concatenate([reached, self._ends[reached]])
            reached = reached[depths[reached] < 0]
            # Of each URL's mentions only one survives being written last. That is quicker than sorting.
            marks[reached] = places = np.arange(len(reached))
            reached = reached[marks[reached] == places]
            depths[reached] = depth
            linked = self._outward.of_all(reached)
            reached, depth = linked[depths[linked] < 0], depth + 1
        result: list[int] = depths.tolist()
        return result

    def depth(self, number: int) -> int | None:
        return self.depths[number] if number < self._table.stored and self.depths[number] >= 0 else None
