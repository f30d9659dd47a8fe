"""Works through the pages that wait to be rendered, beside the fetching and at its own pace."""

import asyncio
import logging
import os
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import structs
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from googlebotlike.compat.engine import scrape
from googlebotlike.config import Config
from googlebotlike.errors import UserError
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.in_flight import InFlight
from googlebotlike.frontier.job import Job, JobState
from googlebotlike.http.meta import FROM_PUBLIC, SOFT_404, SOFT_404_EVIDENCE
from googlebotlike.indexing.handler import PageHandler
from googlebotlike.indexing.indexer import ERROR_DAYS, Indexer
from googlebotlike.indexing.revisits import retry_time
from googlebotlike.indexing.visit import Visit
from googlebotlike.page.change import material_change
from googlebotlike.page.model import Analysis
from googlebotlike.policy import rendering as policy
from googlebotlike.policy.verdict import PageState, Verdict
from googlebotlike.render.model import NotRendered, Rendering, TryLater
from googlebotlike.render.pending import PendingPage
from googlebotlike.render.probes import RenderedProbes
from googlebotlike.render.renderer import Renderer
from googlebotlike.render.stage import LET_OFF, RenderTriage
from googlebotlike.runtime.analyser import Analyser, off_loop_if_long
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.store.records import Entry, Lane
from googlebotlike.urls import locate

logger = logging.getLogger(__name__)

PAGES_AT_ONCE = min(8, 2 * (os.cpu_count() or 1))
MAX_POSTPONEMENTS = 3  # a page whose own requests keep getting its host paused must not go on for ever


@dataclass(slots=True)
class _Attempt:
    """What came of a page's turn in the browser."""

    pending: PendingPage
    served: Response
    analysis: Analysis  # before scripts ran
    words: str = LET_OFF
    rendering: Rendering | None = None
    added: list[str] = field(default_factory=list)
    missing: str | None = None  # the evidence that it is a soft 404
    failed: bool = False


