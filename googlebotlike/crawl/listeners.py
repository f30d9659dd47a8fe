"""Sends the signals that go out for every page. Scrapy inspects each handler anew on every call."""

import logging
from collections.abc import Awaitable, Callable
from inspect import CO_VARKEYWORDS, isawaitable
from typing import Any

from pydispatch import dispatcher, robustapply
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.utils.defer import ensure_awaitable

logger = logging.getLogger("googlebotlike")
_Handler = tuple[Callable[..., Any], tuple[str, ...] | None]  # with the arguments it takes; None for all


class Listeners:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._known: dict[object, tuple[list[object], list[_Handler]]] = {}

    def tell(self, signal: object, **details: Any) -> StopDownload | None:
        """Returns the first StopDownload that a handler raised."""
        results = self._call(signal, details)
        return next((it for it in results if isinstance(it, StopDownload)), None) if results else None

    async def tell_async(self, signal: object, **details: Any) -> None:
        waits: list[Awaitable[object]] = list(filter(isawaitable, self._call(signal, details)))
        for wait in waits:
            try:
                await ensure_awaitable(wait)
            except Exception:
                logger.exception("Error caught on signal handler: %s", wait)

    def _call(self, signal: object, details: dict[str, Any]) -> list[Any]:
        """The results other than None."""
        results = []
        details["signal"], details["sender"], details["spider"] = signal, self._crawler, self._crawler.spider
        for handler, names in self._handlers(signal):
            try:
                given = details if names is None else {key: details[key] for key in names if key in details}
                if (result := handler(**given)) is not None:
                    results.append(result)
            except StopDownload as stop:
                results.append(stop)
            except Exception:
                logger.exception("Error caught on signal handler: %s", handler)
        return results

    def _handlers(self, signal: object) -> list[_Handler]:
        receivers = dispatcher.getReceivers
        connected = receivers(self._crawler, signal) + receivers(dispatcher.Any, signal)
        known = self._known.get(signal)
        if known is None or known[0] != connected:
            live = dispatcher.liveReceivers(dispatcher.getAllReceivers(self._crawler, signal))
            known = self._known[signal] = connected, [_inspect(receiver) for receiver in live]
        return known[1]


def _inspect(receiver: Callable[..., Any]) -> _Handler:
    handler, code, first = robustapply.function(receiver)
    return handler, None if code.co_flags & CO_VARKEYWORDS else code.co_varnames[first : code.co_argcount]
