"""Scrapy's feeds: whether they can be written, and when what was written to them is safe."""

import asyncio
import json
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter, FeedSlot

from googlebotlike.errors import UserError, without_traceback
from googlebotlike.frontier.feed_settings import JSON_LINES, local_path
from googlebotlike.urls import redact

LINE_FORMATS = (*JSON_LINES, "csv")


class Feeds:
    def __init__(self, crawler: Crawler, on_fault: Callable[[BaseException], None]) -> None:
        self._crawler, self._on_fault = crawler, on_fault
        self.exporter = crawler.get_extension(FeedExporter)
        if self.exporter is None:
            replaced = any("FeedExporter" in str(name) for name in crawler.settings["EXTENSIONS"])
            if crawler.settings.getdict("FEEDS") and not replaced:
                raise UserError("The feeds cannot be used. Scrapy's error above says why.")
            return
        logging.getLogger(FeedExporter.__module__).addFilter(without_traceback)
        # Scrapy only logs a failed write, and goes on losing items.
        crawler.signals.disconnect(self.exporter.item_scraped, signals.item_scraped)
        crawler.signals.connect(self._export, signals.item_scraped)
        crawler.signals.connect(self._check_opened, signals.engine_started)

    def check(self, *, refuse_spoiling: bool) -> None:
        """Refuse feeds that cannot be written, before anything is fetched for them."""
        for uri, options in (self.exporter.feeds if self.exporter else {}).items():
            if (path := local_path(uri)) is None:
                continue
            try:
                if "%(" in uri:
                    _check_folder(Path(str(path).partition("%(")[0] + "x").parent)
                else:
                    _check_file(path, options, refuse_spoiling)
            except OSError as error:
                raise UserError(f"The feed {uri} cannot be written: {error.strerror or error}.") from None

    def _check_opened(self) -> None:
        assert self.exporter
        if unopened := self.exporter.feeds.keys() - {slot.uri_template for slot in self.exporter.slots}:
            self._on_fault(UserError(f"The feed {redact(min(unopened))} cannot be opened."))

    async def _export(self, item: Any, spider: Spider) -> None:
        assert self.exporter
        try:
            await self.exporter.item_scraped(item, spider)
        except OSError as error:
            self._on_fault(_unwritable(error))

    @property
    def safe_before_close(self) -> bool:
        return all(map(_is_line_file, self.exporter.slots if self.exporter else ()))

    async def secure(self) -> None:
        """Get what has been written so far onto the disk."""
        try:
            for slot in list(self.exporter.slots if self.exporter else ()):
                if slot.file and not slot.file.closed:
                    slot.file.flush()
                    if (path := local_path(slot.uri)) and path.is_file():
                        await asyncio.to_thread(_sync_and_close, os.dup(slot.file.fileno()))
        except OSError as error:
            raise _unwritable(error) from None

    @property
    def stored(self) -> bool:
        """After the feeds have closed: whether all of them were."""
        assert self.exporter
        counts = self._crawler.stats.get_stats()
        failed = any(name.startswith(("feedexport/failed_count", "feedexport/conflicts")) for name in counts)
        wrote = any(slot.itemcount for slot in self.exporter.slots)
        return not failed and (
            not wrote or any(name.startswith("feedexport/success_count") for name in counts)
        )


def _unwritable(error: OSError) -> UserError:
    return UserError(
        f"A feed cannot be written: {error.strerror or error}. The next run delivers what is missing."
    )


def _sync_and_close(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _is_line_file(slot: FeedSlot) -> bool:
    plain = slot.format in LINE_FORMATS and "postprocessing" not in slot.feed_options
    return plain and (slot.uri.startswith("stdout:") or local_path(slot.uri) is not None)


def _check_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"no permission to write in {folder}")


def _check_file(path: Path, options: dict[str, Any], refuse_spoiling: bool) -> None:
    if not path.exists():
        _check_folder(path.parent)
        path.touch()
        path.unlink()
    elif options["mode"] == "create":
        raise FileExistsError("it exists, and the feed mode is 'create'")
    elif not path.is_fifo():
        path.open("ab").close()
        if options["mode"] == "overwrite" or not path.stat().st_size or "postprocessing" in options:
            return
        if options["format"] in LINE_FORMATS and "16" not in (options["encoding"] or ""):
            _mend_last_line(path, options["format"] in JSON_LINES)
        elif refuse_spoiling and options["format"] in ("json", "xml"):
            raise FileExistsError(
                f"adding to it would make it invalid {options['format']}; use .jsonl, or -O"
            )


def _mend_last_line(path: Path, is_json: bool) -> None:
    """A killed run may have left half a line, which would spoil the next item too."""
    with path.open("r+b") as file:
        end = start = file.seek(0, os.SEEK_END)
        tail = b""
        while start and b"\n" not in tail[:65536]:
            start, size = max(0, start - 65536), min(start, 65536)
            file.seek(start)
            tail = file.read(size) + tail
        if not (last := tail.rpartition(b"\n")[2]):
            return
        try:
            if is_json and last.startswith(b"{"):
                json.loads(last)
        except ValueError:
            file.truncate(end - len(last))
        else:
            file.seek(end)
            file.write(b"\n")
