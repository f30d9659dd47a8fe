"""Brings the search index up to date with the store. A crawl runs this module in the background."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

import msgspec

from googlebotlike.search.index import Position, SearchIndex, index_path, open_index
from googlebotlike.search.results import boost_of
from googlebotlike.store.base import Store
from googlebotlike.store.listing import load
from googlebotlike.store.location import open_store
from googlebotlike.store.records import RUN_SETTINGS, RunSettings, Spaces, name_of, split_name, unpack
from googlebotlike.urls import digest, locate

K = TypeVar("K")
STEP_PAGES, STEP_BYTES = 5000, 20_000_000  # in one transaction


def catch_up(index: SearchIndex, store: Store, crawler: str, progress: Callable[[int], None]) -> None:
    """`progress` hears the number of pages in each step. What an interrupted call did is not done again."""
    follower = _Follower(index, store, crawler, progress)
    if not follower.follow_log():
        follower.rebuild()


class _Follower:
    def __init__(
        self, index: SearchIndex, store: Store, crawler: str, progress: Callable[[int], None]
    ) -> None:
        self._index, self._store, self._crawler, self._progress = index, store, crawler, progress

    def follow_log(self) -> bool:
        """False if the log cannot lead from what the index holds to what the store holds."""
        position = self._index.position
        expired, last = self._store.change_range(self._crawler)
        if position is None or not position.seq or not expired <= position.seq <= last:
            return False
        if position.seq > expired and self._position_at(position.seq) != position:
            return False
        # The log names a page by its URL, but a project's own spider stores it by its request.
        if load(self._store, Spaces(self._crawler).notes, RUN_SETTINGS, RunSettings).follows_links is False:
            return position.seq == last
        for step in _steps(self._store.changes(self._crawler, position.seq)):
            if min(step) != position.seq + 1 or max(step) != position.seq + len(step):
                return False  # some expired just now
            self._take({_name_of(packed): packed for packed in step.values()})
            position = Position(max(step), digest(step[max(step)]))
            self._index.commit(position)
            if position.seq >= last:
                break
        return position.seq >= last

    def rebuild(self) -> None:
        """Changes that come meanwhile will be taken in again, which does no harm."""
        position = self._position_at(self._store.change_range(self._crawler)[1])
        unseen = self._index.names()
        for step in _steps(self._store.scan(Spaces(self._crawler).documents)):
            self._take(step)
            unseen.difference_update(step)
            self._index.commit(None)
        for step in _steps((name, b"") for name in unseen):
            self._take(dict.fromkeys(step))
        self._index.commit(position)

    def _position_at(self, seq: int) -> Position:
        change = next(self._store.changes(self._crawler, seq - 1), (seq, b""))
        return Position(seq, digest(change[1]))

    def _take(self, documents: Mapping[str, bytes | None]) -> None:
        entries = self._store.find(self._crawler, [split_name(name) for name in documents])
        self._index.replace(documents, {entry.name: boost_of(entry) for entry in entries.values()})
        self._progress(len(documents))


def _name_of(packed: bytes) -> str:
    target = locate(unpack(packed).url)
    return name_of(target.host, target.key)


def _steps(records: Iterable[tuple[K, bytes]]) -> Iterator[dict[K, bytes]]:
    step: dict[K, bytes] = {}
    size = 0
    for key, packed in records:
        step[key], size = packed, size + len(packed)
        if len(step) >= STEP_PAGES or size >= STEP_BYTES:
            yield step
            step, size = {}, 0
    if step:
        yield step


if __name__ == "__main__":
    location, settings, name = msgspec.json.decode(sys.stdin.buffer.read())
    if hasattr(os, "nice"):
        os.nice(10)
    with open_index(index_path(location, name)) as opened:
        catch_up(opened, open_store(location, settings, create=False), name, lambda pages: None)
