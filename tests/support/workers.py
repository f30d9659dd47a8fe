"""The frontier's parts on a real store, with a clock that the test moves and no Scrapy engine."""

from dataclasses import replace

from scrapy.settings import Settings

from googlebotlike.config import Config
from googlebotlike.frontier.frontier import Frontier
from googlebotlike.frontier.leases import Leases, worker_status
from googlebotlike.frontier.write_buffer import WriteBuffer
from googlebotlike.politeness.host_rates import HostRates
from googlebotlike.store.client import StoreClient
from googlebotlike.store.records import Entry, Lane, Page
from googlebotlike.store.sqlite import SqliteStore

CRAWLER, HOST = "shop", "a.test"


class Clock:
    def __init__(self):
        self.time = 1.8e9

    def __call__(self):
        return self.time


class ClockedClient(StoreClient):
    def __init__(self, store, clock):
        super().__init__(store)
        self.now = clock

    skew = 0.0


def entry(key, priority=1.0, host=HOST, lane=Lane.DISCOVERY, rank=None, **fields):
    page = Page(f"http://{host}/{key}", **fields)
    return Entry(host, key, lane, -priority if rank is None else rank, priority, page)


class Worker:
    def __init__(self, folder, clock, **settings):
        self.store, self.clock = SqliteStore(folder), clock
        self.config = replace(Config(max_rate=0, incremental=True), **settings)
        self.client = ClockedClient(self.store, clock)
        self.rates = HostRates(self.config, Settings(), self.client, lambda host: None)
        self.writes = WriteBuffer(self.client, CRAWLER)
        name = self.store.join(CRAWLER, worker_status("", busy=True))[0]
        self.frontier = Frontier(
            self.config,
            self.client,
            self.writes,
            {},
            self.rates,
            lambda host: None,
            crawler=CRAWLER,
            worker=name,
        )
        self.leases = Leases(self.client, self.frontier, self.writes, self.rates, "", lambda host: True)

    async def turn(self, busy=True):
        """A round of the supervisor's loop. Returns whether it is to deliver what a departed worker left."""
        await self.frontier.sync()
        departed = await self.leases.heartbeat(lambda: busy)
        for _ in range(3):
            self.frontier.review()
            await self.frontier.sync()
        return departed

    def jobs(self, host=HOST):
        queue = self.frontier.queue(host)
        return [queue.pop() for _ in range(len(queue))]

    def stored(self, key, host=HOST):
        return self.store.find(CRAWLER, [(host, key)]).get((host, key))

    def be_taken_for_dead(self):
        self.store.leave(CRAWLER, self.frontier.worker)
