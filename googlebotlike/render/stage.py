"""The indexer's rendering stage: decides which fetched pages need a browser, and queues those."""

import logging

from googlebotlike.config import Config
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.http.meta import FROM_PUBLIC, SOFT_404
from googlebotlike.http.responses import body_format
from googlebotlike.indexing.discovery import Discovery
from googlebotlike.indexing.link_graph import LinkGraph
from googlebotlike.indexing.redirects import RedirectChain, Redirects
from googlebotlike.indexing.visit import Visit
from googlebotlike.page.documents.formats import Format
from googlebotlike.page.model import Analysis
from googlebotlike.policy import rendering as policy
from googlebotlike.policy.rendering import Scripted
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.render.pending import PendingPage
from googlebotlike.render.queue import RenderQueue
from googlebotlike.render.template import template_of
from googlebotlike.runtime.analyser import off_loop_if_long
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import Entry, Lane
from googlebotlike.urls import locate

logger = logging.getLogger(__name__)

LET_OFF = "Not rendered: scripts have added nothing to pages like it."


class RenderTriage:
    def __init__(
        self,
        config: Config,
        store: StoreClient,
        frontier: Frontier,
        writes: WriteBuffer,
        rates: HostRates,
        discovery: Discovery,
        graph: LinkGraph,
        redirects: Redirects,
    ) -> None:
        self._default, self._frontier, self._writes = config.render, frontier, writes
        self._discovery, self._graph, self._redirects = discovery, graph, redirects
        self._space = frontier.spaces.unrendered
        self.queue = RenderQueue(store, frontier, writes, rates)

    @property
    def is_working(self) -> bool:
        return bool(self.queue)

    def covers(self, url: str) -> bool:
        return self._mode(url) != "off"

    def _mode(self, url: str) -> str:
        return self._discovery.scope.site_of(url).render or self._default

    def adopt(self, job: Job) -> bool:
        if is_ours := job.entry.lane is Lane.TAKEN:
            self.queue.adopt(job)
        return is_ours

    def templates(self, entry: Entry) -> policy.Templates:
        return self._frontier.queue(entry.host).state.templates

    def needs_document(self, entry: Entry) -> bool:
        scripted, known = entry.page.scripted, self.templates(entry)
        if scripted is None or self._mode(entry.page.url) == "always":
            return True
        key = scripted.template
        if policy.page_reason(scripted, entry.page.shell) or (key and policy.template_reason(known, key)):
            return True
        return bool(key) and policy.sample_is_near(known, key)

    async def take(self, visit: Visit, analysis: Analysis) -> bool:
        entry, page, response = visit.entry, visit.page, visit.response
        assert response
        scripted = page.scripted or Scripted()
        reason, on_trial = await self._reason(visit, scripted, analysis)
        logger.debug("%s: %s", page.url, f"to be rendered, because {reason}" if reason else page.rendering)
        if reason is None:
            page.scripted = Scripted(scripted.template)
            return False
        # On a revisit, the rendered page has these links too, and it is known which are news.
        if not page.links_digest and SOFT_404 not in response.flags:
            await self._discovery.sift(visit, analysis.links)
        if self._frontier.holds(visit.job):
            if visit.links:
                self._discovery.follow(visit)
                self._graph.set_links(
                    entry, [link.key for link in visit.links], [link.weight for link in visit.links]
                )
            chain = self._redirects.chain_of(visit.job)
            pending = PendingPage.of(visit.request, response, chain.hops if chain else 0, reason, on_trial)
            pending.new_links, scripted.waiting = visit.new_links, True
            page.scripted, page.rendering = scripted, f"Waiting to be rendered, because {reason}."
            page.reason = page.reason if page.fetches else "fetched, and waiting to be rendered"
            self._writes.write(self._space, entry.name, pending.pack())
            self.queue.add(visit.job)
        return True

    async def _reason(self, visit: Visit, scripted: Scripted, analysis: Analysis) -> tuple[str | None, bool]:
        """Why to render the page, and whether that rests on its template alone."""
        page, known, response = visit.page, self.templates(visit.entry), visit.response
        assert response
        chain = self._redirects.chain_of(visit.job)
        if body_format(response) is not Format.HTML or visit.verdict.target or (chain and chain.moved):
            scripted.template = 0
            page.rendering = "Not rendered: it is not HTML, or refreshes to another URL."
            return None, False
        if self._mode(page.url) == "always":
            return "every page is", False
        length, missing = len(analysis.text), SOFT_404 in response.flags
        key = scripted.template = await off_loop_if_long(
            lambda html: template_of(response.url, html, length, missing), response.body.decode("latin-1")
        )
        if not key:
            page.rendering = "Not rendered: it has no scripts."
            return None, False
        if reason := policy.page_reason(scripted, analysis.shell):
            return reason, False
        if reason := policy.template_reason(known, key):
            return reason, True
        if policy.take_sample(known, key):
            return "pages like it are sampled now and then", False
        page.rendering = LET_OFF
        return None, False

    async def load(self, job: Job) -> PendingPage | None:
        """The document that waits for a job, and with it the redirects that led there."""
        found = await self._writes.read(self._space, [job.entry.name])
        pending = PendingPage.unpack(found[job.entry.name]) if found else None
        if pending and pending.hops:
            self._redirects.restore(
                job, RedirectChain(locate(pending.url), pending.meta[FROM_PUBLIC], pending.hops)
            )
        return pending

    def postpone(self, job: Job) -> None:
        self._redirects.restore(job, None)
        self.queue.hand_back(job)

    def drop(self, entry: Entry) -> None:
        """The page waits no longer."""
        assert entry.page.scripted
        entry.page.scripted.waiting, entry.page.scripted.postponed = False, 0
        self._writes.write(self._space, entry.name, None)
