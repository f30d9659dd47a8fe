"""A host's fetches for a day, and the priority below which its URLs will not get one."""

import math

from msgspec import Struct

WINDOW = 86400.0
SMALLEST_SHARE = 0.1


class Budget(Struct, omit_defaults=True):
    window_start: float = 0.0
    spent: int = 0
    junk: float = 0.0  # the recent share of first fetches that gave nothing to index
    limit: float | None = None  # fetches a day; None for no limit
    refreshed_at: float = 0.0
    backlog: int = 0
    threshold: float = 0.0


def note_yield(budget: Budget, wasted: bool) -> None:
    budget.junk += 0.01 * (wasted - budget.junk)


def learned_limit(budget: Budget, rate: float) -> float | None:
    """What the server bears in a day, less for a host that is mostly errors or junk."""
    if rate == math.inf:
        return None
    return rate * WINDOW * max(SMALLEST_SHARE, min(1.0, 2 * (1 - budget.junk)))


def start_run(budget: Budget, limit: float | None, now: float) -> None:
    """A day that begins in the future was begun by a clock that was ahead."""
    budget.limit, budget.window_start = limit, min(budget.window_start, now)


def spend(budget: Budget, now: float) -> None:
    if now >= budget.window_start + WINDOW:
        budget.window_start, budget.spent = now, 0
    budget.spent += 1


def refund(budget: Budget) -> None:
    budget.spent = max(0, budget.spent - 1)


def spent_until(budget: Budget) -> float:
    """When fetching may go on; in the past while some of the budget is left."""
    return budget.window_start + WINDOW if budget.limit is not None and budget.spent >= budget.limit else 0.0


def servable(budget: Budget, rate: float, day: float, refreshing: bool) -> int | None:
    """How many new URLs can be fetched in the coming day. The last of them sets the threshold."""
    if budget.limit is None:
        return None
    return max(1, int(min(budget.limit, rate * day) * (0.5 if refreshing else 1.0)))


def refresh_allowance(budget: Budget) -> float | None:
    """Fetches a day to plan revisits for. New URLs get what they need, up to half."""
    return None if budget.limit is None else 0.9 * budget.limit - min(budget.backlog, 0.4 * budget.limit)
