"""Every use of Scrapy's private attributes. tests/test_scrapy_internals.py has a test for each."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import scrapy
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from googlebotlike.errors import UserError
from googlebotlike.http.safe_urls import safe_url


def _require(owner: object, name: str) -> None:
    if not hasattr(owner, name):
        raise UserError(
            f"googlebotlike needs Scrapy 2.20, and Scrapy {scrapy.__version__} has no engine attribute {name}."
        )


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
        for name in ("inprogress", "nextcall", "add_request", "remove_request"):
            _require(slot, name)
        _require(self._engine, "_stop_mode")
        _require(self._engine.scraper, "_handle_spider_error")
        self._slot = slot
        slot.inprogress = _ReportingSet(on_finished)
        # Left alone, the engine asks the scheduler again only every 5 seconds.
        self.wake: Callable[[], None] = slot.nextcall.schedule

    @property
    def dropping_downloads(self) -> bool:
        return self._engine._stop_mode == "fast"

    def begin(self, request: Request) -> None:
        """The engine neither idles nor closes until the request has ended."""
        self._slot.add_request(request)

    def end(self, request: Request) -> None:
        self._slot.remove_request(request)
        self.wake()

    def report_spider_error(self, error: Exception, request: Request, response: Response) -> None:
        self._engine.scraper._handle_spider_error(error, request, response)


def remember_request_urls() -> None:
    """Making its URL safe is three quarters of the cost of a Request, and most URLs have been met before."""
    _require(scrapy.http.request, "safe_url_string")
    vars(scrapy.http.request)["safe_url_string"] = safe_url


def spider_arguments(crawler: Crawler) -> dict[str, Any]:
    """The arguments of the crawl() call that is setting up the crawler. Scrapy keeps them nowhere else."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_name in ("crawl", "crawl_async") and frame.f_locals.get("self") is crawler:
            arguments = dict(enumerate(frame.f_locals["args"])) | frame.f_locals["kwargs"]
            return {str(name): value for name, value in arguments.items()}
        frame = frame.f_back
    return {}
