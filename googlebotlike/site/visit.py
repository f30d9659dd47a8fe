"""Decides what one answer means for its page: its state, its links, its event and its next visit."""

import re
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.http import Response

from googlebotlike import signals
from googlebotlike.crawl.answers import (
    INDEXED_TYPES,
    REDIRECTS,
    describe,
    header,
    media_type,
    redirect_target,
)
from googlebotlike.crawl.meta import SOFT_404, SOFT_404_EVIDENCE, TRUNCATED
from googlebotlike.crawl.queues import Job
from googlebotlike.crawl.revisits import note_fetch, plan_retry, plan_revisit, state_of
from googlebotlike.exceptions import BlockedByRobots, PrivateAddress
from googlebotlike.page.change import material_change
from googlebotlike.page.model import Analysis, Directives, Link, PageTooComplex
from googlebotlike.policy import budget, parameters, traps
from googlebotlike.policy.canonical import prefer
from googlebotlike.policy.lastmod import check_claim
from googlebotlike.site.blocks import REFUSALS, REFUSED, likeness_of
from googlebotlike.site.duplicates import candidate_of, off_loop_if_long
from googlebotlike.site.redirects import LONGEST_REFRESH, MAX_HOPS, PERMANENT, Chain
from googlebotlike.store.records import Entry, HostState, Lane, Page
from googlebotlike.urls import Target, locate

if TYPE_CHECKING:
    from googlebotlike.site.crawl import SiteCrawl

ERROR_DAYS = 2  # of errors, on a host that is otherwise well, before a page leaves the index


