"""When to visit a page again.

Staleness is least when intervals go as 1 / sqrt(importance * change rate). Two intervals follow that rule:
the one that the page deserves however much capacity is spare, and the one that the host's budget affords.
The longer wins, and is rounded to a tier.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import sqrt

from msgspec import Struct, field

from googlebotlike.policy.change_rate import HostEvidence, PageEvidence

HOUR = 3600.0
DAY = 24 * HOUR
DEFAULT_TIERS: tuple[float, ...] = (
    *(hours * HOUR for hours in (0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 18)),
    *(days * DAY for days in (1, 1.5, 2, 3, 4, 5, 7, 10, 14, 18, 24, 30, 40, 52, 68, 90)),
)

MAX_IMPORTANCE = 16.0  # and its inverse the least: importance moves an interval fourfold at most
HUB_CLAIM = 4.0  # under a tight budget, a hub gets at least this many times an average page's visits
MAX_GROWTH = 3.0  # pages often change together, so a quiet day on many pages does not prove a quiet month
SURPRISE = 3.0  # expected changes that fail to come before a page is judged by its quiet spell alone
NARROW_SPAN = 100.0  # of the longest tier to the shortest


class History(Struct, array_like=True):
    """What one page's visits have shown. `History()` is a page never visited."""

    evidence: PageEvidence = field(default_factory=PageEvidence)
    compared: float | None = None  # when the version that the next visit is compared with was seen
    quiet: float = 0.0  # seconds for which it has been seen not to change
    streak: int = 0  # visits in a row that found a change
    missing: bool = False
    tier: float = 0.0
    planned: float = 0.0
    claim: float = 0.0  # its part of the host's Demand


class Demand(Struct, array_like=True):
    """The sum of the pages' claims on the budget, where an average page claims 1.

    Claims are summed in two generations, so those of pages that are never visited again lapse.
    """

    newer: float = 0.0
    older: float = 0.0
    newer_since: float = 0.0
    older_since: float = 0.0

    def withdraw(self, claim: float, made: float) -> None:
        if made >= self.newer_since:
            self.newer = max(self.newer - claim, 0.0)
        elif made >= self.older_since:
            self.older = max(self.older - claim, 0.0)

    def add(self, claim: float, now: float, lifetime: float) -> None:
        if now - self.newer_since > lifetime:
            self.older, self.older_since = self.newer, self.newer_since
            self.newer, self.newer_since = 0.0, now
        self.newer += claim

    def price(self, fetches_per_day: float) -> float:
        """The interval of an average page at which all the claims, and one more, fit the budget."""
        return (self.newer + self.older + 1) * DAY / max(fetches_per_day, 1e-6)


class HostChanges(Struct):
    """What a host's pages share."""

    evidence: HostEvidence = field(default_factory=HostEvidence)
    demand: Demand = field(default_factory=Demand)


class Plan(Struct, frozen=True):
    tier: float
    due: float
    reason: str


def plan_visit(
    history: History,
    host: HostChanges,
    *,
    directory: str,
    changed: bool | None,
    now: float,
    importance: float = 1.0,
    hub: bool = False,
    missing: bool = False,
    fetches_per_day: float | None,
    tiers: Sequence[float],
) -> Plan:
    """Records a visit in `history` and `host`, and plans the next.

    `changed` is None on a first visit or when the visit could not tell. `importance` is relative to the
    host's average page. `fetches_per_day` is the host's budget for refreshes, None for no limit.
    """
    unit = _unit(tiers)
    if history.compared is None or missing or history.missing:
        history.compared, history.streak = now, 0
    elif changed is not None and now > history.compared:
        elapsed, history.compared = now - history.compared, now
        host.evidence.learn(history.evidence, directory, changed, elapsed / unit, now / unit)
        history.quiet, history.streak = (0.0, history.streak + 1) if changed else (history.quiet + elapsed, 0)

    rate = host.evidence.forecast(history.evidence, directory)
    importance = min(max(importance, 1 / MAX_IMPORTANCE), MAX_IMPORTANCE)
    claim = sqrt(importance * rate / host.evidence.average_rate())
    host.demand.withdraw(history.claim, history.planned)
    price = 0.0 if fetches_per_day is None else host.demand.price(fetches_per_day)
    price = min(price, HUB_CLAIM * tiers[-1])  # a budget too small even for the longest tier

    if missing:
        interval = max(_while_missing(history, tiers), price)
        claim, reason = price / interval, "not indexed, so visited ever less often"
    else:
        interval, reason = _deserved(history, rate, importance, tiers)
        # Chasing a page that changes again before the next visit buys little freshness.
        changes_per_visit = rate / unit * price / claim
        if changes_per_visit > 1 and claim > 1:
            claim = max(claim / changes_per_visit, 1.0)
        if hub:
            claim = max(claim, HUB_CLAIM)
            if interval > unit:
                interval, reason = unit, "a seed or hub"
        if price / claim > interval:
            interval, reason = price / claim, "as often as the host's budget allows"

    tier = _nearest(tiers, interval)
    history.missing, history.tier, history.planned = missing, tier, now
    history.claim = max(claim, price / tiers[-1])  # the longest tier is granted at any price
    host.demand.add(history.claim, now, lifetime=2 * tiers[-1])
    return Plan(tier, now + tier, reason)


def _unit(tiers: Sequence[float]) -> float:
    """The time that every other is measured in: with the default tiers, about a day."""
    return sqrt(tiers[0] * tiers[-1])


def _deserved(history: History, rate: float, importance: float, tiers: Sequence[float]) -> tuple[float, str]:
    """The interval when capacity is no limit. `rate` is in changes per unit."""
    unit = _unit(tiers)
    reason = "set by how often it changes"
    if rate * history.quiet > SURPRISE * unit:
        rate, reason = unit / history.quiet, "has not changed for a while"
    # A fast page gets a visit for each change, a slow one several. The power is a little over the rule's
    # half, as estimates are drawn towards the average.
    interval = unit / max(rate, min(2 * rate**0.6, 1.0))
    # Where the tiers span little, a still page can reach the longest in a few visits, at little risk.
    backed_off = history.quiet * min(NARROW_SPAN * tiers[0] / tiers[-1], 1.0)
    if backed_off > interval:
        interval, reason = backed_off, "has not changed for a while"
    interval /= sqrt(importance)
    if not history.quiet and not history.streak:
        # Early in a crawl, all that is known of the host may come from one restless home page.
        interval, reason = max(interval, unit / MAX_GROWTH), "new, so timed like its neighbours"
    elif history.streak > 1:
        # Such visits show only that the page is faster than they are, not by how much.
        shorter = tiers[max(bisect_left(tiers, history.tier) - 1, 0)]
        return min(interval, history.tier / 2, shorter), "changed at each recent visit"
    return min(interval, max(MAX_GROWTH * max(history.tier, unit), _longer(tiers, history.tier))), reason


def _while_missing(history: History, tiers: Sequence[float]) -> float:
    if history.missing:
        return max(2 * history.tier, _longer(tiers, history.tier))
    return max(history.tier, _unit(tiers))


def _longer(tiers: Sequence[float], tier: float) -> float:
    return tiers[min(bisect_right(tiers, tier), len(tiers) - 1)]


def _nearest(tiers: Sequence[float], interval: float) -> float:
    above = min(bisect_left(tiers, interval), len(tiers) - 1)
    shorter, longer = tiers[max(above - 1, 0)], tiers[above]
    return shorter if interval * interval < shorter * longer else longer
