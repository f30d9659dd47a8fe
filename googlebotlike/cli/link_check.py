"""Asks whether URLs answer, for `report --check-external`."""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from msgspec import structs
from scrapy import Request

from googlebotlike.cli.standalone import HostMemory, run_standalone
from googlebotlike.http.meta import FROM_PUBLIC, MAX_BYTES, VISIT_META
from googlebotlike.http.responses import redirect_target
from googlebotlike.indexing.answers import judge_error
from googlebotlike.indexing.redirects import ENDLESS, MAX_HOPS, RedirectChain
from googlebotlike.policy.verdict import PageState
from googlebotlike.report.checks.external import LinkResult
from googlebotlike.services import Services
from googlebotlike.store.base import Store
from googlebotlike.store.records import RunSettings
from googlebotlike.urls import Target, locate, origin_of
from googlebotlike.wording import counted

TIME_LIMIT = 900.0
HOSTS_AT_ONCE = 16
_BROKEN = (404, 410, 500, 502, 504)  # with the others, servers turn crawlers away


def check_links(
    store: Store, crawler: str, settings: RunSettings, urls: dict[str, set[str]]
) -> dict[str, LinkResult]:
    """Each URL comes with the hosts of the pages that name it."""
    if not urls:
        return {}
    by_host = defaultdict(list)
    for url in urls:
        by_host[locate(url).host].append(url)
    print(f"Checking {counted(len(urls), 'URL')} on {counted(len(by_host), 'host')}.", file=sys.stderr)
    # What a user allows the crawl on their own site does not hold for other people's.
    usual = RunSettings()
    polite = structs.replace(
        settings,
        obeys_robots=True,
        crawler_class=usual.crawler_class,
        start_rate=min(settings.start_rate, usual.start_rate),
        max_rate=min(settings.max_rate or usual.max_rate, usual.max_rate),
    )

    async def work(services: Services) -> dict[str, LinkResult]:
        checker, waiting = (
            _LinkChecker(services, HostMemory(store, crawler, services), urls),
            iter(by_host.values()),
        )
        with suppress(TimeoutError):
            async with asyncio.timeout(TIME_LIMIT):
                await asyncio.gather(*(checker.check_hosts(waiting) for _ in range(HOSTS_AT_ONCE)))
        return checker.results

    return run_standalone(polite, work)


class _LinkChecker:
    def __init__(self, services: Services, memory: HostMemory, sources: dict[str, set[str]]) -> None:
        self._services, self._memory, self._sources = services, memory, sources
        self.results: dict[str, LinkResult] = {}

    async def check_hosts(self, waiting: Iterator[list[str]]) -> None:
        for urls in waiting:
            for url in urls:
                from_public = any(
                    [await self._services.resolver.is_public(host) for host in self._sources[url]]
                )
                self.results[url] = await self._check(locate(url), from_public)

    async def _check(self, target: Target, from_public: bool) -> LinkResult:
        """Many servers get HEAD wrong, so only a GET shows that a URL is broken."""
        chain, method = RedirectChain(target, from_public), "HEAD"
        while chain.hops <= MAX_HOPS:
            await self._memory.recall(chain.target)
            meta = dict.fromkeys(VISIT_META, True) | {FROM_PUBLIC: chain.from_public, MAX_BYTES: 1024}
            request = Request(chain.target.url, method=method, meta=meta)
            chain.cookies.add_cookie_header(request)
            where = f", after redirecting to {request.url}" * bool(chain.hops)
            try:
                response = await self._services.fetcher.download(request)
            except Exception as error:
                result = self._failure(request, error)
                if method == "GET" or judge_error(error).state is not PageState.SERVER_ERROR:
                    return result._replace(detail=result.detail + where)
                method = "GET"
                continue
            status = response.status
            if onward := redirect_target(response):
                is_public = await self._services.resolver.is_public(chain.target.host)
                chain.follow(request, response, onward, from_public=is_public)
            elif status < 300:
                return LinkResult("sound", f"HTTP {status}{where}")
            elif method == "GET" or status in (429, 503):
                return LinkResult("broken" if status in _BROKEN else "unverified", f"HTTP {status}{where}")
            else:
                method = "GET"
        return LinkResult("broken", ENDLESS)

    def _failure(self, request: Request, error: Exception) -> LinkResult:
        verdict = judge_error(error)
        permission = self._services.robots.known(origin_of(request.url))
        fault = permission.file.fault if permission and permission.file.failing_since else ""
        if fault and not fault.startswith("HTTP"):
            return LinkResult("silent", fault)
        return LinkResult(
            "silent" if verdict.state is PageState.SERVER_ERROR else "unverified", verdict.reason
        )
