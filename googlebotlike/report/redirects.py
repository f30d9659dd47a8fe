"""Finds redirects that lead to more redirects. It holds a few numbers for each, not its URL."""

from array import array

import numpy as np

from googlebotlike.report.audit import fetches_that_gave, first_referrer
from googlebotlike.report.findings import EXAMPLES, Example, Tally
from googlebotlike.store.base import Store
from googlebotlike.store.records import TOO_MANY_REDIRECTS, Entry, Page
from googlebotlike.urls import locate
from googlebotlike.wording import counted

LONGEST_SHOWN = 12


class Redirects:
    def __init__(self, store: Store, crawler: str, tally: Tally) -> None:
        self._store, self._crawler, self._tally = store, crawler, tally
        self._hosts: list[str] = []
        self._keys, self._targets, self._fetches = array("q"), array("q"), array("q")
        self._weights = array("d")

    def add(self, entry: Entry) -> None:
        page = entry.page
        if page.target and not page.is_sitemap:
            self._hosts.append(entry.host)
            self._keys.append(entry.key)
            # A loop of temporary redirects is followed within one visit, so it leads back to its own URL.
            self._targets.append(entry.key if _is_endless(page) else locate(page.target).key)
            self._fetches.append(fetches_that_gave(page, "redirect"))
            self._weights.append(entry.weight)

    def close(self) -> None:
        keys, targets = np.array(self._keys), np.array(self._targets)
        leads_on, is_led_to = np.isin(targets, keys), np.isin(keys, targets[targets != keys])
        starts = np.flatnonzero(leads_on & ~is_led_to)
        shown = starts[np.argsort(-np.array(self._weights)[starts])[:EXAMPLES]]
        refs = [(self._hosts[index], self._keys[index]) for index in shown]
        tally = self._tally
        # Chains may share hops, so the total is not the sum of the examples.
        wasted = tally.wasted + int(np.array(self._fetches)[leads_on | is_led_to].sum())
        for entry in self._store.find(self._crawler, refs).values():
            tally.add(self._follow(entry), entry.weight, entry.key)
        tally.wasted = wasted
        tally.count_unseen(len(starts) - len(shown))

    def _follow(self, start: Entry) -> Example:
        example = Example(start.page.url, "", self._crawler, referrers=first_referrer(start.page))
        entry: Entry | None = start
        seen: set[int] = set()
        while entry and entry.page.state == "redirect" and entry.page.target:
            if entry.key in seen or len(seen) >= LONGEST_SHOWN:
                example.detail = "a loop, or more hops than a crawler follows"
                return example
            seen.add(entry.key)
            example.hops.append(entry.page.target)
            example.wasted_fetches += fetches_that_gave(entry.page, "redirect")
            if _is_endless(entry.page):
                example.detail = entry.page.reason
                return example
            target = locate(entry.page.target)
            ref = (target.host, target.key)
            entry = self._store.find(self._crawler, [ref]).get(ref)
        example.detail = counted(len(example.hops), "hop")
        return example


def _is_endless(page: Page) -> bool:
    return page.reason.startswith(TOO_MANY_REDIRECTS)
