"""Each private part of Scrapy that we rely on, against the installed Scrapy."""

from types import SimpleNamespace

import pytest
from web import flat_site

from googlebotlike.crawl.scrapy_internals import EngineHooks
from googlebotlike.errors import UserError


def test_the_hooks_do_what_we_rely_on(serve, work):
    site = serve(flat_site(0))
    work.project(
        """
        import asyncio
        from googlebotlike.crawl.scrapy_internals import EngineHooks, spider_arguments
        from scrapy.core.scheduler import Scheduler
        EVENTS = []

        class Hooked(Scheduler):
            def open(self, spider):
                EVENTS.append(spider.arguments)
                spider.hooks = EngineHooks(self.crawler, lambda request: EVENTS.append("finished"))
                return super().open(spider)

            def next_request(self):
                EVENTS.append("asked")
                return super().next_request()

        class Slow:
            async def process_item(self, item):
                await asyncio.sleep(0.2)
                EVENTS.append("piped")
                return item

        class Shop(scrapy.Spider):
            name = "shop"

            @classmethod
            def from_crawler(cls, crawler, **arguments):
                return super().from_crawler(crawler, arguments=spider_arguments(crawler), **arguments)

            async def start(self):
                yield scrapy.Request(self.url)

            async def parse(self, response):
                await asyncio.sleep(0.2)
                asked = EVENTS.count("asked")
                self.hooks.wake()
                await asyncio.sleep(0.05)
                EVENTS.append(("woken", EVENTS.count("asked") > asked, self.hooks.dropping_downloads))
                self.stopping = asyncio.create_task(self.crawler.engine.close_spider_async(mode="fast"))
                yield {}

            def closed(self, reason):
                print([event for event in EVENTS if event != "asked"], self.hooks.dropping_downloads)
        """,
        'ADDONS = {}\nSCHEDULER = "shop_spiders.Hooked"\nITEM_PIPELINES = {"shop_spiders.Slow": 1}',
    )
    expected = [{"url": site.url}, ("woken", True, False), "piped", "finished"]
    assert f"{expected} True" in work.spider("shop", "-a", f"url={site.url}").log


def test_a_missing_attribute_gives_a_clear_error():
    with pytest.raises(UserError, match="has no engine attribute inprogress"):
        EngineHooks(SimpleNamespace(engine=SimpleNamespace()), print)
