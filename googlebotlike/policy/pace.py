"""How fast one host may be asked: rise while it copes, fall quickly when it suffers."""

import math
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto

from msgspec import Struct, structs

from googlebotlike.policy.routes import Route, note_failure

PROVEN_AFTER = 3  # good answers in a row, before a host gets a second connection
FAILING_AFTER = 3  # failures in a row, before it is paused
LONE_FAILURE_LIMIT = 300.0  # after so long with no good answer, even one URL speaks for its host
DEAD_AFTER = 3 * 86400.0
DEAD_PROBE_INTERVAL = 6 * 3600.0
LONGEST_BACKOFF = 3600.0
LONGEST_RETRY_AFTER = 7 * 86400.0
OUTAGE_PAUSE = 5.0
RATE_LIMIT_PAUSE = 1.0  # after a 429 that names no time; a run of them pauses for longer
SLOWEST_RATE = 0.1
UNPACED_TOP = 100.0  # with no maximum, a host that has recovered this far is unpaced again
MOST_EXCUSES = 4
CUT_INTERVAL = 1.0  # answers that were under way say nothing about the rate after a cut


class Result(Enum):
    GOOD = auto()
    BROKEN = auto()  # 500, which may be the fault of one page
    OVERLOADED = auto()  # any other 5xx
    RATE_LIMITED = auto()  # 429
    SILENT = auto()  # a timeout, or no connection
    OFFLINE = auto()  # our own network is down


def is_passing_fault(status: int) -> bool:
    """The status says nothing about the URL, only that the server cannot answer now."""
    return status in (408, 429) or status >= 500


def result_of(status: int) -> Result:
    if status == 429:
        return Result.RATE_LIMITED
    return Result.GOOD if status < 500 else Result.BROKEN if status == 500 else Result.OVERLOADED


@dataclass(slots=True)
class Observation:
    result: Result
    url: int = 0  # a hash
    detail: str = ""
    latency: float | None = None
    retry_after: float | None = None
    route: str = ""  # the proxy by which it came


@dataclass(slots=True)
class Limits:
    start_rate: float
    max_rate: float  # 0 for none
    min_gap: float = 0.0  # from Crawl-delay, DOWNLOAD_DELAY or HOST_RATES
    connections: int = 8


class Pace(Struct, omit_defaults=True):
    rate: float = 0.0  # 0 until learned
    recovering: bool = False
    hurt_at_rate: float = 0.0  # it is approached slowly the next time
    last_cut: float = 0.0
    calm: int = 0  # good answers in a row
    streak: int = 0  # failures in a row
    failed_urls: tuple[int, ...] = ()
    excuses: int = 0  # 500s that will be put down to their pages, since earlier ones turned out to be that
    failing_since: float | None = None
    dead: bool = False
    latency: float = 0.0
    usual_latency: float = 0.0
    paused_until: float = 0.0
    cause: str = ""
    last_send: float = 0.0
    next_send: float = 0.0
    holder: str = ""  # who has the one connection of an unproven host
    holder_until: float = 0.0
    routes: dict[str, Route] = {}  # the proxies that have failed since they last worked


def rate_of(pace: Pace, limits: Limits) -> float:
    """Requests a second that the host is thought to bear; infinite when unpaced."""
    if pace.recovering:
        return min(pace.rate, limits.max_rate or math.inf)
    return min(max(pace.rate, limits.start_rate), limits.max_rate) if limits.max_rate else math.inf


def gap_of(pace: Pace, limits: Limits) -> float:
    return max(1 / rate_of(pace, limits), limits.min_gap)


def connections_of(pace: Pace, limits: Limits) -> int:
    return limits.connections if pace.calm >= PROVEN_AFTER else 1


def observe(pace: Pace, seen: Observation, limits: Limits, now: float) -> None:
    if seen.result is Result.GOOD:
        if (route := pace.routes.get(seen.route)) and route.paused_until <= now:
            del pace.routes[seen.route]
        _observe_success(pace, seen, limits, now)
    elif seen.result is Result.OFFLINE:
        pace.failing_since = None
        _pause(pace, now + OUTAGE_PAUSE, "our own network seems to be down")
    elif seen.route and seen.result is not Result.BROKEN:
        _observe_route_failure(pace, seen, limits, now)
    else:
        _observe_failure(pace, seen, limits, now)


def _observe_route_failure(pace: Pace, seen: Observation, limits: Limits, now: float) -> None:
    """The wait that was asked for binds that proxy alone. The host still slows, and fails if all its routes do."""
    wait, detail = RATE_LIMIT_PAUSE if seen.result is Result.RATE_LIMITED else 0.0, seen.detail
    if seen.retry_after is not None:
        wait = min(seen.retry_after, LONGEST_RETRY_AFTER)
        detail = f"{detail} with Retry-After of {wait:g} s"
    failed_before = seen.route in pace.routes
    note_failure(pace.routes, seen.route, seen.url, detail, wait, now)
    others_have_answered = failed_before and not pace.streak
    if not others_have_answered:
        _observe_failure(pace, replace(seen, retry_after=None), limits, now)


def _observe_success(pace: Pace, seen: Observation, limits: Limits, now: float) -> None:
    pace.calm += 1
    pace.streak = 0
    pace.failing_since = None
    pace.dead = False
    rate = rate_of(pace, limits)
    if seen.latency is not None and _is_slowing(pace, seen.latency, limits):
        floor = min(limits.start_rate, 1 / pace.latency)
        _cut(pace, limits, now, 0.7, floor, f"answers slowed to {pace.latency:.1f} s")
    elif rate < math.inf and now - pace.last_cut >= CUT_INTERVAL:
        # A step for each answer makes the rate grow by that share of itself each second.
        near_trouble = pace.hurt_at_rate and 0.8 * pace.hurt_at_rate <= rate <= 1.2 * pace.hurt_at_rate
        step = 0.01 if near_trouble else 0.1 if pace.recovering else 0.2
        top = limits.max_rate or UNPACED_TOP
        # Another crawler with a higher maximum keeps what it has learned.
        pace.rate = max(pace.rate, min(rate + step, top))
        if pace.rate >= top and pace.recovering:
            pace.recovering, pace.cause = False, ""
            pace.rate = pace.rate if limits.max_rate else 0.0


