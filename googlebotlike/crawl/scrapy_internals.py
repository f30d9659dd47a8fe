"""Every use of Scrapy's private attributes. tests/test_scrapy_internals.py has a test for each."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import scrapy
from scrapy import Request
from scrapy.crawler import Crawler

from googlebotlike.errors import UserError


def _unsupported(missing: str) -> UserError:
    return UserError(f"googlebotlike needs Scrapy 2.20, and Scrapy {scrapy.__version__} has no {missing}.")


class _ReportingSet(set[Request]):
    def __init__(self, on_remove: Callable[[Request], None]) -> None:
        self._on_remove = on_remove

    def remove(self, request: Request) -> None:
        self._on_remove(request)
        super().remove(request)


class EngineHooks:
    """For an engine that is opening its spider."""

    def __init__(self, crawler: Crawler, on_finished: Callable[[Request], None]) -> None:
        """on_finished is told of each request once its callback and its items' pipelines are done."""
        self._engine = crawler.engine
        slot: Any = getattr(self._engine, "_slot", None)
        for owner, name in ((slot, "inprogress"), (slot, "nextcall"), (self._engine, "_stop_mode")):
            if not hasattr(owner, name):
                raise _unsupported(f"engine attribute {name}")
        slot.inprogress = _ReportingSet(on_finished)
        # Left alone, the engine asks the scheduler again only every 5 seconds.
        self.wake: Callable[[], None] = slot.nextcall.schedule

    @property
    def dropping_downloads(self) -> bool:
        return self._engine._stop_mode == "fast"


def spider_arguments(crawler: Crawler) -> dict[str, Any]:
    """The arguments of the crawl() call that is setting up the crawler. Scrapy keeps them nowhere else."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_name in ("crawl", "crawl_async") and frame.f_locals.get("self") is crawler:
            arguments = dict(enumerate(frame.f_locals["args"])) | frame.f_locals["kwargs"]
            return {str(name): value for name, value in arguments.items()}
        frame = frame.f_back
    return {}
