"""How each host stands: its rate, pause, robots.txt, budget and backlog."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import msgspec
from msgspec import Struct

from googlebotlike.explain.rules import rules_in_force
from googlebotlike.explain.topics import Topic, when
from googlebotlike.policy.budget import WINDOW, spent_until
from googlebotlike.policy.pace import Limits, Pace, gap_of
from googlebotlike.policy.robots import RobotsFile, Standing, standing
from googlebotlike.store.base import Store, Want
from googlebotlike.store.listing import HostOutline, load, timestamp
from googlebotlike.store.records import PACE, ROBOTS, RUN_SETTINGS, Lane, RunSettings, Spaces
from googlebotlike.urls import hostname_of
from googlebotlike.wording import counted, duration

T = TypeVar("T")
STEP = 2048  # hosts read at a time


class Robots(Struct):
    origin: str
    state: str  # ok, absent, shuts_us_out, unreachable or last_copy
    detail: str
    crawl_delay: float | None


class HostStatus(Struct):
    host: str
    state: str  # ok, slowed, paused, blocking, dead, budget_spent or robots_unreachable
    rate: float | None  # requests a second; None when unpaced
    rate_cause: str
    paused_until: float | None
    pause_cause: str
    robots: list[Robots]
    budget: int | None  # fetches a day; None for no limit
    spent: int
    threshold: float
    backlog: int
    revisits: int
    next_revisit: float | None

    def facts(self) -> dict[str, object]:
        times = {"paused_until": timestamp(self.paused_until), "next_revisit": timestamp(self.next_revisit)}
        return {**msgspec.to_builtins(self), **times}


class _Outage(Struct):
    """A RobotsFile without its text."""

    failing_since: float | None = None


class Hosts:
    def __init__(self, store: Store, crawler: str) -> None:
        self._store, self._crawler, self._space = store, crawler, Spaces(crawler).hosts
        self.settings = load(store, Spaces(crawler).notes, RUN_SETTINGS, RunSettings)
        self.now = store.now()

    def backlogs(self, hosts: Sequence[str]) -> list[int]:
        waiting, taken = (
            self._store.count(self._crawler, hosts, lane) for lane in (Lane.DISCOVERY, Lane.TAKEN)
        )
        return [a + b for a, b in zip(waiting, taken, strict=True)]

    def in_trouble(self, hosts: Sequence[str]) -> set[str]:
        """Those that are paused, slowed or without robots.txt. Much quicker than their statuses."""
        now = self.now
        rates, owns = self._at_least(PACE, hosts, Pace), self._at_least(self._space, hosts, HostOutline)
        files = self._at_least(ROBOTS, _origins(*hosts), _Outage)
        troubled = {host for host, pace in rates if pace.paused_until > now or pace.dead or pace.recovering}
        troubled |= {host for host, own in owns if _own_pause(own)[0] > now or _why_held(own)}
        troubled |= {origin.partition("://")[2] for origin, file in files if file.failing_since}
        return troubled.intersection(hosts)

    def statuses(self, hosts: Sequence[str]) -> Iterator[HostStatus]:
        store, crawler = self._store, self._crawler
        for some in _steps(hosts):
            rates, owns = self._get(PACE, some, Pace), self._get(self._space, some, HostOutline)
            files = self._get(ROBOTS, _origins(*some), RobotsFile)
            heads = store.peek(crawler, [Want(host, Lane.REFRESH, 1) for host in some])
            queues = zip(
                some, self.backlogs(some), store.count(crawler, some, Lane.REFRESH), heads, strict=True
            )
            for host, backlog, revisits, head in queues:
                robots = {origin: files[origin] for origin in _origins(host) if origin in files}
                pace, own = rates.get(host) or Pace(), owns.get(host) or HostOutline()
                yield self._status(
                    host, pace, own, robots, (backlog, revisits, head[0].rank if head else None)
                )

    def _status(
        self,
        host: str,
        pace: Pace,
        own: HostOutline,
        files: dict[str, RobotsFile],
        queues: tuple[int, int, float | None],
    ) -> HostStatus:
        now, budget = self.now, own.budget
        robots = [self._robots(origin, file) for origin, file in files.items()]
        pauses = [(pace.paused_until, "dead" if pace.dead else "paused", pace.cause), _own_pause(own)]
        until, state, cause = max(pauses)
        if until <= now:
            until, state, cause = 0.0, "slowed" if pace.recovering else "ok", ""
            if held := _why_held(own):
                state, cause = "blocking", held
            elif pace.dead:
                state, cause = "dead", pace.cause
            elif robots and all(each.state == "unreachable" for each in robots):
                until = min(file.retry_at for file in files.values())
                state, cause = "robots_unreachable", robots[0].detail
        rate, rate_cause = self._rate(host, pace, max((each.crawl_delay or 0 for each in robots), default=0))
        limit = None if budget.limit is None else math.ceil(budget.limit)
        spent = budget.spent if now < budget.window_start + WINDOW else 0
        paused_until = until if until > now else None
        return HostStatus(
            host,
            state,
            rate,
            rate_cause,
            paused_until,
            cause,
            robots,
            limit,
            spent,
            budget.threshold,
            *queues,
        )

    def _rate(self, host: str, pace: Pace, crawl_delay: float) -> tuple[float | None, str]:
        settings = self.settings
        named = settings.host_rates.get(host) or settings.host_rates.get(hostname_of(host))
        least_gap, cause = max(
            (crawl_delay * settings.obeys_robots, "robots.txt has a Crawl-delay"),
            (1 / named if named else 0.0, "HOST_RATES names it"),
            (settings.download_delay, "DOWNLOAD_DELAY is set"),
        )
        gap = gap_of(
            pace, Limits(settings.start_rate, settings.site_rates.get(host, settings.max_rate), least_gap)
        )
        if not gap or gap > least_gap:
            cause = f"it is recovering from {pace.cause or 'trouble'}" if pace.recovering else ""
        return 1 / gap if gap else None, cause

    def _robots(self, origin: str, file: RobotsFile) -> Robots:
        verdict, detail = standing(file, self.now)
        rules = rules_in_force(file, self.settings, self.now)
        if rules is None:
            return Robots(origin, "unreachable", detail, None)
        if not rules.allows(f"{origin}/"):
            state, detail = (
                "shuts_us_out",
                f"{detail}, and shuts us out by {rules.deciding_line(f'{origin}/')}",
            )
        elif verdict is Standing.ALLOW_ALL or file.status >= 300:
            state, detail = "absent", f"{detail}, which allows everything"
        else:
            state = "last_copy" if file.failing_since else "ok"
        return Robots(origin, state, detail, rules.crawl_delay)

    def _get(self, space: str, keys: Sequence[str], kind: type[T]) -> dict[str, T]:
        decode = msgspec.json.Decoder(kind).decode
        return {key: decode(value) for key, value in self._store.get(space, keys).items()}

    def _at_least(self, space: str, keys: Sequence[str], kind: type[T]) -> Iterable[tuple[str, T]]:
        """These records, and perhaps others: a scan is several times quicker than asking for each."""
        if len(keys) <= STEP:
            return self._get(space, keys, kind).items()
        decode = msgspec.json.Decoder(kind).decode
        return ((key, decode(value)) for key, value in self._store.scan(space))


def most_telling(backlogs: dict[str, int], troubled: set[str], limit: int) -> list[str]:
    """Hosts in trouble first, and then those with the most URLs waiting."""
    return heapq.nsmallest(limit, backlogs, key=lambda host: (host not in troubled, -backlogs[host], host))


def _steps(hosts: Sequence[str]) -> Iterator[Sequence[str]]:
    return (hosts[start : start + STEP] for start in range(0, len(hosts), STEP))


def _origins(*hosts: str) -> list[str]:
    return [scheme + host for scheme in ("https://", "http://") for host in hosts]


def _own_pause(own: HostOutline) -> tuple[float, str, str]:
    """Until when this one crawler leaves the host alone, the state that makes, and why."""
    spent = (spent_until(own.budget), "budget_spent", "its daily budget is spent")
    return max(spent, (own.block.paused_until, "blocking", _why_held(own))) if own.block else spent


def _why_held(own: HostOutline) -> str:
    if own.block is None or own.block.confirmed:
        return ""
    return f"it seems to block us: {own.block.reason}. Its events are held until `resume --accept`"


def host_topic(status: HostStatus, now: float) -> Topic:
    rate = "is not paced" if status.rate is None else f"is asked {_often(status.rate)} at most"
    allowed = "with no daily budget" if status.budget is None else f"of a daily budget of {status.budget:,}"
    sentences = [
        f"{status.host} {rate}{status.rate_cause and ': '}{status.rate_cause}.",
        pause_sentence(status, now),
        f"{counted(status.spent, 'fetch', 'fetches')} today, {allowed}.",
        f"{counted(status.backlog, 'URL')} waiting, and {counted(status.revisits, 'revisit')} planned.",
    ]
    return Topic("Host", sentences, {"host": status.facts()})


def pause_sentence(status: HostStatus, now: float) -> str:
    if status.paused_until:
        return f"Paused until {when(status.paused_until, now)}: {status.pause_cause}."
    return status.pause_cause and f"Waits for another try: {status.pause_cause}."


def _often(rate: float) -> str:
    return f"{rate:.3g} times a second" if rate > 1 else f"once in {duration(1 / rate)}"
