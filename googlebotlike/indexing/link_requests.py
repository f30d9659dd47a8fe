"""Jobs for the links that the crawl follows by itself. Such a link is a record, not a Request, until its turn."""

import logging
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgspec
from scrapy import Request
from scrapy.http import Response

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job
from googlebotlike.frontier.requeue import Requeuer
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.http.meta import FROM_PUBLIC, MAX_BYTES, VISIT_META
from googlebotlike.indexing.discovery import Discovery
from googlebotlike.indexing.indexer import Indexer, RenderStage
from googlebotlike.indexing.page_limits import SiteQuotas
from googlebotlike.indexing.pruning import Pruner
from googlebotlike.indexing.redirects import Redirects
from googlebotlike.indexing.scope import SitePlan
from googlebotlike.indexing.scope_advice import ScopeAdvice
from googlebotlike.indexing.scope_changes import apply_scope, scope_of
from googlebotlike.indexing.seeds import Seeds
from googlebotlike.indexing.sitemaps import Sitemaps
from googlebotlike.indexing.visit import Visit
from googlebotlike.inputs import sitemaps
from googlebotlike.page.model import EXTRACTOR_VERSION, PageTooComplex
from googlebotlike.policy.validators import may_revalidate
from googlebotlike.policy.verdict import PageState, Verdict
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.runtime.parser_pool import ParserFailed
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import Entry, Lane, Page
from googlebotlike.wording import counted

logger = logging.getLogger(__name__)

_NOT_REACHED = (PageState.REDIRECT, PageState.SERVER_ERROR, PageState.PRIVATE_ADDRESS)


