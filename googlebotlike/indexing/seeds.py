"""Where a crawl of links starts: its seeds, the hosts they lead to, and whether any could be fetched."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from itertools import chain, islice

from googlebotlike.frontier.frontier import Frontier
from googlebotlike.indexing.discovery import Discovery
from googlebotlike.indexing.scope import SitePlan
from googlebotlike.policy.verdict import PageState
from googlebotlike.runtime.lifecycle import Lifecycle
from googlebotlike.store.base import Ref
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import Entry, Lane, Page
from googlebotlike.urls import Target, locate, sitemap_key

logger = logging.getLogger(__name__)

SEED_WEIGHT = 20.0
SEED_REDIRECTS = "seed redirects"
AT_ONCE = 5000
HEAD_START = 2.0  # seconds for the first hosts, whose rates are set by how quickly they seem to answer
# Such a seed is asked for on every run, since the user who runs it again may have mended the cause.
_FAILED = frozenset(
    map(
        PageState,
        "server_error forbidden not_found soft_404 client_error error blocked_by_robots private_address".split(),
    )
)


class Seeds:
    def __init__(self, plan: SitePlan, store: StoreClient, frontier: Frontier, discovery: Discovery) -> None:
        self._plan, self._store, self._frontier, self._discovery = plan, store, frontier, discovery
        self._injected = 0

    @property
    def is_injecting(self) -> bool:
        return self._injected < len(self._plan.seeds)

    async def inject(self, lifecycle: Lifecycle) -> None:
        """The crawl starts on the first seeds, while the rest follow."""
        self._injected = 0
        await self._inject_more()
        if self.is_injecting:
            lifecycle.spawn(self._inject_the_rest(lifecycle))

    async def _inject_the_rest(self, lifecycle: Lifecycle) -> None:
        await asyncio.sleep(HEAD_START)
        while self.is_injecting and not lifecycle.stopping:
            await self._inject_more()

    async def _inject_more(self) -> None:
        await self._inject(self._plan.seeds[self._injected : self._injected + AT_ONCE])
        await self._frontier.sync()
        self._injected += AT_ONCE

    async def _inject(self, seeds: Sequence[Target]) -> None:
        known = await self._frontier.find([(seed.host, seed.key) for seed in seeds])
        for seed in seeds:
            entry = known.get((seed.host, seed.key))
            if entry is None:
                self._discovery.offer(seed, Page(seed.url, source="seed"), SEED_WEIGHT)
                continue
            page, was_seed = entry.page, entry.page.source == "seed"
            if not was_seed:
                self._frontier.update(entry, source="seed", depth=0, from_public=False, via=[])
            is_kept_fresh = page.is_indexed and entry.lane is Lane.REFRESH
            if _failure_of(page) or not (was_seed or is_kept_fresh):
                self._frontier.move(entry, Lane.DISCOVERY, -SEED_WEIGHT)

    async def learn_redirects(self) -> None:
        """Hosts that our seeds led to, in earlier runs or for other workers, are ours too."""
        found = await self._store.load(self._frontier.spaces.notes, SEED_REDIRECTS, dict[str, list[str]])
        for _ in range(3):
            for source, targets in (found or {}).items():
                for target in targets if source in self._plan.scope.hosts else ():
                    self._plan.scope.add_host(target, like=source)

    async def widen_scope(self, seed: Entry, host: str) -> None:
        if not self._plan.scope.has_host(host):
            logger.debug("%s leads to %s, which is now in scope", seed.page.url, host)
            self._plan.scope.add_host(host, like=seed.host)
            await self._store.revise(
                self._frontier.spaces.notes,
                SEED_REDIRECTS,
                dict[str, list[str]],
                lambda known, _: known | {seed.host: sorted({*known.get(seed.host, ()), host})},
            )

    async def failure(self, paused: Mapping[str, str]) -> str | None:
        """Why no seed could be fetched, if none could. `paused` has the cause for each host that gave nothing."""
        plan = self._plan
        refs = chain(
            ((seed.host, seed.key) for seed in plan.seeds),
            ((sitemap.host, sitemap_key(sitemap.key)) for sitemap in plan.sitemaps),
        )
        causes: list[str] = []
        while some := list(islice(refs, 100)):
            for entry in (await self._frontier.find(some)).values():
                if not (cause := await self._cause(entry, paused)):
                    return None
                causes += [cause] if len(causes) < 3 else []
        return (
            "; ".join(causes) + ("; and more" if len(plan.seeds) + len(plan.sitemaps) > 3 else "")
            if causes
            else None
        )

    async def _cause(self, entry: Entry, paused: Mapping[str, str]) -> str | None:
        seen: set[Ref] = set()
        while entry.page.state is PageState.REDIRECT and entry.page.target and entry.ref not in seen:
            seen.add(entry.ref)
            ref = locate(entry.page.target)[1:]
            entry = (await self._frontier.find([ref])).get(ref, entry)
        page = entry.page
        cause = page.reason if page.state is PageState.REDIRECT else _failure_of(page)
        is_due = entry.lane is not Lane.REFRESH or entry.rank <= self._frontier.horizon
        cause = cause or (paused.get(entry.host) if is_due else None)
        return cause and f"{page.url}: {cause}"


def _failure_of(page: Page) -> str | None:
    return page.held or (page.reason if page.state in _FAILED or page.failing_since else None)
