"""Limits on numbers of pages: a site's `max_pages` in the index, and MAX_PAGES in one run."""

import asyncio
import math

from googlebotlike.frontier.requeue import Requeuer
from googlebotlike.indexing.scope import Scope
from googlebotlike.store.base import Store
from googlebotlike.store.records import Entry, Lane


class SiteQuotas:
    def __init__(self, scope: Scope, requeuer: Requeuer) -> None:
        self._scope, self._requeuer = scope, requeuer
        self._indexed: dict[str, set[int]] = {}  # keys, by the URL of each site that has a limit
        self.reached: set[str] = set()

    def recount(self, store: Store, crawler: str) -> None:
        indexed: dict[str, set[int]] = {site.url: set() for site in self._scope.sites if site.max_pages}
        for entry in store.entries(crawler) if indexed else ():
            if entry.page.is_indexed and (url := self._scope.site_of(entry.page.url).url) in indexed:
                indexed[url].add(entry.key)
        self._indexed, self.reached = indexed, set()

    def refusal(self, entry: Entry) -> str | None:
        if not self._indexed or entry.page.is_indexed or entry.page.is_sitemap:
            return None
        site = self._scope.site_of(entry.page.url)
        if not site.max_pages or len(self._indexed.get(site.url, ())) < site.max_pages:
            return None
        self.reached.add(site.url)
        return f"its site has its max_pages = {site.max_pages} in the index"

    def note_event(self, entry: Entry) -> None:
        site = self._scope.site_of(entry.page.url) if self._indexed else None
        if site is None or (keys := self._indexed.get(site.url)) is None:
            return
        if entry.page.is_indexed:
            keys.add(entry.key)
        elif entry.key in keys:
            keys.remove(entry.key)
            if len(keys) + 1 == site.max_pages:
                self._requeuer.lane(entry.host, Lane.OUT_OF_SCOPE)


class RunLimit:
    def __init__(self, most: int | None) -> None:
        self._left = most or math.inf
        self.reached = asyncio.Event()

    def take(self) -> bool:
        """Whether one more item may go out."""
        self._left -= 1
        if self._left <= 0:
            self.reached.set()
        return self._left >= 0
