import asyncio
from functools import partial

import pytest
from scrapy.exceptions import StopDownload
from scrapy.signalmanager import SignalManager

from googlebotlike.crawl.listeners import Listeners

SIGNAL = object()


class Sender:
    spider = "spider"

    def __init__(self):
        self.signals = SignalManager(self)
        self.listeners = Listeners(self)

    def connect(self, handler, module):
        handler.__module__ = module
        self.signals.connect(handler, SIGNAL, weak=False)


def test_handlers_are_heard_as_they_come_and_a_broken_one_stops_no_other():
    crawler, calls = Sender(), []
    for handler, module in [
        (lambda: calls.append(()), "scrapy.x"),
        (lambda item, spider, absent=0: calls.append((item, spider, absent)), "googlebotlike.x"),
        (lambda signal, sender: calls.append((signal, sender)), "shop"),
        (partial(print), "shop"),  # which Scrapy cannot call
    ]:
        crawler.connect(handler, module)
        crawler.signals.send_catch_log(SIGNAL, item=1, spider="spider")
        expected = calls.copy()
        calls.clear()
        crawler.listeners.tell(SIGNAL, item=1)
        assert calls == expected != []
        calls.clear()


@pytest.mark.parametrize("module", ["scrapy.x", "shop"])
def test_a_failing_handler_is_logged_and_a_stop_is_passed_on(module, caplog):
    crawler, stop, done = Sender(), StopDownload(), []

    def fails():
        raise ValueError

    def stops(stopping=False):
        if stopping:
            raise stop

    async def fails_later():
        raise KeyError

    async def works():
        done.append(True)

    for handler in (fails, stops):
        crawler.connect(handler, module)
    assert crawler.listeners.tell(SIGNAL, stopping=True) is stop
    for handler in (fails_later, works):
        crawler.connect(handler, module)
    asyncio.run(crawler.listeners.tell_async(SIGNAL))
    assert done and [record.exc_info[0] for record in caplog.records] == [ValueError, ValueError, KeyError]
