import heapq
import random
from collections import Counter

import msgspec
import pytest

from googlebotlike.policy.recrawl import DAY, DEFAULT_TIERS, History, HostChanges, plan_visit

START = 1_800_000_000.0
SHORT = (1.0, 2.0, 4.0, 8.0, 16.0)


class Site:
    """Visits pages as the crawler does: when they fall due, earliest first."""

    def __init__(self, tiers=DEFAULT_TIERS, budget=400_000):
        self.tiers, self.budget = tiers, budget
        self.host, self.now = HostChanges(), START
        self.pages, self.queue, self.tiers_of = [], [], []

    def add(self, changes=False, directory="/", count=1, **facts):
        for _ in range(count):
            page = len(self.pages)
            self.pages.append({"history": History(), "changed": changes, "directory": directory, **facts})
            self.tiers_of.append([])
            self.visit(page, changed=None)
        return page

    def visit(self, page, **overrides):
        shared = {"host": self.host, "now": self.now, "fetches_per_day": self.budget, "tiers": self.tiers}
        plan = plan_visit(**self.pages[page] | shared | overrides)
        self.tiers_of[page].append(plan.tier)
        heapq.heappush(self.queue, (plan.due, page))

    def run(self, seconds):
        end, visits = self.now + seconds, Counter()
        while self.queue[0][0] <= end:
            self.now, page = heapq.heappop(self.queue)
            self.visit(page)
            visits[page] += 1
        self.now = end
        return visits

    def tier(self, page):
        return self.tiers_of[page][-1]


@pytest.mark.parametrize("tiers", [SHORT, (1.0, 10.0, 100.0), (2.0, 30.0), (1.0, 5.0, 20.0, 60.0), (5.0,)])
@pytest.mark.parametrize(("fast_pages", "still_pages"), [(1, 1), (1, 50), (50, 1), (10, 10)])
def test_fast_and_still_pages_part_within_a_handful_of_visits(tiers, fast_pages, still_pages):
    site = Site(tiers, budget=None)
    fast, still = site.add(True, count=fast_pages), site.add(False, count=still_pages)
    site.run(8 * tiers[-1])
    assert set(site.tiers_of[fast][5:]) == {tiers[0]}
    assert set(site.tiers_of[still][7:]) == {tiers[-1]}


def test_a_page_that_changes_its_ways_changes_tier():
    site = Site(SHORT, budget=None)
    waking, tiring = site.add(False), site.add(True)
    site.run(500)
    site.pages[waking]["changed"], site.pages[tiring]["changed"] = True, False
    site.run(80)
    assert (site.tier(waking), site.tier(tiring)) == (1, 16)


def test_spare_capacity_is_no_reason_to_fetch():
    site = Site()
    page = site.add(count=300)
    visits = site.run(365 * DAY)
    assert site.tiers_of[page][:2] == [DAY, 3 * DAY]
    assert site.tier(page) == 90 * DAY
    assert max(visits.values()) < 12


def test_a_new_page_borrows_from_its_directory():
    site = Site()
    site.add(True, "/news/", count=5)
    site.add(False, "/archive/", count=20)
    site.run(10 * DAY)
    news, archive = site.add(directory="/news/"), site.add(directory="/archive/")
    assert site.tier(news) < site.tier(archive) / 2


def test_a_restless_home_page_does_not_rush_new_pages():
    site = Site()
    home = site.add(True, hub=True)
    site.run(5 * DAY)
    assert site.tier(home) == DEFAULT_TIERS[0]
    assert site.tier(site.add()) >= DAY / 3


@pytest.mark.parametrize("budget", [None, 5])
def test_important_pages_and_hubs_come_round_more_often(budget):
    site = Site(budget=budget)
    plain = site.add(count=50)
    important, hub = site.add(importance=10), site.add(hub=True)
    visits = site.run(100 * DAY)
    assert visits[hub] > visits[important] > visits[plain]


@pytest.mark.parametrize("tiers", [DEFAULT_TIERS, SHORT, (1.0, 100.0, 10_000.0)])
def test_a_missing_page_is_visited_ever_less_often_and_can_return(tiers):
    site = Site(tiers, budget=None)
    page = site.add(True, missing=True, hub=True)
    site.run(3 * tiers[-1])
    seen = site.tiers_of[page]
    rising = seen[: seen.index(tiers[-1]) + 1]
    assert rising == sorted(set(seen))
    site.pages[page].update(missing=False, hub=False)
    site.run(1.01 * tiers[-1])
    assert min(seen[len(rising) :]) < tiers[-1]


def test_demand_follows_the_budget_down_and_up():
    site = Site()
    site.add(True, "/news/", count=20)
    site.add(False, "/docs/", count=200)
    for budget in (40, 10, 80):
        site.budget = budget
        site.run(90 * DAY)
        visits = site.run(90 * DAY)
        assert 0.5 * budget < visits.total() / 90 < 1.1 * budget
        assert len(visits) == 220  # none is starved


def test_pages_that_are_never_visited_again_stop_claiming_budget():
    site = Site(SHORT, budget=2 * DAY)
    site.add(count=200)
    site.queue.clear()
    page = site.add(True)
    assert site.tier(page) == 16
    site.run(200)
    assert site.tier(page) == 1


def test_a_visit_that_could_not_tell_teaches_nothing():
    site = Site(SHORT, budget=None)
    page = site.add(None)
    site.run(100)
    assert set(site.tiers_of[page]) == {4}


def test_host_state_stays_small():
    site = Site()
    for number in range(3000):
        site.add(number % 50 == 0, f"/{'long' * 100}/{number}/")
    site.run(1.1 * DAY)
    assert len(msgspec.json.encode(site.host)) < 30_000


@pytest.mark.parametrize("seed", range(20))
def test_any_visits_give_a_valid_plan_and_state_that_survives_json(seed):
    rng = random.Random(seed)
    host, pages, now = HostChanges(), [History() for _ in range(5)], rng.choice([0.0, START])
    for _ in range(300):
        now += rng.choice([0, -50, 1e-4, 1, 1e3, 1e6, 1e9])
        tiers = rng.choice([DEFAULT_TIERS, DEFAULT_TIERS, SHORT, (0.001,)])
        history = rng.choice(pages)
        plan = plan_visit(
            history,
            host,
            directory=rng.choice(["", "/é/", "/\ud800/"]),
            changed=rng.choice([True, False, None]),
            now=now,
            importance=rng.choice([0, 1, 1e9]),
            hub=rng.random() < 0.2,
            missing=rng.random() < 0.2,
            fetches_per_day=rng.choice([None, 0, 1, 1e9]),
            tiers=tiers,
        )
        assert plan.tier in tiers
        assert plan.due == now + plan.tier
        for state in (history, host):
            assert msgspec.json.decode(msgspec.json.encode(state), type=type(state)) == state
