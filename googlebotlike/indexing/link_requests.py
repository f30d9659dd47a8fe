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
from googlebotlike.indexing.pruning import Pruner
from googlebotlike.indexing.redirects import Redirects
from googlebotlike.indexing.scope import SitePlan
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
from googlebotlike.urls import origin_of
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
        render: RenderStage | None,
        lifecycle: Lifecycle,
        make_request: Callable[..., Request],
    ) -> None:
        """`make_request` takes a URL, `headers` and `meta`, and adds the spider's callback."""
        self._plan, self._store, self._frontier, self._writes = plan, store, frontier, writes
        self._discovery, self._seeds, self._sitemaps, self._redirects = discovery, seeds, sitemaps, redirects
        self._pruner, self._requeuer, self._indexer, self._render = pruner, requeuer, indexer, render
        self._lifecycle, self._make_request = lifecycle, make_request
        self._reread: set[str] = set()  # hosts whose pages have links that are in scope only now
        self._scoped: set[str] = set()  # hosts whose scope has been written down
        self.answering_hosts: set[str] = set()  # that have given this run a page
        self._shells: Counter[str] = Counter()  # by host

    async def open(self, *, whole_pass: bool) -> None:
        crawler = self._frontier.crawler
        await self.learn_seed_redirects()
        self._reread, left_out = await self._store.run(
            lambda store: apply_scope(store, crawler, self._discovery, whole_pass=whole_pass)
        )
        if left_out:
            self._lifecycle.remark(
                f"Out of scope now: {counted(left_out, 'indexed page')}, which `export` keeps but no run refreshes. "
                "`googlebotlike forget --out-of-scope` removes them."
            )
        await self._seeds.inject(self._lifecycle)
        for sitemap in self._plan.sitemaps:
            await self._sitemaps.read_now(sitemap)

    @property
    def is_working(self) -> bool:
        return self._seeds.is_injecting

    async def learn_seed_redirects(self) -> None:
        await self._seeds.learn_redirects()

    def close(self) -> None:
        if self._shells:
            hosts = ", ".join(host for host, _ in self._shells.most_common(5))
            more = f" and {counted(len(self._shells) - 5, 'more host')}" if len(self._shells) > 5 else ""
            self._lifecycle.remark(
                f"Found {counted(self._shells.total(), 'page')} with next to no content until scripts run, "
                f"on {hosts}{more}. -s GOOGLEBOTLIKE_RENDER=auto renders such pages."
            )

    def request_for(self, job: Job) -> Request | None:
        page, chain = job.entry.page, self._redirects.chain_of(job)
        if not chain and (self._awaits_rendering(job) or self._refuse(job)):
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
        if self._plan.logins and (login := self._plan.logins.get(origin_of(url))):
            headers[b"Authorization"] = login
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
            or (self._render and self._render.needs_document(entry))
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
        if entry.host not in self._scoped:
            self._scoped.add(entry.host)
            self._writes.write(
                self._frontier.spaces.scopes, entry.host, msgspec.json.encode(scope_of(self._discovery))
            )
        refusal = self._discovery.refusal(page)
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
        if 200 <= visit.status < 400:
            self.answering_hosts.add(job.entry.host)
        await self._indexer.index(visit)
        if not self._frontier.holds(job):
            if self._discovery.follows_links and not page.is_sitemap and page.state not in _NOT_REACHED:
                self._sitemaps.look_for(visit)
            if page.shell and visit.analysis and not self._render:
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
