"""A page's visit in two halves: one sends its document to be rendered, the other judges the result."""

from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import structs
from scrapy.http import Response

from googlebotlike.crawl.queues import Job
from googlebotlike.crawl.revisits import plan_retry
from googlebotlike.http.meta import SOFT_404, SOFT_404_EVIDENCE
from googlebotlike.http.responses import HTML_TYPES
from googlebotlike.page.model import Analysis, Link
from googlebotlike.policy import rendering as policy
from googlebotlike.policy.rendering import Scripted
from googlebotlike.render.held import Held
from googlebotlike.render.model import Rendering
from googlebotlike.render.template import template_of
from googlebotlike.site.blocks import REFUSED
from googlebotlike.site.duplicates import off_loop_if_long
from googlebotlike.site.redirects import follow_redirect
from googlebotlike.site.visit import Visit, refresh_target
from googlebotlike.urls import locate

LET_OFF = "Not rendered: scripts have added nothing to pages like it."


@dataclass(slots=True)
class Outcome:
    """What came of a page's turn in the second wave."""

    held: Held
    served: Response
    analysis: Analysis  # before scripts ran
    words: str
    rendering: Rendering | None = None
    added: list[str] = field(default_factory=list)
    missing: str | None = None  # the evidence that it is a soft 404
    failed: bool = False


class FirstHalf(Visit):
    enqueue: Callable[[Job, Held], None]

    async def _consider(self, response: Response, analysis: Analysis) -> None:
        page = self.page
        scripted = page.scripted or Scripted()
        reason, on_trial = await self._reason(scripted, response, analysis)
        if reason is None:
            page.scripted = Scripted(scripted.template)
            return await self._judge_page(response, analysis)
        held = Held.of(self.request, response, self.job.chain.hops if self.job.chain else 0, reason, on_trial)
        # On a revisit, the second half reads these links too, and knows which are news.
        if self.site.follows_links and not page.links_digest and SOFT_404 not in response.flags:
            ours, held.new_links = await self.site.discovery.sift(self.entry, analysis.links)
            self.site.discovery.follow(self.entry, ours, held.new_links, self.from_public)
        page.scripted, page.rendering = scripted, f"Waiting to be rendered, because {reason}."
        if page.state == "queued":
            page.reason = "fetched, and waiting to be rendered"
        return self.enqueue(self.job, held)

    async def _reason(
        self, scripted: Scripted, response: Response, analysis: Analysis
    ) -> tuple[str | None, bool]:
        """Why to render the page, and whether that rests on its template alone."""
        page, known = self.page, self._host.templates
        if page.content_type not in (*HTML_TYPES, "") or refresh_target(response, analysis):
            scripted.template = 0
            page.rendering = "Not rendered: it is plain text, or refreshes to another URL."
            return None, False
        if self.session.config.render == "always":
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


class SecondHalf(Visit):
    outcome: Outcome

    async def answered(self, response: Response) -> None:
        page, outcome, scripted = self.page, self.outcome, self.page.scripted
        served, analysis, rendering = outcome.served, outcome.analysis, outcome.rendering
        assert scripted
        self.from_public = await self.session.resolver.is_public(locate(served.url).host)
        self.as_served, page.rendering, page.shell = analysis, outcome.words, analysis.shell
        if rendering is None:
            if outcome.failed and scripted.served_digest:
                return self.leave_unrendered()
            return await self._judge_page(served, analysis)

        depends = bool(outcome.added or analysis.shell)
        policy.believe(scripted, analysis.digest * depends, rendering.gaps, len(rendering.analysis.text))
        if rendering.moved_to:
            if outcome.missing:
                return await self.exclude("soft_404", outcome.missing, REFUSED)
            # Only a cookie that comes with an HTTP redirect suggests that it will lead back.
            served.headers.pop(b"Set-Cookie", None)
            return await follow_redirect(self, locate(rendering.moved_to), "a script", permanent=True)
        if depends:
            response.flags[:] = [flag for flag in response.flags if flag != SOFT_404]
            if outcome.missing:
                response.flags.append(SOFT_404)
                self.request.meta[SOFT_404_EVIDENCE] = outcome.missing
        return await self._judge_page(response, _with_links_of(analysis, rendering.analysis))

    def _learn(self, changed: bool | None, new: list[Link]) -> None:
        super()._learn(changed, [*self.outcome.held.new_links, *new])

    def _close(self, result: str, due: float) -> bool:
        page, scripted = self.page, self.page.scripted
        assert scripted
        if self.outcome.failed:
            page.failing_since = scripted.failing_since
            due = page.due = min(due, plan_retry(page, self.session.config, self.session.now()))
            scripted.failing_since, page.failing_since = page.failing_since, None
        if self.frontier.job_for((self.entry.host, self.entry.key)) is self.job:
            self.site.drop_held(self.entry)
        return super()._close(result, due)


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
