"""CPU for a page at the default rate, with few and with many URLs queued on its host, on both stores."""

import argparse
import time
from contextlib import ExitStack, closing

from tools import web, workplace
from usage import cpu_seconds

from redis_server import RedisServer  # isort: skip
from googlebotlike.store.base import Batch
from googlebotlike.store.location import open_store
from googlebotlike.store.records import Entry, Lane, Page
from googlebotlike.urls import locate

WARM_UP = 30  # requests


def article(hit):
    if not hit.path.startswith("/articles/"):
        return web.page("Home") if hit.path == "/" else 404
    number = int(hit.path.split("/")[2])
    links = (f"/articles/{(number * 7 + step) % 2000}/title" for step in range(20))
    return web.page(hit.path, *links, text=web.prose(hit.path, 400))


def fill(location: str, origin: str, count: int) -> None:
    with closing(open_store(location)) as store:
        for first in range(0, count, 20_000):
            batch = Batch()
            for number in range(first, min(count, first + 20_000)):
                url, host, key = locate(f"{origin}/articles/{number}/title")
                weight = key % 1000 / 1000
                batch.offers[host, key] = Entry(
                    host, key, Lane.DISCOVERY, -weight, weight, Page(url, depth=2)
                )
            store.commit("googlebotlike.site", None, batch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, nargs="+", default=[2000, 200_000, 1_000_000])
    parser.add_argument("--stores", nargs="+", choices=["sqlite", "redis"], default=["sqlite", "redis"])
    parser.add_argument("--seconds", type=int, default=60)
    args = parser.parse_args()
    with workplace() as work, ExitStack() as servers:
        cases = {}
        for kind in args.stores:
            for count in args.urls:
                site, folder = web.Site(default=article), work.folder / f"{kind}-{count}"
                redis = servers.enter_context(RedisServer(folder)) if kind == "redis" else None
                fill(location := redis.url if redis else str(folder), site.origin, count)
                cases[kind, count] = site, location, [redis.process.pid] if redis else []
        for site, location, pids in cases.values():
            pids.append(work.start(site.url, "--store", location, max_rate=5, start_rate=5).popen.pid)

        def readings():
            return {
                case: (sum(map(cpu_seconds, pids)), len(site.log)) for case, (site, _, pids) in cases.items()
            }

        web.wait_for(lambda: all(requests > WARM_UP for _, requests in readings().values()), 300)
        before = readings()
        time.sleep(args.seconds)
        costs = {}
        for (kind, count), (cpu, requests) in readings().items():
            pages = requests - before[kind, count][1]
            cost = costs[kind, count] = (cpu - before[kind, count][0]) / pages
            print(
                f"{kind}, {count:,} URLs: {1000 * cost:.1f} ms for each of {pages} pages, {cost / costs[kind, args.urls[0]]:.2f} times"
            )


if __name__ == "__main__":
    main()
