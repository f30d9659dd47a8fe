"""Each private part of Scrapy that we rely on, against the installed Scrapy."""

import random
from types import SimpleNamespace

import pytest
from scrapy import Request
from w3lib.url import safe_url_string
from web import flat_site

from googlebotlike.crawl.scrapy_internals import EngineHooks, remember_request_urls
from googlebotlike.errors import UserError
from googlebotlike.http.safe_urls import safe_url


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


def test_a_request_gets_the_url_that_w3lib_would_give_it(monkeypatch):
    monkeypatch.setattr("scrapy.http.request.safe_url_string", safe_url_string)
    remember_request_urls()
    rng, before = random.Random(3), safe_url.cache_info().hits
    starts = ["http://a.test", "HTTPS://bü.test:443/", "http://u:p@[::1]/", "file:///", "data:,", "http://["]
    pieces = [*"/?#;%. \t\\é日", "../", "a", "#_", "#top", "#s-1.2", "%41", "x" * 600]
    for _ in range(5000):
        url = rng.choice(starts) + "".join(rng.choices(pieces, k=rng.randint(0, 4)))
        encoding = rng.choice(["utf-8", "gb18030", "utf-16"])
        try:
            expected = safe_url_string(url, encoding)
        except ValueError:
            with pytest.raises(ValueError):
                Request(url, encoding=encoding)
        else:
            assert Request(url, encoding=encoding).url == expected, (url, encoding)
    assert safe_url.cache_info().hits > before + 1000


def test_a_missing_attribute_gives_a_clear_error():
    with pytest.raises(UserError, match="has no engine attribute inprogress"):
        EngineHooks(SimpleNamespace(engine=SimpleNamespace()), print)
