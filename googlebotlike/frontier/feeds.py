"""Scrapy's feeds: whether they can be written, and when what was written to them is safe."""

import asyncio
import logging
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter

from googlebotlike.compat.feeds import FeedBatch, FeedSlots
from googlebotlike.errors import UserError, without_traceback
from googlebotlike.frontier.feed_files import check_file, check_folder
from googlebotlike.frontier.feed_settings import JSON_LINES, local_path
from googlebotlike.urls import redact

logger = logging.getLogger(__name__)


class Feeds:
    def __init__(
        self,
        crawler: Crawler,
        on_fault: Callable[[BaseException], None],
        on_item_failed: Callable[[Any, Any, Exception], None],
    ) -> None:
        """on_fault is told when a feed can take nothing more, and on_item_failed(item, response, error)
        when one refuses an item, which the others still get.
        """
        self._crawler, self._on_fault = crawler, on_fault
        self._on_item_failed = on_item_failed
        self._files: dict[FeedBatch, _WatchedFile] = {}
        self._lost = False  # whether items written since the last secure() may be in no file
        self._lock = asyncio.Lock()
        self.exporter = crawler.get_extension(FeedExporter)
        if self.exporter is None:
            replaced = any("FeedExporter" in str(name) for name in crawler.settings["EXTENSIONS"])
            if crawler.settings.getdict("FEEDS") and not replaced:
                raise UserError("The feeds cannot be used. Scrapy's error above says why.")
            return
        for log_filter in (without_traceback, _without_credentials):
            logging.getLogger(FeedExporter.__module__).addFilter(log_filter)
        # Scrapy only logs a failed write, and keeps the item from the feeds after that one.
        self._slots = FeedSlots(self.exporter)
        crawler.signals.connect(self._export, signals.item_scraped)
        crawler.signals.connect(self._check_opened, signals.engine_started)

    def check(self, *, refuse_spoiling: bool) -> None:
        """Refuse feeds that cannot be written, before anything is fetched for them."""
        for uri, options in (self._slots.options if self.exporter else {}).items():
            if (path := local_path(uri)) is None:
                continue
            try:
                paths = [path]
                if "%(" in uri:
                    check_folder(Path(str(path).partition("%(")[0] + "x").parent)
                    assert self._crawler.spider
                    paths = self._slots.existing_files(uri, path, self._crawler.spider)
                    if options["mode"] == "create" and not refuse_spoiling:
                        continue  # Scrapy skips the batches that exist, and says so
                for path in paths:
                    check_file(path, options, refuse_spoiling=refuse_spoiling)
            except OSError as error:
                raise UserError(f"The feed {uri} cannot be written: {error.strerror or error}.") from None

    @property
    def safe_before_close(self) -> bool:
        return not self.exporter or all(_is_line_file(*feed) for feed in self._slots.options.items())

    async def secure(self) -> bool:
        """Get what has been written so far onto the disk.

        False means that a file was deleted or emptied, and that the items written since
        the last call must be written again.
        """
        if not self.exporter:
            return True
        try:
            async with self._lock:
                for batch in self._slots.current():
                    await self._follow_rotation(batch)
                    if batch.file:
                        batch.file.flush()
                unsynced = [file.take_unsynced() for file in self._files.values() if file.unsynced]
                lost, self._lost = self._lost, False
            if unsynced:
                await asyncio.to_thread(_sync_and_close, unsynced)
        except OSError as error:
            raise _unwritable(error) from None
        return not lost

    @property
    def stored(self) -> bool:
        """After the feeds have closed: whether they hold all that was written since the last secure()."""
        return not self.exporter or (self._slots.all_stored and not self._lost)

    def _check_opened(self) -> None:
        if unopened := self._slots.unopened:
            self._on_fault(UserError(f"The feed {redact(min(unopened))} cannot be opened."))

    async def _export(self, item: Any, spider: Spider, response: Any = None) -> None:
        async with self._lock:
            for batch in self._slots.current():
                try:
                    await self._write(batch, item, spider)
                except OSError as error:
                    self._on_fault(_unwritable(error))
                except Exception as error:
                    source = f" from {response.url}" if hasattr(response, "url") else ""
                    problem = f"The feed {batch.uri} refused an item{source}: {type(error).__name__}: {error}"
                    logger.error("%s", redact(problem), exc_info=logger.isEnabledFor(logging.DEBUG))
                    self._on_item_failed(item, response, error)

    async def _write(self, batch: FeedBatch, item: Any, spider: Spider) -> None:
        await self._follow_rotation(batch)
        await self._slots.export(batch, item, spider)
        if batch not in self._files:
            self._watch(batch)
        watched = self._files.get(batch)
        if watched and not watched.note_write() and _is_line_file(batch.uri, batch.options):
            self._lost = True

    def _watch(self, batch: FeedBatch) -> None:
        if batch.path and batch.file and stat.S_ISREG(os.fstat(batch.file.fileno()).st_mode):
            self._files[batch] = _WatchedFile(batch.path, batch.file)
            batch.before_store = lambda: self._release(batch)

    def _release(self, batch: FeedBatch) -> None:
        """The last look at a file that is about to be closed."""
        watched = self._files.pop(batch)
        if watched.unsynced:
            if watched.was_discarded():
                logger.warning(
                    "The feed %s was deleted or emptied before its last items were safe.", batch.uri
                )
                self._lost = True
            _sync_and_close([watched.take_unsynced()])

    async def _follow_rotation(self, batch: FeedBatch) -> None:
        watched = self._files.get(batch)
        if watched and not watched.is_in_place() and _is_line_file(batch.uri, batch.options):
            logger.info("The feed %s was moved, deleted or emptied. Opening it again.", batch.uri)
            if watched.was_emptied():
                logger.warning(
                    "The feed %s was emptied in place. If it was copied first, as by copytruncate, "
                    "items written in between are in neither file. Rotate it by renaming.",
                    batch.uri,
                )
            self._release(batch)
            await batch.reopen()
            self._watch(batch)