class LinkRequests:
    def __init__(
        self,
        plan: SitePlan,
        store: StoreClient,
        frontier: Frontier,
        writes: WriteBuffer,
        discovery: Discovery,
        seeds: Seeds,
        sitemaps: Sitemaps,
        redirects: Redirects,
        pruner: Pruner,
        requeuer: Requeuer,
        indexer: Indexer,
        quotas: SiteQuotas,
        render: RenderStage | None,
        lifecycle: Lifecycle,
        make_request: Callable[..., Request],
    ) -> None:
        """`make_request` takes a URL, `headers` and `meta`, and adds the spider's callback."""
        self._plan, self._store, self._frontier, self._writes = plan, store, frontier, writes
        self._discovery, self._seeds, self._sitemaps, self._redirects = discovery, seeds, sitemaps, redirects
        self._pruner, self._requeuer, self._indexer, self._render = pruner, requeuer, indexer, render
        self._lifecycle, self._make_request = lifecycle, make_request
        self._quotas, self._advice = quotas, ScopeAdvice(plan)
        self._reread: set[str] = set()  # hosts whose pages have links that are in scope only now
        self._scoped: set[str] = set()  # hosts whose scope has been written down
        self.answering_hosts: set[str] = set()  # that have given this run a page
        self._shells: Counter[str] = Counter()  # by host

    async def open(self, *, whole_pass: bool) -> None:
        crawler = self._frontier.crawler
        await self.learn_seed_redirects()
        await self._frontier.sync()
        async with self._frontier.lock:
            reread, left_out, dropped = await self._store.run(
                lambda store: apply_scope(store, crawler, self._discovery, whole_pass=whole_pass)
            )
            await self._store.run(lambda store: self._quotas.recount(store, crawler))
        self._reread |= reread
        if dropped and self._plan.sites_file:
            self._lifecycle.remark(
                f"No longer in the sites file: {', '.join(dropped[:5])}. Their pages are kept, but not refreshed. "
                "`googlebotlike forget HOST` removes them."
            )
        if left_out:
            self._lifecycle.remark(
                f"Out of scope now: {counted(left_out, 'indexed page')}, which `export` keeps but no run refreshes. "
                "`googlebotlike forget --out-of-scope` removes them."
            )
        await self._seeds.inject(self._lifecycle)
        for sitemap in self._plan.sitemaps:
            await self._sitemaps.read_now(sitemap, self._plan.sitemap_owners.get(sitemap.host, sitemap.host))

    async def reopen(self) -> None:
        """The sites file has changed."""
        await self.open(whole_pass=False)
        for queue in list(self._frontier.queues):
            if self._plan.scope.has_host(queue.host):
                self._frontier.notify_work(queue.host)

    @property
    def is_working(self) -> bool:
        return self._seeds.is_injecting

    async def learn_seed_redirects(self) -> None:
        await self._seeds.learn_redirects()

    def close(self) -> None:
        for remark in self._advice.remarks():
            self._lifecycle.remark(remark)
        if full := sorted(self._quotas.reached):
            self._lifecycle.remark(f"Pages were left out by max_pages: {', '.join(full[:5])}")
        if self._shells:
            hosts = ", ".join(host for host, _ in self._shells.most_common(5))
            more = f" and {counted(len(self._shells) - 5, 'more host')}" if len(self._shells) > 5 else ""
            self._lifecycle.remark(
                f"Found {counted(self._shells.total(), 'page')} with next to no content until scripts run, "
                f"on {hosts}{more}. -s GOOGLEBOTLIKE_RENDER=auto renders such pages."
            )

    def request_for(self, job: Job) -> Request | None:
        page, chain = job.entry.page, self._redirects.chain_of(job)
        if page.is_indexed and (exclusion := self._discovery.exclusion(page)):
            job.give_up(exclusion)  # unsent, on to its `gone`
        elif not chain and (self._awaits_rendering(job) or self._refuse(job)):
            return None
        url = chain.target.url if chain else page.url
        if (host := url.split("/", 3)[2]) != job.host:
            job.reroute(host)
            self._frontier.enqueue(job, first=True)
            return None
        meta: dict[str, Any] = dict.fromkeys(VISIT_META, True)
        meta |= {"depth": page.depth, FROM_PUBLIC: chain.from_public if chain else page.from_public}
        if page.is_sitemap:
            meta[MAX_BYTES] = sitemaps.MAX_BYTES
        if not self._discovery.follows_links and not chain:
            meta["is_start_request"] = True
        headers = self._validators(job.entry) if url == page.url else {}
        request = self._make_request(url, headers=headers, meta=meta)
        if chain:
            chain.cookies.add_cookie_header(request)
        return request

    def _validators(self, entry: Entry) -> dict[bytes, bytes]:
        """A 304 is of use only while we hold what it refers to, and need nothing more from it."""
        page = entry.page
        needs_document = (
            not page.is_indexed
            or page.through_redirect
            or page.recheck
            or page.redeliver
            or page.extractor != EXTRACTOR_VERSION
            or entry.host in self._reread
            or not may_revalidate(self._frontier.queue(entry.host).state.validators, page.not_modified)
            or (self._render and self._render.covers(page.url) and self._render.needs_document(entry))
        )
        pairs = (
            ()
            if needs_document
            else ((b"If-None-Match", page.etag), (b"If-Modified-Since", page.last_modified))
        )
        return {name: value.encode("latin-1") for name, value in pairs if value}

    def _awaits_rendering(self, job: Job) -> bool:
        entry, scripted = job.entry, job.entry.page.scripted
        if not (scripted and scripted.waiting):
            return False
        if self._render and not self._discovery.refusal(entry.page) and self._render.adopt(job):
            return True
        if entry.lane is Lane.TAKEN:
            self._requeuer.lane(entry.host, Lane.RENDER)  # the pages that wait behind it
        scripted.waiting, scripted.postponed = False, 0
        self._writes.write(self._frontier.spaces.unrendered, entry.name, None)
        return False

    def _refuse(self, job: Job) -> bool:
        """Record a URL that is not to be fetched after all."""
        entry, page = job.entry, job.entry.page
        if entry.host not in self._scoped and self._plan.scope.has_host(entry.host):
            self._scoped.add(entry.host)
            self._writes.write(
                self._frontier.spaces.scopes,
                entry.host,
                msgspec.json.encode(scope_of(self._discovery, entry.host)),
            )
        refusal = self._discovery.refusal(page) or self._quotas.refusal(entry)
        if self._plan.sites_file and not self._plan.scope.has_host(entry.host):
            refusal = "its site has left the sites file"
        if (
            not self._discovery.follows_links
            and not self._plan.seeds.has(page.url, entry.key)
            and page.source != "submitted"
        ):
            refusal = "a fetcher was not given it"
        if refusal:
            self._pruner.set_aside(job, Verdict(PageState.OUT_OF_SCOPE, refusal), Lane.OUT_OF_SCOPE)
        elif verdict := self._pruner.refusal(entry):
            if plain := verdict.target:
                found = Page(
                    plain.url, referrer=page.referrer, depth=page.depth, from_public=page.from_public
                )
                self._discovery.offer(plain, found, entry.weight)
            self._pruner.set_aside(job, verdict, Lane.GUESSED)
        return not self._frontier.holds(job)

    async def answered(self, job: Job, request: Request, outcome: Response | BaseException) -> Visit:
        page = job.entry.page
        if page.is_sitemap and isinstance(outcome, Response) and 200 <= outcome.status < 300:
            return await self._read_sitemap(job, request, outcome)
        visit = await self._indexer.read(job, request, outcome)
        if exclusion := self._discovery.exclusion(page):
            await self._indexer.leave_out(visit, exclusion)
            return visit
        if 200 <= visit.status < 400:
            self.answering_hosts.add(job.entry.host)
        await self._indexer.index(visit)
        if not self._frontier.holds(job):
            self._advice.note(visit)
            if self._discovery.follows_links and not page.is_sitemap and page.state not in _NOT_REACHED:
                self._sitemaps.look_for(visit)
            if page.shell and visit.analysis and not (self._render and self._render.covers(page.url)):
                self._shells[job.entry.host] += 1
        return visit

    async def _read_sitemap(self, job: Job, request: Request, response: Response) -> Visit:
        visit = Visit(
            job, request, response, Verdict(PageState.SITEMAP, ""), await self._indexer.is_public(job)
        )
        self.answering_hosts.add(job.entry.host)
        try:
            await self._sitemaps.read(visit, response)
        except (PageTooComplex, ParserFailed) as error:
            visit.verdict = Verdict(
                PageState.ERROR if isinstance(error, ParserFailed) else PageState.UNREADABLE, str(error)
            )
            await self._indexer.conclude(visit)
        return visit
