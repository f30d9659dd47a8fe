"""Files the verdict on a fetched page: its state, what it teaches about its host, and its next visit."""

from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.http import Response

from googlebotlike import signals
from googlebotlike.crawl.queues import Job
from googlebotlike.crawl.revisits import note_fetch, plan_retry, plan_revisit
from googlebotlike.http.responses import header
from googlebotlike.page.model import Analysis, Link
from googlebotlike.policy import budget, parameters, traps
from googlebotlike.policy.lastmod import LISTING_WEEK, check_claim
from googlebotlike.store.records import HostState, Lane

if TYPE_CHECKING:
    from googlebotlike.site.crawl import SiteCrawl

ERROR_DAYS = 2  # of errors, on a host that is otherwise well, before a page leaves the index


class Filing:
    """One answer to one job. Each verdict records the job; `items` then holds its events."""

    def __init__(self, site: "SiteCrawl", job: Job, request: Request, response: Response | None) -> None:
        self.site, self.job, self.request, self.response = site, job, request, response
        self.session, self.frontier = site.session, site.frontier
        self.entry, self.page = job.entry, job.entry.page
        self.is_first = self.page.history is None
        self.from_public = True
        self.as_served: Analysis | None = None  # the page before its scripts ran, if they did
        self.items: list[dict[str, Any]] = []
        self._queue = site.frontier.queue(job.entry.host)
        self._host = self._queue.state or HostState()
        self._analysis: Analysis | None = None
        self._links: tuple[list[Link], list[Link]] = ([], [])

    @property
    def is_indexed(self) -> bool:
        return self.page.state == "indexed"

    async def accept(self, analysis: Analysis) -> None:
        """The answer is the page's real content, so its links count whatever the verdict."""
        self._analysis = analysis
        if self.site.follows_links:
            self._links = await self.site.discovery.sift(self.entry, analysis.links)
        if analysis.bad_links:
            self.session.count("links/bad", analysis.bad_links)

    async def exclude(
        self, state: str, reason: str, likeness: int | None = None, *, target: str = ""
    ) -> None:
        """The page is not to be indexed. With a likeness, its host may be blocking us instead."""
        if likeness is not None and await self.held_back(likeness, reason):
            return
        site, was_indexed = self.site, self.is_indexed
        self.page.state, self.page.reason, self.page.target = state, reason, target
        if self.record(state, changed=None) and was_indexed:
            site.duplicates.unregister(self.entry)
            self.items.append(
                site.index.remove(self.job, self.entry, self.response.status if self.response else 0)
            )
            await site.duplicates.wake_heirs(self.entry)

    async def held_back(self, likeness: int, reason: str) -> bool:
        """If the host blocks us, change nothing, and come back when its pause is over."""
        if self.job.chain:
            likeness = self.job.chain.likeness
        blocks, status = self.site.blocks, self.response.status if self.response else 0
        suspect = self.is_indexed or blocks.is_run_of_refusals(self.job, status)
        if not suspect or not await blocks.blocks_us(self.job, self.request, likeness, reason):
            return False
        page, now, block = self.page, self.session.now(), self._host.block
        note_fetch(page, self.response, "taken for a block", now)
        page.due = max(block.until if block else 0, now + self.session.config.tiers[0])
        page.why_due = "the host seemed to block us"
        self._close("held_back", page.due)
        return True

    async def error(self, reason: str) -> None:
        page, config, now = self.page, self.session.config, self.session.now()
        last_try = page.fetches[-1].at if page.fetches else now
        due = plan_retry(page, config, now)
        lasting = now - (page.failing_since or now) >= ERROR_DAYS * config.day
        # During an outage no other page answers either, and that removes nothing.
        streak = self.session.gate.paces[self.entry.host].pace.streak
        if self.is_indexed and lasting and self._host.last_good > last_try and streak < 2:
            await self.exclude("server_error", f"{reason}, for over {ERROR_DAYS} days")
            return
        if self.is_indexed:
            page.reason = f"kept, though the last fetch failed: {reason}"
        else:
            page.state, page.reason = "server_error", reason
            budget.note_yield(self._host.budget, wasted=True)
        note_fetch(page, self.response, reason, now)
        self._close("kept" if self.is_indexed else "server_error", due)

    def leave_unrendered(self) -> None:
        """What we know of the page came from its scripts, so its bare HTML must not replace that."""
        now = self.session.now()
        note_fetch(self.page, self.response, "not rendered", now)
        due = plan_revisit(
            self.entry,
            self._queue,
            self.session.config,
            now,
            changed=None,
            missing=not self.is_indexed,
            hub=False,
        )
        self._close("not_rendered", due)

    def record(self, result: str, *, changed: bool | None) -> bool:
        """The page has its new state. False if its lease was lost, and so nothing is written."""
        entry, page, config, now = self.entry, self.page, self.session.config, self.session.now()
        if self.frontier.job_for((entry.host, entry.key)) is not self.job:
            self.job.recorded = True
            return False
        ours, new = self._links
        if self.response:
            note_fetch(page, self.response, result, now)
            if self.response.status < 400:
                page.failing_since, self._host.last_good = None, now
            if not page.is_sitemap:
                self._learn(changed, new)
        if self._analysis and self.response:
            # Only now, or a 304 could later hide content that was never delivered.
            page.etag = header(self.response, b"ETag")[:1000]
            page.last_modified = header(self.response, b"Last-Modified")[:100]
            self.site.discovery.follow(entry, ours, new, self.from_public)
            self.session.listeners.tell(
                signals.page_read,
                entry=entry,
                response=self.response,
                analysis=self.as_served or self._analysis,
            )
        elif page.state not in ("indexed", "redirect"):
            self.site.discovery.set_links(entry, [], [])
        hub = page.depth == 0 or (bool(new) and not self.is_first)
        # A noindex page is still worth reading for its links.
        missing = page.state != "indexed" and not (page.state == "noindex" and ours)
        due = plan_revisit(entry, self._queue, config, now, changed=changed, missing=missing, hub=hub)
        if page.state == "blocked_by_robots":
            # Asking the rules again costs no fetch.
            due = page.due = min(due, now + config.robots_ttl)
        elif self.is_indexed and page.unavailable_after:
            due = page.due = min(due, page.unavailable_after)
        return self._close(result, due)

    def _close(self, result: str, due: float) -> bool:
        self.session.count(f"{'sitemap' if self.page.is_sitemap else 'result'}/{result}")
        return self.frontier.record(self.job, Lane.REFRESH, due)

    def _learn(self, changed: bool | None, new: list[Link]) -> None:
        page, host, analysis = self.page, self._host, self._analysis
        if self.is_first:
            wasted = page.state not in ("indexed", "noindex", "redirect")
            budget.note_yield(host.budget, wasted)
            traps.learn(host.traps, page.url, analysis, wasted=wasted, new_links=[link.url for link in new])
        if analysis and analysis.text and not analysis.shell:
            clustered = page.state in ("indexed", "duplicate")
            parameters.learn(host.parameters, page.url, page.digest if clustered else analysis.digest)
        if page.in_sitemap and page.listed_at < self.session.now() - 2 * LISTING_WEEK:
            page.in_sitemap, page.lastmod = False, None
        if page.lastmod and changed is not None:
            check_claim(host.honesty, page.lastmod_moved, changed)
        page.lastmod_moved = False
        if traps.reprieved(host.traps) | parameters.reprieved(host.parameters):
            self.site.reprieve(self.entry.host)
