"""Works through the pages that wait to be rendered, beside the fetching and at its own pace."""

import asyncio
import os
from typing import TYPE_CHECKING

from scrapy import Request, signals
from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future

from googlebotlike.crawl.queues import Job
from googlebotlike.http.meta import FROM_PUBLIC
from googlebotlike.page.change import material_change
from googlebotlike.page.model import Analysis, PageTooComplex
from googlebotlike.policy import rendering as policy
from googlebotlike.render.backlog import Backlog
from googlebotlike.render.held import Held
from googlebotlike.render.model import NotRendered, Rendering, TryLater
from googlebotlike.render.probes import RenderedProbes
from googlebotlike.render.renderer import Renderer
from googlebotlike.render.visits import LET_OFF, FirstHalf, Outcome, SecondHalf
from googlebotlike.site.duplicates import off_loop_if_long
from googlebotlike.site.filing import ERROR_DAYS
from googlebotlike.site.redirects import Chain
from googlebotlike.site.visit import Visit
from googlebotlike.store.records import Entry, HostState, Lane
from googlebotlike.urls import locate

if TYPE_CHECKING:
    from googlebotlike.site.crawl import SiteCrawl

PAGES_AT_ONCE = min(8, 2 * (os.cpu_count() or 1))
MAX_POSTPONEMENTS = 3  # a page whose own requests keep getting its host paused must not go on for ever


