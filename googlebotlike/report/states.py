"""Counts URLs by state and reason."""

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from googlebotlike.report.table import Url
from googlebotlike.report.top import Top

SAMPLES = 5
REASONS_SHOWN = 8
REASONS_COUNTED = 2000
OTHER_REASONS = "other reasons"
ANOTHER_URL = "another URL"
_URL = re.compile(r"https?://\S*[^\s,:]")


class Reason(Struct):
    reason: str
    urls: int
    samples: list[str]
    sample_reasons: list[str]  # each sample's own, in full


class State(Struct):
    state: str
    urls: int
    reasons: list[Reason]


def count_states(urls: Iterable[Url]) -> list[State]:
    by_state: defaultdict[str, dict[str, Top[Url]]] = defaultdict(dict)
    for url in urls:
        reason, reasons = url.reason, by_state[url.state]
        if url.state == "below_threshold":
            reason = "its priority is under " + (
                "MIN_PRIORITY" if "MIN_PRIORITY" in reason else "the host's threshold"
            )
        elif "://" in reason:
            reason = _URL.sub(ANOTHER_URL, reason)
        if reason not in reasons:
            reason = reason if len(reasons) < REASONS_COUNTED else OTHER_REASONS
            reasons.setdefault(reason, Top(SAMPLES))
        reasons[reason].offer(url, url.weight)
    states = [_summary(str(state), reasons) for state, reasons in by_state.items()]
    return sorted(states, key=lambda each: (each.state != "indexed", -each.urls, each.state))


def _summary(state: str, samples: dict[str, Top[Url]]) -> State:
    reasons = [(reason, top.count, top.best_first()) for reason, top in samples.items()]
    reasons.sort(key=lambda each: (each[0] == OTHER_REASONS, -each[1], each[0]))
    shown, rest = reasons[:REASONS_SHOWN], reasons[REASONS_SHOWN:]
    if rest:
        shown.append((OTHER_REASONS, sum(each[1] for each in rest), [each[2][0] for each in rest[:SAMPLES]]))
    return State(
        state,
        sum(count for _, count, _ in shown),
        [
            Reason(reason, count, [url.url for url in urls], [url.reason for url in urls])
            for reason, count, urls in shown
        ],
    )
