"""What has happened to one crawler's pages and findings since its last run began, or since a time."""

from bisect import bisect_left
from datetime import datetime
from itertools import islice

from googlebotlike.report import history
from googlebotlike.report.inventory import Inventory
from googlebotlike.report.runs import load_runs
from googlebotlike.store.base import Store
from googlebotlike.store.records import unpack

EVENTS = ("new", "changed", "gone")
MOST_EVENTS = 100_000


class Period:
    def __init__(
        self, inventory: Inventory, since: float | None, most_events: int | None = MOST_EVENTS
    ) -> None:
        store, crawler = inventory.store, inventory.crawler
        self.pages: dict[str, dict[int, str]] = {event: {} for event in EVENTS}  # the reason, by number
        self.findings: dict[str, history.FindingsDiff] = {}
        self.compared_at: float | None = None
        self.notes: list[str] = []
        self.since = since
        expired, last = store.change_range(crawler)
        if since is not None:
            after = _last_before(store, crawler, since, expired, last)
            is_cut = 0 < expired == after
        elif (runs := load_runs(store, crawler)) and not runs[-1].is_first:
            self.since, after = runs[-1].started, runs[-1].last_change
            is_cut = after < expired
        else:
            why = "This is the first run" if runs else "The store does not say when the last run began"
            self.notes.append(f"{why}, so there is nothing to compare. --since names a time.")
            return
        if is_cut:
            self.notes.append("The earliest changes of this period may have expired from the change log.")
        after = max(after, expired)
        if most_events and last - after > most_events:
            self.notes.append(
                f"Only the first {most_events:,} of {last - after:,} changes are counted. "
                f"`export --since {after}` writes them all."
            )
        self._read_events(inventory, after, most_events)
        if compared := history.compare(inventory, self.since or 0):
            self.compared_at, self.findings = compared
        else:
            self.notes.append("No findings are on record from before then, so none is marked new or fixed.")

    def _read_events(self, inventory: Inventory, after: int, most: int | None) -> None:
        """A page counts once, by how it ends the period against how it began it."""
        first: dict[str, str] = {}
        latest: dict[str, tuple[str, str]] = {}
        for _, packed in islice(inventory.store.changes(inventory.crawler, after), most):
            document = unpack(packed)
            first.setdefault(document.url, document.event)
            latest[document.url] = document.event, document.reason
        for url, (event, reason) in latest.items():
            was_there, is_there = first[url] != "new", event != "gone"
            if was_there or is_there:
                net = "gone" if not is_there else "changed" if was_there else "new"
                self.pages[net][inventory.table.adopt(url, "unknown", "the store no longer holds it")] = (
                    reason
                )


def _last_before(store: Store, crawler: str, since: float, expired: int, last: int) -> int:
    def is_later(after: int) -> bool:
        packed = next((packed for _, packed in store.changes(crawler, after)), None)
        # Its time is stored in whole seconds.
        return not packed or datetime.fromisoformat(unpack(packed).fetched_at).timestamp() >= int(since)

    return expired + bisect_left(range(expired, last), True, key=is_later)