class Wave:
    def __init__(self, site: "SiteCrawl") -> None:
        self._site, self._session, self._frontier = site, site.session, site.frontier
        self._renderer = Renderer(site.session, site.plan.logins)
        self._probes = RenderedProbes(site.session, self._renderer)
        self.backlog = Backlog(site.session, site.frontier)
        self._tabs = asyncio.Semaphore(PAGES_AT_ONCE)
        self._tasks: set[asyncio.Task[None]] = set()
        self._outcomes: dict[Job, Outcome] = {}  # on their way through the spider
        site.session.crawler.signals.connect(self._close, signals.spider_closed)

    async def open(self) -> None:
        """A browser that cannot start stops the crawl now, before anything is fetched."""
        await self._renderer.chromium.running()
        self._tasks.add(self._session.spawn(self._keep_rendering()))

    async def _close(self) -> None:
        """Pages that are not finished stay in the store, with their documents."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._renderer.chromium.close()

    def visit(self, job: Job, request: Request, response: Response | None) -> Visit:
        if outcome := self._outcomes.get(job):
            second = SecondHalf(self._site, job, request, outcome.served)
            second.outcome = outcome
            return second
        first = FirstHalf(self._site, job, request, response)
        first.enqueue = self._enqueue
        return first

    def _enqueue(self, fetch: Job, held: Held) -> None:
        if self.backlog.holds(fetch):
            assert fetch.entry.page.scripted
            fetch.entry.page.scripted.waiting = True
            self._site.index.write(self._frontier.spaces.held, fetch.entry.name, held.pack())
        self.backlog.add(fetch)

    def needs_document(self, entry: Entry) -> bool:
        """Whether a 304 would not do, because the page may have to be rendered."""
        scripted, known = entry.page.scripted, self._templates(entry)
        if scripted is None or self._session.config.render == "always":
            return True
        key = scripted.template
        if policy.page_reason(scripted, entry.page.shell) or (key and policy.template_reason(known, key)):
            return True
        return bool(key) and policy.sample_is_near(known, key)

    def _templates(self, entry: Entry) -> policy.Templates:
        return (self._frontier.queue(entry.host).state or HostState()).templates

    async def _keep_rendering(self) -> None:
        while True:
            await self._tabs.acquire()
            job = await self.backlog.next()
            while not self._session.crawler.engine.running:
                await asyncio.sleep(0.05)
            task = self._session.spawn(self._work_on(job))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _work_on(self, job: Job) -> None:
        try:
            try:
                outcome = await self._run(job) if self.backlog.holds(job) else None
            finally:
                self._tabs.release()
            if outcome and not self._session.stopping:
                await self._deliver(job, outcome)
        finally:
            self.backlog.done(job)

    async def _run(self, job: Job) -> Outcome | None:
        entry = job.entry
        found = await self._site.index.read(self._frontier.spaces.held, [entry.name])
        try:
            held = Held.unpack(found[entry.name])
            served = held.response()
            analysis = await self._session.analyse(served)
        except (KeyError, PageTooComplex):
            # The first wave fetches it again, and says what is wrong with it.
            self._site.drop_held(entry)
            self._frontier.record(job, Lane.DISCOVERY, -entry.priority)
            return None
        job.chain = Chain(locate(held.url), held.meta[FROM_PUBLIC], held.hops) if held.hops else None
        scripted = entry.page.scripted
        assert scripted
        if held.on_trial and not policy.template_reason(self._templates(entry), scripted.template):
            return Outcome(held, served, analysis, LET_OFF)
        try:
            return await self._render(entry, held, served, analysis)
        except TryLater:
            if self._session.stopping or not self.backlog.holds(job):
                return None
            if scripted.postponed < MAX_POSTPONEMENTS:
                scripted.postponed += 1
                self._frontier.put(entry, Lane.TAKEN, entry.rank)
                self.backlog.hand_back(job)
                return None
            fault = "its host was paused each time"
        except NotRendered as error:
            fault = str(error)
        self._session.count("render/failed")
        return Outcome(held, served, analysis, f"Rendering failed: {fault}.", failed=True)

    async def _render(self, entry: Entry, held: Held, served: Response, analysis: Analysis) -> Outcome:
        page, scripted, session = entry.page, entry.page.scripted, self._session
        assert scripted
        rendering = await self._renderer.render(served)
        added = await self._additions(analysis, rendering)
        after, now = rendering.analysis, session.now()
        lasting = now - (scripted.failing_since or now) >= ERROR_DAYS * session.config.day
        as_before = page.state == "indexed" and after.digest == page.digest and scripted.served_digest
        blank = analysis.shell and not added
        if not (lasting or as_before) and (
            missed := policy.doubt(scripted, rendering.gaps, len(after.text), blank)
        ):
            # One hiccup should not get a page delivered empty.
            if not scripted.postponed and any(gap.outage for gap in rendering.gaps):
                raise TryLater
            raise NotRendered(f"it could not load {missed}")

        effect = f"changed its {', '.join(added)}" if added else "added nothing"
        lacking = f" It did without {rendering.gaps[0].description}." if rendering.gaps else ""
        outcome = Outcome(
            held,
            served,
            analysis,
            f"Rendered, because {held.reason}; scripts {effect}.{lacking}",
            rendering,
            added,
        )
        if added or analysis.shell:
            outcome.missing = await self._probes.evidence(rendering, served.meta[FROM_PUBLIC])
        if scripted.template:
            policy.learn(self._templates(entry), scripted.template, bool(added))
        return outcome

    async def _additions(self, before: Analysis, rendering: Rendering) -> list[str]:
        if rendering.moved_to:
            return ["address"]
        after, known = rendering.analysis, {link.key for link in before.links}
        change = await off_loop_if_long(material_change, before.title, before.text, after.title, after.text)
        in_scope = self._site.plan.scope.has_host
        new_links = sum(link.key not in known and in_scope(link.host) for link in after.links)
        return policy.additions(before, after, bool(change), new_links)

    async def _deliver(self, job: Job, outcome: Outcome) -> None:
        """Give the page to the spider, so that its middlewares and pipelines see it like any other."""
        session, request = self._session, outcome.served.request
        assert request and session.scheduler is not None
        dispatcher, scraper = session.scheduler.dispatcher, session.crawler.engine.scraper
        request.callback, job.answered = self._site.spider.on_response, True
        response = outcome.rendering.response if outcome.rendering else outcome.served
        dispatcher.in_flight[request.id], self._outcomes[job] = job, outcome
        try:
            await maybe_deferred_to_future(scraper.enqueue_scrape(response, request))
        finally:
            del dispatcher.in_flight[request.id], self._outcomes[job]
        if not (job.recorded or session.stopping) and self.backlog.holds(job):
            self._site.drop_held(job.entry)
        if job.again and job.chain:  # a redirect that is followed on the page's behalf
            job.host = job.chain.target.host
            dispatcher.line_up(job)
        else:
            self._site.finish(job)
