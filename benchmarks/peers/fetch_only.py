"""Scrapy's floor, which parses nothing: scrapy runspider fetch_only.py -a listing=FILE -o pages.jsonl"""

from pathlib import Path

from scrapy import Spider
from scrapy.http import Response


class FetchOnlySpider(Spider):
    name = "fetch_only"
    custom_settings = {"CONCURRENT_REQUESTS": 32, "CONCURRENT_REQUESTS_PER_DOMAIN": 32, "DOWNLOAD_DELAY": 0}

    def __init__(self, listing: str) -> None:
        self.start_urls = Path(listing).read_text().split()

    def parse(self, response: Response) -> dict[str, str]:
        return {"url": response.url}
