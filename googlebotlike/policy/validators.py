"""How far a host's ETag and Last-Modified are believed. A 304 that lies would hide a change for ever."""

from email.utils import mktime_tz, parsedate_tz
from enum import IntEnum


class Trust(IntEnum):
    UNPROVEN = 0
    PROVEN = 1  # they have moved with a change
    BROKEN = 2  # they have stood still through one


# The 304s in a row after which a page is fetched whole, to check them.
CHECK_AFTER = {Trust.UNPROVEN: 3, Trust.PROVEN: 7, Trust.BROKEN: 0}
CLOCK_SLACK = 86400.0


def may_revalidate(trust: Trust, not_modified: int) -> bool:
    return not_modified < CHECK_AFTER[trust]


def after_change(trust: Trust, before: tuple[str, str], after: tuple[str, str]) -> Trust:
    """The content has changed. Each pair is an ETag, which outranks the other, and a Last-Modified."""
    old, new = (before[0] or before[1]), (after[0] or after[1])
    if not old or trust is Trust.BROKEN:
        return trust
    return Trust.BROKEN if old == new else Trust.PROVEN


def believable(last_modified: str, now: float) -> str:
    """Sent back, a date in the future would get a 304 for every change until then."""
    try:
        date = parsedate_tz(last_modified)
        return "" if date and mktime_tz(date) > now + CLOCK_SLACK else last_modified
    except (ValueError, OverflowError):
        return ""
