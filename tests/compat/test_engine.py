"""Each private part of Scrapy's engine that we rely on, against the installed Scrapy."""

from types import SimpleNamespace

import pytest
from web import flat_site

from googlebotlike.compat.engine import report_finished_requests
from googlebotlike.errors import UserError


def test_the_engine_does_what_we_rely_on(serve, work):
    site = serve(flat_site(0))
    work.project(
        """
        import asyncio
        from googlebotlike.compat import engine
        from scrapy.core.scheduler import Scheduler
        EVENTS = []

        class Hooked(Scheduler):
            def open(self, spider):
                engine.report_finished_requests(self.crawler, lambda request: EVENTS.append("finished"))
                return super().open(spider)

            def next_request(self):
                EVENTS.append("asked")
                return super().next_request()

        class Watching:
            def process_request(self, request):
                EVENTS.append(("downloading", engine.is_downloading(Shop.running, request)))

        class Slow:
            async def process_item(self, item):
                await asyncio.sleep(0.1)
                EVENTS.append(item["how"])
                return item

        class Shop(scrapy.Spider):
            name = "shop"

            async def start(self):
                Shop.running = self.crawler
                yield scrapy.Request(self.url)

            async def parse(self, response):
                crawler = self.crawler
                EVENTS.append(("downloading", engine.is_downloading(crawler, response.request)))
                await engine.process_item(crawler, {"how": "sent"}, response)
                again = response.request.replace(callback=lambda response: [{"how": "scraped"}])
                await engine.scrape(crawler, response.replace(request=again), again)
                asked = EVENTS.count("asked")
                engine.wake_engine(crawler)
                await asyncio.sleep(0.05)
                EVENTS.append(("woken", EVENTS.count("asked") > asked, engine.is_dropping_downloads(crawler)))
                self.stopping = asyncio.create_task(crawler.engine.close_spider_async(mode="fast"))
                yield {"how": "yielded"}

            def closed(self, reason):
                print([event for event in EVENTS if event != "asked"], engine.is_dropping_downloads(self.crawler))
        """,
        """
        ADDONS = {}
        SCHEDULER = "shop_spiders.Hooked"
        ITEM_PIPELINES = {"shop_spiders.Slow": 1}
        DOWNLOADER_MIDDLEWARES = {"shop_spiders.Watching": 1}
        """,
    )
    downloading = [("downloading", True), ("downloading", False)]
    expected = [*downloading, "sent", "scraped", ("woken", True, False), "yielded", "finished"]
    assert f"{expected} True" in work.spider("shop", "-a", f"url={site.url}").log


def test_a_missing_attribute_gives_a_clear_error():
    with pytest.raises(UserError, match="has no engine attribute inprogress"):
        report_finished_requests(SimpleNamespace(engine=SimpleNamespace()), print)
