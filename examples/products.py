"""Watches prices. A page has changed when its items have, so visits follow the price and not the reviews.

scrapy runspider examples/products.py -a url=https://shop.example.org/ -o prices.jsonl

It emits a product when it is new or has changed, and logs one whose page is gone.
"""

from collections.abc import AsyncIterator, Iterator
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response

from googlebotlike import signals


class ProductSpider(Spider):
    name = "products"
    url: str
    custom_settings = {
        "ADDONS": {"googlebotlike.Addon": 0},
        "GOOGLEBOTLIKE_INCREMENTAL": True,
        "GOOGLEBOTLIKE_CHANGES": "items",
        "ITEM_PIPELINES": {"googlebotlike.pipelines.changes.ChangeFilterPipeline": 100},
    }

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        crawler.signals.connect(spider.withdraw, signals.page_gone)
        return spider

    async def start(self) -> AsyncIterator[Request]:
        yield Request(self.url)

    def parse(self, response: Response) -> Iterator[Request]:
        yield from response.follow_all(response.css("a.product"), self.parse_product)
        yield from response.follow_all(response.css("a[rel=next]"))

    def parse_product(self, response: Response) -> Iterator[dict[str, Any]]:
        yield {
            "url": response.url,
            "name": response.css("h1::text").get(),
            "price": response.css("[itemprop=price]::attr(content)").get(),
        }

    def withdraw(self, url: str, reason: str) -> None:
        self.logger.warning("Withdrawn: %s (%s)", url, reason)
