"""Where a run of the site spider starts: its seeds, the hosts they lead to, and what earlier runs set aside."""

from collections.abc import Sequence

import msgspec

from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.requeue import requeue
from googlebotlike.crawl.session import Session
from googlebotlike.site.discovery import Discovery
from googlebotlike.site.plan import Plan
from googlebotlike.store.base import Store
from googlebotlike.store.records import Entry, Lane, Page
from googlebotlike.urls import Target

SEED_WEIGHT = 20.0
# The user who runs it again may have mended the cause.
_WORTH_ASKING_AGAIN = ("server_error", "forbidden", "not_found", "client_error", "error")
SEED_REDIRECTS, LAST_SCOPE = "seed redirects", "last scope"
PLANTED_AT_ONCE = 5000


class Seeds:
    def __init__(
        self, session: Session, plan: Plan, frontier: Frontier, discovery: Discovery, *, follows_links: bool
    ) -> None:
        self._session, self._plan, self._frontier, self._discovery = session, plan, frontier, discovery
        self._follows_links = follows_links
        self.keys = {seed.key for seed in plan.seeds}
        self.rereads = False  # known pages must be read again, for links that are in scope only now

    async def sow(self, *, whole_pass: bool) -> None:
        await self.learn_redirects()
        await self._reconsider(whole_pass=whole_pass)
        for start in range(0, len(self._plan.seeds), PLANTED_AT_ONCE):
            await self._plant(self._plan.seeds[start : start + PLANTED_AT_ONCE])

    async def _reconsider(self, *, whole_pass: bool) -> None:
        """Requeue the stored pages that this run wants and the last one did not."""
        session, frontier, scope = self._session, self._frontier, self._plan.scope
        limits = f"{scope.signature} {session.crawler.settings.getint('DEPTH_LIMIT')} {self._follows_links}"
        last = await session.store.load(frontier.spaces.notes, LAST_SCOPE, list[str]) or [
            limits,
            *scope.domains,
        ]
        # Links to other hosts are not stored, so a new domain means reading the pages again.
        self.rereads = not set(scope.domains) <= set(last[1:])
        lanes = [Lane.OUT_OF_SCOPE] * (last[0] != limits) + [Lane.REFRESH] * (whole_pass or self.rereads)

        def requeue_lanes(store: Store) -> None:
            for lane in lanes:
                requeue(store, frontier.crawler, filter(scope.has_host, store.hosts(frontier.crawler)), lane)

        await session.store.run(requeue_lanes)
        frontier.batch.records[frontier.spaces.notes, LAST_SCOPE] = msgspec.json.encode(
            [limits, *scope.domains]
        )

    async def _plant(self, seeds: Sequence[Target]) -> None:
        known = await self._frontier.find([(seed.host, seed.key) for seed in seeds])
        for seed in seeds:
            entry = known.get((seed.host, seed.key))
            if entry is None:
                self._discovery.offer(seed, Page(seed.url, source="seed"), SEED_WEIGHT)
            elif entry.lane is not Lane.TAKEN and (
                entry.page.source != "seed" or entry.page.state in _WORTH_ASKING_AGAIN
            ):
                page = entry.page
                page.source, page.depth, page.from_public, page.via = "seed", 0, False, []
                if page.state == "indexed" and entry.lane is Lane.REFRESH:
                    self._frontier.put(entry, entry.lane, entry.rank)
                else:
                    self._frontier.put(entry, Lane.DISCOVERY, -SEED_WEIGHT)

    async def learn_redirects(self) -> None:
        """Hosts that our seeds led to, in earlier runs or for other workers, are ours too."""
        found = await self._session.store.load(
            self._frontier.spaces.notes, SEED_REDIRECTS, dict[str, list[str]]
        )
        for _ in range(3):
            for source, targets in (found or {}).items():
                for target in targets if source in self._plan.scope.hosts else ():
                    self._plan.scope.add_host(target)

    async def widen_scope(self, seed: Entry, host: str) -> None:
        if not self._plan.scope.has_host(host):
            self._plan.scope.add_host(host)
            await self._session.store.revise(
                self._frontier.spaces.notes,
                SEED_REDIRECTS,
                dict[str, list[str]],
                lambda known, _: known | {seed.host: sorted({*known.get(seed.host, ()), host})},
            )
