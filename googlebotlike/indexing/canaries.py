"""Looks at a host's other pages, with requests of the crawler's own, to learn whether it serves ordinary ones."""

import logging
from collections.abc import Callable, Mapping
from typing import NamedTuple

from scrapy import Request

from googlebotlike.errors import StoreError
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.http.meta import MAX_BYTES
from googlebotlike.indexing.changes import ChangeDetector
from googlebotlike.indexing.redirects import keeps_path
from googlebotlike.indexing.visit import Visit
from googlebotlike.page.model import Analysis
from googlebotlike.policy import blocks
from googlebotlike.policy.blocks import Glimpse, Look
from googlebotlike.policy.verdict import Evidence, PageState, judge
from googlebotlike.politeness.fetcher import SideFetcher, side_request
from googlebotlike.politeness.robots_cache import RobotsCache
from googlebotlike.runtime.analyser import Analyser
from googlebotlike.store.base import Want
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import ONE_OFF, Entry, Lane
from googlebotlike.urls import locate, origin_of

logger = logging.getLogger(__name__)

MOST_HOPS = 4
MOST_SAMPLED = 7
# Any site links to such pages, so they count for nothing, unless they are what its pages have turned into.
_BESIDE_THE_POINT = {PageState.NOINDEX, PageState.UNSUPPORTED_TYPE, PageState.BLOCKED_BY_ROBOTS}


class Inspection(NamedTuple):
    state: PageState
    glimpse: Glimpse = Glimpse(Look.NO_PAGE)
    analysis: Analysis | None = None
    final_url: str = ""


