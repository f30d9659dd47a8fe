"""An ordinary Scrapy spider: scrapy runspider stock.py -a urls=A,B -o pages.jsonl"""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response
from scrapy.utils.misc import load_object


class StockSpider(Spider):
    name = "stock"
    custom_settings = {
        "CONCURRENT_REQUESTS": 32,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
        "DOWNLOAD_DELAY": 0,
        "ROBOTSTXT_OBEY": True,
    }

    def __init__(self, urls: str, extractor: str = "scrapy.linkextractors.LinkExtractor") -> None:
        self.start_urls = urls.split(",")
        self.links = load_object(extractor)(allow_domains=[urlsplit(url).netloc for url in self.start_urls])

    def parse(self, response: Response) -> Iterator[Any]:
        if isinstance(response, HtmlResponse):
            yield {
                "url": response.url,
                "title": response.xpath("string(//title)").get(),
                "text": response.xpath("normalize-space(//body)").get(),
            }
            for link in self.links.extract_links(response):
                yield Request(link.url)
        elif response.headers.get("Content-Type", b"").startswith(b"text/plain"):
            yield {"url": response.url, "title": "", "text": response.text}
