"""Decides when a run is over."""

from googlebotlike.crawl.dispatch import Dispatcher
from googlebotlike.crawl.frontier import Frontier
from googlebotlike.crawl.queues import BUDGET_SPENT
from googlebotlike.crawl.session import Session


class Ending:
    def __init__(self, session: Session, frontier: Frontier, dispatcher: Dispatcher) -> None:
        self._session, self._frontier, self._dispatcher = session, frontier, dispatcher
        self._waiting_since: float | None = None
        self.left: dict[str, tuple[float, str]] = {}  # hosts with URLs left: until when, and why
        self.reason = "finished"
        self.gave_up = False

    def is_busy(self) -> bool:
        """Whether this worker has anything to do, now or after a wait that is worth it."""
        session, now = self._session, self._session.now()
        if self._dispatcher.in_flight:
            return True
        paused = {job.host: wait for job, wait in self._dispatcher.delayed.items()}
        asleep = {}
        for host, queue in self._frontier.queues.items():
            if not (queue.line or queue.more):
                continue
            if queue.sleep[0] > now:
                asleep[host] = queue.sleep
            elif queue.given_up_until <= now and (pause := session.gate.paces[host].pause)[0] > now:
                paused[host] = pause
            else:
                return True
        if paused:
            if self._waiting_since is None or session.gate.last_good_answer > self._waiting_since:
                self._waiting_since = now
            if min(paused.values())[0] <= self._waiting_since + session.config.max_wait:
                return True
        if paused or asleep or not self.gave_up:
            self.left = paused | asleep
            spent = asleep and all(cause == BUDGET_SPENT for _, cause in asleep.values())
            self.reason = (
                "budget_spent" if spent and not paused else "hosts_paused" if self.left else "finished"
            )
        return False

    def give_up(self) -> None:
        """A queue that dies with its run sends what is left to the errbacks."""
        for host, (until, _) in self.left.items():
            queue = self._frontier.queue(host)
            if self._session.gate.paces[host].pause[0] >= until:
                queue.given_up_until = max(until, self._session.now() + 60)
                self._frontier.feed(queue)
                self._dispatcher.consider(host)
        self._dispatcher.end_delays(give_up=True)
        self.reason, self.gave_up = "hosts_paused", True
