"""Redirects that the crawl follows itself: a permanent one moves a page, and a temporary one lends it content."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.http import Response
from scrapy.http.cookies import CookieJar

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.job import Job
from googlebotlike.indexing.discovery import Discovery
from googlebotlike.indexing.visit import Visit
from googlebotlike.policy.verdict import Evidence, PageState, Verdict
from googlebotlike.store.records import TOO_MANY_REDIRECTS, Entry, Page
from googlebotlike.urls import Target

logger = logging.getLogger(__name__)

MAX_HOPS = 10
ENDLESS = f"{TOO_MANY_REDIRECTS}: a loop, or more than {MAX_HOPS} hops"
_NOT_THERE = (PageState.REDIRECT, PageState.NOT_FOUND, PageState.SOFT_404, PageState.DUPLICATE)


@dataclass(slots=True)
class RedirectChain:
    """The hops followed for one page. Cookies live no longer than this."""

    target: Target
    from_public: bool = False
    hops: int = 0
    cookies: CookieJar = field(default_factory=CookieJar)
    moved: Verdict | None = None  # the page's verdict, unless the chain leads back or fails
    left_scope: Verdict | None = None  # its verdict, unless the chain ends at its own content

    def follow(self, request: Request, response: Response, target: Target, *, from_public: bool) -> None:
        self.cookies.extract_cookies(response, request)
        self.target, self.from_public, self.hops = target, from_public, self.hops + 1


def keeps_path(url: str, target: Target) -> bool:
    """As when a whole site has moved to another host."""
    return url.split("/", 3)[3] == target.url.split("/", 3)[3]


class Redirects:
    def __init__(
        self,
        frontier: Frontier,
        discovery: Discovery,
        widen_scope: Callable[[Entry, str], Awaitable[None]],
        has_moved: Callable[[Visit, str], Awaitable[bool]],
    ) -> None:
        """`has_moved` says whether another host now serves the other pages of the visit's host."""
        self._has_moved = has_moved
        self._frontier, self._discovery, self._widen_scope = frontier, discovery, widen_scope
        self._chains: WeakKeyDictionary[Job, RedirectChain] = WeakKeyDictionary()

    def chain_of(self, job: Job) -> RedirectChain | None:
        return self._chains.get(job)

    def restore(self, job: Job, chain: RedirectChain | None) -> None:
        self._chains.pop(job, None)
        if chain:
            self._chains[job] = chain

    async def resolve(self, visit: Visit) -> Verdict | None:
        """The verdict on the page, given that on its last hop. None if the job goes on to another hop."""
        chain, target = self._chains.get(visit.job), visit.verdict.target
        if target:
            return await self._hop(visit, chain or RedirectChain(target), target)
        return await self._arrive(visit, chain) if chain else visit.verdict

    async def _hop(self, visit: Visit, chain: RedirectChain, target: Target) -> Verdict | None:
        page, scope, permanent = visit.page, self._discovery.scope, visit.verdict.permanent
        assert visit.response
        leads = f"{visit.verdict.reason} to {target.url}"
        # A seed that is sent to a status or login page for a while does not bring that site into scope.
        if page.depth == 0 and (permanent or not page.is_indexed or page.through_redirect):
            await self._widen_scope(visit.entry, target.host)
        if chain.hops + len(page.via) * (not page.is_sitemap) >= MAX_HOPS:
            # A page that was fine and now loops is an outage, not a move.
            return Verdict(PageState.SERVER_ERROR if page.is_indexed else PageState.REDIRECT, ENDLESS, target)
        # A sitemap may lie anywhere, but a login page on another host is none.
        is_sitemap_elsewhere = page.is_sitemap and (permanent or keeps_path(page.url, target))
        if not (scope.has_host(target.host) or is_sitemap_elsewhere):
            state = PageState.SERVER_ERROR if page.depth == 0 and page.is_indexed else PageState.REDIRECT
            chain.left_scope = Verdict(state, f"{leads}, which is out of scope", target)
            if chain.moved or permanent or not (page.is_indexed and keeps_path(page.url, target)):
                return chain.moved or chain.left_scope
        elif permanent and not chain.hops and self._discovery.follows_links and not page.is_sitemap:
            chain.moved = Verdict(PageState.REDIRECT, leads, target, permanent=True)
            # It is followed first if it may be a round trip for a cookie, or would remove a page.
            if not (
                target.key == visit.entry.key or b"Set-Cookie" in visit.response.headers or page.is_indexed
            ):
                return chain.moved
        if target.key == visit.entry.key:
            chain.moved = None
        if page.depth and not page.is_sitemap and (refusal := scope.refusal(target.url)):
            return chain.moved or Verdict(PageState.REDIRECT, f"{leads}: {refusal}", target)
        logger.debug("%s: following %s", page.url, leads)
        chain.follow(visit.request, visit.response, target, from_public=visit.from_public)
        self._chains[visit.job] = chain
        visit.job.send_back(None)
        return None

    async def _arrive(self, visit: Visit, chain: RedirectChain) -> Verdict:
        page, verdict, target = visit.page, visit.verdict, chain.target
        if page.is_indexed and verdict.evidence is Evidence.NONE:
            return verdict
        if chain.moved:
            return chain.moved
        if chain.left_scope:
            if verdict.state is not PageState.INDEXED:
                return chain.left_scope
            # A home page may well be rewritten in a move, so the site's other pages are asked.
            if visit.comparison.replaced and (page.depth or not await self._has_moved(visit, target.host)):
                return chain.left_scope
            if page.depth == 0:
                await self._widen_scope(visit.entry, target.host)
        if verdict.state is PageState.BLOCKED_BY_ROBOTS:
            return verdict._replace(reason=f"it redirects to {target.url}: {verdict.reason}")
        if (
            verdict.state is PageState.INDEXED
            and target.key != visit.entry.key
            and await self._is_own(visit, chain)
        ):
            return Verdict(
                PageState.REDIRECT, f"it redirects for now to {target.url}, a page in its own right", target
            )
        return verdict

    async def _is_own(self, visit: Visit, chain: RedirectChain) -> bool:
        """Whether the chain has ended at a page that the crawl knows under its own URL."""
        ref = (chain.target.host, chain.target.key)
        known = (await self._frontier.find([ref])).get(ref) if self._discovery.follows_links else None
        if known is None:
            return False
        # One that was never fetched may answer only with the chain's cookies.
        expected = known.page.state is PageState.QUEUED and not len(chain.cookies)
        displaced = known.page.state is PageState.DUPLICATE and known.page.target == visit.page.url
        return known.page.is_indexed or expected or displaced

    async def move(self, visit: Visit, target: Target) -> Verdict:
        """Queue the page's new URL. Returns its verdict."""
        page, verdict, ref = visit.page, visit.verdict, (target.host, target.key)
        known = (await self._frontier.find([ref])).get(ref)
        if known is None:
            found = Page(
                target.url, source="redirect", referrer=page.url, depth=page.depth, redirected_to=True
            )
            found.via, found.from_public = [*page.via, page.url], visit.from_public
            self._discovery.offer(target, found, visit.entry.weight)
            return verdict
        is_news = page.state is not PageState.REDIRECT or page.target != target.url
        leads_back = known.page.state is PageState.REDIRECT and (
            target.url in page.via or known.page.target == page.url
        )
        if leads_back and (visit.is_first or not is_news):
            return verdict._replace(reason=f"{TOO_MANY_REDIRECTS}: {verdict.reason} closes a loop")
        # The redirect is a hint for the choice of a canonical, which was made without it.
        may_win = known.page.state is PageState.DUPLICATE and not known.page.redirected_to
        if not known.page.redirected_to or known.page.depth > page.depth:
            self._frontier.update(known, redirected_to=True, depth=min(known.page.depth, page.depth))
        if may_win or (is_news and known.page.state in _NOT_THERE and not visit.is_first):
            logger.debug("What is known of %s is older than the redirect to it", target.url)
            self._frontier.fetch_soon(known)
        return verdict
