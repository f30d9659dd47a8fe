"""A frontier of 10 million URLs on 100,000 hosts: admission, leasing, memory and a restart."""

import argparse
import os
import random
import signal
import time
from statistics import median

from tools import web, workplace

from googlebotlike.frontier.store_sync import EVERYTHING, RefillRequest, SyncRequest, sync_store
from googlebotlike.store.base import Batch
from googlebotlike.store.location import open_store
from googlebotlike.store.records import Entry, Lane, Page
from googlebotlike.urls import locate

CRAWLER = "googlebotlike.site"
BATCH = 10_000
LINKS_PER_PAGE = 20


def host_of(number: int, port: int) -> str:
    return f"127.{100 + number // 62500}.{number // 250 % 250}.{number % 250 + 1}:{port}"


def admit(store, hosts: list[str], per_host: int) -> float:
    """URLs a second, from the text of a link to the commit. Hosts take turns, a page's links at a time."""
    started, batch, draw = time.perf_counter(), Batch(), random.Random(1)
    for first in range(0, per_host, LINKS_PER_PAGE):
        for host in hosts:
            base = f"http://{host}/section/{first}"
            for number in range(first, min(first + LINKS_PER_PAGE, per_host)):
                url, _, key = locate(f"/articles/{number}/a-title-of-usual-length", base)
                weight = draw.random()
                batch.offers[host, key] = Entry(
                    host, key, Lane.DISCOVERY, -weight, weight, Page(url, referrer=base, depth=2)
                )
            if len(batch.offers) >= BATCH:
                store.commit(CRAWLER, None, batch)
                batch = Batch()
    store.commit(CRAWLER, None, batch)
    return len(hosts) * per_host / (time.perf_counter() - started)


def lease(store, hosts: list[str], seed: int) -> float:
    """Microseconds to lease a host and read the head of its queue."""
    worker, _ = store.join(CRAWLER, "")
    chosen, started = random.Random(seed).sample(hosts, 1000), time.perf_counter()
    for first in range(0, len(chosen), 100):
        some = chosen[first : first + 100]
        refills = dict.fromkeys(some, RefillRequest(5, False, 0.0, EVERYTHING))
        sync_store(store, CRAWLER, worker, SyncRequest(Batch(), 0, leases=some, refills=refills))
    elapsed = time.perf_counter() - started
    store.leave(CRAWLER, worker)
    return elapsed / len(chosen) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=100_000, help="each has 100 URLs")
    count = parser.parse_args().hosts
    site = web.Site(default=(410, {"Connection": "close"}, ""), address=web.EVERY_LOOPBACK)
    hosts = [host_of(number, site.port) for number in range(count)]
    with workplace() as work:
        small, large = open_store(str(work.folder / "small")), open_store(str(work.folder / ".googlebotlike"))
        admit(small, hosts[:1000], 100)
        print(f"{admit(large, hosts, 100):,.0f} URLs admitted a second (target: 60,000)")
        rounds = [(lease(small, hosts[:1000], seed), lease(large, hosts, seed)) for seed in range(5)]
        few, many = map(median, zip(*rounds, strict=True))
        print(
            f"leasing: {many:.0f} µs a host, {many / few:.2f} times as long as with 100,000 URLs (target: 2)"
        )
        print("  each round, in times as long:", *(f"{slow / quick:.2f}" for quick, slow in rounds))
        large.close()
        print(
            f"{(work.folder / '.googlebotlike/store.sqlite3').stat().st_size / count / 100:.0f} bytes a URL"
        )

        started = time.time()
        (work.folder / "wide.py").write_text(WIDE_SPIDER)
        run = work.launch("scrapy", "runspider", "wide.py", "-a", f"url=http://{hosts[0]}/", "-L", "WARNING")
        web.wait_for(lambda: site.log)
        print(f"a restart fetches after {site.log[0].at - started:.1f} s (target: 3)")
        time.sleep(30)
        run.popen.send_signal(signal.SIGINT)
        usage = os.wait4(run.popen.pid, 0)[2]
        print(f"{usage.ru_maxrss / 1024:.0f} MB at the peak of 30 s of crawling it (target: 400)")


# Every host of the frontier is in its scope.
WIDE_SPIDER = """
from googlebotlike import spiders

class Wide(spiders.SiteSpider):
    custom_settings = {"BOT_NAME": "googlebotlike"}

    @classmethod
    def from_crawler(cls, crawler, **arguments):
        spider = super().from_crawler(crawler, **arguments)
        spider.plan.scope.has_host = lambda host: host.startswith("127.")
        return spider
"""

if __name__ == "__main__":
    main()
