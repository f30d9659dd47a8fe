"""The site spider's download handler, as Scrapy loads it."""

from typing import Self

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from googlebotlike.policy.seed_secrets import SeedSecrets
from googlebotlike.services import Services
from googlebotlike.transport.transport import Transport


class DownloadHandler(BaseDownloadHandler):
    lazy = True

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        parts = Services.of(crawler)
        self._transport = Transport(
            crawler.settings,
            crawler.signals,
            crawler.spider,
            parts.config,
            parts.store,
            parts.resolver,
            parts.throttle,
            parts.lifecycle.count,
            parts.plan.secrets if parts.plan else SeedSecrets(),
            parts.byte_budget,
        )
        self._in_flight = parts.in_flight

    async def download_request(self, request: Request) -> Response:
        return await self._transport.download(request, is_job=self._in_flight.job_of(request) is not None)

    async def close(self) -> None:
        await self._transport.close()
