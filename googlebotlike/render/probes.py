"""Soft 404s that only scripts show: made-up URLs are rendered too, and pages compared with those."""

import asyncio
import random
from weakref import WeakValueDictionary

from googlebotlike.crawl.answers import HTML_TYPES, media_type, redirect_target
from googlebotlike.crawl.session import Session
from googlebotlike.errors import UserError
from googlebotlike.exceptions import GivenUp
from googlebotlike.policy import soft404
from googlebotlike.policy.soft404 import Answer, Probes
from googlebotlike.render.model import Rendering, TryLater
from googlebotlike.render.renderer import Renderer
from googlebotlike.store.records import PROBES
from googlebotlike.urls import origin_of


class RenderedProbes:
    def __init__(self, session: Session, renderer: Renderer) -> None:
        self._session, self._renderer = session, renderer
        self._probing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._random = random.Random()

    async def evidence(self, rendering: Rendering, from_public: bool) -> str | None:
        session, url, answer = self._session, rendering.response.url, _answer_of(rendering)
        key = f"{origin_of(url)} rendered"
        lock = self._probing.setdefault(key, asyncio.Lock())
        async with lock:
            known = await session.store.load(PROBES, key, Probes) or Probes()
            while choices := soft404.wanted(known, url, answer, session.now(), self._random):
                known = await self._learn(key, choices, from_public)
        return soft404.judge(known, url, answer)

    async def _learn(self, key: str, choices: list[str], from_public: bool) -> Probes:
        session, url, answer = self._session, choices[0], None
        try:
            for choice in choices:
                request = self._renderer.resources.own_request(choice, from_public)
                if await session.robots.allows(choice, request):
                    url = choice
                    session.count("soft_404/probes")
                    response = await session.fetch(request)
                    target = redirect_target(response)
                    if response.status == 200 and media_type(response.headers) in HTML_TYPES:
                        rendering = await self._renderer.render(response)
                        answer = None if any(gap.outage for gap in rendering.gaps) else _answer_of(rendering)
                    else:
                        answer = Answer(response.status, None, target.url if target else None)
                    break
        except UserError:
            raise
        except Exception as error:
            if isinstance(error, GivenUp | TryLater) or session.stopping:
                raise TryLater from None
        return await session.store.revise(
            PROBES, key, Probes, lambda known, now: soft404.learn(known, url, answer, now)
        )


def _answer_of(rendering: Rendering) -> Answer:
    return Answer(302, None, rendering.moved_to) if rendering.moved_to else Answer(200, rendering.analysis)