class Canaries:
    def __init__(
        self,
        store: StoreClient,
        frontier: Frontier,
        fetcher: SideFetcher,
        robots: RobotsCache,
        analyser: Analyser,
        changes: ChangeDetector,
        in_scope: Callable[[str], bool],
        max_bytes: int,
        key_of: Callable[[str], int],
    ) -> None:
        """`key_of` gives the key under which the crawler would know a URL."""
        self._key_of = key_of
        self._store, self._frontier, self._fetcher, self._robots = store, frontier, fetcher, robots
        self._analyser, self._changes, self._in_scope, self._max_bytes = (
            analyser,
            changes,
            in_scope,
            max_bytes,
        )

    async def inspect(self, url: str, entry: Entry | None, like: Request) -> Inspection | None:
        """None if the answer says nothing about the page."""
        try:
            found = await self._inspect(url, entry, like)
        except StoreError:
            raise
        except Exception as error:
            logger.debug("The canary %s gave no answer: %r", url, error)
            return None
        logger.debug("The canary %s: %s", url, found and (found.state, found.glimpse.look))
        return found

    async def has_moved(self, visit: Visit, host: str) -> bool:
        """Whether another page of the visit's host leads to its own content on that host."""
        own = visit.entry
        refs = [(own.host, key) for key in self._frontier.queue(own.host).state.canaries if key != own.key]
        for canary in (await self._frontier.find(refs)).values():
            found = await self.inspect(canary.page.url, canary, visit.request)
            if found and found.glimpse.look is Look.AS_BEFORE and found.final_url:
                return locate(found.final_url).host == host
        return False

    async def _inspect(self, url: str, entry: Entry | None, like: Request) -> Inspection | None:
        at, obey_noindex = url, not entry or entry.page.request is None
        for _ in range(MOST_HOPS + 1):
            if not await self._robots.allows(at, like):
                return Inspection(PageState.BLOCKED_BY_ROBOTS)
            request = self._request(at, like)
            result = await self._analyser.result_of(await self._fetcher.fetch(request), request.meta)
            verdict = judge(result, self._store.now(), obey_noindex=obey_noindex)
            target = verdict.target
            if not target or not (self._in_scope(target.host) or keeps_path(url, target)):
                break
            at = target.url
        analysis, page = result.analysis, entry.page if entry and entry.page.is_indexed else None
        if page and verdict.state is PageState.UNSUPPORTED_TYPE and result.media_type == page.content_type:
            return Inspection(
                PageState.INDEXED, Glimpse(Look.AS_BEFORE)
            )  # a project's spider may want any type
        if verdict.state is not PageState.INDEXED or not analysis:
            return None if verdict.evidence is Evidence.NONE else Inspection(verdict.state, analysis=analysis)
        # What we hold of a page that needs scripts cannot be compared with its HTML.
        unrendered = (
            page and page.scripted and (analysis.shell or analysis.digest == page.scripted.served_digest)
        )
        if (
            entry
            and page
            and (unrendered or not (await self._changes.compare_content(entry, analysis)).replaced)
        ):
            return Inspection(
                verdict.state, blocks.glimpse_of(Look.AS_BEFORE, f"{url} {at}", analysis), analysis, at
            )
        return Inspection(
            verdict.state, blocks.glimpse_of(Look.OTHER_TEXT, f"{url} {at}", analysis), analysis
        )

    def _request(self, url: str, like: Request) -> Request:
        request = side_request(url, like)
        request.meta[MAX_BYTES] = self._max_bytes
        if origin_of(url) == origin_of(like.url):
            request.headers.update(like.headers)  # its login, however that is made
            for name in (b"If-None-Match", b"If-Modified-Since"):
                request.headers.pop(name, None)
        return request

    async def host_serves_visitors(
        self,
        suspect: Entry,
        like: Request,
        turned_to: PageState,
        heard: Mapping[int, Glimpse],
        newest: list[str],
    ) -> bool:
        """Go where a visitor would now be led: from the home page, and from the page that led us to the suspect."""
        missing, ordinary, dead, linked = turned_to in blocks.MISSING, 0, 0, []

        def is_unlike_the_others(url: str, found: Inspection) -> bool:
            own = self._key_of(url)
            return blocks.is_ordinary(
                found.glimpse, [glimpse for key, glimpse in heard.items() if key != own]
            )

        for hub in dict.fromkeys(filter(None, (f"{origin_of(like.url)}/", suspect.page.referrer))):
            found = await self.inspect(hub, (await self._entries([hub]))[hub], like)
            is_ordinary = bool(found and is_unlike_the_others(hub, found))
            ordinary = max(ordinary, is_ordinary and missing)
            if (
                found
                and found.analysis
                and (is_ordinary or found.state is PageState.NOINDEX is not turned_to)
            ):
                linked += [link.url for link in found.analysis.links if self._in_scope(link.host)]
        entries = await self._entries([*linked[:500], *newest, *await self._queued(suspect.host)])
        if suspect.page.request is not None:
            # A link that the spider passes over may be one that logs it out.
            entries = {url: entry for url, entry in entries.items() if entry and entry.page.source != ONE_OFF}
        new = [url for url, entry in entries.items() if url in newest or not (entry and entry.page.fetches)]
        # Pages that have stayed public say nothing about a wall before the others.
        known = [url for url, entry in entries.items() if missing and entry and _had_content(entry)]
        for url in list(dict.fromkeys(new + known))[: MOST_SAMPLED + len(newest)]:
            if found := await self.inspect(url, entries[url], like):
                is_ordinary = is_unlike_the_others(url, found)
                ordinary += is_ordinary
                is_offered = url in linked or url not in newest
                dead += is_offered and not is_ordinary and found.state not in _BESIDE_THE_POINT - {turned_to}
            if max(ordinary - missing, dead) >= blocks.ENOUGH_ORDINARY and ordinary != dead:
                break
        return blocks.serves_visitors(ordinary, dead, turned_to)

    async def _entries(self, urls: list[str]) -> dict[str, Entry | None]:
        refs = {url: (locate(url).host, self._key_of(url)) for url in urls}
        found = await self._frontier.find(list(refs.values()))
        return {url: found.get(ref) for url, ref in refs.items()}

    async def _queued(self, host: str) -> list[str]:
        want, crawler = Want(host, Lane.DISCOVERY, MOST_SAMPLED), self._frontier.crawler
        [stored] = await self._store.run(lambda store: store.peek(crawler, [want]))
        waiting = [job.entry for job in self._frontier.queue(host).waiting_jobs() if job.in_store]
        pages = (entry.page for entry in (*waiting, *stored))
        return [page.url for page in pages if not (page.fetches or page.is_sitemap or page.source == ONE_OFF)]


def _had_content(entry: Entry) -> bool:
    """After a move without redirects, each new URL is at first a duplicate of its old one."""
    return entry.page.is_indexed or entry.page.state is PageState.DUPLICATE
