"""A crawler's latest runs: when each began, and what it sent."""

from collections.abc import Callable, Mapping, Sequence

import msgspec
from msgspec import Struct

from googlebotlike.report.buckets import Bucket, total
from googlebotlike.store.base import Store
from googlebotlike.store.records import Spaces

RUNS_KEPT = 30
_KEY = "runs"  # among the crawler's notes


class RunRecord(Struct):
    started: float
    last_change: int  # the change log's last sequence number before it
    is_first: bool  # the store knew no page before it
    traffic: Bucket | None = None


def load_runs(store: Store, crawler: str) -> list[RunRecord]:
    """The earliest first."""
    return _decode(store.get(Spaces(crawler).notes, [_KEY]))


def begin_run(store: Store, crawler: str, *, is_first: bool) -> None:
    run = RunRecord(store.now(), store.change_range(crawler)[1], is_first)
    _revise(store, crawler, lambda runs: [*runs, run][-RUNS_KEPT:])


def add_to_run(store: Store, crawler: str, seconds: Sequence[Bucket]) -> None:
    def add(runs: list[RunRecord]) -> list[RunRecord]:
        for run in runs[-1:]:
            run.traffic = total(filter(None, [run.traffic, *seconds]))
        return runs

    _revise(store, crawler, add)


def _revise(store: Store, crawler: str, change: Callable[[list[RunRecord]], list[RunRecord]]) -> None:
    store.update(
        Spaces(crawler).notes, [_KEY], lambda found, _: {_KEY: msgspec.json.encode(change(_decode(found)))}
    )


def _decode(found: Mapping[str, bytes]) -> list[RunRecord]:
    return msgspec.json.decode(found.get(_KEY, b"[]"), type=list[RunRecord])
