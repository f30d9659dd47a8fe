"""What the caller and the crawl's process tell each other, as lines of JSON.

The caller sends a CrawlOrder, then TAKEN for each item in turn. Any other line, or the pipe's end, stops the crawl.
"""

from typing import Any

from msgspec import Raw, Struct

TAKEN = b"taken\n"
STOP = b"stop\n"


class CrawlOrder(Struct):
    urls: list[str]
    options: dict[str, Any]


class ItemMessage(Struct, tag=True):
    item: Raw


class LogMessage(Struct, tag=True):
    logger: str
    level: int
    text: str


class FailureMessage(Struct, tag=True):
    text: str
