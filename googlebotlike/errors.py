"""Faults that a user can put right. They are shown as one line, without a traceback."""

import logging


class UserError(Exception):
    """A bad setting, argument or input file. The message names it and says what would work."""


class StoreError(UserError):
    """The store cannot be read or written."""


class CrawlError(Exception):
    """googlebotlike.crawl() could not start its crawl, or the crawl failed."""


def without_traceback(record: logging.LogRecord) -> bool:
    """A filter for the loggers through which Scrapy reports our refusals, and a full disk, as if bugs."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, UserError):
        record.name, record.msg, record.args, record.exc_info = "googlebotlike", str(error), (), None
    elif isinstance(error, OSError) and record.name.endswith("feedexport"):
        record.msg, record.args, record.exc_info = f"{record.getMessage()}: {error}", (), None
    return True
