"""How a project's own requests ended, and when each is due again."""

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response

from googlebotlike.crawl.delivery import Delivery
from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.queues import Job
from googlebotlike.crawl.requests import ONE_OFF, RECURRING
from googlebotlike.crawl.revisits import note_fetch, plan_retry, plan_revisit, state_of
from googlebotlike.crawl.run import Run
from googlebotlike.crawl.session import Session
from googlebotlike.exceptions import BlockedByRobots, GivenUp
from googlebotlike.http.meta import NOT_MODIFIED, SOFT_404, SOFT_404_EVIDENCE, TRUNCATED
from googlebotlike.http.responses import describe
from googlebotlike.page.change import material_change
from googlebotlike.page.model import PageTooComplex
from googlebotlike.store.records import Document, Lane, pack, unpack
from googlebotlike.urls import digest
from googlebotlike.wording import iso_time


class Outcomes:
    def __init__(self, session: Session, run: Run, frontier: Frontier, delivery: Delivery) -> None:
        self._session, self._run, self._frontier, self._delivery = session, run, frontier, delivery
        self._config = session.config

    def note_replaced(self, job: Job, by: Request) -> None:
        page = job.entry.page
        page.state, page.reason = "redirect", "replaced by another request"
        if by.meta.get("redirect_reasons"):
            page.reason = f"redirects ({by.meta['redirect_reasons'][-1]})"

    def note_failure(self, job: Job, error: Exception) -> None:
        page = job.entry.page
        page.reason = describe(error)
        if isinstance(error, IgnoreRequest):
            states = {BlockedByRobots: "blocked_by_robots", GivenUp: "given_up"}
            page.state = states.get(type(error), "ignored")
        else:
            page.state = "server_error"
            note_fetch(page, None, page.reason, self._session.now())

    async def note_response(self, job: Job, response: Response) -> None:
        assert job.request
        page = job.entry.page
        page.state = "fetched" if 200 <= response.status < 300 else state_of(response.status)
        page.reason, page.truncated = f"HTTP {response.status}", TRUNCATED in response.flags
        page.size = len(response.body)
        if SOFT_404 in response.flags:
            page.state, page.reason = "soft_404", job.request.meta[SOFT_404_EVIDENCE]
        note_fetch(page, response, page.state, self._session.now())
        if page.source == RECURRING and job.in_store and page.state == "fetched":
            job.changed = await self._has_changed(job, response)

    async def _has_changed(self, job: Job, response: Response) -> bool | None:
        assert job.request
        page, name, space = job.entry.page, job.entry.name, self._frontier.spaces.documents
        before, page.digest = page.digest, digest(response.body)
        if before == page.digest or (before and NOT_MODIFIED in response.flags):
            return False
        private = b"Cookie" in job.request.headers or b"Authorization" in job.request.headers
        if isinstance(response, HtmlResponse) and not private:
            try:
                new = await self._session.analyse(response)
            except PageTooComplex:
                return True if before else None
            page.directives, page.googlebot_directives = new.directives.words, new.googlebot_directives.words
            found = await self._session.store.get(space, [name]) if before else None
            if found and not material_change(
                (old := unpack(found[name])).title, old.text, new.title, new.text
            ):
                return False
            at = iso_time(self._session.now())
            event = "changed" if before else "new"
            document = Document(
                page.url, event, response.status, new.title, new.text, page.truncated, at, "", page.url
            )
            self._frontier.batch.records[space, name] = pack(document)
        return True if before else None

    def finish(self, job: Job | None) -> None:
        """Scrapy is done with the job. Its parents may have been waiting only for that."""
        while job and not job.holds:
            if job.in_store:
                self._record(job)
            job = job.parent
            if job:
                job.holds -= 1
                job = job if job.recorded else None

    def _record(self, job: Job) -> None:
        entry, page, config, now = job.entry, job.entry.page, self._config, self._session.now()
        lane, due = Lane.NONE, 0.0
        if page.state == "queued":
            page.state, page.reason = "ignored", "a downloader middleware dropped its response"
        if page.source == RECURRING and page.state == "server_error":
            lane, due = Lane.REFRESH, plan_retry(page, config, now)
        elif page.source == RECURRING and page.state != "error":
            page.failing_since = None
            queue, missing = self._frontier.queue(entry.host), page.state not in ("fetched", "redirect")
            due = plan_revisit(
                entry, queue, config, now, changed=job.changed, missing=missing, hub=not page.referrer
            )
            lane = Lane.REFRESH
            if missing and page.digest:
                page.digest, self._frontier.batch.records[self._frontier.spaces.documents, entry.name] = (
                    0,
                    None,
                )
        if not self._run.resumable:
            page.request = ""
        if self._frontier.record(job, lane, due) and self._run.resumable:
            self._delivery.expect(entry.name)
            self._delivery.handed_over(entry.name, then_remove=config.incremental and page.source == ONE_OFF)
