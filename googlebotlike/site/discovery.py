"""Turns a page's links into queued URLs, the link graph, and a running estimate of importance."""

from collections.abc import Sequence

from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.run import Run
from googlebotlike.crawl.session import Session
from googlebotlike.indexing.ranking import tie_break
from googlebotlike.page.model import Link
from googlebotlike.policy import traps
from googlebotlike.policy.pagerank import DAMPING, pack_links, unpack_links
from googlebotlike.site.plan import Scope
from googlebotlike.store.records import Entry, Lane, Page
from googlebotlike.urls import Target, digest

BASE_WEIGHT = 1 - DAMPING  # what any page has before links count
MAX_SEEN = 500_000


class Discovery:
    def __init__(self, session: Session, run: Run, scope: Scope, frontier: Frontier) -> None:
        self._session, self._run, self._scope, self._frontier = session, run, scope, frontier
        self._depth_limit = session.crawler.settings.getint("DEPTH_LIMIT")
        self._fetched: dict[int, bool] = {}  # of the URLs met lately; it spares the store
        self.graph_changes = 0

    @property
    def met(self) -> int:
        return len(self._fetched)

    def forget_seen(self) -> None:
        self._fetched.clear()

    def mark_fetched(self, key: int) -> None:
        self._fetched[key] = True

    def offer(self, target: Target | Link, page: Page, weight: float) -> None:
        if len(self._fetched) >= MAX_SEEN:
            self._fetched.clear()
        self._fetched.setdefault(target.key, False)
        page.bias += self._run.score(page.url, page.referrer)
        entry = Entry(target.host, target.key, Lane.DISCOVERY, 0.0, weight + tie_break(target.key), page)
        entry.rank = -entry.priority
        if refusal := self.refusal(page):
            entry.lane, page.state, page.reason = Lane.OUT_OF_SCOPE, "out_of_scope", refusal
        self._frontier.offer(entry)

    def refusal(self, page: Page) -> str | None:
        if page.is_sitemap or page.depth == 0:
            return None
        if 0 < self._depth_limit < page.depth:
            return f"it is more than DEPTH_LIMIT={self._depth_limit} links from a seed"
        return self._scope.refusal(page.url)

    async def sift(self, entry: Entry, links: Sequence[Link]) -> tuple[list[Link], list[Link]]:
        """The links on our hosts, and those of them that are news to us."""
        hosts, has_host, fetched = self._scope.hosts, self._scope.has_host, self._fetched
        ours = [link for link in links if link.host in hosts or has_host(link.host)]
        if len(ours) < len(links):
            self._session.count("links/offsite", len(links) - len(ours))
        new = [link for link in ours if link.key not in fetched]
        if new and entry.page.links_digest:
            stored = await self._session.store.get(self._frontier.spaces.links, [entry.name])
            before = set(unpack_links(stored.get(entry.name, b""))[0])
            new = [link for link in new if link.key not in before]
        return ours, new

    def follow(self, entry: Entry, ours: Sequence[Link], new: Sequence[Link], from_public: bool) -> None:
        page, batch = entry.page, self._frontier.batch
        passed_on = DAMPING * (entry.weight + BASE_WEIGHT)
        # Only a first visit adds to the weight of known URLs, so revisits inflate nothing.
        if not page.links_digest:
            fetched, credits, offers = self._fetched.get, batch.credits, batch.offers
            for link in [link for link in ours if not fetched(link.key)]:
                ref, credit = (link.host, link.key), passed_on * link.weight
                credits[ref] = credits.get(ref, 0.0) + credit
                if offered := offers.get(ref):
                    offered.weight += credit
                    offered.rank -= credit
        state = self._frontier.queue(entry.host).state
        for link in new:
            share = traps.share(state.traps, link.url) if state and link.host == entry.host else 1.0
            found = Page(link.url, referrer=page.url, depth=page.depth + 1, from_public=from_public)
            self.offer(link, found, passed_on * link.weight * share)
        self.set_links(entry, [link.key for link in ours], [link.weight for link in ours])

    def set_links(self, entry: Entry, keys: Sequence[int], weights: Sequence[float]) -> None:
        packed = pack_links(keys, weights)
        # Weights shift with every edit; only a change of targets is worth a write.
        links_digest = digest(packed[: 8 * len(keys)])
        if links_digest != entry.page.links_digest and (keys or entry.page.links_digest):
            entry.page.links_digest = links_digest
            self._frontier.batch.records[self._frontier.spaces.links, entry.name] = packed
            self.graph_changes += 1
