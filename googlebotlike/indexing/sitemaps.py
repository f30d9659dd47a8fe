"""Queues sitemaps and the feeds that pages announce, and applies what they list to the frontier."""

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from scrapy.http import Response

from googlebotlike.config import Config
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.http.meta import TRUNCATED
from googlebotlike.indexing.audit_records import AuditRecords
from googlebotlike.indexing.discovery import Discovery
from googlebotlike.indexing.link_graph import BASE_WEIGHT
from googlebotlike.indexing.revisits import note_fetch, plan_revisit
from googlebotlike.indexing.visit import Visit
from googlebotlike.inputs import sitemaps
from googlebotlike.policy import waste
from googlebotlike.policy.lastmod import LISTING_WEEK, revised_due
from googlebotlike.policy.verdict import PageState
from googlebotlike.politeness.robots_cache import RobotsCache
from googlebotlike.runtime.parser_pool import ParserPool
from googlebotlike.store.records import ANNOUNCED, Entry, Lane, Page
from googlebotlike.urls import BadUrl, Target, digest, locate, origin_of, sitemap_key
from googlebotlike.wording import counted

logger = logging.getLogger(__name__)

MAX_NESTING = 3  # indexes above a sitemap
SITEMAP_WEIGHT = 5.0
_SET_BY_SITEMAPS = ("in_sitemap", "listed_at", "lastmod", "lastmod_moved", "due", "why_due")
SITE_WIDE = 5  # pages that announce a feed, before it counts as more than one page's comments
MOST_FEEDS = 4  # that one run takes on for a host
_MOST_COUNTED = 10_000
STEP = 1000  # URLs handled between turns of the event loop


