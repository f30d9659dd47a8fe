"""The ready spider, which is also the base class for your own."""

from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from googlebotlike.config import SEED_KEYS, read_config
from googlebotlike.http.meta import RESULT
from googlebotlike.indexing.scope import Several, SitePlan, make_plan
from googlebotlike.policy.verdict import Event
from googlebotlike.store.items import item_of

from .defaults import apply_defaults


class SiteSpider(Spider):
    """Crawls its seeds' hosts, and emits each page that is new, changed or gone."""

    name = "site"
    url: Several = None
    seeds: str | None = None
    sitemap: Several = None
    domains: Several = None
    allow: Several = None
    deny: Several = None
    plan: SitePlan
    _markdown: bool

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        urls = spider.url or spider.start_urls
        rules = {key: value for key in SEED_KEYS if (value := kwargs.get(key))}
        sites_file = str(crawler.settings["GOOGLEBOTLIKE_SITES"] or "")
        spider.plan = make_plan(
            urls, spider.seeds, spider.sitemap, spider.domains, spider.allow, spider.deny, rules, sites_file
        )
        spider.plan.is_extended = cls.parse_page is not SiteSpider.parse_page
        apply_defaults(crawler.settings, with_credentials=bool(spider.plan.credentials or sites_file))
        spider._markdown = read_config(crawler.settings).markdown
        return spider

    async def start(self) -> AsyncIterator[Any]:
        # The scheduler injects the seeds itself: they are records in the store, not requests.
        return
        yield

    def parse_page(self, response: Response, item: dict[str, Any]) -> Iterable[Any]:
        """Called for each new or changed page. Override it to yield other items, or requests."""
        yield item

    def request_for_link(self, url: str, **options: Any) -> Request:
        return Request(url, self.on_response, errback=self.on_failure, dont_filter=True, **options)

    def on_response(self, response: Response) -> Iterator[Any]:
        assert response.request
        return self._deliver(response.request, response)

    def on_failure(self, failure: Failure) -> Iterator[Any]:
        return self._deliver(failure.request, None)  # type: ignore[attr-defined]

    def _deliver(self, request: Request, response: Response | None) -> Iterator[Any]:
        """An event that is still in the list afterwards counts as not delivered."""
        events = request.meta[RESULT].events if RESULT in request.meta else []
        while events and (response or events[0].event == Event.GONE):
            item = item_of(events[0], markdown=self._markdown)
            yield from self.parse_page(response, item) if response and item["event"] != Event.GONE else [item]
            del events[0]