class Visit:
    """Its methods end by recording the job or sending it on; `items` then holds the events."""

    def __init__(self, site: "SiteCrawl", job: Job, request: Request, response: Response | None) -> None:
        self._site, self._job, self._request, self._response = site, job, request, response
        self._session, self._frontier = site.session, site.frontier
        self._entry, self._page = job.entry, job.entry.page
        self._queue = site.frontier.queue(job.entry.host)
        self._host = self._queue.state or HostState()
        self._is_first = self._page.history is None
        self._analysis: Analysis | None = None
        self._links: tuple[list[Link], list[Link]] = ([], [])
        self._from_public = True
        self.items: list[dict[str, Any]] = []

    @property
    def _was_indexed(self) -> bool:
        return self._page.state == "indexed"

    async def failed(self, error: BaseException) -> None:
        if isinstance(error, BlockedByRobots):
            where = f"it redirects to {self._request.url}: " if self._job.chain else ""
            await self._exclude("blocked_by_robots", f"{where}{error}")
        elif isinstance(error, PrivateAddress):
            await self._exclude("private_address", str(error))
        else:
            await self._error(describe(error))

    async def answered(self, response: Response) -> None:
        status = response.status
        self._from_public = await self._session.resolver.is_public(self._job.host)
        if status == 304 and self._was_indexed:
            await self._not_modified()
        elif status in REDIRECTS and SOFT_404 not in response.flags:
            await self._redirect(redirect_target(response), f"HTTP {status}", permanent=status in PERMANENT)
        elif state_of(status) == "server_error":
            await self._error(f"HTTP {status}")
        elif status >= 300 and SOFT_404 not in response.flags:
            await self._exclude(state_of(status), f"HTTP {status}", REFUSED if status in REFUSALS else None)
        else:
            try:
                await self._read(response)
            except PageTooComplex as error:
                await self._exclude("unreadable", str(error))

    async def _read(self, response: Response) -> None:
        page, site = self._page, self._site
        if page.is_sitemap:
            due = await site.sitemaps.read(self._entry, response, self._from_public)
            note_fetch(page, response, "sitemap", self._session.now())
            self._frontier.record(self._job, Lane.REFRESH, due)
            return None
        page.content_type = media_type(response.headers)
        if response.status >= 300:
            return await self._exclude("soft_404", self._request.meta[SOFT_404_EVIDENCE], REFUSED)
        if page.content_type not in INDEXED_TYPES:
            return await self._exclude("unsupported_type", f"{page.content_type[:80]} is not indexed")
        analysis = await self._session.analyse(response)
        if SOFT_404 in response.flags:
            return await self._exclude(
                "soft_404", self._request.meta[SOFT_404_EVIDENCE], likeness_of(analysis)
            )
        if (refresh := analysis.refresh) and refresh.delay <= LONGEST_REFRESH:
            target = locate(refresh.url)
            if target.key != locate(response.url).key:
                return await self._redirect(target, "a meta refresh", permanent=refresh.delay == 0)
        return await self._judge_content(response, analysis)

    async def _judge_content(self, response: Response, analysis: Analysis) -> None:
        page, site, directives = self._page, self._site, analysis.directives
        change, drastic = await self._compare(analysis)
        if drastic and await site.blocks.blocks_us(
            self._job, self._request, likeness_of(analysis), "its pages all turned into one page"
        ):
            return self._hold_back()
        if self._was_indexed and not drastic:
            site.blocks.note_well(self._job)

        self._analysis, page.shell = analysis, analysis.shell
        if site.follows_links:
            self._links = await site.discovery.sift(self._entry, analysis.links)
        if analysis.bad_links:
            self._session.count("links/bad", analysis.bad_links)
        page.truncated, page.through_redirect = TRUNCATED in response.flags, response.url != page.url
        page.etag, page.last_modified = (
            header(response, b"ETag")[:1000],
            header(response, b"Last-Modified")[:100],
        )
        page.declared_canonical, page.unavailable_after = (
            analysis.canonical or "",
            directives.unavailable_after,
        )
        page.directives, page.googlebot_directives = _words(directives), _words(analysis.googlebot_directives)
        if directives.noindex:
            return await self._exclude("noindex", "a robots meta tag or X-Robots-Tag says noindex")
        if self._has_expired():
            return await self._exclude("noindex", "its unavailable_after date has passed")
        if change is None:
            return self._keep()
        return await self._index(response, analysis, change)

    async def _compare(self, analysis: Analysis) -> tuple[str | None, bool]:
        """Why the content must be delivered, if it must, and whether it has become another page altogether."""
        if not self._was_indexed:
            return "it was found" if self._is_first else "it is back in the index", False
        if analysis.digest == self._page.digest:
            return None, False
        old = await self._site.index.document(self._entry.name)
        if old is None:
            return "it was found", False
        change = await off_loop_if_long(material_change, old.title, old.text, analysis.title, analysis.text)
        return change, bool(change) and _unlike(
            f"{old.title} {old.text}", f"{analysis.title} {analysis.text}"
        )

    async def _index(self, response: Response, analysis: Analysis, change: str) -> None:
        entry, page, site = self._entry, self._page, self._site
        declared = locate(analysis.canonical) if analysis.canonical and site.follows_links else None
        in_scope = declared and site.plan.scope.has_host(declared.host)
        twin = await site.duplicates.twin_of(self._job, analysis, declared if in_scope else None)
        wins, why = prefer(candidate_of(twin), candidate_of(entry)) if twin else (True, "")
        if twin and not wins:
            page.target, page.digest = twin.page.url, twin.page.digest
            await site.duplicates.name_heir(twin, entry)
            return await self._exclude(
                "duplicate", f"same content as {twin.page.url}, which is canonical: {why}"
            )
        was_indexed = self._was_indexed
        page.state, page.reason, page.target, page.digest = (
            "indexed",
            f"HTTP {response.status}",
            "",
            analysis.digest,
        )
        event = "changed" if was_indexed else "new"
        if self._record(event, changed=True if was_indexed else None):
            if twin:
                self._demote(twin, why)
            site.duplicates.register(entry, analysis)
            self.items.append(site.index.add(self._job, event, change, analysis, response.url))
            if twin:
                await site.duplicates.name_heir(entry, twin)
            if was_indexed:
                await site.duplicates.wake_heirs(entry)
        return None

    def _demote(self, twin: Entry, why: str) -> None:
        page = twin.page
        page.state, page.target = "duplicate", self._page.url
        page.reason = f"same content as {page.target}, which is canonical: {why}"
        self._site.duplicates.unregister(twin)
        if not self._frontier.job_for((twin.host, twin.key)):
            queue, now = self._frontier.queue(twin.host), self._session.now()
            due = plan_revisit(twin, queue, self._session.config, now, changed=None, missing=True, hub=False)
            self._frontier.put(twin, Lane.REFRESH, due)
        self.items.append(self._site.index.remove(self._job, twin, page.fetches[-1].status))

    async def _not_modified(self) -> None:
        self._site.blocks.note_well(self._job)
        self._session.count("not_modified")
        if self._has_expired():
            await self._exclude("noindex", "its unavailable_after date has passed")
        else:
            self._keep()

    def _has_expired(self) -> bool:
        return (
            self._page.unavailable_after is not None and self._page.unavailable_after <= self._session.now()
        )

    def _keep(self) -> None:
        assert self._response
        self._page.reason = f"HTTP {self._response.status}"
        self._record("unchanged", changed=False)

    async def _redirect(self, target: Target | None, how: str, *, permanent: bool) -> None:
        job, page, site, response = self._job, self._page, self._site, self._response
        assert response
        if target is None:
            return await self._exclude("redirect", f"{how} without a usable http or https Location")
        if page.depth == 0:
            await site.widen_scope(self._entry, target.host)
        chain = job.chain or Chain(target)
        page.target = target.url
        if chain.hops + len(page.via) * (not page.is_sitemap) >= MAX_HOPS:
            return await self._exclude(
                "redirect", f"too many redirects: a loop, or more than {MAX_HOPS} hops"
            )
        if not site.plan.scope.has_host(target.host):
            return await self._exclude("redirect", f"{how} to {target.url}, which is out of scope")
        # A redirect that sets a cookie may lead back here, so only a plain one moves the page.
        moved = permanent and not job.chain and b"Set-Cookie" not in response.headers
        if moved and target.key != self._entry.key and site.follows_links and not page.is_sitemap:
            if target.url in page.via:
                return await self._exclude(
                    "redirect", f"too many redirects: {how} closes a loop at {target.url}"
                )
            found = Page(
                target.url,
                source="redirect",
                referrer=page.url,
                depth=page.depth,
                via=[*page.via, page.url],
                from_public=self._from_public,
            )
            site.discovery.offer(target, found, self._entry.weight)
            site.discovery.set_links(self._entry, [target.key], [1.0])
            return await self._exclude("redirect", f"{how} to {target.url}")
        if page.depth and (refusal := site.plan.scope.refusal(target.url)) and not page.is_sitemap:
            return await self._exclude("redirect", f"{how} to {target.url}: {refusal}")
        chain.cookies.extract_cookies(response, self._request)
        chain.target, chain.from_public, chain.hops = target, self._from_public, chain.hops + 1
        job.chain, job.request, job.again = chain, None, True
        return None

    async def _error(self, reason: str) -> None:
        page, config, now = self._page, self._session.config, self._session.now()
        last_try = page.fetches[-1].at if page.fetches else now
        due = plan_retry(page, config, now)
        lasting = now - (page.failing_since or now) >= ERROR_DAYS * config.day
        # During an outage no other page answers either, and that removes nothing.
        host_is_well = (
            self._host.last_good > last_try and self._session.gate.paces[self._entry.host].pace.streak < 2
        )
        if self._was_indexed and lasting and host_is_well:
            return await self._exclude("server_error", f"{reason}, for over {ERROR_DAYS} days")
        if self._was_indexed:
            page.reason = f"kept, though the last fetch failed: {reason}"
        else:
            page.state, page.reason = "server_error", reason
            budget.note_yield(self._host.budget, wasted=True)
        note_fetch(page, self._response, reason, now)
        self._session.count("result/server_error")
        self._frontier.record(self._job, Lane.REFRESH, due)
        return None

    async def _exclude(self, state: str, reason: str, likeness: int | None = None) -> None:
        """The page is not to be indexed. With a likeness, its host may be blocking us instead."""
        page, site = self._page, self._site
        suspect = self._was_indexed and likeness is not None
        if suspect and await site.blocks.blocks_us(self._job, self._request, likeness or REFUSED, reason):
            return self._hold_back()
        was_indexed = self._was_indexed
        page.state, page.reason = state, reason
        if state not in ("redirect", "duplicate"):
            page.target = ""
        if self._record(state, changed=None) and was_indexed:
            site.duplicates.unregister(self._entry)
            self.items.append(
                site.index.remove(self._job, self._entry, self._response.status if self._response else 0)
            )
            await site.duplicates.wake_heirs(self._entry)
        return None

    def _hold_back(self) -> None:
        """Change nothing, and come back when the host's pause is over."""
        page, now = self._page, self._session.now()
        note_fetch(page, self._response, "taken for a block", now)
        page.due = max(self._host.block.until if self._host.block else 0, now + self._session.config.tiers[0])
        page.why_due = "the host seemed to block us"
        self._session.count("result/held_back")
        self._frontier.record(self._job, Lane.REFRESH, page.due)

    def _record(self, result: str, *, changed: bool | None) -> bool:
        entry, page, host, now = self._entry, self._page, self._host, self._session.now()
        if self._frontier.job_for((entry.host, entry.key)) is not self._job:
            self._job.recorded = True
            return False
        ours, new = self._links
        if self._response:
            note_fetch(page, self._response, result, now)
            if self._response.status < 400:
                page.failing_since, host.last_good = None, now
            if not page.is_sitemap:
                self._learn(changed, new)
        if self._analysis:
            self._site.discovery.follow(entry, ours, new, self._from_public)
        elif page.state not in ("indexed", "redirect"):
            self._site.discovery.set_links(entry, [], [])
        if self._analysis:
            send = self._session.crawler.signals.send_catch_log
            send(signals.page_read, entry=entry, response=self._response, analysis=self._analysis)
        self._session.count(f"{'sitemap' if page.is_sitemap else 'result'}/{result}")
        hub = page.depth == 0 or (bool(new) and not self._is_first)
        # A noindex page is still worth reading for its links.
        missing = page.state != "indexed" and not (page.state == "noindex" and ours)
        due = plan_revisit(
            entry, self._queue, self._session.config, now, changed=changed, missing=missing, hub=hub
        )
        if page.state == "blocked_by_robots":
            # Asking the rules again costs no fetch.
            due = page.due = min(due, now + self._session.config.robots_ttl)
        return self._frontier.record(self._job, Lane.REFRESH, due)

    def _learn(self, changed: bool | None, new: list[Link]) -> None:
        page, host = self._page, self._host
        if self._is_first:
            wasted = page.state not in ("indexed", "noindex", "redirect")
            budget.note_yield(host.budget, wasted)
            traps.learn(
                host.traps, page.url, self._analysis, wasted=wasted, new_links=[link.url for link in new]
            )
        if self._analysis and self._analysis.text and not self._analysis.shell:
            known = page.state in ("indexed", "duplicate")
            parameters.learn(host.parameters, page.url, page.digest if known else self._analysis.digest)
        if page.lastmod and changed is not None:
            check_claim(host.honesty, page.lastmod_moved, changed)
        page.lastmod_moved = False
        if traps.reprieved(host.traps) | parameters.reprieved(host.parameters):
            self._site.reprieve(self._entry.host)


def _words(directives: Directives) -> str:
    words = [name for name in ("noindex", "nofollow", "nosnippet") if getattr(directives, name)]
    if directives.max_snippet is not None:
        words.append(f"max-snippet:{directives.max_snippet}")
    return ", ".join(words)


def _unlike(old: str, new: str) -> bool:
    before, after = (set(re.findall(r"[^\W\d]+", text[:5000].lower())) for text in (old, new))
    return len(before & after) < 0.25 * len(before | after)
