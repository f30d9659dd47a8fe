"""Seeded traces of page changes, each of a kind that could mislead a recrawl policy."""

import random

from googlebotlike.policy.recrawl import DAY
from googlebotlike.simulation.trace import Trace, TracedPage


def poisson(rng, per_day, start, end):
    times = []
    while (start := start + rng.expovariate(per_day)) < end:
        times.append(start)
    return times


def alike(per_day):
    return lambda rng, page, days: (page % 8, poisson(rng, per_day, 0, days))


def heavy_tailed(rng, page, days):
    return page % 8, poisson(rng, min(rng.lognormvariate(-5, 2), 5), 0, days)


def by_directory(rng, page, days):
    return page % 8, poisson(rng, 0.1 / 3 ** (page % 8), 0, days)


def tiny_directories(rng, page, days):
    return page // 2, poisson(rng, 0.01, 0, days)


def bursts(rng, page, days):
    starts = poisson(rng, 0.003, 0, days)
    return page % 8, sorted(time for at in starts for time in poisson(rng, 0.3, at, min(at + 20, days)))


def drifting(rng, page, days):
    spans = [(days * third / 3, days * (third + 1) / 3) for third in range(3)]
    return page % 8, [time for span in spans for time in poisson(rng, rng.lognormvariate(-5, 1.5), *span)]


def releases(rng, page, days):
    """Most of a directory changes at once."""
    return page % 8, [time for time in poisson(random.Random(page % 8), 0.015, 0, days) if rng.random() < 0.7]


def some_hopeless(rng, page, days):
    return page % 8, poisson(rng, 3 if page % 5 == 0 else 0.02, 0, days)


KINDS = {
    "alike_slow": alike(0.003),
    "alike": alike(0.03),
    "alike_fast": alike(0.2),
    **{
        kind.__name__: kind
        for kind in (heavy_tailed, by_directory, tiny_directories, bursts, drifting, releases, some_hopeless)
    },
}


def make_trace(kind, pages, days, seed=1):
    rng = random.Random(seed)
    made = (KINDS[kind](rng, page, days) for page in range(pages))
    return Trace(days * DAY, [TracedPage([time * DAY for time in times], group) for group, times in made])
