"""How each host is doing."""

from msgspec import Struct

from googlebotlike.policy.budget import spent_until
from googlebotlike.policy.pace import FAILING_AFTER
from googlebotlike.policy.robots import RobotsFile, standing
from googlebotlike.report.timeline import is_failure
from googlebotlike.store.listing import HostFacts
from googlebotlike.store.records import Entry
from googlebotlike.wording import duration

# Gravest first.
CONDITIONS = ("dead", "blocking", "unreachable", "failing", "paused", "slowed", "out of budget", "healthy")
FAILING_SHARE = 0.1


class Host(Struct):
    host: str
    crawler: str
    condition: str = "healthy"
    cause: str = ""
    robots: str = ""
    urls: int = 0
    indexed: int = 0
    waiting: int = 0
    fetched: int = 0
    failed: int = 0  # of the fetched URLs, those whose last fetch did
    milliseconds: float | None = None  # the mean of the last answers


class Checkup:
    def __init__(self, host: str, crawler: str, facts: HostFacts) -> None:
        self._host, self._facts = Host(host, crawler), facts
        self._answers = self._milliseconds = 0

    def add(self, entry: Entry, state: str) -> None:
        host = self._host
        host.urls += 1
        host.indexed += state == "indexed"
        host.waiting += state in ("queued", "below_threshold")
        if entry.page.fetches:
            last = entry.page.fetches[-1]
            host.fetched += 1
            host.failed += is_failure(last.status)
            self._answers += last.status > 0
            self._milliseconds += last.milliseconds

    def result(self, now: float) -> Host:
        host = self._host
        files = [self._facts.robots(f"{scheme}://{host.host}") for scheme in ("https", "http")]
        robots = max(files, key=lambda file: (file.failing_since is not None, file.fetched_at))
        host.robots = standing(robots, now)[1]
        host.condition, host.cause = self._condition(robots, now)
        host.milliseconds = round(self._milliseconds / self._answers, 1) if self._answers else None
        return host

    def _condition(self, robots: RobotsFile, now: float) -> tuple[str, str]:
        host, pace, state = self._host, self._facts.pace, self._facts.state
        if pace.dead:
            return "dead", pace.cause
        if state.block and not state.block.confirmed:
            return "blocking", state.block.reason
        if robots.failing_since:
            return "unreachable", f"robots.txt has failed for {duration(now - robots.failing_since)}"
        if pace.paused_until > now:
            return "paused", f"for another {duration(pace.paused_until - now)}: {pace.cause}"
        if pace.streak >= FAILING_AFTER:
            return "failing", pace.cause
        if host.failed > max(1, FAILING_SHARE * host.fetched):
            return "failing", f"{host.failed:,} of {host.fetched:,} URLs failed when last fetched"
        if pace.recovering:
            return "slowed", f"to {pace.rate:.2g} requests a second: {pace.cause}"
        if (until := spent_until(state.budget)) > now:
            return "out of budget", f"it is renewed in {duration(until - now)}"
        return "healthy", ""
