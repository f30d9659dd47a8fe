"""The undocumented parts of FeedExporter and its slots. tests/frontier/test_feeds.py exercises each."""

import glob
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from scrapy import Spider, signals
from scrapy.exporters import CsvItemExporter
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, FileFeedStorage, apply_uri_params
from scrapy.extensions.postprocessing import PostProcessingManager

_BATCH_ID = re.compile(r"%\(batch_id\)\d*[ds]")


class FeedBatch:
    """One file of one feed. Scrapy opens it when its first item comes."""

    def __init__(self, slot: FeedSlot) -> None:
        self._slot = slot
        self.uri: str = slot.uri
        self.options: dict[str, Any] = slot.feed_options
        self.path = Path(slot.storage.path).absolute() if isinstance(slot.storage, FileFeedStorage) else None
        # Called when the file is complete, before any signal lets a project move it away.
        self.before_store: Callable[[], None] = lambda: None
        self._item_start: int | None = None
        store, start_exporting = slot.storage.store, slot.start_exporting

        def call_back_and_store(file: IO[bytes]) -> Any:
            self.before_store()
            return store(file)

        async def start_item() -> None:
            """Scrapy calls this before each item."""
            await start_exporting()
            # CSV is written a whole row at a time, and its header comes with the first item.
            if slot.file and _is_seekable(slot.file) and not isinstance(slot.exporter, CsvItemExporter):
                self._item_start = slot.file.tell()

        slot.storage.store = call_back_and_store  # type: ignore[method-assign]
        slot.start_exporting = start_item  # type: ignore[method-assign]

    @property
    def file(self) -> IO[bytes] | None:
        """The storage's own file, below any post-processing, while it is open."""
        file = self._slot.file.file if isinstance(self._slot.file, PostProcessingManager) else self._slot.file
        return None if file is None or getattr(file, "closed", False) else file

    def _cut_partial_item(self) -> None:
        if self.file and self._item_start is not None and self.file.tell() > self._item_start:
            self.file.seek(self.file.truncate(self._item_start))

    async def reopen(self) -> None:
        """Go on in whichever local file now has the name, with a new item exporter."""
        slot = self._slot
        assert slot.file and isinstance(slot.storage, FileFeedStorage)
        await slot.finish_exporting()
        slot.file.close()
        slot.storage.write_mode, slot._fileloaded = "ab", False
        await slot.start_exporting()


class FeedSlots:
    """Takes over from FeedExporter the job of passing each item to the feeds."""

    def __init__(self, exporter: FeedExporter) -> None:
        self._exporter = exporter
        self._batches: dict[FeedSlot, FeedBatch] = {}
        self.options: dict[str, dict[str, Any]] = exporter.feeds  # by URI template
        exporter.crawler.signals.disconnect(exporter.item_scraped, signals.item_scraped)

    def current(self) -> list[FeedBatch]:
        """The batch that each feed is at."""
        if list(self._batches) != self._exporter.slots:
            self._batches = {
                slot: self._batches.get(slot) or FeedBatch(slot) for slot in self._exporter.slots
            }
        return list(self._batches.values())

    async def export(self, batch: FeedBatch, item: Any, spider: Spider) -> None:
        """Give the item to one feed, whole or not at all. Calls must not overlap."""
        exporter, slots = self._exporter, self._exporter.slots
        position = slots.index(batch._slot)
        exporter.slots, batch._item_start = [batch._slot], None
        try:
            await exporter.item_scraped(item, spider)
        except Exception:
            batch._cut_partial_item()
            raise
        finally:
            slots[position] = exporter.slots[0]  # a full batch is followed by a new one
            exporter.slots = slots

    @property
    def unopened(self) -> set[str]:
        return self.options.keys() - {slot.uri_template for slot in self._exporter.slots}

    @property
    def all_stored(self) -> bool:
        counts = self._exporter.crawler.stats.get_stats()
        failed = any(name.startswith(("feedexport/failed_count", "feedexport/conflicts")) for name in counts)
        wrote = any(slot.itemcount for slot in self._exporter.slots)
        return not failed and (
            not wrote or any(name.startswith("feedexport/success_count") for name in counts)
        )

    def existing_files(self, template: str, path: Path, spider: Spider) -> list[Path]:
        """The files that a local feed with placeholders in its path would write to again."""
        try:
            values = self._exporter._get_uri_params(spider, self.options[template]["uri_params"])
            parts = [apply_uri_params(part, values) for part in _BATCH_ID.split(os.fspath(path))]
        except (KeyError, AttributeError):
            return []  # the spider may set it as it opens
        return [Path(name) for name in glob.glob("[0-9]*".join(map(glob.escape, parts)))]


def _is_seekable(file: IO[bytes]) -> bool:
    """A project's storage need only give an object with `write`."""
    return hasattr(file, "seekable") and file.seekable()