def _is_slowing(pace: Pace, latency: float, limits: Limits) -> bool:
    if not pace.usual_latency:
        pace.latency = pace.usual_latency = max(latency, 0.001)
    usual = pace.usual_latency
    threshold = max(2.5 * usual, usual + (0.2 if limits.max_rate else 1.0))
    was_slow = pace.latency > threshold
    # One slow page can move the average only so far, so it takes several to count.
    pace.latency += 0.3 * (min(latency, 2 * max(threshold, pace.latency)) - pace.latency)
    pace.usual_latency += (0.2 if pace.latency < usual else 0.01) * (pace.latency - usual)
    return latency > threshold and (was_slow or pace.latency > threshold)


def _observe_failure(pace: Pace, seen: Observation, limits: Limits, now: float) -> None:
    pace.failing_since = pace.failing_since or now
    was_paused = pace.paused_until > now
    if seen.retry_after is not None:
        wait = min(seen.retry_after, LONGEST_RETRY_AFTER)
        _pause(pace, now + wait, f"{seen.detail} with Retry-After of {wait:g} s")
    elif seen.result is Result.RATE_LIMITED:
        _pause(pace, now + RATE_LIMIT_PAUSE, seen.detail)
    if now - pace.failing_since >= DEAD_AFTER and pace.streak >= FAILING_AFTER:
        pace.dead = True
        _pause(pace, now + DEAD_PROBE_INTERVAL, f"dead after days of failure, last {seen.detail}")

    nothing_answers = pace.streak >= FAILING_AFTER or now - pace.failing_since > LONE_FAILURE_LIMIT
    host_is_failing = nothing_answers and seen.result is not Result.BROKEN
    if seen.url in pace.failed_urls and not host_is_failing:
        # The page fails again while others do not, so the fault was never the rate.
        if not pace.streak and seen.result is Result.BROKEN:
            _blame_the_page(pace, seen)
        return
    isolated = pace.calm >= 10 or not pace.failed_urls
    pace.failed_urls = (*pace.failed_urls[-47:], seen.url)
    if seen.result is Result.BROKEN and pace.excuses and pace.streak + 1 < FAILING_AFTER:
        pace.excuses -= 1
        pace.streak += 1
        return
    pace.calm = 0
    if pace.streak >= FAILING_AFTER and was_paused:
        return  # it was under way when the pause began, so it is no news
    pace.streak += 1
    if pace.streak >= FAILING_AFTER:
        backoff = min(2.0 ** min(pace.streak - FAILING_AFTER, 20), LONGEST_BACKOFF)
        _pause(pace, now + backoff, f"{pace.streak} failures in a row, last {seen.detail}")
    if isolated and seen.result is not Result.RATE_LIMITED and rate_of(pace, limits) == math.inf:
        return
    lowest = limits.start_rate / 2 if pace.streak == 1 or seen.result is Result.BROKEN else SLOWEST_RATE
    _cut(pace, limits, now, 0.5, lowest, seen.detail)


def _blame_the_page(pace: Pace, seen: Observation) -> None:
    """Take back a cut that was made for the same fault."""
    if pace.recovering and pace.cause == seen.detail:
        pace.rate = max(pace.rate, pace.hurt_at_rate)
    pace.hurt_at_rate = 0.0
    pace.excuses = min(pace.excuses + 1, MOST_EXCUSES)


def _cut(pace: Pace, limits: Limits, now: float, factor: float, floor: float, cause: str) -> None:
    if now - pace.last_cut < CUT_INTERVAL:
        return
    rate = rate_of(pace, limits)
    # In a run of failures only the first tells at what rate the trouble starts.
    if pace.streak <= 1:
        pace.hurt_at_rate = rate if limits.start_rate < rate < math.inf else 0.0
    rate = min(rate, limits.max_rate or UNPACED_TOP)
    pace.rate = min(rate, max(rate * factor, floor))
    pace.recovering = True
    pace.last_cut = now
    pace.next_send = max(pace.next_send, pace.last_send + 1 / pace.rate)
    if pace.paused_until <= now:
        pace.cause = cause


def _pause(pace: Pace, until: float, cause: str) -> None:
    if until > pace.paused_until:
        pace.paused_until, pace.cause = until, cause


def shift(pace: Pace, seconds: float) -> None:
    """Move all its times, to suit a clock that is ahead by so much."""
    for name in ("last_cut", "failing_since", "paused_until", "last_send", "next_send", "holder_until"):
        if at := getattr(pace, name):
            setattr(pace, name, at + seconds)
    pace.routes = {
        name: structs.replace(route, paused_until=route.paused_until and route.paused_until + seconds)
        for name, route in pace.routes.items()
    }


def read_retry_after(value: str, server_date: str, now: float) -> float | None:
    """Seconds to wait. A date is measured against the server's own clock where it gives one."""
    try:
        seconds = float(value)
    except ValueError:
        try:
            until, since = parsedate_tz(value), parsedate_tz(server_date)
            seconds = mktime_tz(until) - (mktime_tz(since) if since else now) if until else math.nan
        except (ValueError, OverflowError):
            return None
    return seconds if seconds > 0 else None
