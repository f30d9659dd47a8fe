"""The site spider's side of the scheduler: requests out, and answers handed to a Visit."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from scrapy import Request
from scrapy.http import Response

from googlebotlike.crawl.delivery import Delivery
from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.queues import Job
from googlebotlike.crawl.requeue import requeue
from googlebotlike.crawl.revisits import plan_retry
from googlebotlike.crawl.run import Run
from googlebotlike.crawl.session import Session
from googlebotlike.errors import UserError
from googlebotlike.http.meta import FROM_PUBLIC, MAX_BYTES, VISIT_META
from googlebotlike.inputs import sitemaps
from googlebotlike.policy import parameters, traps
from googlebotlike.site.blocks import BlockWatch
from googlebotlike.site.discovery import Discovery
from googlebotlike.site.duplicates import Duplicates
from googlebotlike.site.index import Index
from googlebotlike.site.plan import Plan
from googlebotlike.site.seeds import Seeds
from googlebotlike.site.sitemaps import Sitemaps
from googlebotlike.site.upkeep import Upkeep
from googlebotlike.site.visit import Visit
from googlebotlike.store.records import Entry, Lane, Page
from googlebotlike.urls import locate, origin_of
from googlebotlike.wording import counted

if TYPE_CHECKING:
    from googlebotlike.render.wave import Wave


class SiteCrawl:
    def __init__(
        self, session: Session, run: Run, plan: Plan, frontier: Frontier, delivery: Delivery
    ) -> None:
        self.session, self.plan, self.frontier, self._delivery = session, plan, frontier, delivery
        self.follows_links = session.config.crawler_class != "fetcher"
        self.discovery = Discovery(session, run, plan.scope, frontier)
        self.index = Index(session, frontier, delivery)
        self.duplicates = Duplicates(session, frontier, self.index, self.discovery)
        self.sitemaps = Sitemaps(session, plan.scope, frontier, self.discovery)
        self.blocks = BlockWatch(session, frontier)
        self._upkeep = Upkeep(session, frontier, self.discovery)
        self.seeds = Seeds(session, plan, frontier, self.discovery, follows_links=self.follows_links)
        self._reprieves: set[str] = set()
        self.remarks: list[str] = []  # for the closing summary
        self.spider: Any = session.crawler.spider
        self._shells: Counter[str] = Counter()  # by host
        self._wave: Wave | None = None

    @property
    def is_working(self) -> bool:
        return bool(self._reprieves or (self._wave and self._wave.backlog))

    async def open(self, alone: bool) -> None:
        session, frontier = self.session, self.frontier
        if session.config.render != "off":
            await self._start_rendering()
        if alone and not await session.store.run(lambda store: any(store.scan(frontier.spaces.content))):
            self.duplicates.all_registered = set()
        await self.seeds.sow(whole_pass=alone and not session.config.incremental)
        for sitemap in self.plan.sitemaps:
            await self.sitemaps.read_now(sitemap)
        await frontier.sync()
        self._upkeep_task = session.spawn(self._upkeep.keep_up())

    async def _start_rendering(self) -> None:
        try:
            from googlebotlike.render.wave import Wave

            self._wave = Wave(self)
            await self._wave.open()
        except UserError as error:
            # Raised from here, it would leave Scrapy half open, with tracebacks to say so.
            self.session.fail(error)

    async def hear_from_others(self) -> None:
        self.duplicates.all_registered = None
        await self.seeds.learn_redirects()

    async def close(self) -> None:
        if self._shells:
            hosts = ", ".join(host for host, _ in self._shells.most_common(5))
            more = f" and {counted(len(self._shells) - 5, 'more host')}" if len(self._shells) > 5 else ""
            self.remarks.append(
                f"Found {counted(self._shells.total(), 'page')} with next to no content until scripts run, "
                f"on {hosts}{more}. -s GOOGLEBOTLIKE_RENDER=auto renders such pages."
            )
        self._upkeep_task.cancel()
        await self._upkeep.finish()

    def request_for(self, job: Job) -> Request | None:
        page, chain = job.entry.page, job.chain
        if not chain and (self._awaits_rendering(job) or self._refuse(job)):
            return None
        url = chain.target.url if chain else page.url
        meta: dict[str, Any] = dict.fromkeys(VISIT_META, True)
        meta |= {"depth": page.depth, FROM_PUBLIC: chain.from_public if chain else page.from_public}
        if page.is_sitemap:
            meta[MAX_BYTES] = sitemaps.MAX_BYTES
        if not self.follows_links and not chain:
            meta["is_start_request"] = True
        headers: dict[bytes, bytes] = {}
        # A 304 is of use only while we hold what it refers to.
        revalidates = (
            page.state == "indexed" and url == page.url and not (page.through_redirect or self.seeds.rereads)
        )
        if revalidates and not (self._wave and self._wave.needs_document(job.entry)):
            for name, value in ((b"If-None-Match", page.etag), (b"If-Modified-Since", page.last_modified)):
                if value:
                    headers[name] = value.encode("latin-1")
        if self.plan.logins and (login := self.plan.logins.get(origin_of(url))):
            headers[b"Authorization"] = login
        spider = self.spider
        request = Request(
            url, spider.on_response, errback=spider.on_failure, headers=headers, meta=meta, dont_filter=True
        )
        if chain:
            chain.cookies.add_cookie_header(request)
        return request

    def _awaits_rendering(self, job: Job) -> bool:
        """A page that has been fetched already goes to the second wave, if this run has one for it."""
        entry, scripted = job.entry, job.entry.page.scripted
        if not (scripted and scripted.waiting):
            return False
        if entry.lane is Lane.TAKEN and self._wave and not self.discovery.refusal(entry.page):
            self._wave.backlog.adopt(job)
            return True
        if entry.lane is Lane.TAKEN:
            self.reprieve(entry.host, Lane.RENDER)  # the pages that wait behind it
        self.drop_held(entry)
        return False

    def drop_held(self, entry: Entry) -> None:
        assert entry.page.scripted
        entry.page.scripted.waiting, entry.page.scripted.postponed = False, 0
        self.index.write(self.frontier.spaces.held, entry.name, None)

    def _refuse(self, job: Job) -> bool:
        """Record a URL that is not to be fetched after all."""
        entry, page = job.entry, job.entry.page
        refusal = self.discovery.refusal(page)
        if not self.follows_links and entry.key not in self.seeds.keys and page.source != "submitted":
            refusal = "a fetcher was not given it"
        if refusal:
            if page.history is None:
                page.state, page.reason = "out_of_scope", refusal
            return self._set_aside(job, Lane.OUT_OF_SCOPE)
        state = self.frontier.queue(entry.host).state
        if page.fetches or not state or page.source != "link" or page.in_sitemap:
            return False
        if reason := traps.refusal(state.traps, page.url, page.depth):
            page.state, page.reason = "trap", reason
            return self._set_aside(job, Lane.GUESSED)
        if redundant := parameters.redundant(state.parameters, page.url):
            page.state, page.reason, page.target = "duplicate", redundant.reason, redundant.url
            plain = Page(
                redundant.url, referrer=page.referrer, depth=page.depth, from_public=page.from_public
            )
            self.discovery.offer(locate(redundant.url), plain, entry.weight)
            return self._set_aside(job, Lane.GUESSED)
        return False

    def _set_aside(self, job: Job, lane: Lane) -> bool:
        self.session.count(f"refused/{job.entry.page.state}")
        self.frontier.record(job, lane)
        return True

    def reprieve(self, host: str, lane: Lane = Lane.GUESSED) -> None:
        """Put a lane up for fetching again, as when a guess about this host proved wrong."""

        async def bring_back() -> None:
            await self.frontier.sync()
            await self.session.store.run(lambda store: requeue(store, self.frontier.crawler, [host], lane))
            self.frontier.poke(host)
            self._reprieves.discard(host)

        self._reprieves.add(host)
        self.session.spawn(bring_back())

    async def settle(
        self, job: Job, request: Request, outcome: Response | BaseException
    ) -> list[dict[str, Any]]:
        """The events that follow from an answer, or from the lack of one."""
        assert self.session.scheduler
        try:
            await self.session.scheduler.crew.confirm_leases()
        except UserError as error:
            self.session.fail(error)
            return []
        if self.frontier.job_for((job.entry.host, job.entry.key)) is not job:
            job.recorded = True  # its lease was lost, so the page is another worker's now
            return []
        response = outcome if isinstance(outcome, Response) else None
        visit = (
            self._wave.visit(job, request, response) if self._wave else Visit(self, job, request, response)
        )
        self.discovery.mark_fetched(job.entry.key)
        try:
            await (visit.answered(outcome) if isinstance(outcome, Response) else visit.failed(outcome))
        except UserError as error:
            self.session.fail(error)
        if (
            self.follows_links
            and job.recorded
            and job.entry.page.state not in ("redirect", "server_error", "private_address")
        ):
            self.sitemaps.look_for(job.entry.page)
        if job.entry.page.shell and job.recorded and not self._wave:
            self._shells[job.entry.host] += 1
        return visit.items

    def finish(self, job: Job) -> None:
        for name in job.emitted:
            self._delivery.handed_over(name)
        if not job.recorded and not self.session.stopping:
            page = job.entry.page
            page.reason = "its answer could not be handled; the log says why"
            page.state = "indexed" if page.state == "indexed" else "error"
            self.frontier.record(job, Lane.REFRESH, plan_retry(page, self.session.config, self.session.now()))

    async def replay(self, entries: Sequence[Entry]) -> None:
        """Emit the last event of each page again."""
        for entry in entries:
            document = await self.index.document(entry.name)
            if document and document.event != "gone" and self.plan.replays_by_fetching:
                if not self.frontier.job_for((entry.host, entry.key)):
                    entry.page.state = "queued"
                    self.frontier.put(entry, Lane.DISCOVERY, -entry.priority)
            elif document:
                self._delivery.expect(entry.name)
                await self.session.crawler.engine.scraper.start_itemproc_async(
                    msgspec.structs.asdict(document), response=None
                )
            self._delivery.handed_over(entry.name)
