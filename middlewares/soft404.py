"""Flags answers that say "not found" without the status, by learning how a host answers made-up URLs."""

from functools import partial
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from googlebotlike.compat.downloader import download_unseen
from googlebotlike.errors import StoreError
from googlebotlike.exceptions import GivenUp
from googlebotlike.http.meta import MAX_BYTES, SIDE, SITE, SOFT_404, SOFT_404_EVIDENCE, TRUNCATED
from googlebotlike.http.requests import origin_and_host
from googlebotlike.http.responses import HTML_TYPES, body_format, media_type, redirect_target
from googlebotlike.page.model import PageTooComplex
from googlebotlike.policy import soft404
from googlebotlike.policy.pace import Result, result_of
from googlebotlike.policy.soft404 import ProbeAnswer, Probes
from googlebotlike.politeness.fetcher import SideFetcher, side_request
from googlebotlike.politeness.prober import Prober, Unprobed
from googlebotlike.politeness.robots_cache import RobotsCache
from googlebotlike.runtime.analyser import Analyser
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.runtime.parser_pool import ParserFailed
from googlebotlike.services import Services
from googlebotlike.store.client import StoreClient
from googlebotlike.urls import locate

MAX_ORIGINS = 20_000
MAX_PROBE_HOPS = 3
PROBE_BYTES = 2 * 1024 * 1024


class Soft404Middleware:
    """Belongs after decompression, so below 590. It flags; it drops nothing."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        parts = Services.of(crawler)
        if not parts.config.soft_404:
            raise NotConfigured
        fetcher = SideFetcher(parts.throttle, parts.resolver, partial(download_unseen, crawler))
        return cls(parts.store, parts.robots, fetcher, parts.analyser, parts.lifecycle)

    def __init__(
        self,
        store: StoreClient,
        robots: RobotsCache,
        fetcher: SideFetcher,
        analyser: Analyser,
        lifecycle: Lifecycle,
    ) -> None:
        self._now, self._robots, self._fetcher = store.now, robots, fetcher
        self._analyser, self._lifecycle = analyser, lifecycle
        self._known: dict[str, Probes] = {}
        self._prober = Prober(store, robots, lifecycle, self._fetch_probe, postponing=(GivenUp, StoreError))

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        meta = request.meta
        meta.pop(SOFT_404_EVIDENCE, None)
        if request.method != "GET" or meta.get(SIDE) or MAX_BYTES in meta or not origin_and_host(request)[0]:
            return response
        try:
            evidence = await self._judge(request, response)
        except (PageTooComplex, ParserFailed):
            return response
        except Unprobed:
            # The site spider must not index a page that could not be judged. It is fetched again later.
            return request if meta.get(SITE) else response
        if evidence:
            response.flags.append(SOFT_404)
            meta[SOFT_404_EVIDENCE] = evidence
            self._lifecycle.count("soft_404/flagged")
        return response

    async def _judge(self, request: Request, response: Response) -> str | None:
        answer = await self._read(request, response)
        if not answer.page and not answer.location:
            return None
        # Scrapy has followed a project's redirects by now. The first hop is the one that tells.
        if hops := request.meta.get("redirect_urls"):
            first_hop = ProbeAnswer(302, None, [*hops, request.url][1])
            if evidence := await self._compare(request.replace(url=hops[0]), first_hop):
                return evidence
        return await self._compare(request, answer)

    async def _read(self, request: Request, response: Response) -> ProbeAnswer:
        target = redirect_target(response)
        found = body_format(response) if 200 <= response.status < 300 else None
        is_page = request.meta.get(SITE) or media_type(response.headers) in HTML_TYPES
        readable = found and not found.is_binary and is_page
        page = (
            await self._analyser.analyse(response) if readable and TRUNCATED not in response.flags else None
        )
        return ProbeAnswer(response.status, page, target.url if target else None)

    async def _compare(self, request: Request, answer: ProbeAnswer) -> str | None:
        origin, url = origin_and_host(request)[0], request.url
        known = self._known.get(origin)
        if known is None or soft404.wanted(known, url, answer, self._now(), self._prober.random):
            known = self._known[origin] = await self._prober.learn_enough(origin, request, url, answer)
            if len(self._known) > MAX_ORIGINS:
                del self._known[next(iter(self._known))]
        return soft404.judge(known, url, answer)

    async def _fetch_probe(self, url: str, like: Request) -> ProbeAnswer:
        first = last = await self._fetch(url, like)
        if result_of(first.status) is not Result.GOOD:
            # One hiccup should not leave the host's error pages unknown.
            first = last = await self._fetch(url, like)
        for _ in range(MAX_PROBE_HOPS):
            hop = last.location
            if not hop or locate(hop).host != locate(url).host or not await self._robots.allows(hop, like):
                break
            last = await self._fetch(hop, like)
            first = ProbeAnswer(first.status, last.page, first.location, final_url=hop)
        return first

    async def _fetch(self, url: str, like: Request) -> ProbeAnswer:
        if self._lifecycle.stopping:
            raise Unprobed
        self._lifecycle.count("soft_404/probes")
        request = side_request(url, like)
        request.meta[MAX_BYTES] = PROBE_BYTES
        return await self._read(request, await self._fetcher.fetch(request))
