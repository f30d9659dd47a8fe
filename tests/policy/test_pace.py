import math
import random
from collections import deque

import pytest

from googlebotlike.policy.outage import OutageWatch
from googlebotlike.policy.pace import (
    Limits,
    Observation,
    Pace,
    Result,
    connections_of,
    observe,
    rate_of,
    read_retry_after,
)
from googlebotlike.policy.servers import Server, book, ceiling_of, observe_server

START = 1e9
DEFAULTS = Limits(1, 5)
GOOD = Observation(Result.GOOD, latency=0.05)


def drive(pace, limits, answer, seconds, now=START):
    """Send as fast as the policy lets us. Returns each (time, result)."""
    sent, end = [], now + seconds
    while now < end:
        granted, now = book(pace, limits, None, 0, "us", now + 0.001, now)
        if granted:
            seen = answer(now, len(sent))
            observe(pace, seen, limits, now)
            sent.append((now, seen.result))
    return sent


def healthy(limits=DEFAULTS):
    pace = Pace()
    drive(pace, limits, lambda *_: GOOD, 30, START - 30)
    return pace


def test_a_healthy_host_rises_to_the_maximum_and_gets_more_connections():
    assert (rate_of(Pace(), DEFAULTS), connections_of(Pace(), DEFAULTS)) == (1, 1)
    assert (rate_of(healthy(), DEFAULTS), connections_of(healthy(), DEFAULTS)) == (5, 8)


