"""How each host is doing, and whether something is wrong with the whole of it."""

from collections import Counter
from statistics import mode

from msgspec import Struct

from googlebotlike.policy.blocks import MISSING
from googlebotlike.policy.budget import spent_until
from googlebotlike.policy.pace import FAILING_AFTER
from googlebotlike.policy.robots import RobotsFile, standing
from googlebotlike.report.checks.googlebot import both_rules
from googlebotlike.report.figures import moment
from googlebotlike.report.table import GOOD, WAITING, Url
from googlebotlike.report.timeline import is_failure
from googlebotlike.store.listing import HostFacts
from googlebotlike.store.records import Page, RunSettings
from googlebotlike.urls import origin_of
from googlebotlike.wording import counted, duration

# Gravest first.
CONDITIONS = (
    "dead",
    "blocking",
    "unreachable",
    "failing",
    "disallowed",
    "nothing indexed",
    "paused",
    "slowed",
    "out of budget",
    "healthy",
)
FAILING_SHARE = 0.1
CONDITION_OF_FAULT = {
    "site_down": "failing",
    "site_refuses": "blocking",
    "site_disallowed": "disallowed",
    "site_noindex": "nothing indexed",
    "nothing_indexed": "nothing indexed",
}
_FAULT_OF_STATE = {
    "forbidden": "site_refuses",
    "blocked_by_robots": "site_disallowed",
    "noindex": "site_noindex",
    "server_error": "site_down",
}


class Host(Struct, gc=False):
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

    def worsen(self, condition: str, cause: str) -> None:
        if CONDITIONS.index(condition) < CONDITIONS.index(self.condition):
            self.condition, self.cause = condition, cause


class HostHealth:
    def __init__(self, crawler: str, facts: HostFacts) -> None:
        self.host, self.facts = Host(facts.host, crawler), facts
        self._answers = self._milliseconds = 0
        self._marked_noindex = 0  # a project's spider gets its pages though they say noindex
        self._held: list[str] = []  # the states that its pages would have, but for the brake

    def add(self, url: Url, page: Page) -> None:
        """For a URL that has been fetched."""
        host = self.host
        if page.directives and url.state == "indexed":
            self._marked_noindex += "noindex" in page.directives
        if page.held:
            self._held.append(page.held.partition(":")[0])
        last = page.fetches[-1]
        host.fetched += 1
        host.failed += last.status != 200 and is_failure(last.status)
        self._answers += last.status > 0
        self._milliseconds += last.milliseconds

    def close(self, urls: list[Url], now: float) -> None:
        host, states = self.host, [url.state for url in urls]
        host.urls, host.indexed = len(urls), states.count("indexed")
        host.waiting = sum(map(states.count, WAITING))
        self._has_blocked = "blocked_by_robots" in states
        files = [self.facts.robots(f"{scheme}://{host.host}") for scheme in ("https", "http")]
        robots = max(files, key=lambda file: (file.failing_since is not None, file.fetched_at))
        host.robots = standing(robots, now)[1]
        host.condition, host.cause = self._condition(robots, now)
        host.milliseconds = round(self._milliseconds / self._answers, 1) if self._answers else None

    def _condition(self, robots: RobotsFile, now: float) -> tuple[str, str]:
        host, pace, state = self.host, self.facts.pace, self.facts.outline
        if pace.dead:
            return "dead", pace.cause
        if state.block and not state.block.confirmed:
            return "blocking", state.block.reason
        if robots.failing_since:
            return (
                "unreachable",
                f"robots.txt has failed since {moment(robots.failing_since)}: {robots.fault}",
            )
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

    def site_fault(self, urls: list[Url], starts: list[Url], settings: RunSettings) -> tuple[str, str] | None:
        """The kind of finding, if any, that takes in the whole site, and its detail."""
        host, pace = self.host, self.facts.pace
        if host.condition in ("dead", "unreachable"):
            return "site_down", host.cause
        if host.condition == "blocking":
            turned = mode(self._held or ["forbidden"])
            kind = "nothing_indexed" if turned in MISSING else _FAULT_OF_STATE.get(turned, "site_refuses")
            return (
                kind,
                f"{host.cause}. Its pages stay as they were until that is confirmed, or `resume --accept`.",
            )
        if host.failed and host.failed == host.fetched:
            return "site_down", f"no URL answered when last fetched: {pace.cause or starts[0].reason}"
        # A paused host keeps its pages as they were, so their records do not show the outage.
        if pace.streak >= FAILING_AFTER and (host.condition == "paused" or not host.indexed):
            return "site_down", f"its last {pace.streak} requests failed: {pace.cause}"
        if host.indexed and self._marked_noindex == host.indexed:
            return "site_noindex", f"{counted(host.indexed, 'page')} read, and each says noindex"
        if self._has_blocked and (rule := self._rule_against(starts, settings)):
            return "site_disallowed", rule
        if host.indexed:
            return None
        states = Counter([url.state for url in urls if not url.is_sitemap])
        # Whether a redirect leads anywhere shows only once all hosts are read.
        for state, count in states.most_common() if GOOD.isdisjoint(states) else ():
            if state not in WAITING and state not in ("redirect", "duplicate", "out_of_scope"):
                reason = next(url.reason for url in (*starts, *urls) if url.state == state)
                extent = f"{count:,} of {states.total():,} URLs: " * (states.total() > 1)
                return _FAULT_OF_STATE.get(state, "nothing_indexed"), extent + reason
        return None

    def _rule_against(self, starts: list[Url], settings: RunSettings) -> str | None:
        """Pages that are not yet due keep their state, so the rules are asked, not the records."""
        start = starts[0].url
        ours, googles = both_rules(self.facts.robots(origin_of(start + "/")).text or "", settings)
        if any(ours.allows(url.url) for url in starts):
            return None
        googlebot = "Googlebot is let in" if googles.allows(start) else "Googlebot is shut out too"
        return f"{ours.deciding_line(start)}. {googlebot}."
