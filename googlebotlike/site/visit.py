"""Decides what one answer means for its page."""

import re

from scrapy.http import Response

from googlebotlike.crawl.revisits import note_fetch, plan_revisit, state_of
from googlebotlike.exceptions import BlockedByRobots, PrivateAddress
from googlebotlike.http.meta import SOFT_404, SOFT_404_EVIDENCE, TRUNCATED
from googlebotlike.http.responses import INDEXED_TYPES, REDIRECTS, describe, media_type, redirect_target
from googlebotlike.page.change import material_change
from googlebotlike.page.model import Analysis, PageTooComplex
from googlebotlike.policy.canonical import prefer
from googlebotlike.site.blocks import REFUSALS, REFUSED, likeness_of, likeness_of_target
from googlebotlike.site.duplicates import candidate_of, off_loop_if_long
from googlebotlike.site.filing import Filing
from googlebotlike.site.redirects import LONGEST_REFRESH, PERMANENT, follow_redirect, move
from googlebotlike.store.records import Entry, Lane
from googlebotlike.urls import Target, locate

SAYS_NOINDEX = "a robots meta tag or X-Robots-Tag says noindex"
EXPIRED = "its unavailable_after date has passed"


class Visit(Filing):
    async def failed(self, error: BaseException) -> None:
        if isinstance(error, BlockedByRobots):
            where = f"it redirects to {self.request.url}: " if self.job.chain else ""
            await self.exclude("blocked_by_robots", f"{where}{error}")
        elif isinstance(error, PrivateAddress):
            await self.exclude("private_address", str(error))
        else:
            await self.error(describe(error))

    async def answered(self, response: Response) -> None:
        status, chain = response.status, self.job.chain
        self.from_public = await self.session.resolver.is_public(self.job.host)
        if status == 304 and self.page.digest:
            await self._not_modified()
        elif SOFT_404 in response.flags and (target := redirect_target(response)):
            await self.exclude("soft_404", self.request.meta[SOFT_404_EVIDENCE], likeness_of_target(target))
        elif status in REDIRECTS:
            await follow_redirect(
                self, redirect_target(response), f"HTTP {status}", permanent=status in PERMANENT
            )
        elif chain and chain.moves_to:
            await move(self, *chain.moves_to)
        elif state_of(status) == "server_error":
            await self.error(f"HTTP {status}")
        elif status >= 300:
            await self.exclude(state_of(status), f"HTTP {status}", REFUSED if status in REFUSALS else None)
        else:
            try:
                await (self._read_sitemap(response) if self.page.is_sitemap else self._read(response))
            except PageTooComplex as error:
                await self.exclude("unreadable", str(error))

    async def _not_modified(self) -> None:
        self.site.blocks.note_well(self.job)
        self.session.count("not_modified")
        if not await self._excluded_by_date():
            self._keep(304)

    async def _read_sitemap(self, response: Response) -> None:
        due = await self.site.sitemaps.read(self.entry, response, self.from_public)
        note_fetch(self.page, response, "sitemap", self.session.now())
        self.frontier.record(self.job, Lane.REFRESH, due)

    async def _read(self, response: Response) -> None:
        kind = self.page.content_type = media_type(response.headers)[:80]
        if kind not in INDEXED_TYPES:
            return await self.exclude("unsupported_type", f"{kind} is not indexed", REFUSED)
        return await self._consider(response, await self.session.analyse(response))

    async def _consider(self, response: Response, analysis: Analysis) -> None:
        """With rendering off. With it on, googlebotlike.render.visits takes over from here."""
        page = self.page
        served_before = page.scripted.served_digest if page.scripted else 0
        if served_before and (analysis.shell or analysis.digest == served_before):
            page.rendering = "Rendering was off, so the page is kept as it was last rendered."
            return self.leave_unrendered()
        page.scripted, page.rendering = None, ""
        return await self._judge_page(response, analysis)

    async def _judge_page(self, response: Response, analysis: Analysis) -> None:
        self.page.shell = (self.as_served or analysis).shell
        if SOFT_404 in response.flags:
            return await self.exclude("soft_404", self.request.meta[SOFT_404_EVIDENCE], likeness_of(analysis))
        if analysis.refresh and (target := refresh_target(response, analysis)):
            permanent = analysis.refresh.delay == 0
            return await follow_redirect(self, target, "a meta refresh", permanent=permanent)
        return await self._judge_content(response, analysis)

    async def _judge_content(self, response: Response, analysis: Analysis) -> None:
        page, directives = self.page, analysis.directives
        change, drastic = await self._compare(analysis)
        if drastic and await self.held_back(likeness_of(analysis), "its pages all turned into one page"):
            return
        if self.is_indexed and not drastic:
            self.site.blocks.note_well(self.job)
        await self.accept(analysis)
        page.size = len((self.response or response).body)
        page.truncated = TRUNCATED in response.flags
        page.through_redirect = response.url != page.url
        page.declared_canonical = analysis.canonical or ""
        page.unavailable_after = directives.unavailable_after
        page.directives, page.googlebot_directives = directives.words, analysis.googlebot_directives.words
        if directives.noindex:
            await self.exclude("noindex", SAYS_NOINDEX)
        elif await self._excluded_by_date():
            return
        elif change is None:
            self._keep(response.status)
        else:
            await self._index(response, analysis, change)

    async def _compare(self, analysis: Analysis) -> tuple[str | None, bool]:
        """Why the content must be delivered, if it must, and whether it has become another page altogether."""
        if not self.is_indexed:
            return "it was found" if self.is_first else "it can be indexed now", False
        if analysis.digest == self.page.digest:
            return None, False
        old = await self.site.index.document(self.entry.name)
        if old is None:
            return "it was found", False
        change = await off_loop_if_long(material_change, old.title, old.text, analysis.title, analysis.text)
        drastic = bool(change) and _unlike(f"{old.title} {old.text}", f"{analysis.title} {analysis.text}")
        return change, drastic

    async def _excluded_by_date(self) -> bool:
        expired = (
            self.page.unavailable_after is not None and self.page.unavailable_after <= self.session.now()
        )
        if expired:
            await self.exclude("noindex", EXPIRED)
        return expired

    def _keep(self, status: int) -> None:
        if self.is_indexed:
            self.page.reason = f"HTTP {status}"
        self.record("unchanged", changed=False)

    async def _index(self, response: Response, analysis: Analysis, change: str) -> None:
        entry, page, site = self.entry, self.page, self.site
        declared = locate(analysis.canonical) if analysis.canonical and site.follows_links else None
        in_scope = declared and site.plan.scope.has_host(declared.host)
        twin = await site.duplicates.twin_of(self.job, analysis, declared if in_scope else None)
        wins, why = prefer(candidate_of(twin), candidate_of(entry)) if twin else (True, "")
        if twin and not wins:
            await site.duplicates.name_heir(twin, entry)
            # The twin may have lost its own place meanwhile, and one page must survive.
            if twin.page.state == "indexed":
                page.digest = twin.page.digest
                await self.exclude("duplicate", _duplicate_of(twin, why), target=twin.page.url)
                return
            twin = None
        was_indexed = self.is_indexed
        page.state, page.reason, page.target = "indexed", f"HTTP {response.status}", ""
        page.digest = analysis.digest
        event = "changed" if was_indexed else "new"
        if not self.record(event, changed=True if was_indexed else None):
            return
        if twin:
            self._demote(twin, why)
        site.duplicates.register(entry, analysis)
        self.items.append(site.index.add(self.job, event, change, analysis, response.url))
        if twin:
            await site.duplicates.name_heir(entry, twin)
        if was_indexed:
            await site.duplicates.wake_heirs(entry)

    def _demote(self, twin: Entry, why: str) -> None:
        page = twin.page
        page.state, page.reason, page.target = "duplicate", _duplicate_of(self.entry, why), self.page.url
        self.site.duplicates.unregister(twin)
        if self.frontier.job_for((twin.host, twin.key)):
            self.frontier.put(twin, Lane.TAKEN)
        else:
            queue, now = self.frontier.queue(twin.host), self.session.now()
            due = plan_revisit(twin, queue, self.session.config, now, changed=None, missing=True, hub=False)
            self.frontier.put(twin, Lane.REFRESH, due)
        self.items.append(self.site.index.remove(self.job, twin, page.fetches[-1].status))


def refresh_target(response: Response, analysis: Analysis) -> Target | None:
    if (refresh := analysis.refresh) and refresh.delay <= LONGEST_REFRESH:
        target = locate(refresh.url)
        if target.key != locate(response.url).key:
            return target
    return None


def _duplicate_of(canonical: Entry, why: str) -> str:
    return f"same content as {canonical.page.url}, which is canonical: {why}"


def _unlike(old: str, new: str) -> bool:
    before, after = (set(re.findall(r"[^\W\d]+", text[:5000].lower())) for text in (old, new))
    return len(before & after) < 0.25 * len(before | after)
