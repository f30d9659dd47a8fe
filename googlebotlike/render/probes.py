"""Soft 404s that only scripts show: made-up URLs are rendered too, and pages compared with those."""

from scrapy import Request

from googlebotlike.exceptions import GivenUp
from googlebotlike.http.meta import FROM_PUBLIC
from googlebotlike.http.responses import HTML_TYPES, media_type, redirect_target
from googlebotlike.policy import soft404
from googlebotlike.policy.soft404 import ProbeAnswer
from googlebotlike.politeness.fetcher import SideFetcher
from googlebotlike.politeness.prober import Prober, Unprobed
from googlebotlike.politeness.robots_cache import RobotsCache
from googlebotlike.render.model import Rendering, TryLater
from googlebotlike.render.renderer import Renderer
from googlebotlike.render.resources import Resources
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.store.client import StoreClient
from googlebotlike.urls import origin_of


class RenderedProbes:
    def __init__(
        self,
        store: StoreClient,
        robots: RobotsCache,
        fetcher: SideFetcher,
        renderer: Renderer,
        resources: Resources,
        lifecycle: Lifecycle,
    ) -> None:
        self._fetcher, self._renderer, self._resources, self._count = (
            fetcher,
            renderer,
            resources,
            lifecycle.count,
        )
        self._prober = Prober(store, robots, lifecycle, self._fetch, postponing=(GivenUp, TryLater))

    async def evidence(self, rendering: Rendering, from_public: bool) -> str | None:
        url, answer = rendering.response.url, _answer_of(rendering)
        like = self._resources.own_request(url, from_public)
        try:
            known = await self._prober.learn_enough(f"{origin_of(url)} rendered", like, url, answer)
        except Unprobed:
            raise TryLater from None
        return soft404.judge(known, url, answer)

    async def _fetch(self, url: str, like: Request) -> ProbeAnswer | None:
        self._count("soft_404/probes")
        response = await self._fetcher.fetch(self._resources.own_request(url, like.meta[FROM_PUBLIC]))
        if response.status != 200 or media_type(response.headers) not in HTML_TYPES:
            target = redirect_target(response)
            return ProbeAnswer(response.status, None, target.url if target else None)
        rendering = await self._renderer.render(response)
        return None if any(gap.outage for gap in rendering.gaps) else _answer_of(rendering)


def _answer_of(rendering: Rendering) -> ProbeAnswer:
    return (
        ProbeAnswer(302, None, rendering.moved_to)
        if rendering.moved_to
        else ProbeAnswer(200, rendering.analysis)
    )
