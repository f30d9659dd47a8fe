"""`resume` and `forget` change the store at once. A running worker must bring its memory into line."""

import logging
from collections.abc import Callable

from googlebotlike import signals
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.policy.blocks import after_resume
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.politeness.robots_cache import RobotsCache
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import COMMANDS, Commands

logger = logging.getLogger(__name__)


class CommandWatcher:
    def __init__(
        self,
        store: StoreClient,
        frontier: Frontier,
        rates: HostRates,
        robots: RobotsCache,
        announce: Callable[..., None],
    ) -> None:
        self._store, self._frontier, self._rates, self._robots = store, frontier, rates, robots
        self._announce = announce
        self._known = Commands()

    async def poll(self) -> bool:
        """Returns whether pages have been forgotten, whose `gone` is still to be delivered."""
        commands = await self._store.load(self._frontier.spaces.notes, COMMANDS, Commands) or self._known
        known, self._known = self._known, commands
        for host, (at, accept) in commands.resumed.items() - known.resumed.items():
            self._resume(host, at, accept)
        if has_forgotten := commands.forgotten_at != known.forgotten_at:
            await self._frontier.drop_removed()
        return has_forgotten

    def _resume(self, host: str, at: float, accept: bool) -> None:
        queue = self._frontier.existing_queue(host)
        if queue is None:
            return
        logger.debug("%s was resumed", host)
        queue.set_block(after_resume(queue.state.block, accept, at))
        self._frontier.save(queue)
        self._robots.forget(host)
        self._rates.observe(self._rates[host], None)  # reads its record again
        self._frontier.notify_work(host)
        self._announce(
            signals.host_condition, host=host, kind="blocked", active=False, detail="it was resumed"
        )
