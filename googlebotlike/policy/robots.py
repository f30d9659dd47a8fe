"""What each answer for robots.txt means, and for how long (RFC 9309, sections 2.3.1 and 2.4)."""

import re
from enum import Enum, auto

from msgspec import Struct, structs

MAX_HOPS = 5
SHORTEST_MAX_AGE = 3600.0
LONGEST_RETRY = 3600.0
STOP_FOR = 12 * 3600.0
LAST_COPY_SERVES = 30 * 86400.0


class RobotsFile(Struct, omit_defaults=True):
    text: str | None = None  # the last good copy; empty where the answer allows everything
    status: int = 0
    fetched_at: float = 0.0
    max_age: float | None = None
    failing_since: float | None = None
    failures: int = 0
    retry_at: float = 0.0
    fault: str = ""
    bad_certificate: bool = False


class Standing(Enum):
    OBEY = auto()
    ALLOW_ALL = auto()
    WAIT = auto()  # defers URLs; it denies none


def is_outage(status: int) -> bool:
    """A 407 comes from a proxy and a 408 from a broken exchange, so neither speaks for the site."""
    return status in (407, 408, 429) or status >= 500


def after_answer(status: int, text: str, cache_control: str, now: float) -> RobotsFile:
    """For any status that is no outage. Only a 2xx body holds rules; too many redirects count as 404."""
    max_age = re.search(r"(?<![\w-])max-age\s*=\s*\"?(\d{1,12})", cache_control, re.IGNORECASE)
    return RobotsFile(
        text if 200 <= status < 300 else "", status, now, float(max_age[1]) if max_age else None
    )


def after_outage(known: RobotsFile, fault: str, bad_certificate: bool, now: float) -> RobotsFile:
    return structs.replace(
        known,
        failing_since=known.failing_since or now,
        failures=known.failures + 1,
        retry_at=now + min(2.0 ** min(known.failures + 1, 20), LONGEST_RETRY),
        fault=fault,
        bad_certificate=bad_certificate,
    )


def expires_at(known: RobotsFile, ttl: float) -> float:
    """When the file must be fetched again. max-age may only bring that nearer."""
    if known.failing_since is not None:
        return known.retry_at
    if known.text is None:
        return 0.0
    return known.fetched_at + (
        ttl if known.max_age is None else min(ttl, max(known.max_age, SHORTEST_MAX_AGE))
    )


def is_stale(known: RobotsFile, ttl: float, now: float) -> bool:
    """A copy from the future was stored by a clock that was ahead."""
    from_the_future = max(known.fetched_at, known.retry_at - LONGEST_RETRY) > now + 60
    return from_the_future or expires_at(known, ttl) <= now


def standing(known: RobotsFile, now: float) -> tuple[Standing, str]:
    if known.failing_since is None:
        if known.text is None:
            return Standing.WAIT, "robots.txt has not been fetched"
        return Standing.OBEY, f"robots.txt answered {known.status}"
    failing_for = now - known.failing_since
    trouble = f"robots.txt is unreachable ({known.fault})"
    if failing_for >= LAST_COPY_SERVES:
        # If the site itself does not answer either, it counts as dead and is only probed.
        return Standing.ALLOW_ALL, f"{trouble} since over 30 days ago, so it counts as absent"
    if failing_for >= STOP_FOR and known.text is not None:
        return Standing.OBEY, f"{trouble}, so its last good copy serves"
    return Standing.WAIT, trouble
