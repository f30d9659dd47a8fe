"""Budgets, blocks and sitemap dates."""

import math

from googlebotlike.policy import budget
from googlebotlike.policy.lastmod import Honesty, check_claim, revised_due

NOW, DAY = 1e9, 86400


def test_a_spent_budget_comes_back_a_day_after_its_first_fetch():
    host = budget.Budget(limit=2)
    for at in (NOW, NOW + 100):
        assert budget.spent_until(host) < NOW
        budget.spend(host, at)
    assert budget.spent_until(host) == NOW + DAY
    budget.spend(host, NOW + DAY)
    assert budget.spent_until(host) < NOW


def test_a_slow_or_junky_host_gets_less():
    sound, junky = budget.Budget(), budget.Budget()
    for number in range(1000):
        budget.note_yield(sound, wasted=number % 4 == 0)
        budget.note_yield(junky, wasted=number % 10 != 0)
    assert budget.learned_limit(sound, 5) == 5 * DAY == 5 * budget.learned_limit(sound, 1)
    assert budget.learned_limit(junky, 5) < 1.5 * DAY
    assert budget.learned_limit(sound, math.inf) is None


def test_discovery_and_refresh_each_keep_half():
    host = budget.Budget(limit=100, backlog=10**6)
    assert budget.servable(host, 5, DAY, refreshing=True) == budget.refresh_allowance(host) == 50
    assert budget.servable(host, 5, DAY, refreshing=False) == 100


def test_honest_dates_put_a_visit_off_but_not_for_ever():
    def due(honesty, next_read):
        return revised_due(honesty, False, fetched_at=0, tier=10, due=10, next_read=next_read, now=5)

    honesty = Honesty()
    assert due(honesty, 20) is None
    for _ in range(5):
        check_claim(honesty, moved=False, changed=False)
    assert (due(honesty, 20)[0], due(honesty, 999)[0]) == (25, 40)
    check_claim(honesty, moved=False, changed=True)
    assert due(honesty, 20) is None