class RenderWorker:
    def __init__(
        self,
        crawler: Crawler,
        config: Config,
        frontier: Frontier,
        triage: RenderTriage,
        renderer: Renderer,
        probes: RenderedProbes,
        analyser: Analyser,
        indexer: Indexer,
        handler: PageHandler,
        in_flight: InFlight,
        in_scope: Callable[[str], bool],
        lifecycle: Lifecycle,
        now: Callable[[], float],
    ) -> None:
        self._crawler, self._config, self._frontier, self._triage = crawler, config, frontier, triage
        self._renderer, self._probes, self._analyser, self._indexer = renderer, probes, analyser, indexer
        self._handler, self._in_flight, self._in_scope = handler, in_flight, in_scope
        self._lifecycle, self._now = lifecycle, now
        self._tabs = asyncio.Semaphore(PAGES_AT_ONCE)
        self._tasks: set[asyncio.Task[None]] = set()
        crawler.signals.connect(self._close, signals.spider_closed)

    async def open(self) -> None:
        """A browser that cannot start stops the crawl now, before anything is fetched."""
        try:
            await self._renderer.chromium.running()
        except UserError as error:
            # Raised from here, it would leave Scrapy half open, with tracebacks to say so.
            return self._lifecycle.fail(error)
        return self._tasks.add(self._lifecycle.spawn(self._keep_rendering()))

    async def _close(self) -> None:
        """Pages that are not finished stay in the store, with their documents."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._renderer.chromium.close()

    async def _keep_rendering(self) -> None:
        while True:
            await self._tabs.acquire()
            job = await self._triage.queue.next()
            while not self._lifecycle.running:
                await asyncio.sleep(0.05)
            task = self._lifecycle.spawn(self._work_on(job))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _work_on(self, job: Job) -> None:
        try:
            try:
                attempt = await self._attempt(job) if self._frontier.holds(job) else None
            finally:
                self._tabs.release()
            if attempt and not self._lifecycle.stopping:
                await self._deliver(job, attempt)
        finally:
            self._triage.queue.done(job)

    async def _attempt(self, job: Job) -> _Attempt | None:
        entry, scripted, pending = job.entry, job.entry.page.scripted, await self._triage.load(job)
        assert scripted
        if not pending or not (
            analysis := await self._analyser.analysis_if_any(served := pending.response())
        ):
            self._triage.drop(entry)  # it is fetched again, which will say what is wrong with it
            self._frontier.record(job, Lane.DISCOVERY, -entry.priority)
            return None
        attempt = _Attempt(pending, served, analysis)
        if pending.on_trial and not policy.template_reason(self._triage.templates(entry), scripted.template):
            return attempt
        try:
            await self._render(entry, attempt)
            return attempt
        except TryLater:
            if self._lifecycle.stopping or not self._frontier.holds(job):
                return None
            if scripted.postponed < MAX_POSTPONEMENTS:
                scripted.postponed += 1
                self._frontier.update(entry, scripted=scripted)
                self._triage.postpone(job)
                return None
            fault = "its host was paused each time"
        except NotRendered as error:
            fault = str(error)
        self._lifecycle.count("render/failed")
        return _Attempt(pending, served, analysis, f"Rendering failed: {fault}.", failed=True)

    async def _render(self, entry: Entry, attempt: _Attempt) -> None:
        page, scripted, analysis = entry.page, entry.page.scripted, attempt.analysis
        assert scripted
        rendering = await self._renderer.render(attempt.served)
        added = await self._additions(analysis, rendering)
        after, now = rendering.analysis, self._now()
        lasting = now - (scripted.failing_since or now) >= ERROR_DAYS * self._config.day
        as_before = page.is_indexed and after.digest == page.digest and scripted.served_digest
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
        attempt.words = f"Rendered, because {attempt.pending.reason}; scripts {effect}.{lacking}"
        attempt.rendering, attempt.added = rendering, added
        if added or analysis.shell:
            attempt.missing = await self._probes.evidence(rendering, attempt.served.meta[FROM_PUBLIC])
        if scripted.template:
            policy.learn(self._triage.templates(entry), scripted.template, bool(added))

    async def _additions(self, before: Analysis, rendering: Rendering) -> list[str]:
        if rendering.moved_to:
            return ["address"]
        after, known = rendering.analysis, {link.key for link in before.links}
        change = await off_loop_if_long(material_change, before.title, before.text, after.title, after.text)
        new_links = sum(link.key not in known and self._in_scope(link.host) for link in after.links)
        return policy.additions(before, after, bool(change), new_links)

    async def _deliver(self, job: Job, attempt: _Attempt) -> None:
        """Judge the page, and give it to the spider, so that middlewares and pipelines see it like any other."""
        request, response = (
            attempt.served.request,
            attempt.rendering.response if attempt.rendering else attempt.served,
        )
        assert request
        logger.debug("%s: %s", job.entry.page.url, attempt.words)
        request.callback = self._crawler.spider.on_response  # type: ignore[union-attr]
        job.start(request)
        job.become(JobState.PROCESSING)
        self._in_flight.add(request, job)
        try:
            await self._handler.publish(await self._judge(job, attempt, response))
            if not self._lifecycle.stopping:
                await scrape(self._crawler, response, request)
        finally:
            self._in_flight.remove(request)
        if job.state is JobState.RETURNING:  # a redirect that is followed on the page's behalf
            job.become(JobState.QUEUED)
            self._frontier.enqueue(job)
        else:
            job.become(JobState.DONE)
            self._handler.finish(job)

    async def _judge(self, job: Job, attempt: _Attempt, response: Response) -> Visit:
        page, rendering, analysis, scripted = (
            job.entry.page,
            attempt.rendering,
            attempt.analysis,
            job.entry.page.scripted,
        )
        assert scripted and job.request
        depends = bool(rendering and (attempt.added or analysis.shell))
        if depends:
            response.flags[:] = [flag for flag in response.flags if flag != SOFT_404] + [SOFT_404] * bool(
                attempt.missing
            )
            job.request.meta[SOFT_404_EVIDENCE] = attempt.missing
        visit = await self._indexer.read(job, job.request, response)
        visit.response, visit.as_served, visit.new_links = attempt.served, analysis, attempt.pending.new_links
        page.rendering, page.shell = attempt.words, analysis.shell
        if rendering:
            policy.believe(scripted, analysis.digest * depends, rendering.gaps, len(rendering.analysis.text))
            visit.rendered, visit.analysis = response, _with_links_of(analysis, rendering.analysis)
        if rendering and rendering.moved_to and not attempt.missing:
            # Only a cookie that comes with an HTTP redirect suggests that it will lead back.
            attempt.served.headers.pop(b"Set-Cookie", None)
            visit.verdict = Verdict(
                PageState.REDIRECT, "a script", locate(rendering.moved_to), permanent=True
            )
        if attempt.failed:
            scripted.failing_since = scripted.failing_since or self._now()
            visit.due_by = retry_time(scripted.failing_since, self._config, self._now())
        if self._frontier.holds(job):
            self._triage.drop(job.entry)
        if attempt.failed and scripted.served_digest:
            self._indexer.leave_unrendered(visit)
        else:
            await self._indexer.conclude(visit)
        return visit


def _with_links_of(served: Analysis, rendered: Analysis) -> Analysis:
    """Links count whether they were there before scripts ran, or after."""
    kept = {link.key for link in rendered.links}
    lost = [link for link in served.links if link.key not in kept]
    if not lost or rendered.directives.nofollow:
        return rendered
    links = [*rendered.links, *lost]
    total = sum(link.weight for link in links)
    return structs.replace(
        rendered, links=[structs.replace(link, weight=link.weight / total) for link in links]
    )
