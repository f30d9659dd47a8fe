"""Crawlee's ParselCrawler with in-memory storage: python crawlee_parsel.py FEED URL..."""

import asyncio
import json
import sys
from typing import TextIO

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient


async def crawl(urls: list[str], feed: TextIO) -> None:
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(desired_concurrency=32, max_concurrency=32),
        respect_robots_txt_file=True,
        max_request_retries=0,
        configure_logging=False,
    )

    @crawler.router.default_handler
    async def parse(context: ParselCrawlingContext) -> None:
        if context.http_response.headers.get("content-type", "").startswith(("text/html", "text/plain")):
            item = {
                "url": context.request.url,
                "title": context.selector.xpath("string(//title)").get(),
                "text": context.selector.xpath("normalize-space(//body)").get(),
            }
            print(json.dumps(item), file=feed)
            await context.enqueue_links(selector="a, area", strategy="same-origin")

    await crawler.run(urls)


if __name__ == "__main__":
    with open(sys.argv[1], "w") as file:
        asyncio.run(crawl(sys.argv[2:], file))
