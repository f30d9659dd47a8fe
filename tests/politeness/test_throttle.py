"""The throttle, on an event loop whose clock jumps to the next timer."""

import asyncio
from itertools import pairwise
from types import SimpleNamespace

import pytest
from scrapy import Request
from scrapy.settings import Settings

from googlebotlike.config import Config
from googlebotlike.exceptions import GivenUp
from googlebotlike.http.dns import Resolver
from googlebotlike.policy.pace import Observation, Result, result_of
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.politeness.throttle import NotYet, Throttle

URL, HOST = "http://127.0.0.1/", "127.0.0.1"


class JumpingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        super().__init__()
        self.clock, self._selector.select = 1e6, self._jump

    def _jump(self, timeout):
        self.clock += timeout + 1e-6
        return []

    def time(self):
        return self.clock


def now():
    return asyncio.get_running_loop().time()


class SharedRecords:
    """A store client and its store in one. `behind` is how far the store's clock has been set back."""

    def __init__(self):
        self.records, self.now, self.skew, self.behind = {}, now, 0.0, 0.0

    async def run(self, work):
        return work(self)

    def update(self, space, keys, change):
        self.records |= change(
            {key: self.records[key] for key in keys if key in self.records}, now() - self.behind
        )


class Process:
    def __init__(self, store, **settings):
        config, lifecycle = Config(**settings), SimpleNamespace(aborted=False, announce=lambda *_, **__: None)
        self.rates = HostRates(config, Settings(), store, lambda host: None)
        self.throttle = Throttle(config, self.rates, Resolver(), lifecycle, store.now, lambda host: None)
        self._syncing = asyncio.create_task(self.rates.keep_syncing())

    async def send(self, status=200, retry_after=None, patient=True):
        """Returns when it was sent."""
        await self.throttle.enter(request := Request(URL), patient=patient)
        seen = Observation(result_of(status), request.id, f"HTTP {status}", retry_after=retry_after)
        self.throttle.leave(request, seen)
        return now()


def run(scenario):
    with asyncio.Runner(loop_factory=JumpingLoop) as runner:
        return runner.run(scenario(SharedRecords()))


def test_two_processes_together_keep_to_one_rate():
    async def scenario(store):
        async def crawl(process):
            return [await process.send() for _ in range(20)]

        first, second = await asyncio.gather(*(crawl(Process(store, start_rate=2, max_rate=2)) for _ in "ab"))
        return sorted(first + second)

    assert min(later - earlier for earlier, later in pairwise(run(scenario))) > 0.499


@pytest.mark.parametrize(("status", "retry_after", "wait"), [(429, None, 1), (508, 30, 30), (429, 7, 7)])
def test_a_refusal_makes_even_an_unpaced_crawl_wait(status, retry_after, wait):
    async def scenario(store):
        process = Process(store, max_rate=0)
        for _ in range(20):
            await process.send()
        refused = await process.send(status, retry_after)
        return await process.send() - refused

    assert wait <= run(scenario) < wait + 0.5


@pytest.mark.parametrize("status", [500, 501, 507, 508, 520, 530, 599])
def test_any_server_error_lowers_the_rate(status):
    async def scenario(store):
        process = Process(store, start_rate=4)
        await process.send(status)
        return process.rates[HOST].gap

    assert result_of(status) is not Result.GOOD and run(scenario) > 1 / 4


def test_a_process_that_was_held_up_after_booking_hears_of_anothers_pause():
    async def scenario(store):
        stalled, refused = (Process(store, start_rate=10, max_rate=10) for _ in "ab")
        for _ in range(4):
            await refused.send()
        await refused.throttle.enter(request := Request(URL), patient=True)
        await asyncio.sleep(0.01)
        sending = asyncio.create_task(stalled.send())
        await asyncio.sleep(0.05)
        assert not sending.done(), "it has booked, and waits for its time"
        refused.throttle.leave(request, Observation(Result.RATE_LIMITED, retry_after=3))
        await refused.rates.sync()
        paused_at = now()
        asyncio.get_running_loop().clock += 1.2  # the machine is busy
        return await sending - paused_at

    assert run(scenario) >= 2.99


def test_a_long_wait_is_handed_back_and_a_very_long_one_given_up():
    async def scenario(store):
        process = Process(store, max_wait=10)
        await process.send(503, retry_after=60)
        with pytest.raises(NotYet):
            await process.send(patient=False)
        with pytest.raises(GivenUp, match="Retry-After of 60 s"):
            await process.send()

    run(scenario)


def test_a_pause_keeps_its_length_when_the_clock_is_set_back():
    async def scenario(store):
        refused = await Process(store).send(503, retry_after=20)
        await asyncio.sleep(1)
        store.behind, store.now = 3600, lambda: now() - 3600
        return await Process(store).send() - refused

    assert 20 <= run(scenario) < 25
