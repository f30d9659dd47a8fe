"""Reads the stored traffic at a step that suits the crawl's length, be it seconds or months."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from googlebotlike.policy.pace import is_passing_fault
from googlebotlike.report.buckets import SLOTS, WIDTHS, Bucket, load, total
from googlebotlike.report.runs import load_runs
from googlebotlike.store.base import Store

MINUTE, DAY = 60, 86400
STEPS = (1, 2, 5, 15, 30, *(MINUTE * n for n in (1, 5, 15, 30, 60, 180, 360)), DAY, 2 * DAY, 7 * DAY)
MOST_POINTS = 120
MOST_BURSTS = 8
LONGEST_LULL = 5  # steps; a longer quiet time is left out of the charts


class Point(Struct):
    at: int
    requests: int
    failed: int
    bytes: int
    milliseconds: float | None


class Traffic(Struct):
    first: int
    last: int
    requests: int
    failed: int
    bytes: int
    milliseconds: float | None
    not_modified: int
    cache_hits: int
    by_status: dict[str, int]
    by_file_type: dict[str, int]
    by_purpose: dict[str, int]
    by_crawler: dict[str, int]
    step: int
    points: list[Point]
    peak_rate: int  # the most requests that one crawler sent in one second
    # The same traffic without its long quiet times, and so at a step that may be finer.
    burst_step: int
    bursts: list[list[Point]]


def read_traffic(store: Store, crawlers: Sequence[str]) -> Traffic | None:
    days = [(name, bucket) for name in crawlers for bucket in load(store, name, DAY)]
    if not days:
        return None
    today = max(bucket.last for _, bucket in days) // DAY
    days = [(name, bucket) for name, bucket in days if bucket.first // DAY > today - SLOTS]
    whole = total(bucket for _, bucket in days)
    assert whole
    by_crawler: Counter[str] = Counter()
    for name, bucket in days:
        by_crawler[name] += bucket.requests

    rings = {width: [bucket for name in crawlers for bucket in load(store, name, width)] for width in WIDTHS}
    width, step = _resolution(whole.first, whole.last)
    steps = _by_step(rings[width], step)
    turns = range(whole.first // step, whole.last // step + 1)
    overall = _point(whole.first, whole)
    return Traffic(
        whole.first,
        whole.last,
        overall.requests,
        overall.failed,
        overall.bytes,
        overall.milliseconds,
        whole.statuses.get("304", 0),
        whole.cached,
        _largest_first(whole.statuses),
        _largest_first(whole.types),
        _largest_first(whole.purposes),
        _largest_first(by_crawler),
        step,
        [_point(turn * step, total(steps[turn]) or Bucket(0, 0)) for turn in turns],
        max(bucket.least_peak for ring in rings.values() for bucket in ring if bucket.last >= whole.first),
        *_bursts(rings, whole),
    )


def latest_traffic(store: Store, crawler: str) -> Bucket | None:
    """That of the last run that sent anything; all there is, where no runs are on record."""
    runs = [run.traffic for run in load_runs(store, crawler) if run.traffic and run.traffic.requests]
    return runs[-1] if runs else total(load(store, crawler, DAY))


def failures(bucket: Bucket) -> int:
    return sum(count for status, count in bucket.statuses.items() if is_failure(int(status)))


def is_failure(status: int) -> bool:
    """The server did not answer, or could not."""
    return not status or is_passing_fault(status)


def _resolution(first: int, last: int) -> tuple[int, int]:
    """The finest buckets whose ring spans the crawl, and the step to which they are summed."""
    width = next(width for width in WIDTHS if last // width - first // width < SLOTS)
    return width, next(
        step for step in STEPS if step % width == 0 and last // step - first // step < MOST_POINTS
    )


def _by_step(buckets: Iterable[Bucket], step: int) -> defaultdict[int, list[Bucket]]:
    steps = defaultdict(list)
    for bucket in buckets:
        steps[bucket.first // step].append(bucket)
    return steps


def _bursts(rings: Mapping[int, list[Bucket]], whole: Bucket) -> tuple[int, list[list[Point]]]:
    """A ring keeps an old burst until a later one lands on its slots, so a fine one may have them all."""
    current = {width: [each for each in ring if each.last >= whole.first] for width, ring in rings.items()}
    width = next(
        each for each in WIDTHS if sum(bucket.requests for bucket in current[each]) >= whole.requests
    )
    for step in (step for step in STEPS if step % width == 0):
        steps = _by_step(current[width], step)
        spans: list[range] = []
        for turn in sorted(steps):
            goes_on = spans and turn - spans[-1].stop <= LONGEST_LULL
            spans.append(range(spans.pop().start if goes_on else turn, turn + 1))
        if len(spans) <= MOST_BURSTS and sum(len(span) + 1 for span in spans) <= MOST_POINTS:
            break
    return step, [
        [_point(turn * step, total(steps[turn]) or Bucket(0, 0)) for turn in span] for span in spans
    ]


def _point(at: int, bucket: Bucket) -> Point:
    milliseconds = round(1000 * bucket.seconds / bucket.answers, 1) if bucket.answers else None
    return Point(at, bucket.requests, failures(bucket), bucket.received, milliseconds)


def _largest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(Counter(counts).most_common())