class Sitemaps:
    def __init__(
        self,
        config: Config,
        frontier: Frontier,
        discovery: Discovery,
        audits: AuditRecords,
        robots: RobotsCache,
        pool: ParserPool,
        now: Callable[[], float],
    ) -> None:
        self._config, self._frontier, self._discovery, self._scope = (
            config,
            frontier,
            discovery,
            discovery.scope,
        )
        self._audits, self._robots, self._pool, self._now = audits, robots, pool, now
        self._looked: dict[str, float] = {}  # for each origin, the date of the robots.txt that was looked in
        self._announcements: Counter[str] = Counter()  # by the feed's URL
        self._feeds: dict[str, set[str]] = {}  # by host

    def offer(self, target: Target, page: Page, owner: str) -> None:
        """One that lies elsewhere, as on a CDN, is kept with the host that names it."""
        page.is_sitemap = True
        host = target.host if self._scope.has_host(target.host) else owner
        self._discovery.offer(Target(target.url, host, sitemap_key(target.key)), page, SITEMAP_WEIGHT)

    async def read_now(self, target: Target, owner: str) -> None:
        """A sitemap that the user names is read on every run, since it may list what is new."""
        ref = (target.host if self._scope.has_host(target.host) else owner, sitemap_key(target.key))
        entry = (await self._frontier.find([ref])).get(ref)
        if entry is None:
            self.offer(target, Page(target.url, source="seed"), owner)
        else:
            self._frontier.fetch_soon(entry)

    def look_for(self, visit: Visit) -> None:
        if (analysis := visit.analysis) and not analysis.directives.nofollow:
            for feed in analysis.feeds:
                self._note_feed(visit, feed)
        origin = origin_of(visit.page.url)
        permission = self._robots.known(origin)
        version = permission.file.fetched_at if permission else 0.0
        if self._looked.get(origin) == version:
            return
        self._looked[origin] = version
        robots = f"{origin}/robots.txt"
        for listed in (
            *(permission.rules.sitemaps if permission and permission.rules else ()),
            "/sitemap.xml",
        ):
            with suppress(BadUrl):
                target = locate(listed, robots)
                page = Page(target.url, source="robots.txt", referrer=robots, depth=1)
                page.from_public = visit.from_public
                self.offer(target, page, visit.entry.host)

    def _note_feed(self, visit: Visit, url: str) -> None:
        page, taken = visit.page, self._feeds.setdefault(visit.entry.host, set())
        if url in taken or len(taken) >= MOST_FEEDS:
            return
        if len(self._announcements) >= _MOST_COUNTED:
            self._announcements.clear()
        self._announcements[url] += 1
        if page.depth and self._announcements[url] < SITE_WIDE:
            return
        with suppress(BadUrl):
            if self._scope.has_host((target := locate(url)).host):
                taken.add(url)
                feed = Page(target.url, source=ANNOUNCED, referrer=page.url, depth=page.depth + 1)
                feed.from_public = visit.from_public
                self.offer(target, feed, visit.entry.host)

    async def read(self, visit: Visit, response: Response) -> None:
        """Apply what it lists, and record its job. May raise PageTooComplex or ParserFailed."""
        entry, page, from_public = visit.entry, visit.page, visit.from_public
        # A cut line of a text sitemap would pass for a URL.
        cut_text = TRUNCATED in response.flags and b"<" not in response.body[:1024]
        sitemap = await self._pool.read_sitemap(
            response.url, response.body.rpartition(b"\n")[0] if cut_text else response.body
        )
        problems = list(sitemap.problems)
        if sitemap.sitemaps and len(page.via) >= MAX_NESTING:
            problems.append(f"its sitemaps are left out: indexes nest more than {MAX_NESTING} deep")
        else:
            for child in sitemap.sitemaps:
                if self._scope.has_host(child.host) or origin_of(child.url) == origin_of(response.url):
                    found = Page(child.url, source="sitemap", referrer=page.url, depth=1)
                    found.via, found.from_public = [*page.via, page.url], from_public
                    self.offer(Target(child.url, child.host, child.key), found, entry.host)
        # /sitemap.xml is only a guess, and many sites answer it with a page.
        is_guess = (
            not sitemap.recognised and page.source == "robots.txt" and page.url.endswith("/sitemap.xml")
        )
        if problems and not is_guess and page.source != ANNOUNCED:
            logger.warning("Sitemap %s: %s", page.url, "; ".join(problems))
        listed = [item for item in sitemap.pages if self._scope.has_host(item.host)]
        counts = f"it lists {counted(len(sitemap.pages), 'page')} ({len(listed)} on our hosts) and {counted(len(sitemap.sitemaps), 'sitemap')}"
        page.state, page.reason = (
            PageState.SITEMAP,
            "; ".join([counts if sitemap.recognised else "it is not a sitemap", *problems]),
        )

        before, page.digest = page.digest, digest(response.body)
        now, queue = self._now(), self._frontier.queue(entry.host)
        changed = before != page.digest if before else None
        due = plan_revisit(
            entry, queue, self._config, now, changed=changed, missing=not sitemap.recognised, hub=True
        )
        if sitemap.recognised:
            due = page.due = min(due, now + self._config.day)
        if page.source == ANNOUNCED:
            current = self._follow_feed(page, listed, from_public)
            # Such reads are not charged to the budget, so one that the user has set rules them out.
            if current and not self._config.daily_budget and (soon := self._next_read(page, current)) < due:
                due = page.due = soon
                page.why_due = "a feed of the site's new pages"
            listed = []
        for start in range(0, len(listed), STEP):
            await self._apply(page, listed[start : start + STEP], due, from_public)
        self._audits.set_listed(entry, [item.key for item in listed])
        note_fetch(page, response, "sitemap", now)
        page.failing_since = None
        self._frontier.record(visit.job, Lane.REFRESH, due)

    def _follow_feed(
        self, feed: Page, listed: list[sitemaps.SitemapEntry], from_public: bool
    ) -> list[sitemaps.SitemapEntry]:
        """Its entries are mere links, with none of a sitemap's authority. Returns those that are no diffs."""
        current = [item for item in listed[:STEP] if waste.share(item.url) == 1]
        for item in current:
            page = Page(item.url, referrer=feed.url, depth=feed.depth + 1, from_public=from_public)
            self._discovery.offer(Target(item.url, item.host, item.key), page, BASE_WEIGHT)
        return current

    def _next_read(self, feed: Page, entries: list[sitemaps.SitemapEntry]) -> float:
        """Hourly, and less often the longer it has had no news."""
        now, dates = self._now(), [item.lastmod for item in entries if item.lastmod]
        silence = now - max(dates) if dates else feed.history.quiet if feed.history else 0.0
        return now + max(silence / 100, self._config.day / 24, self._config.tiers[0])

    async def _apply(
        self, sitemap: Page, listed: list[sitemaps.SitemapEntry], next_read: float, from_public: bool
    ) -> None:
        frontier, now = self._frontier, self._now()
        known = await frontier.find([(item.host, item.key) for item in listed])
        for item in listed:
            lastmod = item.lastmod if item.lastmod and item.lastmod < now + 86400 else None
            if entry := known.get((item.host, item.key)):
                self._revise(entry, lastmod, next_read)
            else:
                page = Page(
                    item.url, source="sitemap", referrer=sitemap.url, depth=1, from_public=from_public
                )
                page.in_sitemap, page.lastmod, page.listed_at = True, lastmod, now
                self._discovery.offer(Target(item.url, item.host, item.key), page, BASE_WEIGHT)

    def _revise(self, entry: Entry, lastmod: float | None, next_read: float) -> None:
        frontier, page = self._frontier, entry.page
        before = (page.listed_at, page.lastmod, entry.lane, entry.rank)
        fetched_at = page.fetches[-1].at if page.fetches else None
        if lastmod and fetched_at:
            page.lastmod_moved |= lastmod > (page.lastmod or fetched_at)
        is_back = page.state is PageState.NOT_FOUND and not page.in_sitemap
        page.in_sitemap, page.lastmod = True, lastmod
        # Noting every reading would rewrite every page each day.
        if page.listed_at < self._now() - LISTING_WEEK:
            page.listed_at = self._now()
        state, lane, rank = frontier.queue(entry.host).state, entry.lane, entry.rank
        if lane is Lane.GUESSED or (is_back and lane is Lane.REFRESH):
            lane, rank = Lane.DISCOVERY, -entry.priority
        elif lane is Lane.REFRESH and lastmod and fetched_at and page.tier and not page.failing_since:
            revised = revised_due(
                state.honesty,
                page.lastmod_moved,
                fetched_at=fetched_at,
                tier=page.tier,
                due=rank,
                next_read=next_read,
                now=frontier.horizon,
            )
            if revised:
                page.due, page.why_due = revised
                rank = page.due
        if before != (page.listed_at, page.lastmod, lane, rank):
            frontier.update(entry, **{name: getattr(page, name) for name in _SET_BY_SITEMAPS})
        if (lane, rank) != (entry.lane, entry.rank):
            frontier.move(entry, lane, rank)
