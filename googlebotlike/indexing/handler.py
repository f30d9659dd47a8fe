"""The frontier's one JobHandler: takes each job from its request to its delivery, whoever asked for the page."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

from scrapy import Request
from scrapy.http import Response

from googlebotlike.errors import UserError
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job, JobState
from googlebotlike.frontier.outbox import Outbox
from googlebotlike.frontier.requeue import Requeuer
from googlebotlike.http.meta import DISTRUSTS, RESULT
from googlebotlike.http.requests import origin_and_host
from googlebotlike.indexing.indexer import RenderStage
from googlebotlike.indexing.link_requests import LinkRequests
from googlebotlike.indexing.publisher import Publisher
from googlebotlike.indexing.recorder import Recorder
from googlebotlike.indexing.spider_answers import SpiderAnswers, replaced_by
from googlebotlike.indexing.spider_requests import SpiderRequests
from googlebotlike.indexing.visit import Visit
from googlebotlike.policy.validators import Trust
from googlebotlike.policy.verdict import Evidence, PageState, Verdict
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.store.records import ONE_OFF

logger = logging.getLogger(__name__)

_UNHANDLED = Verdict(PageState.ERROR, "its answer could not be handled; the log says why")
_DROPPED = Verdict(PageState.IGNORED, "a downloader middleware dropped its response")


class PageHandler:
    def __init__(
        self,
        frontier: Frontier,
        outbox: Outbox,
        publisher: Publisher,
        recorder: Recorder,
        requeuer: Requeuer,
        requests: SpiderRequests,
        answers: SpiderAnswers,
        links: LinkRequests | None,
        render: RenderStage | None,
        lifecycle: Lifecycle,
        *,
        resumable: bool,
        incremental: bool,
    ) -> None:
        self._frontier, self._outbox, self._publisher, self._recorder = frontier, outbox, publisher, recorder
        self._requeuer, self._requests, self._answers, self._links = requeuer, requests, answers, links
        self._render, self._lifecycle = render, lifecycle
        self._resumable, self._incremental = resumable, incremental
        self._visits: dict[Job, Visit] = {}
        # A job is not complete while it has children that exist only in memory: a restart must redo it.
        self._parents: dict[Job, Job] = {}
        self._children: Counter[Job] = Counter()
        self._concluding = 0

    @property
    def is_working(self) -> bool:
        return bool(
            self._concluding
            or any(
                part and part.is_working
                for part in (self._requeuer, self._render, self._links, self._requests)
            )
        )

    def _links_of(self, job: Job) -> LinkRequests | None:
        return self._links if job.entry.page.request is None else None

    def request_for(self, job: Job) -> Request | None:
        request = (self._links_of(job) or self._requests).request_for(job)
        if request and self._frontier.queue(job.entry.host).state.validators is Trust.BROKEN:
            request.meta[DISTRUSTS] = True  # or the cache would send validators of its own
        return request

    def enqueue(self, request: Request, parent: Job | None) -> bool:
        """A request from the spider, or one that a downloader middleware gives in place of its parent's."""
        if parent and parent.state is JobState.DOWNLOADING and self._continues(parent, request):
            request.meta.pop("skip_dupefilter_once", None)
            parent.send_back(request)
            self._requests.release(parent, for_good=False)
            return True
        source = self._visits.get(parent) if parent else None
        weight = self._answers.first_weight(parent, source) if parent else 1.0
        accepted, link, in_memory = self._requests.enqueue(
            request, parent, weight, source.response if source else None
        )
        if parent and parent.request and parent.state is JobState.DOWNLOADING:
            self._visits[parent] = Visit(parent, parent.request, None, replaced_by(request, link))
        if parent and (visit := self._visits.get(parent)) and not visit.is_link:
            if link:
                self._answers.note_link(visit, link, is_new=accepted and visit.is_first)
            elif accepted:
                self._answers.note_one_off(visit)
        if parent and in_memory and self._resumable:
            self._parents[in_memory] = parent
            self._children[parent] += 1
        return accepted

    def _continues(self, job: Job, request: Request) -> bool:
        """Whether the job is being handed back: to wait, to retry, or with a cookie."""
        assert job.request
        if request is job.request or self._links_of(job):
            return True
        if self._answers.is_indexed(job) and self._requests.stays_with(job, request):
            job.reroute(origin_and_host(request)[1])
            return True
        if request.url in request.meta.get("redirect_urls", ()):
            request.meta["skip_dupefilter_once"] = True
        unfiltered = request.meta.get("skip_dupefilter_once") or request.dont_filter
        return bool(unfiltered) and request.url == job.request.url

    async def answered(self, job: Job, request: Request, outcome: Response | BaseException) -> None:
        """The job's request has left the downloader, and is about to reach its callback or errback."""
        job.become(JobState.PROCESSING)
        if self._lifecycle.stopping and not isinstance(outcome, Response):
            return  # it may have been cut short by us
        try:
            await self.publish(await (self._links_of(job) or self._answers).answered(job, request, outcome))
        except UserError as error:
            self._lifecycle.fail(error)
        except Exception:
            logger.exception("The answer from %s could not be handled", job.entry.page.url)
            self._visits[job] = Visit(job, request, None, _UNHANDLED)
            self._outbox.fail(job, _UNHANDLED.reason)  # an event may have been recorded already

    async def publish(self, visit: Visit) -> None:
        if visit.job.state is JobState.PROCESSING:
            self._visits[visit.job] = visit
            if visit.is_link or self._answers.is_indexed(visit.job):
                visit.request.meta[RESULT] = await self._publisher.publish(visit)

    def note_item(self, job: Job, item: Any) -> None:
        if (visit := self._visits.get(job)) and not visit.is_link:
            self._answers.note_item(visit, item)

    def finish(self, job: Job) -> None:
        self._requests.release(job, for_good=True)
        if self._lifecycle.aborted or (job not in self._visits and self._lifecycle.stopping):
            self._visits.pop(job, None)
            return self._outbox.finish(job, taken=False)  # its callback or its media may be missing
        assert job.request
        job.request.meta.pop(RESULT, None)
        visit = self._visits.setdefault(job, Visit(job, job.request, None, _DROPPED))
        if self._answers.is_indexed(job) and self._frontier.holds(job):
            self._concluding += 1
            self._lifecycle.spawn(self._conclude_late(visit))
        else:
            self._complete(job)
        return None

    async def _conclude_late(self, visit: Visit) -> None:
        """For a request that Scrapy redirected, or a page that is judged by its items."""
        await self._answers.conclude(visit)
        await self._publisher.publish(visit)
        self._complete(visit.job)
        self._concluding -= 1

    def _complete(self, job: Job) -> None:
        if (
            self._children[job]
            or job.state is not JobState.DONE
            or not (visit := self._visits.pop(job, None))
        ):
            return
        if self._answers.is_indexed(job):
            self._answers.record_links(visit)
        elif job.in_store and not visit.is_link:
            self._answers.record_outcome(visit)
        elif self._frontier.holds(job) and not self._lifecycle.stopping:
            visit.verdict = visit.verdict if visit.verdict.evidence is Evidence.NONE else _UNHANDLED
            self._recorder.record(visit, Evidence.NONE)
        if visit.is_link and visit.events and not self._lifecycle.stopping:
            self._outbox.fail(job, "its callback did not run to the end")
        then_remove = self._incremental and job.entry.page.source == ONE_OFF
        self._outbox.finish(job, taken=not (visit.is_link and visit.events), then_remove=then_remove)
        self._requests.note_complete(job)
        if parent := self._parents.pop(job, None):
            self._children[parent] -= 1
            if not self._children[parent]:
                del self._children[parent]
                self._complete(parent)

    async def replay(self, names: Sequence[str]) -> None:
        await self._publisher.replay(names)

    async def hear_from_peers(self) -> None:
        if self._links:
            await self._links.learn_seed_redirects()