@pytest.mark.parametrize("max_rate", [100, 0])
@pytest.mark.parametrize("capacity", [3, 10, 40])
@pytest.mark.parametrize("refusal", [Result.OVERLOADED, Result.BROKEN])
def test_it_settles_under_what_a_server_bears(capacity, max_rate, refusal):
    recent = deque()

    def answer(now, number):
        recent.append(now)
        while recent[0] <= now - 1:
            recent.popleft()
        # Three URLs take turns, so that a refused one is soon tried again.
        return Observation(refusal, number % 3 + number // 9 * 3) if len(recent) > capacity else GOOD

    results = [result for _, result in drive(Pace(), Limits(1, max_rate), answer, 240)]
    assert results.count(refusal) < 0.08 * len(results)
    assert results.count(Result.GOOD) > 0.6 * capacity * 240


def test_it_falls_at_once_and_recovers_gradually():
    pace = healthy()
    observe(pace, Observation(Result.OVERLOADED, 1), DEFAULTS, START)
    assert (rate_of(pace, DEFAULTS), connections_of(pace, DEFAULTS)) == (2.5, 1)
    drive(pace, DEFAULTS, lambda *_: GOOD, 5)
    assert 2.5 < rate_of(pace, DEFAULTS) < 4.5
    drive(pace, DEFAULTS, lambda *_: GOOD, 60, START + 5)
    assert rate_of(pace, DEFAULTS) == 5


def test_rising_latency_slows_it_but_one_slow_page_does_not():
    pace = healthy()
    drive(pace, DEFAULTS, lambda now, number: Observation(Result.GOOD, latency=3 if number == 4 else 0.05), 3)
    assert rate_of(pace, DEFAULTS) == 5
    drive(pace, DEFAULTS, lambda *_: Observation(Result.GOOD, latency=1.5), 5, START + 3)
    assert rate_of(pace, DEFAULTS) < 2.5 and "slowed" in pace.cause


def test_one_broken_page_never_pauses_a_host():
    pace = healthy()
    drive(pace, DEFAULTS, lambda *_: Observation(Result.BROKEN, url=7), 60)
    assert not pace.paused_until and rate_of(pace, DEFAULTS) >= 2.5
    unpaced = Limits(1, 0)
    pace = healthy(unpaced)
    observe(pace, Observation(Result.BROKEN, url=7), unpaced, START)
    assert rate_of(pace, unpaced) == math.inf


@pytest.mark.parametrize("urls", [1, 1000])
def test_days_of_failure_make_a_host_dead_and_one_answer_revives_it(urls):
    pace = healthy()
    sent = drive(pace, DEFAULTS, lambda now, number: Observation(Result.SILENT, number % urls), 6 * 86400)
    assert pace.dead and 4 <= sum(at > START + 4 * 86400 for at, _ in sent) <= 9
    assert len(sent) < 1000
    observe(pace, GOOD, DEFAULTS, START + 7 * 86400)
    assert not pace.dead


def test_our_own_outage_counts_against_no_host():
    watch, pace = OutageWatch(), healthy()
    assert [
        watch.is_ours(server, was_well) for server, was_well in zip("aabxcd", (1, 1, 1, 0, 1, 0), strict=True)
    ] == [False] * 4 + [True] * 2
    watch.answered()
    assert not watch.is_ours("a", True)
    for day in range(5):
        observe(pace, Observation(Result.OFFLINE), DEFAULTS, START + day * 86400)
    assert not pace.dead and not pace.streak and rate_of(pace, DEFAULTS) == 5


def test_no_sequence_of_answers_breaks_a_pause_or_the_maximum():
    for seed in range(30):
        draw, pauses = random.Random(seed), []

        def answer(now, number, draw=draw, pauses=pauses):
            result = draw.choice([Result.GOOD] * 12 + list(Result))
            wait = draw.uniform(0, 9) if result is Result.OVERLOADED else None
            pauses.append(now + (wait or 0))
            return Observation(result, draw.randrange(30), latency=draw.expovariate(5), retry_after=wait)

        times = [at for at, _ in drive(Pace(), DEFAULTS, answer, 300)]
        assert all(
            later >= max(earlier + 0.199, pause)
            for earlier, later, pause in zip(times, times[1:], pauses, strict=False)
        )


def test_a_ceiling_falls_when_several_hosts_suffer_but_not_for_one():
    def ceiling_after(failing):
        server, now, paces = Server(), START, [Pace() for _ in range(200)]
        for turn in range(4000):
            host, ceiling = turn % 200, ceiling_of(server, 1, 50)
            while not (booking := book(paces[host], DEFAULTS, server, ceiling, "us", 0, now)).granted:
                now = booking.at
            observe_server(
                server, str(host), Result.OVERLOADED if host in failing else Result.GOOD, ceiling, now
            )
        return ceiling_of(server, 1, 50)

    assert ceiling_of(Server(), 1, 50) == 4
    assert ceiling_after({3}) == 50 and ceiling_after(set(range(0, 200, 3))) < 5


@pytest.mark.parametrize(
    ("value", "date", "seconds"),
    [
        ("20", "", 20),
        ("2.5", "", 2.5),
        ("Sun, 09 Sep 2001 01:47:40 GMT", "", 60),
        ("Mon, 01 Jan 1990 00:00:30 GMT", "Mon, 01 Jan 1990 00:00:00 GMT", 30),
        *[(junk, "", None) for junk in ("", "soon", "-5", "nan", "Mon, 01 Jan 1990 00:00:30 GMT")],
    ],
)
def test_retry_after(value, date, seconds):
    assert read_retry_after(value, date, START) == seconds


def seconds_to_crawl(fails, pages=200):
    """Each page is tried three times at most, a few requests apart."""
    pace, queue, now = Pace(), deque((page, 1) for page in range(pages)), START
    while queue:
        granted, now = book(pace, DEFAULTS, None, 0, "us", now + 0.001, now)
        if granted:
            page, tries = queue.popleft()
            failed = fails(page)
            observe(pace, Observation(Result.BROKEN, page) if failed else GOOD, DEFAULTS, now)
            if failed and tries < 3:
                queue.insert(4, (page, tries + 1))
    return now - START


def test_pages_that_are_always_broken_slow_a_crawl_little_but_500s_at_random_do():
    clean, lasting, passing = seconds_to_crawl(lambda page: False), [], []
    for seed in range(20):
        draw = random.Random(seed)
        lasting.append(seconds_to_crawl(set(draw.sample(range(200), 20)).__contains__) / clean)
        passing.append(seconds_to_crawl(lambda page, draw=draw: draw.random() < 0.2) / clean)
    assert sum(lasting) / 20 < 1.5 and min(passing) > 2.5
