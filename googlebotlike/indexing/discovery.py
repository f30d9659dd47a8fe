"""Turns the links that the crawl finds by itself into queued URLs."""

import logging
from collections.abc import Callable, Sequence

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.indexing.link_graph import LinkGraph, passed_on
from googlebotlike.indexing.pruning import Pruner
from googlebotlike.indexing.ranking import tie_break
from googlebotlike.indexing.scope import Scope
from googlebotlike.indexing.visit import Visit
from googlebotlike.page.model import Link
from googlebotlike.policy.verdict import PageState
from googlebotlike.store.base import Ref
from googlebotlike.store.bulk import place_when_due
from googlebotlike.store.records import ANNOUNCED, Entry, Lane, Page
from googlebotlike.urls import Target, locate

logger = logging.getLogger(__name__)

_MAY_BE_BACK = (PageState.NOT_FOUND, PageState.SOFT_404, PageState.REDIRECT)


class Discovery:
    def __init__(
        self,
        scope: Scope,
        frontier: Frontier,
        graph: LinkGraph,
        pruner: Pruner,
        score: Callable[[str, str], float],
        count: Callable[[str, int], None],
        *,
        depth_limit: int,
        follows_links: bool,
    ) -> None:
        self.scope, self.depth_limit, self.follows_links = scope, depth_limit, follows_links
        self._frontier, self._graph, self._pruner = frontier, graph, pruner
        self._score, self._count = score, count

    @property
    def is_narrowed(self) -> bool:
        return bool(self.depth_limit) or self.scope.has_patterns

    def offer(self, target: Target | Link, page: Page, weight: float) -> None:
        self._graph.seen.setdefault(target.key, False)
        page.bias += self._score(page.url, page.referrer)
        entry = Entry(target.host, target.key, Lane.DISCOVERY, 0.0, weight + tie_break(target.key), page)
        entry.rank = -entry.priority
        if refusal := self.refusal(page):
            logger.debug("%s is out of scope: %s", page.url, refusal)
            entry.lane, page.state, page.reason = Lane.OUT_OF_SCOPE, PageState.OUT_OF_SCOPE, refusal
        self._frontier.offer(entry)

    def refusal(self, page: Page) -> str | None:
        if page.depth == 0 or (page.is_sitemap and page.source != ANNOUNCED):
            return self.exclusion(page)
        if 0 < self.depth_limit < page.depth:
            return f"it is more than DEPTH_LIMIT={self.depth_limit} links from a seed"
        return self.scope.refusal(page.url)

    def exclusion(self, page: Page) -> str | None:
        """A refusal by the sites file, which also takes a page out of the index."""
        if page.is_sitemap or not self.scope.site_of(page.url).in_file:
            return None
        if page.depth == 0:
            # Unlike a seed of the past, a present one is in scope, and so is where it leads.
            start = locate(page.via[0] if page.via else page.url)
            if page.source == "submitted" or self.scope.seeds.has(start.url, start.key):
                return None
        return self.scope.refusal_by_site(page.url)

    async def sift(self, visit: Visit, links: Sequence[Link]) -> None:
        """Note in the visit the links on our hosts, and those of them that are news to us."""
        if not self.follows_links:
            return
        entry, hosts, has_host = visit.entry, self.scope.hosts, self.scope.has_host
        visit.links = added = [link for link in links if link.host in hosts or has_host(link.host)]
        if len(added) < len(links):
            self._count("links/offsite", len(links) - len(added))
        if entry.page.links_digest:
            before = set(await self._graph.targets_of(entry))
            added = [link for link in added if link.key not in before]
        if self.depth_limit:
            await self._shorten_paths([(link.host, link.key) for link in visit.links], entry.page.depth + 1)
        if added and not visit.is_first:
            await self._revive(added)
        seen = self._graph.seen
        visit.new_links += [link for link in added if link.key not in seen]

    async def _revive(self, added: Sequence[Link]) -> None:
        """A page that was missing, and has gained a link, has often come back."""
        for known in (await self._frontier.find([(link.host, link.key) for link in added])).values():
            if known.page.state in _MAY_BE_BACK and known.page.fetches[-1:] and not self._is_fresh(known):
                logger.debug("%s has been linked to again", known.page.url)
                self._frontier.move(known, *place_when_due(known))

    def _is_fresh(self, entry: Entry) -> bool:
        return entry.page.fetches[-1].at >= self._frontier.fresh_since

    async def _shorten_paths(self, refs: list[Ref], depth: int) -> None:
        """A page's depth is that of its shortest known path, which need not be the first that was found."""
        while refs and depth <= self.depth_limit:
            deeper = [
                known for known in (await self._frontier.find(refs)).values() if known.page.depth > depth
            ]
            for known in deeper:
                self._frontier.update(known, depth=depth)
                if known.lane is Lane.OUT_OF_SCOPE and not self.refusal(known.page):
                    self._frontier.move(known, *place_when_due(known))
            targets = [(known.host, key) for known in deeper for key in await self._graph.targets_of(known)]
            refs, depth = list(dict.fromkeys(targets)), depth + 1

    def follow(self, visit: Visit) -> None:
        entry, page, weight = visit.entry, visit.page, passed_on(visit.entry)
        self._graph.credit(entry, visit.links)
        for link in visit.new_links:
            share = self._pruner.share(entry.host, link.url) if link.host == entry.host else 1.0
            found = Page(link.url, referrer=page.url, depth=page.depth + 1, from_public=visit.from_public)
            self.offer(link, found, weight * link.weight * share)
