"""The policies that are compared. None of them is shown the trace, only what each fetch finds."""

from collections.abc import Callable, Sequence
from functools import partial

from googlebotlike.policy.recrawl import DAY, DEFAULT_TIERS, History, HostChanges, plan_visit

# (page number, whether it changed or None at first, now) -> when it is next due
Policy = Callable[[int, bool | None, float], float]

SHORTEST = DEFAULT_TIERS[0]


def ours(directories: Sequence[str], cycle: float) -> Policy:
    host = HostChanges()
    histories = [History() for _ in directories]
    budget = len(directories) * DAY / cycle

    def next_due(page: int, changed: bool | None, now: float) -> float:
        return plan_visit(
            histories[page],
            host,
            directory=directories[page],
            changed=changed,
            now=now,
            fetches_per_day=budget,
            tiers=DEFAULT_TIERS,
        ).due

    return next_due


def round_robin(directories: Sequence[str], cycle: float) -> Policy:
    return lambda page, changed, now: now + cycle


def adaptive(
    rule: Callable[[float, bool], float], most_cycles: float, directories: Sequence[str], cycle: float
) -> Policy:
    """Each page starts at the interval that fits the budget, and may reach `most_cycles` times that."""
    intervals = [cycle] * len(directories)

    def next_due(page: int, changed: bool | None, now: float) -> float:
        if changed is not None:
            intervals[page] = min(max(rule(intervals[page], changed), SHORTEST), most_cycles * cycle)
        return now + intervals[page]

    return next_due


def nutch_rule(interval: float, changed: bool) -> float:
    return interval * (0.8 if changed else 1.4)


def stormcrawler_rule(interval: float, changed: bool) -> float:
    return (interval + SHORTEST) / 2 if changed else interval * 1.5


# Each is built from the pages' directories and the seconds in which the budget would visit all of them.
POLICIES: dict[str, Callable[[Sequence[str], float], Policy]] = {
    "googlebotlike": ours,
    "round_robin": round_robin,
    "nutch": partial(adaptive, nutch_rule, 52),
    "stormcrawler": partial(adaptive, stormcrawler_rule, 2),
}
