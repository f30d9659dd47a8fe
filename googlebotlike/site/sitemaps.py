"""Queues sitemaps, and applies what they list to the frontier."""

import logging

from scrapy.http import Response

from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.revisits import plan_revisit
from googlebotlike.crawl.session import Session
from googlebotlike.http.meta import TRUNCATED
from googlebotlike.inputs import sitemaps
from googlebotlike.policy.lastmod import LISTING_WEEK, revised_due
from googlebotlike.site.discovery import BASE_WEIGHT, Discovery
from googlebotlike.site.plan import Scope
from googlebotlike.store.records import FIRST, Entry, Lane, Page
from googlebotlike.urls import BadUrl, Target, digest, locate, origin_of, sitemap_key
from googlebotlike.wording import counted

logger = logging.getLogger("googlebotlike")

MAX_NESTING = 3  # indexes above a sitemap
SITEMAP_WEIGHT = 5.0
STEP = 1000  # URLs handled between turns of the event loop


class Sitemaps:
    def __init__(self, session: Session, scope: Scope, frontier: Frontier, discovery: Discovery) -> None:
        self._session, self._scope, self._frontier, self._discovery = session, scope, frontier, discovery
        self._looked: dict[str, float] = {}  # for each origin, the date of the robots.txt that was looked in

    def offer(self, target: Target, page: Page) -> None:
        page.is_sitemap = True
        self._discovery.offer(target._replace(key=sitemap_key(target.key)), page, SITEMAP_WEIGHT)

    async def read_now(self, target: Target) -> None:
        """A sitemap that the user names is read on every run, since it may list what is new."""
        ref = (target.host, sitemap_key(target.key))
        entry = (await self._frontier.find([ref])).get(ref)
        if entry is None:
            self.offer(target, Page(target.url, source="seed"))
        elif entry.lane is not Lane.TAKEN:
            self._frontier.put(entry, Lane.DISCOVERY, FIRST)

    def look_for(self, visited: Page) -> None:
        origin = origin_of(visited.url)
        permission = self._session.robots.known(origin)
        version = permission.file.fetched_at if permission else 0.0
        if self._looked.get(origin) == version:
            return
        self._looked[origin] = version
        robots = f"{origin}/robots.txt"
        for listed in (
            *(permission.rules.sitemaps if permission and permission.rules else ()),
            "/sitemap.xml",
        ):
            try:
                target = locate(listed, robots)
            except BadUrl:
                self._session.count("links/bad")
                continue
            if self._scope.has_host(target.host):
                self.offer(
                    target,
                    Page(
                        target.url,
                        source="robots.txt",
                        referrer=robots,
                        depth=1,
                        from_public=visited.from_public,
                    ),
                )
            else:
                logger.info("%s names the sitemap %s, which is out of scope.", robots, target.url)

    async def read(self, entry: Entry, response: Response, from_public: bool) -> float:
        """Returns when to read it again."""
        page, session = entry.page, self._session
        # A cut line of a text sitemap would pass for a URL.
        cut_text = TRUNCATED in response.flags and b"<" not in response.body[:1024]
        sitemap = await session.pool.read_sitemap(
            response.url, response.body.rpartition(b"\n")[0] if cut_text else response.body
        )
        problems = list(sitemap.problems)
        if sitemap.sitemaps and len(page.via) >= MAX_NESTING:
            problems.append(f"its sitemaps are left out: indexes nest more than {MAX_NESTING} deep")
        else:
            for child in sitemap.sitemaps:
                if self._scope.has_host(child.host):
                    found = Page(
                        child.url,
                        source="sitemap",
                        referrer=page.url,
                        depth=1,
                        via=[*page.via, page.url],
                        from_public=from_public,
                    )
                    self.offer(Target(child.url, child.host, child.key), found)
        # /sitemap.xml is only a guess, and many sites answer it with a page.
        if problems and (
            sitemap.recognised or page.source != "robots.txt" or not page.url.endswith("/sitemap.xml")
        ):
            logger.warning("Sitemap %s: %s", page.url, "; ".join(problems))
        listed = [item for item in sitemap.pages if self._scope.has_host(item.host)]
        counts = f"it lists {counted(len(sitemap.pages), 'page')} ({len(listed)} on our hosts) and {counted(len(sitemap.sitemaps), 'sitemap')}"
        page.state, page.reason = (
            "sitemap",
            "; ".join([counts if sitemap.recognised else "it is not a sitemap", *problems]),
        )

        before, page.digest = page.digest, digest(response.body)
        now, queue = session.now(), self._frontier.queue(entry.host)
        changed = before != page.digest if before else None
        due = plan_revisit(
            entry, queue, session.config, now, changed=changed, missing=not sitemap.recognised, hub=True
        )
        if sitemap.recognised:
            due = page.due = min(due, now + session.config.day)
        for start in range(0, len(listed), STEP):
            await self._apply(page, listed[start : start + STEP], due, from_public)
        return due

    async def _apply(
        self, sitemap: Page, listed: list[sitemaps.Entry], next_read: float, from_public: bool
    ) -> None:
        frontier, now = self._frontier, self._session.now()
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
        page.in_sitemap, page.lastmod = True, lastmod
        # Noting every reading would rewrite every page each day.
        if page.listed_at < self._session.now() - LISTING_WEEK:
            page.listed_at = self._session.now()
        if frontier.job_for((entry.host, entry.key)):
            return
        state, lane, rank = frontier.queue(entry.host).state, entry.lane, entry.rank
        if lane is Lane.GUESSED:
            lane, rank = Lane.DISCOVERY, -entry.priority
        elif (
            lane is Lane.REFRESH and state and lastmod and fetched_at and page.tier and not page.failing_since
        ):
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
            frontier.put(entry, lane, rank)
