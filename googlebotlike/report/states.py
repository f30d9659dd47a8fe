"""Counts URLs by state and reason, and by how often they are revisited."""

import re
from collections import Counter, defaultdict

from msgspec import Struct

from googlebotlike.report.top import Top
from googlebotlike.store.records import Entry, Lane

SAMPLES = 5
REASONS_SHOWN = 8
REASONS_COUNTED = 2000
OTHER_REASONS = "other reasons"
_URL = re.compile(r"https?://\S*[^\s,:]")


class Reason(Struct):
    reason: str
    urls: int
    samples: list[str]


class State(Struct):
    state: str
    urls: int
    reasons: list[Reason]


class Tier(Struct):
    seconds: float
    urls: int


class Census:
    def __init__(self) -> None:
        self._states: defaultdict[str, dict[str, Top[str]]] = defaultdict(dict)
        self._tiers: Counter[float] = Counter()

    def add(self, entry: Entry, state: str, reason: str) -> None:
        if state == "below_threshold":
            reason = "its priority is under the host's threshold"
        elif "://" in reason:
            reason = _URL.sub("another URL", reason)
        reasons = self._states[state]
        if reason not in reasons:
            reason = reason if len(reasons) < REASONS_COUNTED else OTHER_REASONS
            reasons.setdefault(reason, Top(SAMPLES))
        reasons[reason].offer(entry.page.url, entry.weight)
        if entry.page.tier and entry.lane is Lane.REFRESH:
            self._tiers[entry.page.tier] += 1

    def states(self) -> list[State]:
        states = [_summary(state, reasons) for state, reasons in self._states.items()]
        return sorted(states, key=lambda each: (each.state != "indexed", -each.urls, each.state))

    def tiers(self) -> list[Tier]:
        return [Tier(*pair) for pair in sorted(self._tiers.items())]


def _summary(state: str, samples: dict[str, Top[str]]) -> State:
    reasons = [Reason(reason, top.count, top.best_first()) for reason, top in samples.items()]
    reasons.sort(key=lambda each: (each.reason == OTHER_REASONS, -each.urls, each.reason))
    shown, rest = reasons[:REASONS_SHOWN], reasons[REASONS_SHOWN:]
    if rest:
        urls = sum(each.urls for each in rest)
        shown.append(Reason(OTHER_REASONS, urls, [each.samples[0] for each in rest[:SAMPLES]]))
    return State(state, sum(each.urls for each in reasons), shown)
