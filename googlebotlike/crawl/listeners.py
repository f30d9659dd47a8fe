"""Sends the signals that go out for every page. Scrapy inspects each handler anew on every call."""

import logging
from collections.abc import Callable
from inspect import CO_VARKEYWORDS, iscoroutine
from typing import Any

from pydispatch import dispatcher, robustapply
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from twisted.python.failure import Failure

logger = logging.getLogger("googlebotlike")
_Handler = tuple[Callable[..., Any], tuple[str, ...] | None]  # with the arguments it takes; None for all


def is_familiar(part: object) -> bool:
    """Whether a function or an object is Scrapy's or ours."""
    return str(getattr(part, "__module__", "")).startswith(("scrapy.", "googlebotlike."))


class Listeners:
    """A signal that has any unfamiliar handler is left to Scrapy."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._known: dict[object, tuple[list[object], list[_Handler] | None]] = {}

    def tell(self, signal: object, **details: Any) -> StopDownload | None:
        """Returns the first StopDownload that a handler raised."""
        details["spider"] = self._crawler.spider
        if (handlers := self._handlers(signal)) is None:
            sent = self._crawler.signals.send_catch_log(signal, **details)
            results: list[Any] = [result.value for _, result in sent if isinstance(result, Failure)]
        else:
            results = _call(handlers, details)
        return next((it for it in results if isinstance(it, StopDownload)), None) if results else None

    async def tell_async(self, signal: object, **details: Any) -> None:
        details["spider"] = self._crawler.spider
        if (handlers := self._handlers(signal)) is None:
            await self._crawler.signals.send_catch_log_async(signal, **details)
            return
        for wait in filter(iscoroutine, _call(handlers, details)):
            try:
                await wait
            except Exception:
                logger.exception("Error caught on signal handler: %s", wait)

    def _handlers(self, signal: object) -> list[_Handler] | None:
        receivers = dispatcher.getReceivers
        connected = receivers(self._crawler, signal) + receivers(dispatcher.Any, signal)
        known = self._known.get(signal)
        if known is None or known[0] != connected:
            live = list(dispatcher.liveReceivers(dispatcher.getAllReceivers(self._crawler, signal)))
            handlers = list(map(_inspect, live)) if all(map(is_familiar, live)) else None
            known = self._known[signal] = connected, handlers
        return known[1]


def _inspect(receiver: Callable[..., Any]) -> _Handler:
    handler, code, first = robustapply.function(receiver)
    return handler, None if code.co_flags & CO_VARKEYWORDS else code.co_varnames[first : code.co_argcount]


def _call(handlers: list[_Handler], details: dict[str, Any]) -> list[Any]:
    """The results other than None."""
    results = []
    for handler, names in handlers:
        try:
            given = details if names is None else {key: details[key] for key in names if key in details}
            if (result := handler(**given)) is not None:
                results.append(result)
        except StopDownload as stop:
            results.append(stop)
        except Exception:
            logger.exception("Error caught on signal handler: %s", handler)
    return results
