"""Stops a request that a public page aims at a private address, before even robots.txt is asked for."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from googlebotlike.http.dns import Resolver
from googlebotlike.services import Services


class AddressGuardMiddleware:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Services.of(crawler).resolver)

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    async def process_request(self, request: Request) -> None:
        await self._resolver.guard(request)
