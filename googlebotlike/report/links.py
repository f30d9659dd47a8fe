"""One pass over the link graph: who links to the faulty URLs, and which sitemap URLs nobody links to."""

from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from googlebotlike.report.findings import EXAMPLES, Example, Findings
from googlebotlike.store.base import Store
from googlebotlike.store.records import Entry, Spaces, split_name

REFERRERS = 5
BLOCK_PAGES = 5000
_SIEVE = 1 << 16

Keys = NDArray[np.int64]


class LinkAudit:
    def __init__(self, store: Store, crawler: str, findings: Findings) -> None:
        self._store, self._crawler, self._findings = store, crawler, findings
        self._hosts: list[str] = []
        self._listed = array("q")

    def add_listed(self, entry: Entry) -> None:
        self._hosts.append(entry.host)
        self._listed.append(entry.key)

    def close(self) -> None:
        examples = self._findings.awaiting_referrers(self._crawler)
        if not (examples or self._listed):
            return
        referrers: dict[int, list[str]] = {key: [] for key in examples}
        counts: Counter[int] = Counter()
        has_links = False  # a project's own spider stores none
        sieve = np.zeros(_SIEVE, bool)
        sieve[[key % _SIEVE for key in examples]] = True
        unlinked = np.sort(np.array(self._listed, np.int64))
        for names, sources, targets in self._blocks():
            has_links = True
            likely = np.flatnonzero(sieve[targets & (_SIEVE - 1)])
            likely_targets = targets[likely]
            for key in examples.keys() & set(likely_targets.tolist()):
                linking = sources[likely[likely_targets == key]]
                counts[key] += len(linking)
                referrers[key] += [names[index] for index in linking[: REFERRERS - len(referrers[key])]]
            unlinked = _without(unlinked, targets)
        for key, names in referrers.items():
            examples[key].referrer_count = counts[key] if has_links else None
            found = self._store.find(self._crawler, [split_name(name) for name in names])
            if found:
                examples[key].referrers = sorted(entry.page.url for entry in found.values())
        self._report_orphans(np.flatnonzero(np.isin(self._listed, unlinked)))

    def _blocks(self) -> Iterator[tuple[list[str], NDArray[np.intp], Keys]]:
        """Some pages' names; and for each of their links to others, the page's place and the target."""
        records = self._store.scan(Spaces(self._crawler).links)
        while block := list(islice(records, BLOCK_PAGES)):
            names = [name for name, _ in block]
            packed = [links[: len(links) * 2 // 3] for _, links in block]  # the weights follow the keys
            targets = np.frombuffer(b"".join(packed), "<i8")
            sources = np.repeat(np.arange(len(block)), [len(keys) // targets.itemsize for keys in packed])
            to_others = np.array([split_name(name)[1] for name in names])[sources] != targets
            yield names, sources[to_others], targets[to_others]

    def _report_orphans(self, places: NDArray[np.intp]) -> None:
        tally = self._findings["sitemap_orphans"]
        refs = [(self._hosts[place], self._listed[place]) for place in places[:EXAMPLES]]
        for entry in self._store.find(self._crawler, refs).values():
            page = entry.page
            detail = f"listed in {page.referrer if page.source == 'sitemap' else 'a sitemap'}"
            tally.add(Example(page.url, detail, self._crawler), entry.weight)
        tally.count_unseen(len(places) - len(refs))


def _without(ascending: Keys, others: Keys) -> Keys:
    if not len(ascending):
        return ascending
    others = np.sort(others)
    places = np.searchsorted(ascending, others).clip(max=len(ascending) - 1)
    return np.delete(ascending, places[ascending[places] == others])
