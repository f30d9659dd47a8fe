"""What an answer means for its page, for any spider.

Each step may wait, for the store or for other pages. The last one is the recorder's, which does not.
"""

import logging
from collections.abc import Callable
from typing import Protocol

from scrapy import Request
from scrapy.http import Response

from googlebotlike.config import Config
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job
from googlebotlike.http.dns import Resolver
from googlebotlike.indexing.answers import judge_error, judge_response
from googlebotlike.indexing.brake import Brake
from googlebotlike.indexing.changes import ChangeDetector
from googlebotlike.indexing.discovery import Discovery
from googlebotlike.indexing.duplicates import Duplicates, candidate_of
from googlebotlike.indexing.page_limits import RunLimit, SiteQuotas
from googlebotlike.indexing.recorder import Recorder
from googlebotlike.indexing.redirects import Redirects
from googlebotlike.indexing.visit import Comparison, Visit
from googlebotlike.page.model import Analysis
from googlebotlike.policy.blocks import Glimpse, Look, glimpse_of
from googlebotlike.policy.canonical import prefer
from googlebotlike.policy.verdict import Evidence, PageState, Verdict
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.runtime.analyser import Analyser
from googlebotlike.store.records import Entry, Lane
from googlebotlike.urls import Target, digest

logger = logging.getLogger(__name__)

ERROR_DAYS = 2  # of errors, on a host that is otherwise well, before a page leaves the index
_HAS_OWN_CONTENT = (PageState.INDEXED, PageState.NOINDEX, PageState.FOLLOW_ONLY)


class RenderStage(Protocol):
    """It takes some pages away before their verdict, and brings them back to `Indexer.conclude`."""

    @property
    def is_working(self) -> bool: ...

    def covers(self, url: str) -> bool:
        """Whether rendering is on for the page's site."""

    def adopt(self, job: Job) -> bool:
        """Whether it takes over a job whose page was fetched earlier, and waits for it."""

    def needs_document(self, entry: Entry) -> bool:
        """Whether a 304 would not do."""

    async def take(self, visit: Visit, analysis: Analysis) -> bool:
        """Whether it has taken the visit over."""


