"""Before a page's turn becomes an event, checks that its host still serves ordinary pages.

`policy/blocks.py` has the rules.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from googlebotlike import signals
from googlebotlike.config import Config
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.host_queue import HostQueue
from googlebotlike.frontier.requeue import Requeuer
from googlebotlike.indexing.canaries import Canaries
from googlebotlike.indexing.visit import Visit
from googlebotlike.policy import blocks
from googlebotlike.policy.blocks import Glimpse, Look
from googlebotlike.policy.verdict import PageState
from googlebotlike.runtime.lifecycle import Lifecycle

logger = logging.getLogger(__name__)

PATIENCE = 10.0  # seconds to wait for the crawl's own revisits, which cost no request, to clear a host
MANY_SUSPECTS = 5


@dataclass
class _Trial:
    heard: dict[int, Glimpse] = field(
        default_factory=dict
    )  # by key: suspects, and what answered after the first
    suspects: dict[int, Visit] = field(default_factory=dict)
    since: float = field(default_factory=time.monotonic)
    holds: asyncio.Task[bool] | None = None

    def telling_suspect(self) -> Visit | None:
        """One that shows a wall, if any does. A page with a new text of its own shows nothing."""
        heard = self.heard.values()
        turned = [
            visit for key, visit in self.suspects.items() if not blocks.is_ordinary(self.heard[key], heard)
        ]
        return min(turned, key=lambda visit: visit.verdict.state in blocks.MISSING, default=None)


class Brake:
    def __init__(
        self,
        config: Config,
        frontier: Frontier,
        canaries: Canaries,
        requeuer: Requeuer,
        lifecycle: Lifecycle,
        now: Callable[[], float],
    ) -> None:
        self._config, self._frontier, self._canaries = config, frontier, canaries
        self._requeuer, self._lifecycle, self._now = requeuer, lifecycle, now
        self._trials: dict[str, _Trial] = {}
        self._refusals: Counter[str] = Counter()  # of a host's new pages, since the last that was indexed
        self._cleared: dict[tuple[str, PageState], float] = {}  # mass turns that may go on, and until when
        self._tried: set[str] = set()  # the hosts whose block this run has seen for itself

    def note_ordinary(self, visit: Visit) -> None:
        """The page is about to be indexed, or to stay so, and has not turned."""
        entry, page, queue = visit.entry, visit.page, self._frontier.queue(visit.entry.host)
        state, trial, block = queue.state, self._trials.get(entry.host), queue.state.block
        blocks.keep_canary(state.canaries, entry.key, page.url)
        if self._refusals[entry.host] > 0:
            del self._refusals[entry.host]
        if visit.is_first:
            state.newest = [*state.newest[1 - blocks.ENOUGH_ORDINARY :], (self._now(), page.url)]
        # A new page may be the wall itself.
        if trial and page.is_indexed:
            # An answer that was already on its way may be from before the turn.
            if visit.job.started_at > trial.since:
                trial.heard[entry.key] = blocks.glimpse_of(Look.AS_BEFORE, page.url, visit.analysis)
        elif block and not trial and (page.is_indexed or not block.pauses):
            block.well += 1
            if block.well >= min(blocks.ENOUGH_ORDINARY, len(state.canaries)):
                self._lift(queue)

    def suspects_a_block(self, visit: Visit) -> bool:
        """For a page that was never indexed: a block may also begin in a first crawl."""
        if visit.verdict.state is not PageState.FORBIDDEN:
            return False
        self._refusals[visit.entry.host] += MANY_SUSPECTS if visit.is_challenge else 1
        return self._refusals[visit.entry.host] >= MANY_SUSPECTS

    async def holds(self, visit: Visit, glimpse: Glimpse) -> bool:
        """Whether the turn must be held back."""
        host, state, now = visit.entry.host, visit.verdict.state, self._now()
        block = self._frontier.queue(host).state.block
        if self._cleared.get((host, state), 0.0) > now:
            return False
        if block and block.confirmed and now < block.until + self._config.day:
            return False
        if block and now < block.until and (block.pauses or host in self._tried):
            return True
        trial = self._trials.setdefault(host, _Trial())
        trial.heard[visit.entry.key] = glimpse
        trial.suspects[visit.entry.key] = visit
        trial.holds = trial.holds or asyncio.create_task(self._try(trial, visit))
        return await asyncio.shield(trial.holds)

    async def _try(self, trial: _Trial, first: Visit) -> bool:
        queue = self._frontier.queue(first.entry.host)
        try:
            blocked = mass = await self._is_mass_turn(trial, first, queue)
            first = trial.telling_suspect() or first
            turned_to = first.verdict.state
            if mass and self._may_ask:
                newest = [url for at, url in queue.state.newest if at > self._now() - self._config.day]
                blocked = not await self._canaries.host_serves_visitors(
                    first.entry, first.request, turned_to, dict(trial.heard), newest
                )
        finally:
            del self._trials[queue.host]
        logger.debug("%s: a mass turn: %s; no ordinary pages: %s", queue.host, mass, blocked)
        if blocked is None or self._lifecycle.stopping or not queue.is_leased:
            return True  # no verdict, so the pages wait for another visit
        if blocked:
            return self._block(queue, turned_to, first)
        if mass:
            self._cleared[queue.host, turned_to] = self._now() + self._config.day / 24
        if self._refusals[queue.host] > 0:
            self._refusals[queue.host] = -10 * MANY_SUSPECTS  # a private section is not worth many canaries
        self._lift(queue)
        return False

    @property
    def _may_ask(self) -> bool:
        return self._config.crawler_class != "fetcher"

    async def _is_mass_turn(self, trial: _Trial, first: Visit, queue: HostQueue) -> bool | None:
        heard, deadline = trial.heard, self._now() + PATIENCE
        while blocks.is_mass_turn(heard.values(), blocks.CANARIES) is None:
            others_follow = queue.has_work or queue.unjudged > len(trial.suspects)
            if not others_follow or len(trial.suspects) >= MANY_SUSPECTS or self._now() > deadline:
                break
            if self._lifecycle.stopping:
                return None
            await asyncio.sleep(0.05)
        refs = [(queue.host, key) for key in sorted(queue.state.canaries) if self._may_ask]
        unheard, silent = list((await self._frontier.find(refs)).values()), 0
        while (mass := blocks.is_mass_turn(heard.values(), len(unheard))) is None:
            if self._lifecycle.stopping:
                return None
            if (canary := unheard.pop(0)).key not in heard:
                if found := await self._canaries.inspect(canary.page.url, canary, first.request):
                    heard.setdefault(canary.key, found.glimpse)
                silent += not found
        if mass or any(blocks.is_ordinary(glimpse, heard.values()) for glimpse in heard.values()):
            return mass
        return True if first.is_challenge else None if silent else False

    def _block(self, queue: HostQueue, turned_to: PageState, first: Visit) -> bool:
        what = "all show one text" if turned_to is PageState.INDEXED else f"are now {turned_to}"
        reason = f"its pages {what}, such as {first.page.url} ({first.verdict.reason})"
        block = blocks.after_block_seen(queue.state.block, turned_to, reason, self._config.day, self._now())
        queue.set_block(block)
        self._frontier.save(queue)
        self._tried.add(queue.host)
        self._lifecycle.count("blocks")
        self._tell(queue, True, reason)
        return not block.confirmed

    def _lift(self, queue: HostQueue) -> None:
        if block := queue.state.block:
            queue.set_block(None)
            self._requeuer.held(queue.host, block.until + self._config.tiers[0])
            self._tell(queue, False, "its pages answer again")

    def _tell(self, queue: HostQueue, active: bool, detail: str) -> None:
        self._lifecycle.announce(
            signals.host_condition, host=queue.host, kind="blocked", active=active, detail=detail
        )
