"""Crawl4AI over plain HTTP, with no delay, writing Markdown: python crawl4ai_http.py FEED URL..."""

import asyncio
import json
import sys
from typing import TextIO

from crawl4ai import AsyncWebCrawler, BrowserConfig, CacheMode, CrawlerRunConfig, SemaphoreDispatcher
from crawl4ai.async_crawler_strategy import AsyncHTTPCrawlerStrategy
from crawl4ai.deep_crawling import BFSDeepCrawlStrategy, ContentTypeFilter, FilterChain


async def crawl(urls: list[str], feed: TextIO) -> None:
    quiet = BrowserConfig(verbose=False)
    async with AsyncWebCrawler(AsyncHTTPCrawlerStrategy(), quiet, base_directory=".") as crawler:
        for url in urls:
            links = BFSDeepCrawlStrategy(
                max_depth=100,
                filter_chain=FilterChain([ContentTypeFilter(["text/html", "text/plain"])]),
                dispatcher=SemaphoreDispatcher(semaphore_count=32, max_session_permit=32),
            )
            config = CrawlerRunConfig(deep_crawl_strategy=links, cache_mode=CacheMode.BYPASS, verbose=False)
            for page in await crawler.arun(url, config):
                if page.success:
                    item = {"url": page.url, "title": page.metadata.get("title"), "markdown": page.markdown}
                    print(json.dumps(item), file=feed)


if __name__ == "__main__":
    with open(sys.argv[1], "w") as file:
        asyncio.run(crawl(sys.argv[2:], file))
