"""Stops a request that a public page aims at a private address, before even robots.txt is asked for."""

from scrapy import Request

from .base import SessionMiddleware


class AddressGuardMiddleware(SessionMiddleware):
    async def process_request(self, request: Request) -> None:
        await self.session.resolver.guard(request)
