"""The ready spider, which is also the base class for your own."""

from collections.abc import AsyncIterator, Iterable
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from googlebotlike.crawl.session import Session
from googlebotlike.site.defaults import apply_defaults
from googlebotlike.site.plan import Plan, Several, make_plan


class SiteSpider(Spider):
    """Crawls its seeds' hosts, and emits each page that is new, changed or gone."""

    name = "site"
    url: Several = None
    seeds: str | None = None
    sitemap: Several = None
    domains: Several = None
    allow: Several = None
    deny: Several = None
    plan: Plan

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        urls = spider.url or spider.start_urls
        spider.plan = make_plan(urls, spider.seeds, spider.sitemap, spider.domains, spider.allow, spider.deny)
        # What a subclass makes of a page is not stored, so after a crash it needs the page again.
        spider.plan.replays_by_fetching = cls.parse_page is not SiteSpider.parse_page
        extended = spider.plan.replays_by_fetching or cls.start is not SiteSpider.start
        apply_defaults(spider, crawler.settings, makes_requests=extended)
        return spider

    async def start(self) -> AsyncIterator[Any]:
        # The scheduler plants the seeds itself: they are records in the store, not requests.
        return
        yield

    def parse_page(self, response: Response, item: dict[str, Any]) -> Iterable[Any]:
        """Called for each new or changed page. Override it to yield other items, or requests."""
        yield item

    async def on_response(self, response: Response) -> list[Any]:
        assert response.request
        output: list[Any] = []
        for item in await self._settle(response.request, response):
            output += [item] if item["event"] == "gone" else self.parse_page(response, item)
        return output

    async def on_failure(self, failure: Failure) -> list[Any]:
        assert failure.value
        return await self._settle(failure.request, failure.value)  # type: ignore[attr-defined]

    async def _settle(self, request: Request, outcome: Response | BaseException) -> list[dict[str, Any]]:
        session = Session.of(self.crawler)
        scheduler = session.scheduler
        assert scheduler is not None and scheduler.site
        job = scheduler.job_of(request)
        if job is None or (session.stopping and not isinstance(outcome, Response)):
            return []
        return await scheduler.site.settle(job, request, outcome)
