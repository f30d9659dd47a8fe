"""A scrapy-redis spider. With the add-on, its workers share each host's rate, and lose nothing if one is killed.

scrapy runspider examples/fleet.py -s REDIS_URL=redis://localhost:6379    # on each machine
redis-cli lpush fleet:start_urls '{"url": "https://example.org/"}'
redis-cli lrange fleet:items 0 -1
"""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.http import Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule
from scrapy_redis.spiders import RedisCrawlSpider


class FleetSpider(RedisCrawlSpider):
    name = "fleet"
    custom_settings = {
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
        "ITEM_PIPELINES": {"scrapy_redis.pipelines.RedisPipeline": 300},
        "ADDONS": {"googlebotlike.Addon": 0},
        "GOOGLEBOTLIKE_CONTINUOUS": True,  # pages are fetched again as they fall due
    }
    rules = (Rule(LinkExtractor(), callback="parse_page", follow=True, process_request="within_site"),)

    def within_site(self, request: Request, response: Response) -> Request | None:
        return request if urlsplit(request.url).netloc == urlsplit(response.url).netloc else None

    def parse_page(self, response: Response) -> Iterator[dict[str, Any]]:
        result = response.meta.get("googlebotlike")
        if result and result.event:
            yield {"url": response.url, "event": result.event, "title": response.css("title::text").get()}
