"""Fetches one URL now, for `inspect --live`."""

import asyncio

from scrapy import Request
from scrapy.http import Response

from googlebotlike.cli.standalone import HostMemory, run_standalone
from googlebotlike.explain.live_verdict import Hop, LiveTest
from googlebotlike.http.meta import FROM_PUBLIC, TRUNCATED, VISIT_META
from googlebotlike.indexing.answers import judge_error
from googlebotlike.indexing.redirects import ENDLESS, MAX_HOPS, RedirectChain
from googlebotlike.indexing.scope import Scope, make_plan
from googlebotlike.inputs.sites import Site
from googlebotlike.page.model import Options
from googlebotlike.policy import soft404
from googlebotlike.policy.verdict import PageState, Verdict, judge
from googlebotlike.runtime.parser_pool import ParserFailed
from googlebotlike.services import Services
from googlebotlike.store.base import Store
from googlebotlike.store.listing import load
from googlebotlike.store.records import PROBES, RunSettings
from googlebotlike.urls import origin_of

TIME_LIMIT = 90.0
_SHOWN_AS = {PageState.INDEXED: "indexable", PageState.GIVEN_UP: "not_fetched"}


def fetch_live(store: Store, crawler: str, settings: RunSettings, url: str, from_public: bool) -> LiveTest:
    """The URL may carry credentials. The store is only read."""
    return run_standalone(settings, _LiveFetch(store, crawler, settings, url, from_public).run)


def _scope_with(page_options: dict[str, Options]) -> Scope:
    """Read without its site's selectors, a page would seem to have changed."""
    sites = {
        url: Site(url, "path", content=options.content, remove=options.remove, ignore=options.ignore)
        for url, options in page_options.items()
    }
    default = sites.pop("", Site(""))
    return Scope((), sites=list(sites.values()), default=default)


class _LiveFetch:
    def __init__(
        self, store: Store, crawler: str, settings: RunSettings, url: str, from_public: bool
    ) -> None:
        self._store, self._crawler, self._page_options = store, crawler, settings.page_options
        plan = make_plan([url], None, None, None, None, None)
        self._chain, self._credentials = RedirectChain(plan.seeds[0], from_public), plan.credentials
        self.outcome = LiveTest()

    async def run(self, services: Services) -> LiveTest:
        self._services, outcome = services, self.outcome
        services.analyser.site_of = _scope_with(self._page_options).site_of
        self._memory = HostMemory(self._store, self._crawler, services)
        try:
            async with asyncio.timeout(TIME_LIMIT):
                verdict = await self._follow()
            outcome.state, outcome.reason = _SHOWN_AS.get(verdict.state, verdict.state.value), verdict.reason
        except TimeoutError:
            outcome.state = "not_fetched"
            outcome.reason = f"it got no turn, or no answer, in {TIME_LIMIT:g} s"
        except ParserFailed as error:
            outcome.state, outcome.reason = PageState.ERROR.value, f"our parser failed on it: {error}"
        return outcome

    async def _follow(self) -> Verdict:
        """As in a crawl, a permanent redirect moves the page, and a temporary one lends it content."""
        chain, key, moved = self._chain, self._chain.target.key, None
        for hop in range(MAX_HOPS + 1):
            request = self._request()
            await self._memory.recall(chain.target)
            try:
                response = await self._services.fetcher.download(request)
            except Exception as error:
                return moved or judge_error(error)
            verdict = await self._judge(request, response)
            if not (target := verdict.target):
                after = (
                    f", after redirecting to {response.url}"
                    if hop and verdict.state is PageState.INDEXED
                    else ""
                )
                return moved or verdict._replace(reason=verdict.reason + after)
            if verdict.permanent and not hop:
                moved = verdict._replace(reason=f"{verdict.reason} to {target.url}")
            moved = None if target.key == key else moved
            is_public = await self._services.resolver.is_public(chain.target.host)
            chain.follow(request, response, target, from_public=is_public)
        return Verdict(PageState.REDIRECT, ENDLESS)

    def _request(self) -> Request:
        chain = self._chain
        meta = dict.fromkeys(VISIT_META, True)
        meta |= {FROM_PUBLIC: chain.from_public, "is_start_request": not self.outcome.hops}
        request = Request(chain.target.url, meta=meta)
        if credentials := self._credentials.get(origin_of(request.url)):
            request.headers.update(credentials.headers)
        chain.cookies.add_cookie_header(request)
        return request

    async def _judge(self, request: Request, response: Response) -> Verdict:
        outcome, result = self.outcome, await self._services.analyser.result_of(response, request.meta)
        milliseconds = round(1000 * request.meta.get("download_latency", 0))
        outcome.hops.append(Hop(request.url, response.status, milliseconds, len(response.body)))
        outcome.page, outcome.truncated = result.analysis, TRUNCATED in response.flags
        # A live test sends no probes, so it goes by those that the crawl has stored.
        probes = load(self._store, PROBES, origin_of(response.url), soft404.Probes)
        page, location = None if outcome.truncated else result.analysis, result.location
        answer = soft404.ProbeAnswer(response.status, page, location.url if location else None)
        result.soft_404 = soft404.judge(probes, response.url, answer) or ""
        return judge(result, self._services.store.now())
