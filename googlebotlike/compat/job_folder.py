"""Reads what Scrapy's own scheduler left in a JOBDIR, before the project had the add-on."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from scrapy import Request
from scrapy.core.scheduler import Scheduler
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter, _read_fingerprints
from scrapy.utils.misc import load_object

_QUEUE, _SEEN = "requests.queue", "requests.seen"


def seen_fingerprints(folder: Path) -> Iterator[bytes]:
    return _read_fingerprints((folder / _SEEN).read_bytes() if (folder / _SEEN).exists() else b"")


def queued_requests(crawler: Crawler, folder: Path) -> Iterator[Request]:
    """Reading a queue empties it, so a copy is read."""
    if not (folder / _QUEUE).is_dir():
        return
    assert crawler.spider
    settings = crawler.settings
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(folder / _QUEUE, Path(scratch, _QUEUE))
        scheduler = Scheduler(
            BaseDupeFilter(),
            scratch,
            load_object(settings["SCHEDULER_DISK_QUEUE"]),
            load_object(settings["SCHEDULER_MEMORY_QUEUE"]),
            pqclass=load_object(settings["SCHEDULER_PRIORITY_QUEUE"]),
            crawler=crawler,
        )
        scheduler.open(crawler.spider)
        yield from iter(scheduler._dqpop, None)
        scheduler.close("")


def remove_queue(folder: Path) -> None:
    shutil.rmtree(folder / _QUEUE, ignore_errors=True)