class _WatchedFile:
    """An open feed file, which something like logrotate may rename, delete or empty at any time."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path, self._file = path, file
        self._seen = os.fstat(file.fileno())
        self.unsynced = False

    def is_in_place(self) -> bool:
        try:
            now = os.stat(self._path)
        except FileNotFoundError:
            return False
        if not os.path.samestat(now, self._seen) or now.st_size < self._seen.st_size:
            return False
        self._seen = now
        return True

    def note_write(self) -> bool:
        """Whether the item got there before any rotation. A renamed file may be read at once."""
        self._file.flush()
        self.unsynced = True
        if self.is_in_place():
            return True
        if self.was_emptied():
            self._file.truncate(0)  # the item would stand where a CSV header belongs
        return False

    def was_emptied(self) -> bool:
        return os.fstat(self._file.fileno()).st_size < self._seen.st_size

    def was_discarded(self) -> bool:
        return os.fstat(self._file.fileno()).st_nlink == 0 or self.was_emptied()

    def take_unsynced(self) -> int:
        """A descriptor to sync, which stays open whatever becomes of the file."""
        self._file.flush()
        self.unsynced = False
        return os.dup(self._file.fileno())


def _is_line_file(uri: str, options: dict[str, Any]) -> bool:
    plain = options["format"] in (*JSON_LINES, "csv") and "postprocessing" not in options
    return plain and (uri.startswith("stdout:") or local_path(uri) is not None)


def _sync_and_close(descriptors: list[int]) -> None:
    try:
        for descriptor in descriptors:
            os.fsync(descriptor)
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def _unwritable(error: OSError) -> UserError:
    return UserError(
        f"A feed cannot be written: {error.strerror or error}. The next run delivers what is missing."
    )


def _without_credentials(record: logging.LogRecord) -> bool:
    """Scrapy logs a feed's URI as it was given, password included."""
    record.msg, record.args = redact(record.getMessage()), ()
    return True
