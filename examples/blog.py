"""An ordinary CrawlSpider. Its two settings keep a blog fresh: a run fetches only what is new or due.

scrapy runspider examples/blog.py -a url=https://blog.example.org/ -o posts.jsonl
googlebotlike export --since 0
"""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from scrapy.http import Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class BlogSpider(CrawlSpider):
    name = "blog"
    custom_settings = {"ADDONS": {"googlebotlike.Addon": 0}, "GOOGLEBOTLIKE_INCREMENTAL": True}
    rules = (
        Rule(LinkExtractor(allow=r"/\d{4}/\d\d/\d\d/[^/?#]+/$"), callback="parse_post"),
        Rule(LinkExtractor(allow=r"/page/\d+/$")),
    )

    def __init__(self, url: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.start_urls = [url]
        self.allowed_domains = [urlsplit(url).hostname or ""]

    def parse_post(self, response: Response) -> Iterator[dict[str, Any]]:
        yield {
            "url": response.url,
            "title": response.css("h1::text").get(),
            "text": " ".join(response.css(".entry-content p::text").getall()),
        }
