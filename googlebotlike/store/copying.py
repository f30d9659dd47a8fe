"""Copies all that a store holds at one moment into an empty one, of either kind."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from googlebotlike.errors import UserError
from googlebotlike.store.base import Batch, Store

T = TypeVar("T")
COPYING, UNFINISHED = "copying", "unfinished"  # a space and a key, in the target while it is being written
STEP_ITEMS, STEP_BYTES = 5000, 8_000_000  # in one batch


@dataclass
class Copied:
    crawlers: int = 0
    urls: int = 0
    records: int = 0
    changes: int = 0


def copy_store(source: Store, target: Store) -> Copied:
    """Workers and their leases stay behind, and every host starts awake."""
    if target.crawlers() or target.spaces():
        raise UserError("The target is not empty. Give a new folder, or an empty Redis database.")
    copied = Copied()
    target.update(COPYING, [], lambda found, now: {UNFINISHED: b""})
    with source.snapshot():
        for space in source.spaces():
            for records in _steps(source.scan(space), lambda record: len(record[1])):
                _write_records(target, space, dict(records))
                copied.records += len(records)
        for crawler in source.crawlers():
            _copy_crawler(source, target, crawler, copied)
    target.update(COPYING, [], lambda found, now: {UNFINISHED: None})
    return copied


def _write_records(target: Store, space: str, records: dict[str, bytes]) -> None:
    target.update(space, [], lambda found, now: records)


def _copy_crawler(source: Store, target: Store, crawler: str, copied: Copied) -> None:
    copied.crawlers += 1
    expired = source.change_range(crawler)[0]
    target.start_changes(crawler, expired)
    for entries in _steps(source.entries(crawler), lambda entry: len(entry.page.request or "")):
        target.commit(crawler, None, Batch(offers={(entry.host, entry.key): entry for entry in entries}))
        copied.urls += len(entries)
    for changes in _steps(source.changes_with_records(crawler, expired), lambda change: len(change[1])):
        batch = Batch(changes=[item for _, item, _ in changes])
        batch.records = {record: item for _, item, record in changes if record}  # so that they stay shared
        target.commit(crawler, None, batch)
        copied.changes += len(changes)


def _steps(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    step: list[T] = []
    size = 0
    for item in items:
        step.append(item)
        size += size_of(item)
        if len(step) >= STEP_ITEMS or size >= STEP_BYTES:
            yield step
            step, size = [], 0
    if step:
        yield step
