"""Decides whether a worker still has something to do that is worth waiting for."""

import logging
from collections.abc import Callable

from googlebotlike.frontier.dispatcher import Dispatcher
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.host_queue import BUDGET_SPENT
from googlebotlike.frontier.in_flight import InFlight
from googlebotlike.politeness.throttle import Throttle
from googlebotlike.wording import duration

logger = logging.getLogger(__name__)

NOTABLE_WAIT = 15.0


class Termination:
    def __init__(
        self,
        frontier: Frontier,
        dispatcher: Dispatcher,
        in_flight: InFlight,
        throttle: Throttle,
        patience: Callable[[str], float],
        now: Callable[[], float],
    ) -> None:
        """`patience` gives the longest wait for a pause with some cause, when nothing else is left."""
        self._frontier, self._dispatcher, self._in_flight = frontier, dispatcher, in_flight
        self._throttle, self._patience, self._now = throttle, patience, now
        self._waiting_since: float | None = None
        self._explained = 0.0  # the end of the last wait that the log has told of
        self.left: dict[str, tuple[float, str]] = {}  # hosts with URLs left: until when, and why
        self.reason = "finished"
        self.gave_up = False

    @property
    def failing_hosts(self) -> dict[str, str]:
        """Those that were left for their own sake, and why."""
        return {host: cause for host, (_, cause) in self.left.items() if cause != BUDGET_SPENT}

    def is_busy(self) -> bool:
        if len(self._in_flight):
            return True
        now, paused, asleep = self._now(), self._dispatcher.delays, {}
        for queue in self._frontier.queues:
            if not queue.has_work:
                continue
            if queue.sleep[0] > now:
                asleep[queue.host] = queue.sleep
            elif not queue.is_given_up(now) and (pause := self._throttle.rates[queue.host].pause)[0] > now:
                paused[queue.host] = pause
            else:
                return True
        if paused and self._is_worth_waiting(paused, now):
            return True
        if paused or asleep or not self.gave_up:
            self.left = paused | asleep
            spent = asleep and not paused and all(cause == BUDGET_SPENT for _, cause in asleep.values())
            self.reason = "budget_spent" if spent else "hosts_paused" if self.left else "finished"
        return False

    def _is_worth_waiting(self, paused: dict[str, tuple[float, str]], now: float) -> bool:
        if self._waiting_since is None or self._throttle.last_progress > self._waiting_since:
            self._waiting_since = now
        for host, (until, cause) in paused.items():
            if until <= self._waiting_since + self._patience(cause):
                if until > now + NOTABLE_WAIT and now > self._explained:
                    self._explained = until
                    logger.warning("Waiting %s for %s: %s.", duration(until - now), host, cause)
                return True
        return False

    def give_up(self) -> None:
        """A queue that dies with its run sends what is left to the errbacks."""
        for host, (until, cause) in self.left.items():
            queue = self._frontier.queue(host)
            if self._throttle.rates[host].pause[0] >= until:
                logger.debug("Giving up on %s: %s", host, cause)
                queue.give_up(max(until, self._now() + 60))
                self._frontier.refill_if_low(queue)
                self._frontier.notify_ready(host)
        self._dispatcher.end_delays(give_up=True)
        self.reason, self.gave_up = "hosts_paused", True
