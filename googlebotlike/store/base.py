"""The interface that every store offers. It is blocking, batch-oriented and for one thread."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from googlebotlike.store.records import Entry, Lane, Page

FORMAT_VERSION = 2  # format 1 lacks only what is added as it is used, so it needs no migration

Ref = tuple[str, int]  # a page's host and key
RecordName = tuple[str, str]  # a space and a key
Change = Callable[[Mapping[str, bytes], float], Mapping[str, bytes | None]]


class LeaseLost(Exception):
    """The worker was taken for dead, so its hosts have passed to others."""


@dataclass
class Batch:
    """Writes that land together or not at all, in the order of these fields.

    Offers, moves, puts and patches wake their host, unless the committing worker holds it.
    """

    # Give up these leases. Each host wakes at the given time (None: never), or sooner if woken.
    releases: dict[str, float | None] = field(default_factory=dict)
    # Add to the weight of pages that exist. In the discovery lane the rank falls by as much.
    credits: dict[Ref, float] = field(default_factory=dict)
    # Insert pages that do not exist.
    offers: dict[Ref, Entry] = field(default_factory=dict)
    # Set the lane and rank of pages that exist.
    moves: dict[Ref, tuple[Lane, float]] = field(default_factory=dict)
    # Insert or replace pages. One that exists keeps its weight.
    puts: dict[Ref, Entry] = field(default_factory=dict)
    # Replace some fields of the Page, for pages that exist. None stands for a field's default.
    patches: dict[Ref, dict[str, Any]] = field(default_factory=dict)
    removals: list[Ref] = field(default_factory=list)
    # Set records by space and key; None deletes.
    records: dict[tuple[str, str], bytes | None] = field(default_factory=dict)
    # Append to the change log. An item that equals one of the crawler's records above takes no room of its own.
    changes: list[bytes] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @property
    def woken_hosts(self) -> set[str]:
        return {host for host, _ in (*self.offers, *self.moves, *self.puts, *self.patches)}

    def changes_with_records(self, crawler: str) -> list[tuple[bytes, RecordName | None]]:
        """Each change, and the record that holds the same bytes. No record stands for two changes."""
        own = f"{crawler}/"
        names = {
            value: name
            for name, value in self.records.items()
            if value and name[0].startswith(own) and "\n" not in name[0]
        }
        return [(item, names.pop(item, None)) for item in self.changes]


def encode_patch(fields: Mapping[str, Any]) -> dict[str, bytes]:
    """Each field's value as JSON. A name or value that Page does not allow raises, since it could not be read back."""
    given = {name: value for name, value in fields.items() if value is not None}
    page = msgspec.convert(msgspec.to_builtins({"url": "", **given}), Page)
    return {name: msgspec.json.encode(getattr(page, name)) for name in fields}


class Want(NamedTuple):
    host: str
    lane: Lane
    limit: int
    offset: int = 0


class Heartbeat(NamedTuple):
    """A crawler at one moment."""

    due: list[str]  # hosts whose wake time has come, leased or not, earliest first
    next_wake: float | None  # the earliest wake time among the others
    holders: dict[str, str]  # each leased host's worker
    workers: dict[str, str]  # each live worker's status


class Store(ABC):
    """Any fault is raised as StoreError. A crawler's record spaces are named "crawler/..."."""

    @abstractmethod
    def now(self) -> float:
        """The store's clock, which all its users share."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Within it, all reads see one moment, and nothing may be written. Other writers may have to wait."""

    @abstractmethod
    def spaces(self) -> list[str]:
        """The sorted names of the spaces that have records."""

    @abstractmethod
    def get(self, space: str, keys: Sequence[str]) -> dict[str, bytes]:
        """Those of the records that exist."""

    @abstractmethod
    def scan(self, space: str) -> Iterator[tuple[str, bytes]]:
        """Every record, in no set order and in flat memory.

        Writes may go on meanwhile. If they delete much, a record may come twice.
        """

    @abstractmethod
    def update(self, space: str, keys: Sequence[str], change: Change) -> None:
        """Atomically write what change(records, now) returns. It may be called more than once."""

    @abstractmethod
    def crawlers(self) -> list[str]:
        """The sorted names of the crawlers that have joined or committed."""

    @abstractmethod
    def forget(self, crawler: str) -> None:
        """Delete a crawler's hosts, pages, records and change log. Its workers stay."""

    @abstractmethod
    def join(self, crawler: str, status: str) -> tuple[str, int]:
        """Enlist a worker. Returns its id, and how many other live workers the crawler has."""

    @abstractmethod
    def leave(self, crawler: str, worker: str) -> None:
        """End a worker. The hosts that it held wake at once."""

    @abstractmethod
    def heartbeat(self, crawler: str, worker: str, status: str, until: float) -> Heartbeat:
        """Show that the worker lives, end those that do not, and look for work. May raise LeaseLost."""

    @abstractmethod
    def lease(self, crawler: str, worker: str, hosts: Sequence[str]) -> list[str]:
        """Take those hosts that exist and no other worker holds, and clear their wake times."""

    @abstractmethod
    def commit(self, crawler: str, worker: str | None, batch: Batch) -> None:
        """Write a batch. For a worker that has been ended, write nothing and raise LeaseLost."""

    @abstractmethod
    def weigh(self, crawler: str, weights: Mapping[Ref, float]) -> None:
        """Set the weight of pages that exist. In the discovery lane the rank moves to match."""

    @abstractmethod
    def hosts(self, crawler: str) -> list[str]: ...

    @abstractmethod
    def peek(self, crawler: str, wants: Sequence[Want]) -> list[list[Entry]]:
        """The head of each wanted lane. Lane.NONE is not a queue and cannot be asked for."""

    @abstractmethod
    def count(self, crawler: str, hosts: Sequence[str], lane: Lane) -> list[int]: ...

    @abstractmethod
    def find(self, crawler: str, refs: Sequence[Ref]) -> dict[Ref, Entry]: ...

    @abstractmethod
    def entries(self, crawler: str) -> Iterator[Entry]:
        """Every page, host by host, in flat memory. Writes may go on meanwhile."""

    def changes(self, crawler: str, since: int) -> Iterator[tuple[int, bytes]]:
        """The change log after a sequence number, in order. Numbers start at 1 and have no gaps."""
        return ((seq, item) for seq, item, _ in self.changes_with_records(crawler, since))

    @abstractmethod
    def changes_with_records(
        self, crawler: str, since: int
    ) -> Iterator[tuple[int, bytes, RecordName | None]]:
        """The same, with the record in which an item is stored, until that is written again."""

    @abstractmethod
    def change_range(self, crawler: str) -> tuple[int, int]:
        """The last sequence number that has expired and the last that was given out; 0 for none."""

    @abstractmethod
    def start_changes(self, crawler: str, after: int) -> None:
        """Add a crawler whose changes up to a number count as expired. One that exists is left as it is."""

    @abstractmethod
    def expire_changes(self, crawler: str, before: float) -> None:
        """Drop the changes that were committed before a time."""
