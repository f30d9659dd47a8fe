import asyncio
from types import SimpleNamespace

from scrapy.exceptions import StopDownload
from scrapy.signalmanager import SignalManager

from googlebotlike.crawl.listeners import Listeners

SIGNAL = object()


class Sender(SimpleNamespace):
    __hash__ = object.__hash__


def connected():
    crawler = Sender(spider="spider")
    return SignalManager(crawler), Listeners(crawler)


def test_handlers_get_what_scrapy_gives_them_even_if_they_come_and_go():
    signals, listeners = connected()
    calls = []
    handlers = [
        lambda: calls.append(()),
        lambda item, spider, absent=0: calls.append((item, spider, absent)),
        lambda **all_of_them: calls.append(all_of_them),
    ]
    for change, handler in [*((signals.connect, it) for it in handlers), (signals.disconnect, handlers[1])]:
        change(handler, SIGNAL)
        signals.send_catch_log(SIGNAL, item=1, spider="spider")
        expected, calls = calls, []
        listeners.tell(SIGNAL, item=1)
        assert calls == expected != []
        calls = []


def test_a_failing_handler_is_logged_and_stops_no_other(caplog):
    signals, listeners = connected()
    stop, done = StopDownload(), []

    def stops():
        raise stop

    async def fails_later():
        raise KeyError

    async def works():
        done.append(True)

    def fails():
        raise ValueError

    for handler in (fails, stops):
        signals.connect(handler, SIGNAL)
    assert listeners.tell(SIGNAL) is stop
    for handler in (fails_later, works):
        signals.connect(handler, SIGNAL)
    asyncio.run(listeners.tell_async(SIGNAL))
    assert done and [record.exc_info[0] for record in caplog.records] == [ValueError, ValueError, KeyError]