class Indexer:
    def __init__(
        self,
        config: Config,
        frontier: Frontier,
        analyser: Analyser,
        resolver: Resolver,
        rates: HostRates,
        changes: ChangeDetector,
        brake: Brake,
        duplicates: Duplicates,
        recorder: Recorder,
        now: Callable[[], float],
        *,
        quotas: SiteQuotas,
        run_limit: RunLimit,
        discovery: Discovery | None = None,
        redirects: Redirects | None = None,
        render: RenderStage | None = None,
        page_version: Callable[[Response], object] | None = None,
    ) -> None:
        """Without `discovery` and `redirects`, links and redirects are left to the spider and to Scrapy."""
        self._config, self._frontier, self._analyser, self._resolver = config, frontier, analyser, resolver
        self._rates, self._changes, self._brake, self._duplicates = rates, changes, brake, duplicates
        self._recorder, self._now, self._discovery, self._redirects = recorder, now, discovery, redirects
        self._render, self._page_version = render, page_version
        self._quotas, self._run_limit = quotas, run_limit

    async def is_public(self, job: Job) -> bool:
        return await self._resolver.is_public(job.host)

    async def read(self, job: Job, request: Request, outcome: Response | BaseException) -> Visit:
        """The verdict on the answer alone."""
        if not isinstance(outcome, Response):
            return Visit(job, request, None, judge_error(outcome))
        page = job.entry.page
        verdict, result = await judge_response(self._analyser, request, outcome, page, self._now())
        visit = Visit(job, request, outcome, verdict, await self.is_public(job))
        if result:
            visit.analysis, visit.is_challenge = result.analysis, bool(result.challenge)
            if 200 <= result.status < 300 and (result.analysis or not page.is_indexed):
                page.content_type = result.media_type
        return visit

    async def index(self, visit: Visit) -> None:
        """Record the visit, unless its job goes on to another hop or to be rendered."""
        page, analysis = visit.page, visit.analysis
        if analysis and visit.is_link and not visit.is_challenge:
            page.shell = analysis.shell
            if self._render and self._render.covers(page.url):
                if await self._render.take(visit, analysis):
                    return
            elif (
                page.scripted
                and page.scripted.served_digest
                and (analysis.shell or analysis.digest == page.scripted.served_digest)
            ):
                page.rendering = "Rendering was off, so the page is kept as it was last rendered."
                self.leave_unrendered(visit)
                return
            else:
                page.scripted, page.rendering = None, ""
        await self.conclude(visit)

    def leave_unrendered(self, visit: Visit) -> None:
        if self._frontier.holds(visit.job):
            self._recorder.leave_unrendered(visit)

    async def leave_out(self, visit: Visit, reason: str) -> None:
        """Record a page that its site's rules do not admit. One that was indexed is gone."""
        if not self._frontier.holds(visit.job):
            return
        was_indexed = visit.page.is_indexed
        visit.verdict, visit.response, visit.analysis = Verdict(PageState.OUT_OF_SCOPE, reason), None, None
        visit.links, visit.new_links = [], []
        self._recorder.record(visit, Evidence.ABSENCE)
        self._frontier.move(visit.entry, Lane.OUT_OF_SCOPE)
        if was_indexed:
            await self._duplicates.wake_alternates(visit.entry)

    async def conclude(self, visit: Visit) -> None:
        page = visit.page
        if reason := self._why_follow_only(visit):
            visit.verdict = Verdict(PageState.FOLLOW_ONLY, reason)
        answer = visit.verdict
        was_indexed, hints = page.is_indexed, candidate_of(visit.entry)
        glimpse = await self._compare(visit)
        if visit.comparison.look_again:
            await self._changes.look_again(visit)
            return
        if self._redirects and visit.is_link:
            if (verdict := await self._redirects.resolve(visit)) is None:
                return
            visit.verdict = verdict
        evidence = Evidence.ABSENCE if self._has_failed_too_long(visit) else visit.verdict.evidence
        # Content that is still served, if under another URL, has not turned.
        turned = evidence is not Evidence.NONE and glimpse.look is not Look.AS_BEFORE
        suspect = turned if was_indexed else self._brake.suspects_a_block(visit)
        if (
            suspect
            and visit.verdict.state is not PageState.FOLLOW_ONLY
            and await self._brake.holds(visit, glimpse)
        ):
            if self._frontier.holds(visit.job):
                self._recorder.hold(visit)
            return
        if visit.verdict.state not in _HAS_OWN_CONTENT or visit.verdict.state is not answer.state:
            visit.analysis = None
        if visit.analysis and self._discovery and visit.is_link:
            await self._discovery.sift(visit, visit.analysis.links)
        if self._redirects and visit.is_link and visit.verdict.permanent and visit.verdict.target:
            visit.verdict = await self._redirects.move(visit, visit.verdict.target)
        other = await self._find_duplicate(visit) if evidence is Evidence.CONTENT else None
        if not self._frontier.holds(visit.job):
            return  # its lease was lost, so the page is another worker's now
        if page.is_indexed != was_indexed and evidence is Evidence.CONTENT:
            visit.job.send_back(None)  # it was found to be a duplicate meanwhile, so it is judged afresh
        elif page.recheck and visit.is_link and _was_revalidated(visit):
            visit.job.send_back(None)  # its content was asked for meanwhile
        elif self._run_limit.reached.is_set():
            visit.job.send_back(None)  # it is left for the next run
        elif evidence is Evidence.CONTENT and not other and (full := self._quotas.refusal(visit.entry)):
            await self.leave_out(visit, full)
        else:
            await self._record(visit, evidence, other, new_hints=candidate_of(visit.entry) != hints)

    def _why_follow_only(self, visit: Visit) -> str | None:
        if not (
            self._discovery and visit.is_link and visit.analysis and visit.verdict.state is PageState.INDEXED
        ):
            return None
        return self._discovery.scope.why_follow_only(visit.page.url, visit.analysis.kind)

    async def _record(
        self, visit: Visit, evidence: Evidence, other: Entry | None, *, new_hints: bool
    ) -> None:
        entry, page, was_indexed = visit.entry, visit.page, visit.page.is_indexed
        wins, why = prefer(candidate_of(other), candidate_of(entry)) if other else (True, "")
        if other and (wins or was_indexed) and self._duplicates.ask_again(visit, other):
            other = None  # one of the two would be removed, so both stay until the other has answered
        if other and not wins:
            canonical = Target(other.page.url, other.host, other.key)
            visit.verdict, evidence = (
                Verdict(PageState.DUPLICATE, _same_as(other, why), canonical),
                Evidence.ABSENCE,
            )
        elif other:
            self._recorder.demote(visit, other, _same_as(entry, why))
        if visit.analysis:
            page.cluster = (other and other.page.cluster) or visit.analysis.text_digest
        if evidence is Evidence.CONTENT:
            self._brake.note_ordinary(visit)
        self._recorder.record(visit, evidence)
        if was_indexed and (new_hints or (visit.events and visit.events[-1].url == page.url)):
            await self._duplicates.wake_alternates(entry)
        if other:
            await self._duplicates.note_alternate(*((entry, other) if wins else (other, entry)))
        if page.is_indexed and page.final_url:
            await self._duplicates.wake_lender(entry)

    async def _compare(self, visit: Visit) -> Glimpse:
        analysis, response = visit.analysis, visit.response
        if visit.verdict.state is not PageState.INDEXED:
            # A wall that answers for any URL is taken for the host's "not found" page.
            shown = analysis if visit.verdict.state is PageState.SOFT_404 else None
            return glimpse_of(Look.NO_PAGE, visit.page.url, shown)
        if analysis and response:
            if self._page_version:
                visit.version = digest(repr(self._page_version(visit.rendered or response)).encode())
            visit.comparison = await self._changes.compare(visit, analysis)
            if visit.comparison.replaced:
                return glimpse_of(Look.OTHER_TEXT, f"{visit.page.url} {response.url}", analysis)
        elif not visit.page.is_indexed:
            # A 304 for a page that has become a duplicate since it was asked for.
            visit.verdict, visit.comparison = Verdict(visit.page.state, visit.page.reason), Comparison()
        return Glimpse(Look.AS_BEFORE)

    async def _find_duplicate(self, visit: Visit) -> Entry | None:
        page, analysis, response = visit.page, visit.analysis, visit.response
        if not (analysis and response):
            return None
        page.declared_canonical = analysis.canonical or ""
        page.through_redirect = visit.is_link and response.url != page.url
        visit.is_borrowed = bool(page.final_url or page.through_redirect)
        page.final_url = response.url if page.through_redirect else ""
        is_news = visit.comparison.change or page.recheck or visit.is_borrowed
        return await self._duplicates.find(visit, analysis) if is_news else None

    def _has_failed_too_long(self, visit: Visit) -> bool:
        page, host, now = visit.page, visit.entry.host, self._now()
        if visit.verdict.state is not PageState.SERVER_ERROR or not (page.is_indexed and page.failing_since):
            return False
        # During an outage no other page answers either, and that removes nothing.
        others_answer = self._frontier.queue(host).state.last_good > page.fetches[-1].at
        if now - page.failing_since < ERROR_DAYS * self._config.day or not others_answer:
            return False
        if lasting := self._rates[host].pace.streak < 2:
            visit.verdict = Verdict(
                PageState.SERVER_ERROR, f"{visit.verdict.reason}, for over {ERROR_DAYS} days"
            )
        return lasting


def _was_revalidated(visit: Visit) -> bool:
    sent = visit.request.headers
    return visit.status == 304 and (b"If-None-Match" in sent or b"If-Modified-Since" in sent)


def _same_as(canonical: Entry, why: str) -> str:
    return f"same content as {canonical.page.url}, which is canonical: {why}"
