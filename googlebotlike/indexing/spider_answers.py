"""What becomes of the answers to a spider's own requests.

Those that are kept fresh go through the indexer, like any page. Of the others only the outcome is noted.
"""

import logging
from collections.abc import Callable
from typing import Any

import msgspec
from itemadapter import ItemAdapter
from scrapy import Request
from scrapy.http import Response

from googlebotlike.config import Config
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job
from googlebotlike.frontier.outbox import Outbox
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.http.meta import SOFT_404, SOFT_404_EVIDENCE, TRUNCATED
from googlebotlike.http.responses import body_digest, body_size
from googlebotlike.indexing.answers import judge_error
from googlebotlike.indexing.indexer import Indexer
from googlebotlike.indexing.link_graph import passed_on
from googlebotlike.indexing.recorder import Recorder
from googlebotlike.indexing.revisits import note_fetch, plan_retry, plan_revisit
from googlebotlike.indexing.visit import Visit
from googlebotlike.page.model import Link
from googlebotlike.policy.verdict import PERMANENT, PageState, Verdict, state_of_status
from googlebotlike.store.records import RECURRING, Lane
from googlebotlike.urls import Target, digest, redact

logger = logging.getLogger(__name__)

TIME_FIELDS = ("fetched_at", "scraped_at", "crawled_at")
NO_ITEMS = 1


class SpiderAnswers:
    def __init__(
        self,
        config: Config,
        frontier: Frontier,
        writes: WriteBuffer,
        outbox: Outbox,
        indexer: Indexer,
        recorder: Recorder,
        now: Callable[[], float],
        *,
        resumable: bool,
        indexes: bool,
    ) -> None:
        """`indexes` is off beside a crawl of links, whose index holds only the pages that it delivers."""
        self._config, self._frontier, self._outbox, self._indexer = config, frontier, outbox, indexer
        self._writes = writes
        self._recorder, self._now, self._resumable, self._indexes = recorder, now, resumable, indexes

    def is_indexed(self, job: Job) -> bool:
        page = job.entry.page
        return self._indexes and job.in_store and page.source == RECURRING and not page.repeats_start

    def first_weight(self, parent: Job, visit: Visit | None) -> float:
        """For a new URL. A page's first visit credits all its links afterwards, and a later one does not."""
        if not (visit and visit.analysis and self.is_indexed(parent)):
            return parent.entry.weight
        share = 1 / max(len(visit.analysis.links), 1)
        return passed_on(parent.entry) * share if visit.page.links_digest else 0.0

    async def answered(self, job: Job, request: Request, outcome: Response | BaseException) -> Visit:
        if not self.is_indexed(job):
            response = outcome if isinstance(outcome, Response) else None
            verdict = _outcome_of(request, outcome) if isinstance(outcome, Response) else judge_error(outcome)
            return Visit(job, request, response, verdict)
        visit = await self._indexer.read(job, request, outcome)
        if self._config.changes == "items" and visit.verdict.state is PageState.INDEXED:
            visit.version = NO_ITEMS  # its items are added to this, and then it is judged
            self._outbox.mark(job, job.entry.name)
        else:
            await self.conclude(visit)
        return visit

    async def conclude(self, visit: Visit) -> None:
        if visit.version == NO_ITEMS:
            # What the spider takes from a listing is its links.
            visit.version += sum({link.key for link in visit.links}) % 2**62
        if self._frontier.holds(visit.job):
            # The mark has the page fetched again, should its callback not run to its end.
            self._outbox.mark(visit.job, visit.entry.name)
            await self._indexer.conclude(visit)

    def note_link(self, visit: Visit, link: Link, *, is_new: bool) -> None:
        visit.links.append(link)
        if is_new:
            visit.new_links.append(link)

    def note_one_off(self, visit: Visit) -> None:
        """Only this page leads to that request, such as a login, so nothing else would show what changes there."""
        visit.due_by = self._now() + self._config.tiers[0]

    def note_item(self, visit: Visit, item: Any) -> None:
        if self._config.changes == "items" and visit.version:
            fields = {
                name: value for name, value in ItemAdapter(item).asdict().items() if name not in TIME_FIELDS
            }
            plain = msgspec.to_builtins(fields, enc_hook=str, str_keys=True, order="deterministic")
            visit.version = (visit.version + digest(msgspec.json.encode(plain))) % 2**63 or 1

    def record_links(self, visit: Visit) -> None:
        """A link that the page shows keeps the weight that it has there."""
        shown = {link.url: link.weight for link in visit.analysis.links} if visit.analysis else {}
        links = {link.key: link for link in visit.links if link.key != visit.entry.key}.values()
        weights = [shown.get(link.url.partition("#")[0], 1 / max(len(shown), 1)) for link in links]
        total = sum(weights) or 1.0
        visit.links = [
            Link(it.url, it.host, it.key, weight / total) for it, weight in zip(links, weights, strict=True)
        ]
        self._recorder.record_links(visit)
        entry, due = visit.entry, visit.due_by
        if entry.lane is Lane.REFRESH and due <= entry.rank:
            self._frontier.update(entry, due=due, why_due="it leads to requests that are not kept fresh")
            self._frontier.move(entry, Lane.REFRESH, due)

    def record_outcome(self, visit: Visit) -> None:
        """For a request that is not indexed, once its callback has run."""
        job, entry, page, response, now = visit.job, visit.entry, visit.page, visit.response, self._now()
        if page.digest:
            # Release 0.1.0 kept a document for a site subclass's own requests, which nothing renews.
            page.digest = 0
            self._writes.write(self._frontier.spaces.documents, entry.name, None)
        page.state, page.reason = visit.verdict.state, visit.verdict.reason
        logger.debug("%s: %s (%s)", page.url, page.state, page.reason)
        if response or page.state is PageState.SERVER_ERROR:
            note_fetch(page, response, page.state if response else page.reason, now)
        if response:
            page.size, page.truncated = body_size(response), TRUNCATED in response.flags
        lane, due = Lane.NONE, 0.0
        if page.source == RECURRING and page.state is PageState.SERVER_ERROR:
            lane, due = Lane.REFRESH, plan_retry(page, self._config, now)
        elif page.source == RECURRING:
            before, page.version, page.failing_since = (
                page.version,
                body_digest(response) if response else 0,
                None,
            )
            changed = before != page.version if before and page.version else None
            missing = page.state not in (PageState.FETCHED, PageState.REDIRECT)
            queue = self._frontier.queue(entry.host)
            lane, due = (
                Lane.REFRESH,
                plan_revisit(entry, queue, self._config, now, changed=changed, missing=missing),
            )
        if not self._resumable:
            page.request = ""
        if self._frontier.record(job, lane, due) and self._resumable:
            self._outbox.mark(job, entry.name)


def replaced_by(request: Request, link: Link | None) -> Verdict:
    """`link` is the new request's, if that is kept fresh."""
    if reasons := request.meta.get("redirect_reasons"):
        target = Target(redact(link.url), link.host, link.key) if link else None
        return Verdict(PageState.REDIRECT, f"redirects ({reasons[-1]})", target, reasons[-1] in PERMANENT)
    return Verdict(PageState.REDIRECT, "replaced by another request")


def _outcome_of(request: Request, response: Response) -> Verdict:
    if SOFT_404 in response.flags:
        return Verdict(PageState.SOFT_404, request.meta[SOFT_404_EVIDENCE])
    state = PageState.FETCHED if 200 <= response.status < 300 else state_of_status(response.status)
    return Verdict(state, f"HTTP {response.status}")
